/* SPDX-License-Identifier: MIT */
/*
 * Joins the requests of several machines. Each was explained by its own machine's clock; a call to
 * another machine is found there by its connection and offset, and that machine's steps take the
 * place of the wait.
 *
 *	struct machines *machines = machines_new(count);
 *
 *	for (each machine, and each of its requests)
 *		machines_add(machines, machine, request, to_wall, trace);
 *	machines_join(machines);
 *	for (size_t i = 0; i < machines_size(machines); i++)
 *		machines_explain(machines, machines_entry(machines, i));
 *	machines_free(machines);
 *
 * A request's number here is its own, followed by the digits of its machine's place: request 30 of the
 * second of three machines is 302.
 */
#ifndef ETAP_ANALYSIS_WHY_MACHINES_H
#define ETAP_ANALYSIS_WHY_MACHINES_H

#include "analysis/why/request.h"
#include "util/histogram.h"

#define MAX_MACHINES 9999

/* What is known of a request without unpacking it. */
struct machines_entry {
	uint64_t number, own_number;
	int64_t time; /* of its start, since 1970; after machines_join(), by the first machine's clock */
	uint64_t latency;
	uint32_t machine;
	bool is_servers_view; /* of a call that another entry stands for */
	bool chosen; /* the caller's to set; the join passes it on from a server's view to its call */
};

/* The calls from one machine to one address. */
struct machines_link {
	const char *client; /* a host */
	const char *server; /* likewise; NULL if no machine that was read is known to be there */
	const char *name, *address; /* "tcp 10.0.0.2:6379", "10.0.0.2" */
	uint64_t calls, joined, guessed;
	uint64_t waited; /* by all calls */
	uint64_t resent, resent_ns; /* the calls that waited for a lost packet, and for how long */
	struct histogram wire; /* of the joined calls that show it */
};

static inline bool machines_entry_overlaps(const struct machines_entry *entry, int64_t from,
					   int64_t to)
{
	return entry->time <= to && entry->time + (int64_t)entry->latency >= from;
}

struct machines *machines_new(unsigned int count);
/* Before its requests. If @host is empty or taken, the machine goes by @label. Returns its name. */
const char *machines_name(struct machines *machines, unsigned int machine, const char *host,
			  const char *label);
/*
 * Copies the request, but for the trace in its notes. Its times plus @to_wall count from 1970. @trace
 * knows its cgroups, or is NULL. Returns NULL if its number is out of range or taken.
 */
struct machines_entry *machines_add(struct machines *machines, unsigned int machine,
				    const struct why_request *request, int64_t to_wall,
				    struct trace *trace);
void machines_join(struct machines *machines);

/* The entries are in order of time. */
size_t machines_size(const struct machines *machines);
const struct machines_entry *machines_entry(const struct machines *machines, size_t index);
/* Or NULL. */
const struct machines_entry *machines_find(const struct machines *machines, uint64_t number);
/* The whole path of an entry. It lasts until the next call, and its texts until machines_free(). */
struct why_request *machines_explain(struct machines *machines, const struct machines_entry *entry);

/* Of a machine's own request; 0 if that is 0 or out of range. */
uint64_t machines_number(const struct machines *machines, unsigned int machine, uint64_t own);
unsigned int machines_count(const struct machines *machines);
const char *machines_host(const struct machines *machines, unsigned int machine);
/* By how much its wall clock is ahead of the first machine's. False if no join shows that. */
bool machines_clock(const struct machines *machines, unsigned int machine, int64_t *ahead);
/* Those with the longest wait first. */
const struct machines_link *machines_links(const struct machines *machines, size_t *count);
void machines_free(struct machines *machines);

#endif
