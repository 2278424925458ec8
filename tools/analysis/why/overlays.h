/* SPDX-License-Identifier: MIT */
/*
 * Overlays: intervals in which something outside a thread's own timeline held it up, such as its
 * cgroup's quota. The table of states says which of two that overlap is shown.
 */
#ifndef ETAP_ANALYSIS_WHY_OVERLAYS_H
#define ETAP_ANALYSIS_WHY_OVERLAYS_H

#include "analysis/why/states.h"
#include "trace/map.h"

struct why;

enum overlay_target {
	OVER_THREAD, /* by its id */
	OVER_PROCESS, /* by its pid */
	OVER_CGROUP, /* by its id; also over all cgroups below it */
	OVER_CONNECTION, /* by its key */
	OVER_MACHINE, /* the key is 0 */
	OVERLAY_TARGETS
};

#define OVERLAY_OPEN UINT64_MAX

/* The overlays of one state over one thing. They are in order of time, and do not overlap. */
struct overlay_layer {
	enum overlay_target target;
	uint64_t key;
	enum why_state state;
	bool one_cpu; /* only over threads that are on @cpu, or wait for it */
	uint32_t cpu;
};

struct overlay {
	uint64_t start, end; /* the end may be OVERLAY_OPEN */
	uint32_t other; /* a thread */
	uint32_t detail; /* a text */
	uint8_t state; /* enum why_state; set from the layer */
	bool guess;
};

/* What may have overlays at one point of a walk. Members that do not apply are 0. */
struct overlay_place {
	uint32_t thread, process;
	uint64_t cgroup, connection;
	uint32_t cpu;
	enum why_state state; /* that it would have without them */
};

struct overlays {
	struct map by_key[OVERLAY_TARGETS];
};

/* Any part that lies before the end of the layer's latest is left out. */
void why_overlay_add(struct why *why, const struct overlay_layer *layer, struct overlay overlay);
/* The layer's latest, whose end may be changed, or NULL. Valid until the next is added. */
struct overlay *why_overlay_latest(const struct why *why, const struct overlay_layer *layer);
/*
 * The last stretch of the time from @from to @to in which one thing shows at @place: an overlay, cut
 * to that time, or else the place's own state. Ask again, up to its start, for the one before.
 */
struct overlay why_overlay_last(const struct why *why, const struct overlay_place *place,
				uint64_t from, uint64_t to);
/* Keeps, of each layer, the @most latest that reach past @horizon. Returns the bytes kept. */
size_t why_overlays_forget(struct overlays *overlays, uint64_t horizon, size_t most);
void why_overlays_free(struct overlays *overlays);

#endif
