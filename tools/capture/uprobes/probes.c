// SPDX-License-Identifier: MIT
/* Keeps the list of probes that were asked for. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "capture/source/source.h"
#include "capture/uprobes/probe.h"
#include "trace/symbols/dwfl.h"

struct site *probe_add_site(struct probe *probe, const struct code *code, uint64_t address,
			    unsigned int roles)
{
	struct site *site;
	size_t at = 0, size;

	while (at < probe->nr_sites && probe->sites[at].address != address)
		at++;
	GROW(probe->sites, probe->sites_capacity, at + 1);
	site = &probe->sites[at];
	if (at == probe->nr_sites) {
		probe->nr_sites++;
		*site = (struct site){ .address = address, .copy = PROBE_MAX_COPIES };
		code_bytes(code, address, &size, &site->offset);
		for (size_t i = 0; i < probe->nr_copies; i++)
			if (range_has(probe->copies[i].code, address))
				site->copy = i;
	}
	site->roles |= roles;
	return site;
}

/* Returns an exit status. */
static int check_kind(const char *path)
{
	GElf_Ehdr header = { .e_type = ET_NONE };
	struct stat file;
	Elf *elf;
	int fd;

	if (stat(path, &file) || access(path, R_OK))
		return cli_error("%s: %m", path);
	fd = S_ISREG(file.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd >= 0) {
		elf_version(EV_CURRENT);
		elf = elf_begin(fd, ELF_C_READ, NULL);
		gelf_getehdr(elf, &header);
		elf_end(elf);
		close(fd);
	}
	if (header.e_type == ET_REL)
		return cli_error(
			"%s is an object file or a kernel module, which no process runs; probe the program or library that it is linked into",
			path);
	if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
		return cli_error(
			"%s is no compiled program or library; for a script, probe its interpreter",
			path);
	return 0;
}

static int find(struct probe *probe)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = sym_dwfl_find_debuginfo };
	int status = check_kind(probe->path);
	Dwfl_Module *module;
	struct code code;
	Dwarf_Addr bias;
	Dwfl *dwfl;

	if (status)
		return status;
	dwfl = dwfl_begin(&callbacks);
	if (!dwfl)
		out_of_memory();
	module = dwfl_report_elf(dwfl, "", probe->path, -1, 0, true);
	dwfl_report_end(dwfl, NULL, NULL);
	if (!module || !dwfl_module_getelf(module, &bias))
		status = cli_error("%s is damaged: %s", probe->path, dwfl_errmsg(-1));
	else if (!code_open(&code, module))
		status = cli_error("%s is for another kind of processor", probe->path);
	else
		status = (probe->usdt ? probe_find_usdt : probe_find_function)(probe, &code);
	dwfl_end(dwfl);
	return status;
}

int probes_add(struct probes *probes, const char *spec, bool usdt)
{
	struct probe *probe;

	if (probes->count == PROBE_MAX)
		return cli_error("at most %d probes can be recorded at once", PROBE_MAX);
	GROW(probes->all, probes->capacity, probes->count + 1);
	probe = &probes->all[probes->count++];
	probe->usdt = usdt;
	return probe_parse(probe, spec) ?: find(probe);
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
