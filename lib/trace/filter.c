// SPDX-License-Identifier: MIT
/* Decides which records are delivered: by event, by process and by time. */
#include <errno.h>
#include <stdlib.h>

#include <etap/ipc.h>
#include <etap/pattern.h>

#include "trace/cgroup.h"
#include "trace/cgroups/path.h"
#include "trace/internal.h"
#include "trace/pair/pair.h"

/* Each pass finds at least one more generation of children that were named before their parents. */
#define MAX_PASSES 64
/* A task's flag, beside TASK_SELECTED: it is of a process that was named, or descends from one. */
#define TASK_IN_FAMILY (TASK_SELECTED << 1)
/* The kernel keeps this much of a name. */

int pattern_list_add(struct pattern_list *list, const char *pattern)
{
	char **patterns = reallocarray(list->patterns, list->count + 1, sizeof(*patterns));

	if (!patterns)
		return -ENOMEM;
	list->patterns = patterns;
	patterns[list->count] = strdup(pattern);
	if (!patterns[list->count])
		return -ENOMEM;
	list->count++;
	return 0;
}

bool pattern_list_matches(const struct pattern_list *list, const struct etap_event_def *def)
{
	for (unsigned int i = 0; i < list->count; i++) {
		if (etap_pattern_matches(list->patterns[i], def))
			return true;
	}
	return false;
}

void pattern_list_free(struct pattern_list *list)
{
	for (unsigned int i = 0; i < list->count; i++)
		free(list->patterns[i]);
	free(list->patterns);
}

static bool is_named(const struct pattern_list *list, const struct trace_event *event)
{
	return pattern_list_matches(list, event->def) || pair_source_matches(list, event->id);
}

void trace_classify(const struct trace *trace, struct event_entry *entry)
{
	const struct trace_filter *filter = &trace->filter;
	const struct trace_event *event = &entry->event;
	bool trouble = event->id == ETAP_EV_LOST || event->id == ETAP_EV_CORRUPT ||
		       event->id == TRACE_EV_MISSED || event->id == ETAP_EV_IPC_LOST;

	entry->lost_samples =
		strcmp(event->name, "prof.sample") ? NULL : trace_field_find(event, "lost");
	entry->hidden = !trouble &&
			((filter->only_on && !event->on) || is_named(&filter->excluded, event) ||
			 (filter->events.count && !is_named(&filter->events, event)));
	entry->for_pair = pair_watches(trace, event->id);
	entry->plain = !trouble && !entry->for_pair && !entry->lost_samples && !entry->hidden &&
		       !(entry->symbols && trace->resolve) && !filter->by_task && !filter->self &&
		       !filter->from && filter->to == UINT64_MAX;
}

static void classify_all(struct trace *trace)
{
	for (unsigned int i = 0; i < trace->nr_events; i++)
		trace_classify(trace, trace->events[i]);
}

int trace_filter_event(struct trace *trace, const char *pattern)
{
	int error = pattern_list_add(&trace->filter.events, pattern);

	classify_all(trace);
	return error;
}

int trace_exclude_event(struct trace *trace, const char *pattern)
{
	int error = pattern_list_add(&trace->filter.excluded, pattern);

	classify_all(trace);
	return error;
}

void trace_filter_time(struct trace *trace, uint64_t from, uint64_t to)
{
	trace->filter.from = from;
	trace->filter.to = to;
	classify_all(trace);
}

/* Whether the thread that had @key when @entry began is in the family. Its name may have come later. */
static bool elder_in_family(const struct names *names, const struct name_entry *entry, uint32_t key)
{
	const struct name_history *history = names_history(names, ETAP_NAME_THREAD, key);
	const struct trace_task *elder;
	uint32_t started;

	if (!history || !history->count)
		return false;
	started = names_started(history, entry->name.from);
	elder = &history->entries[started ? started - 1 : 0]->task;
	if (elder == &entry->task && started > 1) {
		elder = &history->entries[started - 2]->task;
		return (elder->flags & TASK_IN_FAMILY) && elder->serial == entry->task.serial;
	}
	return (elder->flags & TASK_IN_FAMILY) && elder->start_time <= entry->task.start_time;
}

static bool has_id(const uint32_t *ids, unsigned int count, uint32_t id)
{
	for (unsigned int i = 0; id && i < count; i++) {
		if (ids[i] == id)
			return true;
	}
	return false;
}

static bool is_in_family(const struct trace *trace, const struct name_entry *entry)
{
	const struct trace_task *task = &entry->task;

	return has_id(trace->filter.pids, trace->filter.nr_pids, task->pid) ||
	       elder_in_family(&trace->names, entry, task->process) ||
	       elder_in_family(&trace->names, entry, task->parent);
}

static void find_family(struct trace *trace, struct name_entry *first)
{
	bool found = trace->filter.nr_pids;

	for (unsigned int pass = 0; found && pass < MAX_PASSES; pass++) {
		found = false;
		for (struct name_entry *entry = first; entry; entry = entry->next) {
			if (entry->name.kind == ETAP_NAME_THREAD &&
			    !(entry->task.flags & TASK_IN_FAMILY) && is_in_family(trace, entry)) {
				entry->task.flags |= TASK_IN_FAMILY;
				found = true;
			}
		}
	}
}

static bool has_comm(const struct pattern_list *comms, const struct trace_task *task)
{
	for (unsigned int i = 0; i < comms->count; i++)
		if (trace_comm_is(task->comm, comms->patterns[i]))
			return true;
	return false;
}

static bool is_called(const struct trace *trace, const struct name_entry *entry)
{
	const struct name_history *history =
		names_history(&trace->names, ETAP_NAME_THREAD, entry->task.process);
	uint32_t started;

	if (has_comm(&trace->filter.comms, &entry->task))
		return true;
	if (entry->task.process == entry->task.key || !history || !history->count)
		return false;
	started = names_started(history, entry->name.from);
	return has_comm(&trace->filter.comms, &history->entries[started ? started - 1 : 0]->task);
}

static bool is_in_wanted_cgroup(struct trace *trace, const struct trace_task *task)
{
	const struct pattern_list *paths = &trace->filter.cgroups,
				  *names = &trace->filter.containers;
	bool path_fits = !paths->count, name_fits = !names->count;
	const struct trace_cgroup *cgroup;

	if (path_fits && name_fits)
		return true;
	cgroup = trace_cgroup(trace, task->cgroup);
	for (unsigned int i = 0; cgroup && i < paths->count; i++)
		path_fits |= cgroup_path_within(cgroup->path, paths->patterns[i]);
	for (unsigned int i = 0; cgroup && i < names->count; i++)
		name_fits |= trace_cgroup_is_called(cgroup, names->patterns[i]);
	return path_fits && name_fits;
}

static bool is_selected(struct trace *trace, const struct name_entry *entry)
{
	const struct trace_filter *filter = &trace->filter;

	if (filter->nr_pids && !(entry->task.flags & TASK_IN_FAMILY))
		return false;
	if (filter->nr_tids && !has_id(filter->tids, filter->nr_tids, entry->task.tid))
		return false;
	if (!is_in_wanted_cgroup(trace, &entry->task))
		return false;
	return !filter->comms.count || is_called(trace, entry);
}

static void select_tasks(struct trace *trace, struct name_entry *first)
{
	if (!trace->filter.by_task)
		return;
	find_family(trace, first);
	for (struct name_entry *entry = first; entry; entry = entry->next) {
		if (entry->name.kind != ETAP_NAME_THREAD)
			continue;
		entry->task.flags &= ~TASK_SELECTED;
		if (is_selected(trace, entry))
			entry->task.flags |= TASK_SELECTED;
	}
}

/* A container's name may come after those of its threads. */
static bool wanted_container_was_named(struct trace *trace)
{
	if (!trace->filter.containers.count)
		return false;
	for (const struct name_entry *entry = trace->names.unsettled; entry; entry = entry->next) {
		const struct trace_task member = { .cgroup = entry->name.key };

		if (entry->name.kind == NAME_CGROUP_OWNER && is_in_wanted_cgroup(trace, &member))
			return true;
	}
	return false;
}

void trace_settle_names(struct trace *trace)
{
	const bool all_again = wanted_container_was_named(trace);

	select_tasks(trace, all_again ? trace->names.first : trace->names.unsettled);
	trace->names.unsettled = NULL;
	if (trace->latest > TRACE_NAME_MEMORY)
		names_expire(&trace->names, trace->latest - TRACE_NAME_MEMORY);
}

/* Call it after a filter of threads was added. */
static int select_again(struct trace *trace)
{
	trace->filter.by_task = true;
	trace->meta.partial |= !trace->filter.marks_only;
	select_tasks(trace, trace->names.first);
	classify_all(trace);
	return 0;
}

static int add_id(uint32_t **ids, unsigned int *count, uint32_t id)
{
	uint32_t *grown = reallocarray(*ids, *count + 1, sizeof(*grown));

	if (!grown)
		return -ENOMEM;
	grown[(*count)++] = id;
	*ids = grown;
	return 0;
}

int trace_filter_pid(struct trace *trace, uint32_t pid)
{
	return add_id(&trace->filter.pids, &trace->filter.nr_pids, pid) ?: select_again(trace);
}

int trace_filter_tid(struct trace *trace, uint32_t tid)
{
	return add_id(&trace->filter.tids, &trace->filter.nr_tids, tid) ?: select_again(trace);
}

int trace_filter_comm(struct trace *trace, const char *comm)
{
	return pattern_list_add(&trace->filter.comms, comm) ?: select_again(trace);
}

int trace_filter_cgroup(struct trace *trace, const char *path)
{
	const int error = pattern_list_add(&trace->filter.cgroups, path);

	return error ?: select_again(trace);
}

int trace_filter_container(struct trace *trace, const char *name)
{
	const int error = pattern_list_add(&trace->filter.containers, name);

	return error ?: select_again(trace);
}

void trace_only_mark_tasks(struct trace *trace)
{
	trace->filter.marks_only = true;
}

int trace_mark_pid(struct trace *trace, uint32_t pid)
{
	trace_only_mark_tasks(trace);
	return trace_filter_pid(trace, pid);
}

bool trace_task_passes(const struct trace *trace, const struct trace_task *task)
{
	return !trace->filter.by_task || trace_task_marked(task);
}

bool trace_task_marked(const struct trace_task *task)
{
	return task->flags & TASK_SELECTED;
}

bool trace_filter_finds(const struct trace *trace, bool alive)
{
	for (const struct name_entry *entry = trace->names.first; entry; entry = entry->next) {
		if ((entry->task.flags & TASK_SELECTED) &&
		    (!alive || entry->name.until == UINT64_MAX))
			return true;
	}
	return false;
}

static bool passes_tasks(struct trace *trace, const struct trace_record *record)
{
	const struct trace_task *task = record->task, *other = task;
	uint32_t self = trace->filter.self;

	if (record->id == ETAP_EV_IPC_LOST)
		return true;
	/* Both payloads start with the other thread's key. */
	if (record->id == ETAP_EV_SCHED_SWITCH || record->id == ETAP_EV_SCHED_WAKING)
		other = trace_task(trace, *(const uint32_t *)record->data, record->time);
	if (self && (task->pid == self || other->pid == self)) {
		/* A switch between this process and a real thread is also that thread's. */
		if (record->id != ETAP_EV_SCHED_SWITCH ||
		    ((task->flags | other->flags) & TRACE_TASK_IDLE))
			return false;
	}
	return !trace->filter.by_task || trace->filter.marks_only ||
	       ((task->flags | other->flags) & TASK_SELECTED);
}

/* A gap counts if any of it lies in the stretch of time that is wanted. */
static bool screen_loss(struct trace *trace, struct trace_record *record)
{
	struct trace_ev_missed loss;

	if (!trace_record_loss(record, &loss)) {
		trace->counts.malformed++;
		return false;
	}
	if (record->time > trace->filter.to ||
	    (record->time < trace->filter.from && loss.until < trace->filter.from))
		return false;
	if (record->time < trace->filter.from)
		record->time = trace->filter.from;
	if (record->time < trace->latest)
		record->time = trace->latest;
	trace->latest = record->time;
	if (loss.kind != LOSS_RECORDS)
		trace_losses_add(&trace->missed, loss.kind, loss.count);
	else if (__builtin_add_overflow(trace->counts.lost, loss.count, &trace->counts.lost))
		trace->counts.lost = UINT64_MAX;
	return true;
}

/* These losses concern every process, though their records are made by one. */
static void count_trouble(struct trace *trace, const struct event_entry *entry)
{
	const struct trace_record *record = &trace->record;
	struct trace_ev_missed loss;

	if (entry->lost_samples)
		trace_losses_add(&trace->missed, LOSS_SAMPLES,
				 trace_field_u64(record, entry->lost_samples));
	else if (trace_record_loss(record, &loss))
		trace_losses_add(&trace->missed, loss.kind, loss.count);
}

bool trace_filter_record(struct trace *trace, const struct event_entry *entry)
{
	const struct trace_filter *filter = &trace->filter;
	struct trace_record *record = &trace->record;
	bool late = record->time < trace->latest;

	if (record->id == ETAP_EV_LOST || record->id == TRACE_EV_MISSED)
		return screen_loss(trace, record);
	if (record->time >= filter->from && record->time <= filter->to)
		count_trouble(trace, entry);
	if (!late)
		trace->latest = record->time;
	if (entry->hidden || record->time < filter->from || record->time > filter->to ||
	    ((filter->by_task || filter->self) && !passes_tasks(trace, record))) {
		trace->counts.filtered++;
		return false;
	}
	if (late) {
		record->flags |= TRACE_RECORD_LATE;
		trace->counts.late++;
	}
	if (entry->symbols && trace->resolve)
		trace->resolve(trace);
	trace->counts.corrupt += record->id == ETAP_EV_CORRUPT;
	trace->counts.read++;
	return true;
}

bool trace_screen(struct trace *trace, const struct event_entry *entry)
{
	return entry->for_pair ? pair_screen(trace, entry) : trace_filter_record(trace, entry);
}
