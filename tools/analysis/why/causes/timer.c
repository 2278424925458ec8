// SPDX-License-Identifier: MIT
/*
 * timer: the sleeps that a timer ends. Whether it was their cause is left to the walk, in waits.c.
 * A wait that times out and is taken up again at once is joined with the next into one.
 */
#include "analysis/why/causes/detector.h"

/* A thread that runs for longer between two waits has done more than check and try again. */
#define RETRY_WORK (5 * NS_PER_MS)
/* Nor may that be more than this share of the wait so far. */
#define RETRY_SHARE 4
/* How many segments, of interrupts and preemptions, may lie between the two. */
#define RETRY_REACH 16

static void expired(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	struct wake wake = { .state = WHY_ON_TIMER, .flags = SEGMENT_TIMED_OUT };

	why_nesting_open(thread,
			 (struct nesting){ .wake = wake, .opened_by = ETAP_EV_TIMER_TIMEOUT });
}

static void done(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	why_nesting_close(thread, ETAP_EV_TIMER_TIMEOUT);
}

static void sent_or_read(struct why *why, struct why_thread *thread,
			 const struct trace_record *record)
{
	thread->acted = true;
}

static void woke(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_waking *waking = record->data;

	thread->acted |= waking->by == ETAP_BY_TASK;
}

/* The thread's sleep before @sleep, if it timed out and the thread has hardly run since. */
static struct segment *failed_try(const struct why_thread *thread, struct segment *sleep)
{
	uint64_t work = 0;

	for (struct segment *at = sleep; at > thread->segments && sleep - at < RETRY_REACH;) {
		uint64_t ns = at->start - at[-1].start;

		at--;
		if (at->job != sleep->job || (at->flags & SEGMENT_MARKS) || is_unrecorded(at))
			break;
		if (is_asleep(at)) {
			bool brief = work < earlier(RETRY_WORK, ns / RETRY_SHARE);

			return brief && (at->flags & SEGMENT_TIMED_OUT) ? at : NULL;
		}
		work += at->state == WHY_RUNNING ? ns : 0;
	}
	return NULL;
}

/* Which descriptors a poll() is for is not known. If its timeout led to nothing, they are the same. */
static bool has_same_subject(const struct segment *first, const struct segment *second, bool acted)
{
	if (first->subject != second->subject)
		return false;
	switch (first->subject) {
	case SUBJECT_FUTEX:
	case SUBJECT_CONDITION:
	case SUBJECT_FILE_LOCK:
		return first->lock == second->lock;
	case SUBJECT_POLL:
	case SUBJECT_RECEIVE:
		return !acted;
	default:
		return false;
	}
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	struct segment *sleep = new_sleep(thread), *first;

	if (!sleep)
		return;
	first = failed_try(thread, sleep);
	if (first && has_same_subject(first, sleep, thread->acted)) {
		sleep->start = first->start;
		sleep->flags |= SEGMENT_RETRIED;
		*first = *sleep;
		thread->count = first + 1 - thread->segments;
	}
	thread->acted = false;
}

const struct detector why_timer_detector = {
	.events = DETECTOR_EVENTS(USES(ETAP_EV_TIMER_TIMEOUT, "timer.timeout", expired),
				  USES(ETAP_EV_TIMER_DONE, "timer.done", done),
				  NEEDS(ETAP_EV_IPC_SEND, "ipc.send", sent_or_read),
				  NEEDS(ETAP_EV_IPC_RECV, "ipc.recv", sent_or_read),
				  NEEDS(ETAP_EV_SCHED_WAKING, "sched.waking", woke),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched)),
};
