// SPDX-License-Identifier: MIT
/* The sleeps that a signal ends: as the news that they were for, or with their cause left unknown. */
#include <signal.h>
#include <stdio.h>

#include "analysis/why/causes/detector.h"

/* A signal's record follows the wake-up that it caused, at once unless the sender is preempted. */
#define SAME_SENDING (NS_PER_S / 4)
/* A thread that was woken only to be stopped or killed runs for no longer than this in between. */
#define ON_ITS_WAY (5 * NS_PER_MS)
/* And is interrupted or preempted for no more segments than this. */
#define WAY_REACH 16

static void end_in_vain(const struct why_thread *thread, struct segment *sleep)
{
	if (sleep->state == WHY_LOCKED_OUT) {
		sleep->other = thread->named_holder;
	} else if (sleep->state == WHY_WAITING) {
		sleep->state = WHY_ASLEEP;
		sleep->other = sleep->detail = 0;
	} else {
		return;
	}
	sleep->flags |= SEGMENT_TIMED_OUT;
}

void why_excuse_waker(const struct why_thread *thread, struct segment *now)
{
	uint64_t ran = 0;

	for (struct segment *at = now; at > thread->segments && now - at < WAY_REACH;) {
		at--;
		ran += at->state == WHY_RUNNING ? at[1].start - at->start : 0;
		if (ran > ON_ITS_WAY || (at[1].flags & SEGMENT_MARKS) || is_unrecorded(at))
			return;
		if (is_asleep(at)) {
			if (!(at->flags & SEGMENT_TIMED_OUT))
				end_in_vain(thread, at);
			return;
		}
	}
}

/* Watchdogs, operators and clients that give up send these. No program hands on a result with one. */
static bool asks_to_give_up(int signal)
{
	return signal == SIGKILL || signal == SIGTERM || signal == SIGINT || signal == SIGQUIT ||
	       signal == SIGABRT || signal == SIGHUP;
}

/* A thread may wait for a signal in poll(), or in a call such as wait() or sigsuspend(). */
static bool may_be_for_a_signal(const struct segment *sleep)
{
	return sleep->subject == SUBJECT_POLL || sleep->subject == SUBJECT_UNKNOWN;
}

static uint32_t name_of(struct why *why, int signal)
{
	const char *abbreviation = sigabbrev_np(signal);
	char text[16];

	if (abbreviation)
		snprintf(text, sizeof(text), "SIG%s", abbreviation);
	else
		snprintf(text, sizeof(text), "signal %d", signal);
	return why_text_id(why, text, strlen(text));
}

/* The thread that @sender last woke, if the signal may have done that. */
static struct why_thread *woken_by(const struct why *why, const struct why_thread *sender,
				   const struct etap_ev_message *signal)
{
	const struct trace_task *target = trace_task(why->trace, signal->target, why->now);
	struct why_thread *woken = why_thread(why, sender->woke);

	if (!woken || woken->who.key == signal->target)
		return woken;
	return target->serial && target->pid == woken->who.pid ? woken : NULL;
}

static void sent(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;
	const struct why_thread *woken = message->signal ? woken_by(why, thread, message) : NULL;
	struct segment *sleep = woken ? why_last_sleep(woken) : NULL;
	bool by_alarm;

	if (message->signal)
		thread->woke = 0;
	if (!sleep || (sleep->flags & SEGMENT_WAKER_CONFIRMED) || sleep == last_segment(woken) ||
	    why->now - sleep[1].start > SAME_SENDING)
		return;
	by_alarm = (sleep->flags & SEGMENT_TIMED_OUT) && (message->flags & ETAP_IPC_KERNEL);
	if (!by_alarm && sleep->other != thread->id)
		return;
	sleep->flags |= SEGMENT_BY_SIGNAL | SEGMENT_WAKER_CONFIRMED;
	if (by_alarm)
		return;
	if (asks_to_give_up(message->signal) || !may_be_for_a_signal(sleep))
		end_in_vain(woken, sleep);
	else if (sleep->state == WHY_WAITING)
		sleep->detail = name_of(why, message->signal);
}

/* When a process ends, the kernel kills its other threads, and no record shows that being sent. */
static void received(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;

	if (message->signal == SIGKILL && !thread->idle)
		why_excuse_waker(thread, last_segment(thread));
}

const struct detector why_signal_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_IPC_SEND, "ipc.send", sent),
				  NEEDS(ETAP_EV_IPC_RECV, "ipc.recv", received)),
};
