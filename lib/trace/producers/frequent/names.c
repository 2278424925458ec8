// SPDX-License-Identifier: MIT
/* Makes a trace's names of what the programs publish, and follows each thread from name to name. */
#include <stdlib.h>

#include "trace/producers/frequent/internal.h"

/* A thread that lives, with its latest name. */
struct named_thread {
	struct etap_thread_in_cgroup name;
	uint64_t from;
	uint32_t key;
};

/* To add a name again, with an end, is to end it. */
static void add(struct name_feed *feed, const struct trace_name *name)
{
	feed->lost += names_add(feed->names, name, 0) != 0;
}

static void add_thread_name(struct name_feed *feed, const struct named_thread *thread,
			    uint64_t until)
{
	add(feed, &(struct trace_name){ .kind = ETAP_NAME_THREAD,
					.key = thread->key,
					.from = thread->from,
					.until = until,
					.size = sizeof(thread->name),
					.data = &thread->name });
}

static void rename_thread(struct name_feed *feed, struct named_thread *thread,
			  const struct named_thread *next)
{
	if (thread->key == next->key && !memcmp(&thread->name, &next->name, sizeof(next->name)))
		return;
	add_thread_name(feed, thread, next->from);
	*thread = *next;
	add_thread_name(feed, thread, 0);
}

static void end_thread(struct name_feed *feed, uint64_t address, uint64_t time)
{
	struct named_thread *thread = map_take(&feed->threads, address);

	if (thread)
		add_thread_name(feed, thread, time);
	free(thread);
}

/* A new thread has the parent of its process, even if another has adopted that since. */
static void begin_thread(struct name_feed *feed, uint64_t address, const struct named_thread *first)
{
	struct named_thread *thread = malloc(sizeof(*thread));
	const struct name_entry *leader;

	if (!thread || map_put(&feed->threads, address, thread)) {
		free(thread);
		feed->lost++;
		return;
	}
	*thread = *first;
	thread->name.thread.serial = ++feed->last_serial;
	leader = names_find(feed->names, ETAP_NAME_THREAD, first->name.thread.process, first->from);
	if (leader && first->key != first->name.thread.process)
		thread->name.thread.parent = leader->task.parent;
	add_thread_name(feed, thread, 0);
}

static void move_process(struct name_feed *feed, const struct named_thread *moved)
{
	map_for_each(slot, &feed->threads) {
		struct named_thread *thread = slot->pointer, next = *thread;

		if (thread->name.thread.process != moved->name.thread.process)
			continue;
		next.name.cgroup = moved->name.cgroup;
		next.from = moved->from;
		rename_thread(feed, thread, &next);
	}
}

static void take_thread(struct name_feed *feed, const struct name_record *header)
{
	const struct thread_record *record = (const void *)(header + 1);
	struct named_thread next = { record->name, header->time, record->key };
	struct named_thread *known = map_get(&feed->threads, header->key);
	struct etap_thread_name *name = &next.name.thread;
	/* If a thread's end was lost, another may have its address. */
	const bool is_another = !known || record->news == THREAD_BORN ||
				(record->news == THREAD_LISTED && known->key != next.key);

	if (!name->tid)
		name->flags |= ETAP_THREAD_OUTSIDE;
	if (is_another) {
		if (record->news == THREAD_LISTED)
			next.from = name->start_time;
		end_thread(feed, header->key, next.from);
		begin_thread(feed, header->key, &next);
	} else if (record->news != THREAD_LISTED || feed->lists_again) {
		name->serial = known->name.thread.serial;
		name->parent = known->name.thread.parent;
		rename_thread(feed, known, &next);
	}
	if (record->news == PROCESS_MOVED)
		move_process(feed, &next);
}

static void end_latest(struct name_feed *feed, uint16_t kind, uint64_t key, uint64_t until)
{
	const struct name_entry *entry = names_find(feed->names, kind, key, UINT64_MAX);
	struct trace_name name;

	if (!entry)
		return;
	name = entry->name;
	name.until = until;
	add(feed, &name);
}

/* The programs send all of a cgroup's name as one text. The tail goes first, as the module's does. */
static void take_cgroup(struct name_feed *feed, const struct name_record *record)
{
	const struct etap_cgroup_name *head = (const void *)(record + 1);
	const char *text = (const char *)head + offsetof(struct etap_cgroup_name, name);
	const size_t length = strnlen(text, sizeof(head->name) + ETAP_NAME_DATA_SIZE);
	const size_t in_tail = length > sizeof(head->name) ? length - sizeof(head->name) : 0;

	if (in_tail)
		add(feed, &(struct trace_name){ .kind = ETAP_NAME_CGROUP_TAIL,
						.key = record->key,
						.size = in_tail,
						.data = head + 1 });
	add(feed, &(struct trace_name){ .kind = ETAP_NAME_CGROUP,
					.key = record->key,
					.size = sizeof(head->parent) + length - in_tail,
					.data = head });
}

void name_feed_take(struct name_feed *feed, const struct name_record *record)
{
	if (record->kind == ETAP_NAME_THREAD && record->ends) {
		end_thread(feed, record->key, record->time);
	} else if (record->kind == ETAP_NAME_THREAD) {
		take_thread(feed, record);
	} else if (record->ends) {
		end_latest(feed, record->kind, record->key, record->time);
		if (record->kind == ETAP_NAME_CGROUP)
			end_latest(feed, ETAP_NAME_CGROUP_TAIL, record->key, record->time);
	} else if (record->kind == ETAP_NAME_CGROUP) {
		take_cgroup(feed, record);
	} else {
		/* One that has always held may come again. */
		if (record->time)
			end_latest(feed, record->kind, record->key, record->time);
		add(feed, &(struct trace_name){ .kind = record->kind,
						.key = record->key,
						.from = record->time,
						.size = record->size,
						.data = record + 1 });
	}
}

void name_feed_free(struct name_feed *feed)
{
	map_free_with(&feed->threads, free);
}
