// SPDX-License-Identifier: MIT
/* Plays out what is hard for the BPF producer: ipc-edges CASE... */
#include <fcntl.h>
#include <signal.h>
#include <sys/uio.h>

#include "ipc-cases.h"

/* A write that takes only a part, one that takes nothing, and one that a signal cuts short. */
static void short_writes(void)
{
	const int page = getpagesize();
	int ends[2];

	CHECK(!pipe2(ends, O_NONBLOCK) && fcntl(ends[1], F_SETPIPE_SZ, page) == page);
	CHECK(write(ends[1], bytes, 2 * page) == page && write(ends[1], bytes, 1) < 0);
	get(ends[0], page);
	put(ends[1], 10);
	get(ends[0], 10);

	CHECK(!fcntl(ends[1], F_SETFL, 0));
	CHECK(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL));
	ualarm(10000, 10000);
	CHECK(write(ends[1], bytes, 2 * page) == page && write(ends[1], bytes, 11) < 0);
	ualarm(0, 0);
	get(ends[0], page);
	put(ends[1], 12);
	get(ends[0], 12);
}

static void spliced(void)
{
	int ends[2];

	CHECK(!pipe(ends));
	put(ends[1], 10);
	CHECK(vmsplice(ends[1], &(struct iovec){ bytes, 11 }, 1, 0) == 11);
	put(ends[1], 12);
	get(ends[0], 33);
}

/* One exchange with each of more services than a watch has room for. */
static void ports(void)
{
	for (int port = 10000; port < 11200; port++) {
		int ends[2];

		tcp_pair(ends, port);
		for (int end = 0; end < 2; end++) {
			put(ends[end], 1);
			get(ends[!end], 1);
		}
		close(ends[0]);
		close(ends[1]);
	}
}

static const struct named_case cases[] = { CASE(short_writes), CASE(spliced), CASE(ports) };

int main(int argc, char **argv)
{
	return run_cases(cases, sizeof(cases) / sizeof(*cases), argc, argv);
}
