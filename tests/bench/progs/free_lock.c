// SPDX-License-Identifier: MIT
/* Prints the nanoseconds of taking and giving up a file lock that nobody else wants. */
#include <fcntl.h>
#include <sys/file.h>

#include "probe_loop.h"

static int file;

PROBE_LOOP(flocks, (flock(file, LOCK_EX), flock(file, LOCK_UN)))

int main(int argc, char **argv)
{
	static const struct probe_loop loops[] = { { "flock", flocks }, { 0 } };

	file = open("lock", O_CREAT | O_RDWR, 0600);
	return file < 0 ? 1 : probe_loop_main(argc, argv, loops);
}
