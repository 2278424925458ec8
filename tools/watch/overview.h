/* SPDX-License-Identifier: MIT */
/* What a watcher has counted since it began: all that metrics and `etap top` show. */
#ifndef ETAP_WATCH_OVERVIEW_H
#define ETAP_WATCH_OVERVIEW_H

#include <etap/watch.h>

#include "watch/verdict.h"

/* Services beyond this many count as one, which bounds the series of metrics. */
#define MAX_SERVICES 500
#define SERVICE_ADDRESS_SIZE 80

struct service_counts {
	const char *name; /* its container, its unit, or else its program; untrusted */
	char address[SERVICE_ADDRESS_SIZE]; /* "tcp :5432", "unix /run/db.sock"; untrusted */
	bool outgoing; /* these are its calls to that port of other machines */
	uint64_t threshold; /* or OVER_OFF */
	uint64_t buckets[ETAP_LATENCY_BUCKETS]; /* of all that were answered */
	uint64_t total_ns, multiplexed, slow; /* of those */
	uint64_t explained; /* slow requests that have a verdict, answered or not */
	uint64_t unanswered; /* of those, the ones that had no reply within their window */
	uint64_t answered_later; /* of those */
	uint64_t spent[WHY_CAUSES]; /* by those */
};

struct overview {
	const char *host, *boot_id, *kernel;
	uint64_t started; /* tells one run of a watcher from another */
	uint64_t time; /* CLOCK_MONOTONIC */
	const char *trouble; /* why nothing is being watched; or NULL */
	struct service_counts *services;
	uint32_t nr_services;

	uint64_t windows; /* that were explained */
	uint64_t failed_windows;
	uint64_t lost_records; /* within those */
	uint64_t missed; /* deadlines and notices, by the module */
	uint64_t over_budget; /* notices that were passed over for lack of it */
	uint64_t buffer_bytes; /* of all CPUs */
	/* The daemon's. */
	uint64_t cpu_ns, resident_bytes, database_bytes, unsaved_verdicts, samples, lost_samples;
	uint64_t pushed_spans, dropped_spans;
	struct owned owned;
};

void overview_write(struct out *out, const struct overview *overview);
/* Returns false if the text is none. Either way, overview_free() it. */
bool overview_read(struct overview *overview, const char *text, size_t size);
void overview_free(struct overview *overview);

uint64_t buckets_count(const uint64_t buckets[ETAP_LATENCY_BUCKETS]);
/* Within the bucket, it assumes an even spread. 0 if there are none. */
uint64_t buckets_percentile(const uint64_t buckets[ETAP_LATENCY_BUCKETS], double percent);
/* What @service has added to its counts since @before, which may lack it. */
struct service_counts service_since(const struct service_counts *service,
				    const struct overview *before);
/* Adds counts that service_since() gave. */
void service_add(struct service_counts *sum, const struct service_counts *more);
bool service_is(const struct service_counts *service, const struct service_counts *other);
/* The slow requests that were answered, and have no verdict. */
uint64_t service_unexplained(const struct service_counts *service);
/* The one with most of @spent; NULL if that is all zeros. */
const char *main_cause(const uint64_t spent[WHY_CAUSES]);
/* "postgresql.service tcp :5432", or "curl -> tcp :443". */
void service_words(struct out *out, const char *name, const char *address, bool outgoing);

#endif
