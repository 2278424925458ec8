/* SPDX-License-Identifier: MIT */
/* A detector finds one cause in the events that it names. Each file of this folder has one. */
#ifndef ETAP_ANALYSIS_WHY_CAUSES_DETECTOR_H
#define ETAP_ANALYSIS_WHY_CAUSES_DETECTOR_H

#include "analysis/why/model.h"

/* All handlers have one type, and few use each of its parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct detector_event {
	uint16_t id; /* of a kernel event that is no system call */
	const char *name;
	/* Runs once the scheduler's part has seen the record. @thread may be a CPU's idle thread. */
	void (*handle)(struct why *why, struct why_thread *thread,
		       const struct trace_record *record);
	bool by_default;
};

/* An event that is on by default, and one that is too dear for that but is used if it is there. */
#define NEEDS(id, name, handle)        \
	{                              \
		id, name, handle, true \
	}
#define USES(id, name, handle)          \
	{                               \
		id, name, handle, false \
	}
#define DETECTOR_EVENTS(...) ((const struct detector_event[]){ __VA_ARGS__, { 0 } })

struct detector {
	const struct detector_event *events;
	/* Of what it remembers, if anything: see why_detector_state(). It starts as zeros. */
	size_t state_size;
	/* Keeps, of each history, the @most latest after @horizon. Returns the bytes kept. */
	size_t (*forget)(struct why *why, uint64_t horizon, size_t most);
	void (*free)(void *state); /* what the state points to */
};

/* For a handler of sched.switch: the sleep that @thread has just begun, or NULL. */
static inline struct segment *new_sleep(const struct why_thread *thread)
{
	return !thread->idle && is_asleep(last_segment(thread)) ? last_segment(thread) : NULL;
}

/* For a handler of sched.waking: the thread whose sleep has just ended, or NULL. */
static inline struct why_thread *newly_woken(const struct why *why, const struct why_thread *waker,
					     const struct etap_ev_waking *waking)
{
	struct why_thread *woken = waker->woke ? why_thread(why, waker->woke) : NULL;

	if (!woken || woken->who.key != waking->target || woken->count < 2)
		return NULL;
	return last_segment(woken)->start == why->now && is_asleep(last_segment(woken) - 1) ?
		       woken :
		       NULL;
}

/* For a record that comes before a sched.waking of @key: the sleep that is about to end, or NULL. */
static inline struct segment *sleep_to_be_ended(struct why *why, uint32_t key)
{
	const struct why_thread *thread = key ? why_thread_by_key(why, key) : NULL;
	struct segment *last = thread ? last_segment(thread) : NULL;

	return last && (is_asleep(last) || (last->state == WHY_UNSEEN && thread->covered)) ? last :
											     NULL;
}

/* signal.c: the thread is to be stopped or killed, so whoever has just woken it only did that. */
void why_excuse_waker(const struct why_thread *thread, struct segment *now);

/* For a handler of mem.fault. Older recordings do not say. */
static inline bool is_swap_in(const struct trace_record *record)
{
	const struct etap_ev_fault *fault = record->data;

	return record->size >= sizeof(*fault) && fault->swap;
}

struct detectors *why_detectors_new(void);
void why_detectors_feed(struct why *why, struct why_thread *thread,
			const struct trace_record *record);
void *why_detector_state(const struct why *why, enum why_cause cause);
/* Whether the recording has the event on, so that its absence means something. */
bool why_is_recorded(const struct why *why, unsigned int event);
size_t why_detectors_forget(struct why *why, uint64_t horizon, size_t most);
void why_detectors_free(struct detectors *detectors);

#endif
