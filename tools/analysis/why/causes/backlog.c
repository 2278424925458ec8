// SPDX-License-Identifier: MIT
/* A full listen queue: from the first SYN that a listener drops until it lets the connection in. */
#include <etap/network.h>
#include <stdio.h>

#include "analysis/why/causes/detector.h"
#include "analysis/why/exchange.h"

static struct overlay *open_refusal(const struct why *why, const struct connection *connection)
{
	const struct overlay_layer layer = { .target = OVER_CONNECTION,
					     .key = lane_key(connection->lanes, LANE_REQUEST),
					     .state = WHY_BACKLOG_FULL };
	struct overlay *latest = connection->lanes ? why_overlay_latest(why, &layer) : NULL;

	return latest && latest->end == OVERLAY_OPEN ? latest : NULL;
}

void why_listener_admits(struct why *why, struct connection *connection)
{
	struct overlay *refusal = open_refusal(why, connection);

	connection->unaccepted = true;
	if (refusal)
		refusal->end = later(why->now, refusal->start + 1);
}

static void overflowed(struct why *why, struct why_thread *thread,
		       const struct trace_record *record)
{
	const struct etap_ev_overflow *overflow = record->data;
	/* For a client on another machine, this is the first that is seen of its request. */
	struct connection *connection = why_connection_by_first(why, overflow->first) ?:
						why_connection_dialled(why, overflow->first);
	char text[WHY_TEXT_SIZE];

	connection->used = why->now;
	if (open_refusal(why, connection))
		return;
	snprintf(text, sizeof(text), "port %u (backlog %u)", overflow->port, overflow->backlog);
	why_trouble(why, connection, LANE_REQUEST,
		    (struct overlay){ .start = why->now,
				      .end = OVERLAY_OPEN,
				      .detail = why_text_id(why, text, strlen(text)),
				      .state = WHY_BACKLOG_FULL });
}

const struct detector why_backlog_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_NET_OVERFLOW, "net.overflow", overflowed)),
};
