/* SPDX-License-Identifier: MIT */
/*
 * A watcher's calls to the producer that times exchanges: the module, or BPF programs. They return 0
 * or a negative errno.
 */
#ifndef ETAP_WATCH_TIMING_H
#define ETAP_WATCH_TIMING_H

#include "trace/lookback.h"
#include "watch/services.h"

/* As many as the module's log holds. Pages that are never filled take no memory. */
#define TIMING_MAX_NOTICES 16384

/* What a look at the deadlines gives. */
struct timing_look {
	struct etap_notice *notices; /* with room for TIMING_MAX_NOTICES */
	uint32_t count;
	uint32_t births; /* of services, ever */
	uint64_t missed; /* ever: deadlines and notices that found no room */
};

/* What each producer does, as the calls of uapi/etap/watch.h describe it. */
struct timing_producer {
	void *context;
	/* @all has room for ETAP_MAX_SERVICES. Gives how many there are. */
	int (*services)(void *context, struct etap_service *all);
	/* It is no error if the service has gone. */
	int (*set_limit)(void *context, const struct etap_service *service, uint64_t limit);
	int (*look)(void *context, struct timing_look *look);
	void (*close)(void *context); /* or NULL */
};

/* Each starts to watch, with @limit for new services. That goes on until @lookback is closed. */
int module_watch_open(struct timing_producer *producer, const struct lookback *lookback,
		      uint64_t limit);
int bpf_watch_open(struct timing_producer *producer, const struct lookback *lookback,
		   uint64_t limit);

/* A zeroed one has not started. */
struct timing {
	struct timing_producer producer;
	struct services *services;
	struct etap_service *seen;
	struct etap_notice *notices;
	uint32_t births;
	uint64_t missed, missed_before; /* in all of its runs; in the earlier ones */
};

int timing_start(struct timing *timing, const struct lookback *lookback, struct services *services);
/* Call it before the lookback is closed. */
void timing_end(struct timing *timing);
/* Brings the services' counts up to date, and gives the producer their thresholds. */
int timing_update(struct timing *timing, uint64_t now);
/* Has the deadlines looked at, and shows each new notice to @take. */
int timing_look(struct timing *timing,
		void (*take)(void *context, const struct etap_notice *notice,
			     struct service *service),
		void *context, uint64_t now);

#endif
