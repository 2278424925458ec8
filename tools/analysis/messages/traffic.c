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

static struct talk_pair *find_pair(struct talk *talk, struct talk_key *key)
{
	uint32_t id;

	generalize(&key->from, key->by_name);
	generalize(&key->to, key->by_name);
	id = intern_find(&talk->index, key, sizeof(*key));
	if (id)
		return &talk->pairs[id - 1];
	if (talk->count >= TALK_MAX_PAIRS && !key->by_name && !key->rest) {
		key->by_name = true;
		return find_pair(talk, key);
	}
	if (talk->count >= 2 * TALK_MAX_PAIRS && !key->rest)
		return find_pair(talk, &(struct talk_key){ .rest = true });
	talk->count = xintern(&talk->index, key, sizeof(*key));
	GROW(talk->pairs, talk->capacity, talk->count);
	talk->pairs[talk->count - 1].key = *key;
	return &talk->pairs[talk->count - 1];
}

/* NULL if the message is not asked for. */
static struct talk_pair *pair_of(struct talk *talk, const struct party *from,
				 const struct party *to, uint8_t type, uint64_t time,
				 bool interesting)
{
	struct talk_key key = { *from, *to, type, talk->by_name, false };

	if (talk->scope->some_tasks && !from->marked && !to->marked)
		return NULL;
	talk->scope->matched = true;
	if (!scope_has_time(talk->scope, time) ||
	    !spy_level_shows(talk->level, from, to, interesting))
		return NULL;
	return find_pair(talk, &key);
}

/* What was read is counted with its receive; this counts what never was. */
static void on_done(void *context, const struct message *message)
{
	struct talk_pair *pair;
	bool first = !(message->flags & ETAP_IPC_PART);

	if (message->receives || message->unsent || message->unread < message->bytes)
		return;
	pair = pair_of(context, &message->sender, &message->receiver, message->type, message->time,
		       message->voucher);
	if (pair) {
		pair->messages += first;
		pair->unpaired += first;
		pair->bytes += message->bytes;
	}
}

static void on_recv(struct talk *talk, const struct trace_record *record)
{
	const struct etap_ev_message *recv = record->data;
	struct talk_pair *pair;
	struct receipt receipt;

	messages_receive(&talk->messages, record, &receipt);
	pair = pair_of(talk, &receipt.sender, &receipt.receiver, receipt.type,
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

void talk_begin(struct talk *talk, struct trace *trace, struct scope *scope)
{
	talk->scope = scope;
	messages_start(&talk->messages, trace, on_done, talk);
}

void talk_feed(struct talk *talk, const struct trace_record *record)
{
	if (record->id == ETAP_EV_IPC_SEND) {
		messages_send(&talk->messages, record);
	} else if (record->id == ETAP_EV_IPC_RECV) {
		on_recv(talk, record);
	} else if (record->id == ETAP_EV_IPC_UNSENT) {
		messages_unsend(&talk->messages, record);
	} else if (record->id == ETAP_EV_LOST) {
		messages_lose(&talk->messages, record);
		if (scope_has(talk->scope, record))
			talk->lost += ((const struct etap_ev_lost *)record->data)->count;
	}
}

void talk_end(struct talk *talk)
{
	messages_finish(&talk->messages);
}

static int busiest_first(const void *left, const void *right)
{
	const struct talk_pair *a = left, *b = right;

	if (a->messages != b->messages)
		return a->messages > b->messages ? -1 : 1;
	if (a->bytes != b->bytes)
		return a->bytes > b->bytes ? -1 : 1;
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): keys have no padding */
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

void talk_sort(struct talk *talk)
{
	intern_free(&talk->index);
	if (talk->count)
		qsort(talk->pairs, talk->count, sizeof(*talk->pairs), busiest_first);
}

void talk_free(struct talk *talk)
{
	for (size_t i = 0; i < talk->count; i++)
		histogram_free(&talk->pairs[i].delivery);
	free(talk->pairs);
	intern_free(&talk->index);
}
