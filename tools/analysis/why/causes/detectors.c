// SPDX-License-Identifier: MIT
/* The list of detectors, and the dispatch of records to them. */
#include <assert.h>
#include <stdlib.h>

#include "analysis/why/causes/detector.h"

extern const struct detector why_lock_detector;
extern const struct detector why_timer_detector;
extern const struct detector why_disk_detector;
extern const struct detector why_fault_detector;
extern const struct detector why_irq_detector;
extern const struct detector why_gc_detector;
extern const struct detector why_frozen_detector;
extern const struct detector why_steal_detector;
extern const struct detector why_quota_detector;
extern const struct detector why_memory_detector;
extern const struct detector why_network_detector;
extern const struct detector why_backlog_detector;
extern const struct detector why_signal_detector;
extern const struct detector why_work_detector;

/* Causes that the scheduler's events and the messages show by themselves have none. */
static const struct detector *const all[WHY_CAUSES] = {
	[WHY_LOCK] = &why_lock_detector,       [WHY_TIMER] = &why_timer_detector,
	[WHY_DISK] = &why_disk_detector,       [WHY_FAULT] = &why_fault_detector,
	[WHY_IRQ] = &why_irq_detector,	       [WHY_GC] = &why_gc_detector,
	[WHY_FROZEN] = &why_frozen_detector,   [WHY_STEAL] = &why_steal_detector,
	[WHY_QUOTA] = &why_quota_detector,     [WHY_MEMORY] = &why_memory_detector,
	[WHY_NETWORK] = &why_network_detector, [WHY_BACKLOG] = &why_backlog_detector,
	[WHY_UNKNOWN] = &why_signal_detector,  [WHY_CPU] = &why_work_detector,
};

struct detectors {
	/* By event: its rows in all detectors, and then NULL. */
	const struct detector_event *rows[ETAP_EV_FIRST_SYSCALL][WHY_CAUSES + 1];
	void *states[WHY_CAUSES];
};

static const struct detector_event *events_of(enum why_cause cause)
{
	static const struct detector_event none;

	return all[cause] ? all[cause]->events : &none;
}

const char *why_needed_event(size_t index)
{
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		for (const struct detector_event *event = events_of(cause); event->id; event++) {
			if (event->by_default && !index--)
				return event->name;
		}
	}
	return NULL;
}

struct detectors *why_detectors_new(void)
{
	struct detectors *detectors = xcalloc(1, sizeof(*detectors));
	uint8_t counts[ETAP_EV_FIRST_SYSCALL] = { 0 };

	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		for (const struct detector_event *event = events_of(cause); event->id; event++) {
			assert(event->id < ETAP_EV_FIRST_SYSCALL);
			detectors->rows[event->id][counts[event->id]++] = event;
		}
		if (all[cause] && all[cause]->state_size)
			detectors->states[cause] = xcalloc(1, all[cause]->state_size);
	}
	return detectors;
}

void why_detectors_feed(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	if (record->id >= ETAP_EV_FIRST_SYSCALL)
		return;
	for (const struct detector_event **row = why->detectors->rows[record->id]; *row; row++)
		(*row)->handle(why, thread, record);
}

void *why_detector_state(const struct why *why, enum why_cause cause)
{
	return why->detectors->states[cause];
}

bool why_is_recorded(const struct why *why, unsigned int event)
{
	const struct trace_event *known = trace_event(why->trace, event);

	return known && known->on && !known->unavailable;
}

size_t why_detectors_forget(struct why *why, uint64_t horizon, size_t most)
{
	size_t kept = 0;

	for (int cause = 0; cause < WHY_CAUSES; cause++)
		if (all[cause] && all[cause]->forget)
			kept += all[cause]->forget(why, horizon, most);
	return kept;
}

void why_detectors_free(struct detectors *detectors)
{
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		if (all[cause] && all[cause]->free)
			all[cause]->free(detectors->states[cause]);
		free(detectors->states[cause]);
	}
	free(detectors);
}
