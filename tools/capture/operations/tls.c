// SPDX-License-Identifier: MIT
/* Returns are probed at the functions' own return instructions, which --uprobe knows how to find. */
#include "capture/operations/tls.h"

#include <errno.h>
#include <stdlib.h>

#include "capture/uprobes/probe.h"
#include "util/cli.h"

static const struct function {
	const char *name;
	uint64_t cookie;
	bool optional; /* BoringSSL lacks it */
} functions[] = {
	{ "SSL_write", 0, false },
	{ "SSL_read", CHUNK_TLS_READS, false },
	{ "SSL_write_ex", CHUNK_TLS_COUNTS_APART, true },
	{ "SSL_read_ex", CHUNK_TLS_READS | CHUNK_TLS_COUNTS_APART, true },
};

static int attach(struct chunk_programs *programs, const struct probe *probe, unsigned int role,
		  const char *program, uint64_t cookie)
{
	for (const struct site *site = probe->sites; site < probe->sites + probe->nr_sites;
	     site++) {
		errno = site->roles & role ? -chunk_programs_probe(programs, program, probe->path,
								   site->offset, cookie) :
					     0;
		if (errno)
			return cli_error("--tls: cannot probe %s in %s: %m", probe->name,
					 probe->path);
	}
	return 0;
}

static const struct probe *find(struct probes *probes, const char *library, const char *function,
				const char *result)
{
	char *spec = xasprintf("%s:%s()%s", library, function, result);
	const int status = probes_add(probes, spec, false);

	free(spec);
	return status ? NULL : &probes->all[probes->count - 1];
}

int tls_probe(struct chunk_programs *programs, const char *library)
{
	static struct probes probes;
	const struct probe *probe;
	int status;

	probe = find(&probes, library, "SSL_free", "");
	status = probe ? attach(programs, probe, SITE_CALL, "on_tls_free", 0) : 1;
	for (size_t i = 0; i < ARRAY_SIZE(functions) && !status; i++) {
		const uint64_t cookie = functions[i].cookie;

		probe = find(&probes, library, functions[i].name, "->int");
		if (!probe) {
			status = !functions[i].optional;
			continue;
		}
		status = attach(programs, probe, SITE_RETURN, "on_tls_return", cookie) ?:
				 attach(programs, probe, SITE_CALL, "on_tls_call", cookie);
	}
	return status;
}
