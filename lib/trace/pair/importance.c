// SPDX-License-Identifier: MIT
/* Counts, for each process, the messages from higher-ranking senders that it has not answered. */
#include "trace/pair/model.h"

static void adjust(struct pair *pair, uint32_t process, int64_t change)
{
	struct map_slot *slot = map_insert(&pair->counts, process);
	struct etap_ev_importance *record;
	int64_t count;

	if (!slot)
		return;
	count = (int64_t)slot->value + change;
	slot->value = count;
	if (count <= 0)
		map_remove(&pair->counts, process);
	record = &pair_make(pair, ETAP_EV_IPC_IMPORTANCE, sizeof(*record))->importance;
	record->process = process;
	record->count = count > 0 ? count : 0;
}

void importance_settle(struct pair *pair, struct channel_end *end, uint32_t count)
{
	if (count > end->important)
		count = end->important;
	if (!count)
		return;
	end->important -= count;
	adjust(pair, end->important_process, -(int64_t)count);
}

void importance_pass(struct pair *pair)
{
	const struct trace_task *task = pair->cause.task;
	const uint64_t count = map_value(&pair->passing, task->key);

	if (!count)
		return;
	map_remove(&pair->passing, task->key);
	adjust(pair, task->process, -(int64_t)count);
}

/* Switches are many, so they are looked at only in a stream that has needed one. */
static void count_until_sleep(struct pair *pair)
{
	struct event_entry *switches = pair->trace->by_id[ETAP_EV_SCHED_SWITCH];
	struct map_slot *slot = map_insert(&pair->passing, pair->cause.task->key);

	if (slot)
		slot->value++;
	if (switches && !pair->watches_sleeps) {
		pair->watches_sleeps = true;
		trace_classify(pair->trace, switches);
	}
}

static bool expects_answer(const struct channel_end *end, const struct mark *send)
{
	return end && !(send->flags & (ETAP_IPC_ONEWAY | ETAP_IPC_REPLY)) &&
	       !(end->role & ETAP_END_CONNECTED);
}

void importance_receive(struct pair *pair, struct channel_end *end, const struct mark *send,
			int priority)
{
	const uint32_t process = pair->cause.task->process;
	struct etap_ev_impdelv *record;

	if (expects_answer(end, send)) {
		/* A new round begins: the last reply was for all that came before it. */
		if (end->replying || end->important_process != process)
			importance_settle(pair, end, UINT32_MAX);
		end->important_process = process;
		end->important++;
	} else {
		count_until_sleep(pair);
	}
	adjust(pair, process, 1);
	record = &pair_make(pair, ETAP_EV_IPC_IMPDELV, sizeof(*record))->impdelv;
	record->id = send->id;
	record->donor = send->sender;
	record->donor_prio = send->priority;
	record->prio = priority;
}
