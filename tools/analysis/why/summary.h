/* SPDX-License-Identifier: MIT */
/* What all requests add up to, in bounded memory: the slowest, percentiles, and who hurt whom. */
#ifndef ETAP_ANALYSIS_WHY_SUMMARY_H
#define ETAP_ANALYSIS_WHY_SUMMARY_H

#include "analysis/why/why.h"
#include "util/histogram.h"
#include "trace/limit.h"

/* Requests of one kind, from the processes of one name to one service, and of one operation. */
struct why_group {
	char client[20], server[20];
	const char *client_host, *server_host; /* or NULL */
	char name[2 * WHY_TEXT_SIZE];
	uint8_t kind; /* enum why_kind */
	const char *operation; /* or NULL; valid until why_free() */
	bool rest; /* stands for all groups past the limit */
	struct histogram latency;
	uint64_t unanswered, abandoned, failed, streams,
		multiplexed; /* of the requests in @latency */
	/* Means for one request, set by why_summary_finish(). */
	uint64_t nr_slow, nr_usual;
	uint64_t slow[WHY_CAUSES], usual[WHY_CAUSES];
};

/* The slow requests that share a culprit. */
struct why_blame {
	struct why_culprit culprit; /* ns is the sum over its victims */
	uint64_t victims; /* a request counts once, however many hops it has */
	uint32_t processes; /* that were the culprit of one of them */
	uint64_t worst; /* the number of the slowest */
};

struct why_summary {
	/* All sorted, worst first, by why_summary_finish(). */
	struct why_request **slowest;
	struct why_group **groups;
	struct why_blame *blames;
	size_t nr_slowest, nr_groups, nr_blames;
	struct histogram latency;
	uint64_t nr_slow; /* the victims of all blames, among the WHY_SLOW_LIMIT slowest requests */
	bool any_slow; /* if not, those are merely the slowest */
	struct why_summary_state *state;
};

#define WHY_SLOW_LIMIT LIMIT(10000)
/* A request stands out at this many times its group's median. */
#define WHY_SLOW_FACTOR 4

/* Keeps the @keep slowest requests whole. */
void why_summary_init(struct why_summary *summary, size_t keep);
/* Fits why_options.done, with the summary as its context. */
void why_summary_add(void *summary, const struct why_request *request);
/*
 * Fits why_options.wanted, and saves most of the work. It counts a request and returns false,
 * unless that is among the slowest so far or in the sample from which usual causes are taken.
 */
bool why_summary_wants(void *summary, const struct why_request *request);
void why_summary_finish(struct why_summary *summary);
/* The group of a request that was added. */
const struct why_group *why_summary_group(struct why_summary *summary,
					  const struct why_request *request);
/* The median latency; 0 if the group is too small to have a usual one. */
uint64_t why_group_usual(const struct why_group *group);
void why_summary_free(struct why_summary *summary);

#endif
