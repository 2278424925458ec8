// SPDX-License-Identifier: MIT
/* Sets timers of each clock to a time long past, as an event loop does to be woken at once. */
#include <err.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

int main(void)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_REALTIME, CLOCK_BOOTTIME };
	const struct itimerspec long_ago = { .it_value.tv_nsec = 1 };

	for (size_t i = 0; i < sizeof(clocks) / sizeof(clocks[0]); i++) {
		const int timer = timerfd_create(clocks[i], 0);
		uint64_t expiries;

		if (timer < 0 || timerfd_settime(timer, TFD_TIMER_ABSTIME, &long_ago, NULL) ||
		    read(timer, &expiries, sizeof(expiries)) < 0)
			err(1, "timer");
	}
	return 0;
}
