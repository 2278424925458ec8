/* SPDX-License-Identifier: MIT */
/* What pairing remembers: the open channels, and the sends that nobody has read yet. */
#ifndef ETAP_TRACE_PAIR_MODEL_H
#define ETAP_TRACE_PAIR_MODEL_H

#include <etap/position.h>

#include "trace/map.h"
#include "trace/pair/pair.h"

/* One piece of a send, and where it lies. An arrival uses only start, bytes and time. */
struct mark {
	uint64_t start;
	uint64_t time;
	uint64_t id, voucher;
	uint32_t bytes;
	uint32_t sender;
	uint16_t flags; /* the ETAP_IPC_* that its receives inherit */
	int16_t priority;
};

static inline uint64_t mark_end(const struct mark *mark)
{
	return mark->start + mark->bytes;
}

/* Marks that do not overlap, in order of position. A zeroed queue is empty. */
struct marks {
	struct mark *ring;
	uint32_t oldest, count, capacity;
};

/* One end of a channel, with the bytes that are on their way to it. */
struct channel_end {
	struct marks unread, arrivals;
	uint64_t arrivals_dropped_to; /* bytes before this position may have lost their arrival */
	uint32_t first; /* TCP: the position of the first byte that this end sends */
	uint32_t important; /* messages that count for the process below until they are answered */
	uint32_t important_process;
	uint16_t role; /* ETAP_END_* */
	bool asked; /* it accepted, and has read a request: what it sends are replies */
	bool replying; /* nothing has come in since its last reply */
	bool sends_reply; /* the message that it began last is one */
};

struct channel {
	uint64_t key;
	uint64_t used; /* the time of its latest record */
	uint8_t looks; /* at its name */
	bool named;
	struct channel_end ends[2];
};

/* A record that waits for delivery. It has the time, CPU and thread of the one it was made of. */
struct made {
	uint16_t id;
	uint16_t size;
	union {
		struct etap_ev_message message;
		struct etap_ev_impdelv impdelv;
		struct etap_ev_importance importance;
		struct etap_ev_ipc_lost lost;
	};
};

struct pair {
	struct trace *trace;
	struct trace_record cause; /* the record that is being worked on */
	uint64_t lost_until; /* the end of the latest gap in the records */

	struct map channels;
	size_t channels_kept; /* by the latest sweep */
	size_t mark_slots; /* in all queues together */
	struct map buffers, numbered; /* of struct parcel */
	size_t parcels, parcels_kept;

	struct map counts; /* by process: its important messages */
	struct map passing; /* by thread: those of them that expect no answer */
	bool watches_sleeps;

	struct made *made;
	size_t nr_made, next_made, made_capacity;
	int (*source_next)(struct trace *trace); /* while trace->next delivers made records */
	uint8_t payload[ETAP_MAX_MESSAGE_PAYLOAD];
	uint64_t delivered[(sizeof(struct made) + ETAP_MAX_MESSAGE_PAYLOAD + TRACE_SLACK) / 8];
};

/* pair.c */
/* Queues a zeroed record. If memory ran out, it gives one that will not be delivered. */
struct made *pair_make(struct pair *pair, unsigned int id, size_t size);
/* Puts it into the stream that the senders of @count unread messages were given up. */
void pair_forget(struct pair *pair, size_t count);

/* messages.c: each takes the record that is pair->cause. */
void pair_send(struct pair *pair);
void pair_read(struct pair *pair);
void pair_arrive(struct pair *pair);

/* marks.c */
static inline struct mark *marks_at(const struct marks *marks, uint32_t index)
{
	return &marks->ring[(marks->oldest + index) & (marks->capacity - 1)];
}

/* Adds one after all others. Returns false if there is no room. */
bool marks_add(struct pair *pair, struct marks *marks, const struct mark *mark);
void marks_drop_oldest(struct marks *marks);
/* Drops those that end at or before @position, and gives the oldest that is left, or NULL. */
const struct mark *marks_from(struct marks *marks, uint64_t position);
/* Drops all that lies at or after @position. */
void marks_cut(struct marks *marks, uint64_t position);
/* Gives back the memory of a queue that was long once, and is empty now. */
void marks_trim(struct pair *pair, struct marks *marks);
void marks_free(struct pair *pair, struct marks *marks);

/* parcels.c: sends that are found by their buffer or their number. */
void parcels_add(struct pair *pair, const struct etap_ev_position *send, const struct mark *mark);
/* The first mark of the read's buffer that ends after @position, or the one with its number. */
const struct mark *parcels_find(struct pair *pair, const struct etap_ev_position *read,
				uint64_t position);
/* Gives a receive the channel and end that such a mark was sent to, if it had any. */
void parcels_set_destination(const struct mark *mark, struct etap_ev_message *receive);
/* Forgets what the read has used up. */
void parcels_take(struct pair *pair, const struct etap_ev_position *read);
void parcels_free(struct pair *pair);

/* channels.c */
/* Finds or adds the channel of the current record. NULL for key 0, and if memory ran out. */
struct channel *channels_use(struct pair *pair, uint64_t key);
/* By its name at this moment; NULL if it has ended or has none. */
const struct etap_channel_name *channels_name(const struct pair *pair, uint64_t key);
bool channels_is_remote(const struct pair *pair, uint64_t key, unsigned int end);
void channels_free(struct pair *pair);

/* importance.c */
/* The reader takes the start of a message whose sender outranks it. @end may be NULL. */
void importance_receive(struct pair *pair, struct channel_end *end, const struct mark *send,
			int priority);
/* Takes up to @count of an end's important messages as answered. */
void importance_settle(struct pair *pair, struct channel_end *end, uint32_t count);
/* Ends the current thread's important messages that expect no answer. */
void importance_pass(struct pair *pair);

#endif
