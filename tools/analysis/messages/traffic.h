/* SPDX-License-Identifier: MIT */
/* Who talks to whom: messages added up by sender, receiver and kind of channel. */
#ifndef ETAP_ANALYSIS_MESSAGES_TRAFFIC_H
#define ETAP_ANALYSIS_MESSAGES_TRAFFIC_H

#include "analysis/messages/spy.h"
#include "util/histogram.h"
#include "trace/intern.h"
#include "trace/limit.h"

/* Past this many pairs, new ones are added up by name alone; past twice as many, all together. */
#define TRAFFIC_MAX_PAIRS LIMIT(4096)

struct traffic_key {
	struct party from, to;
	uint16_t type; /* enum etap_channel_type, or CHANNEL_SIGNAL */
	bool by_name; /* it stands for all processes of these names */
	bool rest; /* it stands for all pairs past the limit */
};

struct traffic_pair {
	struct traffic_key key;
	uint64_t messages, bytes;
	uint64_t unpaired; /* messages of which only the send or the receive was seen */
	struct histogram delivery;
};

/* Zero it and set the first members. It may read several traces, one after another. */
struct traffic {
	enum spy_level level;
	bool by_name; /* from the start */

	struct traffic_pair *pairs; /* after traffic_sort(), most messages first */
	size_t count, capacity;
	uint64_t lost; /* records */
	struct trace_losses losses; /* of every kind; for the caller to fill in */

	struct scope *scope;
	struct messages messages;
	struct intern index;
};

void traffic_begin(struct traffic *traffic, struct trace *trace, struct scope *scope);
void traffic_feed(struct traffic *traffic, const struct trace_record *record);
/* Call it while the trace is still open. */
void traffic_end(struct traffic *traffic);
void traffic_sort(struct traffic *traffic);
void traffic_free(struct traffic *traffic);

#endif
