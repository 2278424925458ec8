/* SPDX-License-Identifier: MIT */
/* Puts an unmodified program's calls and USDT probes into a live trace. Prints its own errors. */
#ifndef ETAP_CAPTURE_UPROBES_PROBES_H
#define ETAP_CAPTURE_UPROBES_PROBES_H

#include "trace/trace.h"

/* Zeroed, it has none. */
struct probes {
	struct probe *all;
	size_t count, capacity;
};

/* Reads @spec and finds the probe in its file. Returns an exit status. */
int probes_add(struct probes *probes, const char *spec, bool usdt);

/* The rows of --uprobe and --usdt in record_extras. */
struct source;
int probes_prepare_uprobe(struct source *source, const char *spec);
int probes_prepare_usdt(struct source *source, const char *spec);
int probes_start_all(struct source *source, const char *spec);

/* Attaches them until the trace is closed; @probes must outlive it. Returns an exit status. */
int probes_start(const struct probes *probes, struct trace *trace);

#endif
