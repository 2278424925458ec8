// SPDX-License-Identifier: MIT
/* Prints the nanoseconds of one round trip between two processes: over pipes, or by yielding. */
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe_loop.h"

static int there[2], back[2];

static void pass(int to, int from)
{
	char byte = 0;

	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		_exit(1);
}

PROBE_LOOP(pipes, pass(there[1], back[0]))
PROBE_LOOP(yields, sched_yield())

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = { { "pipe", pipes }, { "yield", yields }, { 0 } };
	/* Under SCHED_FIFO every yield switches, and the fair class's arithmetic stays out of it. */
	const struct sched_param priority = { .sched_priority = 1 };
	const int yielding = argc > 1 && !strcmp(argv[1], "yield");
	pid_t partner;
	int status;
	char byte;

	if (pipe(there) || pipe(back) || (yielding && sched_setscheduler(0, SCHED_FIFO, &priority)))
		return 1;
	partner = fork();
	if (!partner && yielding)
		yields(UINT64_MAX);
	while (!partner)
		if (read(there[0], &byte, 1) != 1 || write(back[1], &byte, 1) != 1)
			_exit(1);
	status = probe_loop_main(argc, argv, loops);
	kill(partner, SIGKILL);
	waitpid(partner, NULL, 0);
	return status;
}
