// SPDX-License-Identifier: MIT
/* What held a thread up: locks, futexes, page faults and system calls. */
#include <stdlib.h>
#include <sys/param.h>

#include <etap/hooks.h>

#include "export/perfetto/perfetto.h"

/* A thread may be in one wait of each kind at once, each inside the one before. */
enum wait_kind {
	WAIT_PTHREAD,
	WAIT_FUTEX,
	WAIT_LOCK,
	WAIT_KINDS
};

static const char *const titles[] = { "pthread wait", "futex wait", "lock wait" };

/* Kept so that a wait that never ends, as in a deadlock, is shown too. */
struct waits {
	struct trace_task task;
	uint64_t since[WAIT_KINDS], object[WAIT_KINDS];
};

/* Each of these records starts with the address of what is waited for. */
static void begin_wait(struct perfetto *perfetto, const struct trace_record *record,
		       enum wait_kind kind)
{
	struct waits *waits = xmap_ensure(&perfetto->waits, record->task->serial, sizeof(*waits));

	waits->task = *record->task;
	waits->since[kind] = record->time;
	waits->object[kind] = *(const uint64_t *)record->data;
}

/* Returns when it began, or 0. */
static uint64_t end_wait(struct perfetto *perfetto, const struct trace_record *record,
			 enum wait_kind kind)
{
	struct waits *waits = map_get(&perfetto->waits, record->task->serial);
	uint64_t since = waits ? waits->since[kind] : 0;

	if (waits)
		waits->since[kind] = 0;
	return since;
}

static void write_wait(struct perfetto *perfetto, const struct trace_record *record, uint64_t ns,
		       const char *title)
{
	uint64_t end = record->time, begin = end - MIN(ns, end), track;

	if (!slice_clip(perfetto, &begin, &end) || !scope_has_task(perfetto->scope, record->task))
		return;
	track = record->task->key ? track_of_kernel_time(perfetto, record->task, end) :
				    track_of_cpu(perfetto, record->cpu);
	event_begin(perfetto, TYPE_BEGIN, track, begin, record->event->subsystem, title);
	arg_fields(perfetto, record, 0);
	slice_end(perfetto, track, end);
}

static void write_unfinished(struct perfetto *perfetto, const struct waits *waits, uint64_t time)
{
	for (int kind = 0; kind < WAIT_KINDS; kind++) {
		uint64_t begin = waits->since[kind], end = time, track;

		/* A gap may have taken the end. */
		if (begin <= perfetto->messages.lost_until || !waits->task.serial ||
		    !slice_clip(perfetto, &begin, &end) ||
		    !scope_has_task(perfetto->scope, &waits->task))
			continue;
		track = track_of_kernel_time(perfetto, &waits->task, begin);
		event_begin(perfetto, TYPE_BEGIN, track, begin, "lock", titles[kind]);
		arg_number(perfetto, "lock", ARG_POINTER, waits->object[kind]);
		arg_text(perfetto, "incomplete", "its end is not in the recording");
		slice_end(perfetto, track, end);
	}
}

/* The preload library's events have no fixed ids, and their ends do not carry a length. */
static bool on_pthread(struct perfetto *perfetto, const struct trace_record *record)
{
	uint64_t since;

	if (!strcmp(record->event->short_name, "wait")) {
		begin_wait(perfetto, record, WAIT_PTHREAD);
		return true;
	}
	if (strcmp(record->event->short_name, "waited"))
		return false;
	since = end_wait(perfetto, record, WAIT_PTHREAD);
	if (since <= perfetto->messages.lost_until || since > record->time)
		return false;
	write_wait(perfetto, record, record->time - since, titles[WAIT_PTHREAD]);
	return true;
}

bool waits_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_syscall *call = record->data;
	const struct etap_ev_futex *futex = record->data;
	const struct etap_ev_fault *fault = record->data;
	const struct etap_ev_lock *lock = record->data;
	struct waits *waits;

	switch (record->id) {
	case ETAP_EV_LOCK_WAIT:
	case ETAP_EV_FUTEX_WAIT:
		begin_wait(perfetto, record,
			   record->id == ETAP_EV_LOCK_WAIT ? WAIT_LOCK : WAIT_FUTEX);
		return true;
	case ETAP_EV_LOCK_WAITED:
		end_wait(perfetto, record, WAIT_LOCK);
		write_wait(perfetto, record, lock->ns, titles[WAIT_LOCK]);
		return true;
	case ETAP_EV_FUTEX_WAITED:
		end_wait(perfetto, record, WAIT_FUTEX);
		write_wait(perfetto, record, futex->ns, titles[WAIT_FUTEX]);
		return true;
	case ETAP_EV_LOCK_SPUN:
		write_wait(perfetto, record, lock->ns, "lock spin");
		return true;
	case ETAP_EV_MEM_FAULT:
		write_wait(perfetto, record, fault->ns, "page fault");
		return true;
	case ETAP_EV_FIRST_SYSCALL ... ETAP_EV_LAST_SYSCALL:
		write_wait(perfetto, record, call->ns, record->event->short_name);
		return true;
	case ETAP_EV_TASK_EXIT:
		waits = map_take(&perfetto->waits, record->task->serial);
		if (waits)
			write_unfinished(perfetto, waits, record->time);
		free(waits);
		return false;
	default:
		return record->id > ETAP_FIRST_APP_EVENT &&
		       !strcmp(record->event->subsystem, "pthread") && on_pthread(perfetto, record);
	}
}

static int by_serial(const void *a, const void *b)
{
	uint64_t x = (*(struct waits *const *)a)->task.serial;
	uint64_t y = (*(struct waits *const *)b)->task.serial;

	return (x > y) - (x < y);
}

void waits_finish(struct perfetto *perfetto)
{
	struct waits **all = xcalloc(perfetto->waits.count, sizeof(*all));
	size_t count = 0;

	map_for_each(slot, &perfetto->waits)
		all[count++] = slot->pointer;
	qsort(all, count, sizeof(*all), by_serial);
	for (size_t i = 0; i < count; i++)
		write_unfinished(perfetto, all[i], perfetto->latest);
	free(all);
	map_free_with(&perfetto->waits, free);
}
