// SPDX-License-Identifier: MIT
/* Turns the script on standard input into a recording, or into a fuzzer's seed for each command. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "util/alloc.h"
#include "script.h"

static struct script script;
static char text[1 << 16];

static void save(const char *folder, const char *name, size_t command, bool as_script)
{
	char *path = xasprintf("%s/%s/%s-%zu", folder, as_script ? "script" : "recording", name,
			       command);
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
	struct out out;

	if (fd < 0)
		err(1, "%s", path);
	out_open(&out, fd, path);
	if (as_script)
		out_bytes(&out, text, script_print(&script, text, sizeof(text)));
	else
		script_render(&script, &out, false);
	if (out_close(&out))
		exit(1);
	close(fd);
	free(path);
}

int main(int argc, char **argv)
{
	const size_t first = sprintf(text, "command\n");
	struct out out;

	if (argc != 1 && argc != 3)
		errx(2, "usage: convert <SCRIPT >RECORDING, or convert CORPORA NAME <SCRIPT");
	script_parse(&script, text, first + fread(text + first, 1, sizeof(text) - first, stdin));
	for (size_t command = 0; argc == 3 && command < nr_commands; command++) {
		script.lines[0].numbers[0] = command;
		save(argv[1], argv[2], command, true);
		save(argv[1], argv[2], command, false);
	}
	out_stdout(&out);
	if (argc == 1)
		script_render(&script, &out, true);
	return out_close(&out);
}
