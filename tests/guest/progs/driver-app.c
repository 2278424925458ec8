// SPDX-License-Identifier: MIT
/*
 * Writes each argument to /proc/mydrv, within a span "request".
 * Build: -letap
 */
#include <etap.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const int fd = open("/proc/mydrv", O_WRONLY);

	for (int i = 1; i < argc; i++) {
		ETAP_SCOPE("request");

		if (write(fd, argv[i], strlen(argv[i])) < 0)
			return 1;
	}
	return 0;
}
