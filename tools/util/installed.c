// SPDX-License-Identifier: MIT
/* Looks for a private file from where the running program lies, in a build tree or installed. */
#include "util/installed.h"

#include <stdlib.h>
#include <string.h>

#include "util/cli.h"

char *installed_file(const char *name, const char *what_to_install)
{
	static const char *const folders[] = { "/../lib/", "/../lib/etap/" };
	char *program = realpath("/proc/self/exe", NULL), *found = NULL;

	if (!program) {
		cli_error("cannot find %s: /proc/self/exe: %m", name);
		return NULL;
	}
	*strrchr(program, '/') = '\0';
	for (size_t i = 0; !found && i < ARRAY_SIZE(folders); i++) {
		char *path = xasprintf("%s%s%s", program, folders[i], name);

		found = realpath(path, NULL);
		free(path);
	}
	if (!found)
		cli_error("cannot find %s in %s/../lib/etap; install %s", name, program,
			  what_to_install);
	free(program);
	return found;
}
