// SPDX-License-Identifier: MIT
/*
 * Finds the label of a sample. A labelled command and its children carry a tag in the sampler.
 * Other threads work for a label while the module says that a message brought it to them.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include <etap/ipc.h>

#include "daemon.h"
#include "trace/producers/choice.h"
#include "trace/trace.h"

#define MAX_LABELS 100000
#define FOLLOW_AT_MOST (NS_PER_S / 4) /* of records, before clients get their turn */

struct label_key {
	uint32_t uid;
	char name[CONTROL_MAX_LABEL + 1];
};

/* A thread's entry: its tag, whether that is a guess, and its serial, since tids are reused. */
#define ENTRY_TAG 0xffffff
#define ENTRY_GUESS (1ULL << 24)
#define ENTRY_SERIAL(task) ((task)->serial << 25)

static void stop_following(struct labels *labels)
{
	if (labels->trace)
		trace_close(labels->trace);
	labels->trace = NULL;
	map_free(&labels->threads);
}

static const char *start_following(struct daemon *daemon)
{
	struct labels *labels = &daemon->labels;
	int error;

	if (labels->trace)
		return "";
	if (producer_chosen() == PRODUCER_BPF)
		return "labels need the etap module, and the daemon traces with BPF";
	error = trace_open_live(&labels->trace, 0);
	if (error) {
		labels->trace = NULL;
		return error == -ENOENT ? "the etap module is not loaded" :
					  "the daemon cannot use /dev/etap-ctl";
	}
	if (!trace_enable(labels->trace, "ipc.label"))
		return "";
	stop_following(labels);
	return "the module cannot follow messages on this kernel";
}

uint32_t labels_start(struct daemon *daemon, const struct ucred *peer, const char *name,
		      const char **why_not)
{
	struct labels *labels = &daemon->labels;
	struct label_key key = { .uid = peer->uid };
	uint32_t tag;

	/* Threads may still have the numbers of an earlier daemon, or of another one. */
	if (!labels->names.count) {
		if (getrandom(&labels->base, sizeof(labels->base), GRND_NONBLOCK) < 0)
			labels->base = (uint32_t)monotonic_ns();
		labels->base >>= 1;
	}
	if (labels->names.count >= MAX_LABELS)
		return 0;
	memcpy(key.name, name, strlen(name) + 1);
	tag = profile_intern(&labels->names, &key, sizeof(key.uid) + strlen(name));
	if (sampler_set_tag(daemon->sampler, peer->pid, tag))
		return 0;
	*why_not = start_following(daemon);
	return labels->base + tag;
}

static void note_label(struct labels *labels, const struct trace_record *record)
{
	const struct etap_ev_label *change = record->data;
	uint32_t tag = change->label - labels->base;
	const struct label_key *key =
		tag && tag <= labels->names.count ? intern_key(&labels->names, tag) : NULL;
	struct map_slot *slot;

	if (!key || key->uid != change->uid || !(change->flags & ETAP_ADOPT_BORROWED)) {
		map_remove(&labels->threads, record->task->tid);
		return;
	}
	slot = record->task->tid ? map_insert(&labels->threads, record->task->tid) : NULL;
	if (slot)
		slot->value = tag | ENTRY_SERIAL(record->task) |
			      (change->flags & ETAP_ADOPT_GUESS ? ENTRY_GUESS : 0);
}

void labels_follow(struct daemon *daemon)
{
	struct labels *labels = &daemon->labels;
	uint64_t pause_at = daemon->read_to + FOLLOW_AT_MOST;
	const struct trace_record *record;
	int step;

	while ((step = trace_next(labels->trace, &record)) > 0) {
		daemon_count_samples(daemon, record->time);
		if (step == TRACE_IDLE)
			return;
		if (record->id == ETAP_EV_IPC_LABEL)
			note_label(labels, record);
		/* Any thread may have changed its label unseen, and none is better than a wrong one. */
		if (record->id == ETAP_EV_LOST) {
			labels->lost += ((const struct etap_ev_lost *)record->data)->count;
			map_free(&labels->threads);
		}
		if (record->time > pause_at)
			return;
	}
	daemon_log("labels are no longer followed into servers: %s", strerror(-step));
	stop_following(labels);
}

void labels_apply(struct daemon *daemon, const struct sample *sample, struct profile_stack *stack)
{
	const struct labels *labels = &daemon->labels;
	uint64_t entry = sample->tag ? 0 : map_value(&labels->threads, sample->tid);
	const struct trace_task *task =
		entry ? trace_task_by_tid(labels->trace, sample->tid, sample->time) : NULL;
	uint32_t tag = sample->tag;
	const struct label_key *key;

	if (task && ENTRY_SERIAL(task) == (entry & ~(ENTRY_TAG | ENTRY_GUESS))) {
		tag = entry & ENTRY_TAG;
		stack->flags |= PROFILE_STACK_SERVED |
				(entry & ENTRY_GUESS ? PROFILE_STACK_LABEL_GUESSED : 0);
	}
	key = tag ? intern_key(&labels->names, tag) : NULL;
	stack->label_uid = key ? key->uid : 0;
	stack->label = key ? profile_add_string(&daemon->batch.profile, key->name) : 0;
}

void labels_end(struct daemon *daemon)
{
	stop_following(&daemon->labels);
	intern_free(&daemon->labels.names);
}

void labels_end_if_unused(struct daemon *daemon)
{
	if (daemon->labels.names.count && !sampler_has_tags(daemon->sampler))
		labels_end(daemon);
}
