// SPDX-License-Identifier: MIT
/* Keeps the list of probes that were asked for. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "capture/source/source.h"
#include "capture/uprobes/probe.h"

static int find(struct probe *probe)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl_Module *module;
	struct stat file;
	Dwarf_Addr bias;
	Dwfl *dwfl;
	int status;

	if (stat(probe->path, &file) || access(probe->path, R_OK))
		return cli_error("%s: %m", probe->path);
	dwfl = dwfl_begin(&callbacks);
	if (!dwfl)
		out_of_memory();
	module = S_ISREG(file.st_mode) ? dwfl_report_elf(dwfl, "", probe->path, -1, 0, true) : NULL;
	dwfl_report_end(dwfl, NULL, NULL);
	if (!module || !dwfl_module_getelf(module, &bias))
		status = cli_error(
			"%s is no compiled program or library; for a script, probe its interpreter",
			probe->path);
	else if (probe->usdt)
		status = probe_find_usdt(probe, dwfl_module_getelf(module, &bias));
	else
		status = probe_find_function(probe, module);
	dwfl_end(dwfl);
	return status;
}

/* libdwfl would download debug data unasked. The command keeps the variable. */
static int find_offline(struct probe *probe)
{
	char *urls = getenv("DEBUGINFOD_URLS") ? xstrdup(getenv("DEBUGINFOD_URLS")) : NULL;
	int status;

	unsetenv("DEBUGINFOD_URLS");
	status = find(probe);
	if (urls)
		setenv("DEBUGINFOD_URLS", urls, 1);
	free(urls);
	return status;
}

/* Reads @spec and finds the probe in its file. Returns an exit status. */
static int probes_add(struct probes *probes, const char *spec, bool usdt)
{
	struct probe *probe;

	if (probes->count == PROBE_MAX)
		return cli_error("at most %d probes can be recorded at once", PROBE_MAX);
	GROW(probes->all, probes->capacity, probes->count + 1);
	probe = &probes->all[probes->count++];
	probe->usdt = usdt;
	return probe_parse(probe, spec) ?: find_offline(probe);
}

static struct probes asked;

int probes_prepare_uprobe(struct source *source, const char *spec)
{
	source->module_optional = true;
	return probes_add(&asked, spec, false);
}

int probes_prepare_usdt(struct source *source, const char *spec)
{
	source->module_optional = true;
	return probes_add(&asked, spec, true);
}

/* All probes share one ring, so the first call starts them all. */
int probes_start_all(struct source *source, const char *spec)
{
	static bool started;

	(void)spec;
	if (started)
		return 0;
	started = true;
	return probes_start(&asked, source->trace);
}
