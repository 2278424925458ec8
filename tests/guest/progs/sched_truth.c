// SPDX-License-Identifier: MIT
/* Forks, wakes, sleeps and exits, and prints as JSON what the kernel itself counted. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "expect.h"

int main(void)
{
	struct rusage usage;
	int bell[2], status;
	pid_t sleeper, victim;
	char byte;

	EXPECT_EQUAL(pipe(bell), 0);
	sleeper = fork();
	if (!sleeper) {
		for (int i = 0; i < 10; i++)
			usleep(30000);
		EXPECT_EQUAL(write(bell[1], "", 1), 1);
		pause();
	}
	victim = fork();
	if (!victim)
		_exit(42);
	EXPECT_EQUAL(read(bell[0], &byte, 1), 1);
	usleep(200000);
	kill(sleeper, SIGTERM);
	EXPECT_EQUAL(wait4(sleeper, &status, 0, &usage), sleeper);
	wait(NULL);
	printf("{\"parent\":%d,\"sleeper\":%d,\"victim\":%d,\"switches\":%ld}\n", getpid(), sleeper,
	       victim, usage.ru_nvcsw + usage.ru_nivcsw);
	return 0;
}
