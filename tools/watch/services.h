/* SPDX-License-Identifier: MIT */
/*
 * A watcher's services: their names, counts and thresholds. The producer tells services apart by a
 * cgroup's id, so several of its slots, as of a unit before and after a restart, make one here.
 */
#ifndef ETAP_WATCH_SERVICES_H
#define ETAP_WATCH_SERVICES_H

#include "trace/cgroups/directory.h"
#include "watch/overview.h"
#include "watch/rules.h"

/* How many stretches of a service's past its usual 99th percentile is taken from. */
#define SERVICE_STRETCHES 15

/* How a kind of notice has paid off. Those that keep leading to nothing are passed over. */
struct service_trust {
	unsigned int fruitless; /* windows in a row */
	uint64_t muted_until;
};

struct service {
	struct service_counts counts;
	bool is_address; /* it stands for an ETAP_SIDE_ADDRESS, and is not shown */
	bool is_own; /* it is ETAP's, and is not shown */
	uint64_t rule; /* a threshold, OVER_AUTO or OVER_OFF */
	unsigned int slots;
	unsigned int bound; /* the latest sync at which it had one */

	/* For OVER_AUTO. */
	uint64_t stretch[ETAP_LATENCY_BUCKETS], stretch_began;
	uint64_t percentiles[SERVICE_STRETCHES], nr_percentiles;

	struct service_trust answered, doubtful;
	uint64_t explained_at, explained_latency; /* its latest window, and the slowest in that */
	unsigned int episodes; /* parts of episodes that point to it */
};

struct service_slot {
	struct service *service; /* NULL while the producer has none there */
	struct etap_service seen;
	uint64_t limit; /* as the producer has it */
	unsigned int sync;
};

struct services {
	const struct watch_rules *rules;
	struct service **all;
	size_t count, capacity;
	struct service_slot *slots; /* ETAP_MAX_SERVICES */
	struct cgroup_directory cgroups;
	unsigned int sync; /* counts the updates */
	bool has_counted; /* since the producer's watch began; what that had by then is another watcher's */
	unsigned int walked; /* the latest in which cgroups were looked for anew */
};

void services_init(struct services *services, const struct watch_rules *rules);
void services_free(struct services *services);
/* The lowest threshold that any service can have. A new one has it until the next update. */
uint64_t services_first_limit(const struct services *services);
/* Takes all the producer's services, and works the thresholds out anew. */
void services_update(struct services *services, const struct etap_service *seen, size_t count,
		     uint64_t now);
/* The producer's watch has ended, and its counts with it. */
void services_forget_slots(struct services *services);
uint64_t services_highest_threshold(const struct services *services);

/* Each gives NULL if there is none. */
struct service *services_of_request(const struct services *services,
				    const struct why_request *request);
struct service *services_of_verdict(const struct services *services, const struct verdict *verdict);
/* "tcp :5432" for a request to that port, on whichever machine. Returns whether on another. */
bool service_address_of(char address[SERVICE_ADDRESS_SIZE], const struct why_request *request);

#endif
