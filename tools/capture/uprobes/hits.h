/* SPDX-License-Identifier: MIT */
/* Turns the hits at probes' sites into records. Functions that give int give 0 or a negative errno. */
#ifndef ETAP_CAPTURE_UPROBES_HITS_H
#define ETAP_CAPTURE_UPROBES_HITS_H

#include "capture/uprobes/probe.h"
#include "trace/map.h"

/* One hit, with the probe and site that its plan stands for. */
struct hit {
	const struct probe_hit *raw;
	size_t size;
	const struct probe *probe;
	const struct site *site;
};

/* ---- events.c: defines events and writes their records ---- */

struct probe_events;

/* NULL, after a message, if the probes' events cannot be defined. */
struct probe_events *probe_events_new(const struct probes *probes, struct trace *trace);
int probe_events_call(struct probe_events *events, const struct hit *hit);
/* With @tail_call the function has only jumped to code that is not probed, so there is no result. */
int probe_events_return(struct probe_events *events, const struct hit *hit, unsigned int copy,
			uint64_t ns, bool tail_call);
void probe_events_free(struct probe_events *events);

/* ---- calls.c: pairs returns with their calls ---- */

/* Zero it, and set the first two members. */
struct probe_calls {
	const struct probes *probes;
	struct probe_events *events;
	struct map open; /* a hash of probe, stack and return address -> struct call */
	uint64_t unreturned[PROBE_MAX]; /* calls whose return was not recorded, so far */
};

int probe_calls_feed(struct probe_calls *calls, const struct hit *hit);
/* Call it at the end, and when hits were lost: a return may no longer belong to the latest call. */
void probe_calls_forget(struct probe_calls *calls);
/* Says how many calls had no return. */
void probe_calls_explain(const struct probe_calls *calls);

#endif
