// SPDX-License-Identifier: MIT
/* Checks --debug-dir and --debuginfod, and hands them to the symbol library. */
#include "util/symbols.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "trace/symbols/symbols.h"
#include "util/cli.h"
#include "util/installed.h"
#include "util/options.h"

#define DOWNLOAD_SECONDS 30

void symbols_add_debug_dir(const char *dir)
{
	char *whole = realpath(dir, NULL);
	struct stat status;

	if (!whole || stat(whole, &status))
		cli_die("--debug-dir %s: %m", dir);
	if (!S_ISDIR(status.st_mode))
		cli_usage("--debug-dir takes the folder that holds %s, not the file", dir);
	if (sym_add_debug_dir(whole))
		out_of_memory();
	free(whole);
}

void symbols_allow_downloads(const char *urls)
{
	char *program;

	if (!strstr(urls, "://"))
		cli_usage("--debuginfod takes a URL that starts with https://, http:// or file://, "
			  "not '%s'",
			  urls);
	program = installed_file("etap-debuginfod", "ETAP whole");
	if (!program)
		exit(1);
	if (sym_allow_downloads(program, urls, DOWNLOAD_SECONDS))
		out_of_memory();
	free(program);
}

char *symbols_hint(const char *path, const char *build_id)
{
	if (!*build_id)
		return xasprintf(
			"%s is stripped and has no build id; for its names, run a build that "
			"is not stripped",
			path);
	return xasprintf(
		"%s is stripped (build id %s); for its names, install its debug package%s", path,
		build_id,
		cli_takes(OPT_DEBUG_DIR) ? ", or give --debug-dir DIR or --debuginfod URL" : "");
}

void symbols_note_hint(char *hint)
{
	if (hint)
		cli_note("%s", hint);
	free(hint);
}
