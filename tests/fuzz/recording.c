// SPDX-License-Identifier: MIT
/* Runs etap's own commands on a recording that the fuzzer made. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/cli.h"

#define MAX_WORDS 12

/* The recording's path follows each. A command that reads recordings belongs here. */
static const char *const lines[][MAX_WORDS] = {
	{ "dump" },
	{ "dump", "--json" },
	{ "dump", "--wall", "-p", "1", "-e", "*", "--from", "+1ms" },
	{ "info" },
	{ "list", "-v", "-i" },
	{ "spy" },
	{ "why" },
	{ "locks" },
	{ "leaks" },
	{ "export", "--format", "perfetto", "-o", "-" },
	{ "export", "--format", "otlp", "-o", "-" },
	{ "report", "-o", "-" },
};

extern const struct cli_command *const __start_etap_commands[], *const __stop_etap_commands[];

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(const char *const *line, char *path)
{
	char *argv[MAX_WORDS + 1] = { 0 };
	int argc = 0;

	for (; line[argc]; argc++)
		argv[argc] = (char *)line[argc];
	argv[argc++] = path;
	for (const struct cli_command *const *row = __start_etap_commands;
	     row < __stop_etap_commands; row++) {
		if (strcmp((*row)->name, argv[0]))
			continue;
		optind = 0;
		cli_start("etap", *row);
		(*row)->run(argc, argv);
	}
}

/* The header's last byte is reserved, so it can choose the command. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);
	char path[32];

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	run(lines[(size > 15 ? data[15] : 0) % ARRAY_SIZE(lines)], path);
	close(fd);
	return 0;
}
