// SPDX-License-Identifier: MIT
/* Adds up messages by pair. */
#include "analysis/messages/traffic.h"

#include <stdlib.h>

#include "util/xtable.h"

static void generalize(struct party *party, bool by_name)
{
	party->marked = false;
	if (party->connected)
		party->port = 0;
	if (by_name)
		party->pid = 0;
}

static struct traffic_pair *find_pair(struct traffic *traffic, struct traffic_key *key)
{
	uint32_t id;

	generalize(&key->from, key->by_name);
	generalize(&key->to, key->by_name);
	id = intern_find(&traffic->index, key, sizeof(*key));
	if (id)
		return &traffic->pairs[id - 1];
	if (traffic->count >= TRAFFIC_MAX_PAIRS && !key->by_name && !key->rest) {
		key->by_name = true;
		return find_pair(traffic, key);
	}
	if (traffic->count >= 2 * TRAFFIC_MAX_PAIRS && !key->rest)
		return find_pair(traffic, &(struct traffic_key){ .rest = true });
	traffic->count = xintern(&traffic->index, key, sizeof(*key));
	GROW(traffic->pairs, traffic->capacity, traffic->count);
	traffic->pairs[traffic->count - 1].key = *key;
	return &traffic->pairs[traffic->count - 1];
}

/* NULL if the message is not asked for. */
static struct traffic_pair *pair_of(struct traffic *traffic, const struct party *from,
				    const struct party *to, uint8_t type, uint64_t time,
				    bool interesting)
{
	struct traffic_key key = { *from, *to, type, traffic->by_name, false };

	if (traffic->scope->some_tasks && !from->marked && !to->marked)
		return NULL;
	traffic->scope->matched = true;
	if (!scope_has_time(traffic->scope, time) ||
	    !spy_level_shows(traffic->level, from, to, interesting))
		return NULL;
	return find_pair(traffic, &key);
}

/* What was read is counted with its receive; this counts what never was. */
static void on_done(void *context, const struct message *message)
{
	struct traffic_pair *pair;
	bool first = !(message->flags & ETAP_IPC_PART);

	if (message->receives || message->unsent || message->pending.unread < message->bytes)
		return;
	pair = pair_of(context, &message->sender, &message->receiver, message->type, message->time,
		       message->voucher);
	if (pair) {
		pair->messages += first;
		pair->unpaired += first;
		pair->bytes += message->bytes;
	}
}

static void on_recv(struct traffic *traffic, const struct trace_record *record)
{
	const struct etap_ev_message *recv = record->data;
	struct traffic_pair *pair;
	struct receipt receipt;

	messages_receive(&traffic->messages, record, &receipt);
	pair = pair_of(traffic, &receipt.sender, &receipt.receiver, receipt.type,
		       receipt.message ? receipt.message->time : record->time,
		       recv->voucher || recv->flags & ETAP_IPC_IMPORTANCE ||
			       (receipt.message && receipt.message->flags & ETAP_IPC_IMPORTANCE));
	if (!pair)
		return;
	pair->bytes += recv->bytes;
	if (recv->flags & ETAP_IPC_PART)
		return;
	pair->messages++;
	pair->unpaired += !receipt.message;
	if (receipt.delivery != NO_DELIVERY)
		histogram_add(&pair->delivery, receipt.delivery);
}

void traffic_begin(struct traffic *traffic, struct trace *trace, struct scope *scope)
{
	traffic->scope = scope;
	messages_start(&traffic->messages, trace, on_done, traffic);
}

void traffic_feed(struct traffic *traffic, const struct trace_record *record)
{
	if (record->id == ETAP_EV_IPC_SEND) {
		messages_send(&traffic->messages, record);
	} else if (record->id == ETAP_EV_IPC_RECV) {
		on_recv(traffic, record);
	} else if (record->id == ETAP_EV_IPC_UNSENT) {
		messages_unsend(&traffic->messages, record);
	} else if (record->id == ETAP_EV_LOST) {
		messages_lose(&traffic->messages, record);
		if (scope_has(traffic->scope, record))
			traffic->lost += ((const struct etap_ev_lost *)record->data)->count;
	}
}

void traffic_end(struct traffic *traffic)
{
	messages_finish(&traffic->messages);
}

static int busiest_first(const void *left, const void *right)
{
	const struct traffic_pair *a = left, *b = right;

	if (a->messages != b->messages)
		return a->messages > b->messages ? -1 : 1;
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): keys have no padding */
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

void traffic_sort(struct traffic *traffic)
{
	intern_free(&traffic->index);
	if (traffic->count)
		qsort(traffic->pairs, traffic->count, sizeof(*traffic->pairs), busiest_first);
}

void traffic_free(struct traffic *traffic)
{
	for (size_t i = 0; i < traffic->count; i++)
		histogram_free(&traffic->pairs[i].delivery);
	free(traffic->pairs);
	intern_free(&traffic->index);
}
