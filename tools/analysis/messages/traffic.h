/* SPDX-License-Identifier: MIT */
/* Who talks to whom: messages added up by sender, receiver and kind of channel. */
#ifndef ETAP_ANALYSIS_MESSAGES_TRAFFIC_H
#define ETAP_ANALYSIS_MESSAGES_TRAFFIC_H

#include "analysis/messages/spy.h"
#include "util/histogram.h"
#include "trace/intern.h"

/* Past this many pairs, new ones are added up by name alone; past twice as many, all together. */
#define TALK_MAX_PAIRS 4096

struct talk_key {
	struct party from, to;
	uint16_t type; /* enum etap_channel_type, or CHANNEL_SIGNAL */
	bool by_name; /* it stands for all processes of these names */
	bool rest; /* it stands for all pairs past the limit */
};

struct talk_pair {
	struct talk_key key;
	uint64_t messages, bytes;
	uint64_t unpaired; /* messages of which only the send or the receive was seen */
	struct histogram delivery;
};

/* Zero it and set the first members. It may read several traces, one after another. */
struct talk {
	enum spy_level level;
	bool by_name; /* from the start */

	struct talk_pair *pairs; /* after talk_sort(), most messages first */
	size_t count, capacity;
	uint64_t lost; /* records */

	struct scope *scope;
	struct messages messages;
	struct intern index;
};

void talk_begin(struct talk *talk, struct trace *trace, struct scope *scope);
void talk_feed(struct talk *talk, const struct trace_record *record);
/* Call it while the trace is still open. */
void talk_end(struct talk *talk);
void talk_sort(struct talk *talk);
void talk_free(struct talk *talk);

#endif
