// SPDX-License-Identifier: MIT
/* Fetches a producer's services and notices, and sets its limits. */
#include "watch/timing.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "util/alloc.h"

_Static_assert(OVER_OFF == ETAP_NO_LIMIT, "a threshold is given to the producer as it is");

int timing_start(struct timing *timing, const struct lookback *lookback, struct services *services)
{
	const uint64_t limit = services_first_limit(services);
	int error;

	*timing = (struct timing){
		.services = services,
		.seen = xcalloc(ETAP_MAX_SERVICES, sizeof(*timing->seen)),
		.notices = xcalloc(TIMING_MAX_NOTICES, sizeof(*timing->notices)),
		.missed = timing->missed,
		.missed_before = timing->missed,
	};
	if (lookback_frequent(lookback))
		error = bpf_watch_open(&timing->producer, lookback, limit);
	else
		error = module_watch_open(&timing->producer, lookback, limit);
	return error ?: timing_update(timing, monotonic_ns());
}

void timing_end(struct timing *timing)
{
	if (timing->producer.close)
		timing->producer.close(timing->producer.context);
	free(timing->seen);
	free(timing->notices);
	*timing = (struct timing){ .missed = timing->missed };
}

int timing_update(struct timing *timing, uint64_t now)
{
	const struct timing_producer *producer = &timing->producer;
	const int count = producer->services(producer->context, timing->seen);
	int error = 0;

	if (count < 0)
		return count;
	services_update(timing->services, timing->seen, count, now);
	for (int i = 0; i < count && !error; i++) {
		struct service_slot *slot = &timing->services->slots[timing->seen[i].slot];

		if (slot->limit == slot->service->counts.threshold)
			continue;
		slot->limit = slot->service->counts.threshold;
		error = producer->set_limit(producer->context, &slot->seen, slot->limit);
	}
	return error;
}

int timing_look(struct timing *timing,
		void (*take)(void *context, const struct etap_notice *notice,
			     struct service *service),
		void *context, uint64_t now)
{
	struct timing_look look = { .notices = timing->notices };
	int error = timing->producer.look(timing->producer.context, &look);

	if (error)
		return error;
	timing->missed = timing->missed_before + look.missed;
	if (look.births != timing->births) {
		timing->births = look.births;
		error = timing_update(timing, now);
	}
	for (const struct etap_notice *at = look.notices; at < look.notices + look.count; at++) {
		struct service *service = timing->services->slots[at->slot].service;

		if (service)
			take(context, at, service);
	}
	return error;
}
