// SPDX-License-Identifier: MIT
/*
 * Preloaded, it stands in for a cycle counter, which an emulated CPU lacks: the CPU clock, at 1 GHz.
 * Other profilers want the counter too, so a sampling event that is not pinned gets it 1/8 of the
 * time.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
	long (*real)(long number, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *given, changed;
	va_list arguments;
	long more[5];

	va_start(arguments, number);
	given = va_arg(arguments, struct perf_event_attr *);
	for (int i = 0; i < 5; i++)
		more[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_perf_event_open && given->type == PERF_TYPE_HARDWARE) {
		changed = *given;
		changed.type = PERF_TYPE_SOFTWARE;
		changed.config = PERF_COUNT_SW_CPU_CLOCK;
		changed.sample_period *= changed.pinned ? 1 : 8;
		given = &changed;
	}
	return real(number, given, more[0], more[1], more[2], more[3], more[4]);
}
