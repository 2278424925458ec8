// SPDX-License-Identifier: MIT
/* gc: the pauses of runtimes that collect garbage, each found by that runtime's own mechanism. */
#include <signal.h>
#include <stdlib.h>

#include "analysis/why/causes/detector.h"

/* A collection is taken to be over this long after it was seen to begin. */
#define LONGEST_PAUSE (30 * NS_PER_S)
/* Go's monitor naps again and again. Its other threads do so once at a time. */
#define MONITOR_NAPS 3
/* A goroutine may miss a signal or two in a stretch where it cannot be preempted. */
#define UNHEEDED_SIGNALS 3

/* What is known of one process's runtime. */
struct runtime {
	uint64_t touched;
	uint64_t operation; /* HotSpot: when its VM Thread was last given something to do */
	uint64_t collected; /* HotSpot: when a collector's thread last woke that one, or it them */
	uint32_t napper, naps; /* Go: the thread that last napped, and how often in a row */
	uint32_t monitor; /* Go: its thread */
	uint64_t ticks; /* Go: the monitor's naps */
	uint32_t stopper; /* Go: the thread that last began to stop the world */
	uint64_t stopped; /* Go: when it did */
	bool restarted; /* Go: the world has gone on since, though marking may not be over */
};

struct runtimes {
	struct map by_pid;
};

static struct runtime *runtime_of(struct why *why, const struct why_thread *thread)
{
	struct runtimes *runtimes = why_detector_state(why, WHY_GC);
	struct runtime *runtime = xmap_ensure(&runtimes->by_pid, thread->who.pid, sizeof(*runtime));

	why->grown += runtime->touched ? 0 : sizeof(*runtime);
	runtime->touched = why->now;
	return runtime;
}

/* HotSpot stops Java's threads at a safepoint, and this thread of its own lets them go on. */
static bool is_vm_thread(const struct why_thread *thread)
{
	return !strcmp(thread->who.comm, "VM Thread");
}

/* The threads in which HotSpot's collectors work. */
static bool is_collector(const struct why_thread *thread)
{
	static const char *const names[] = { "GC Thread#", "GC task thread", "ZDriver",	  "ZWorker",
					     "XDriver",	   "XWorker",	     "Shenandoah" };

	if (thread->who.tid == thread->who.pid)
		return false;
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++)
		if (thread->who.comm[0] == names[i][0] &&
		    !strncmp(thread->who.comm, names[i], strlen(names[i])))
			return true;
	return false;
}

/* The serial collector runs in the VM Thread itself, and so looks like any other safepoint. */
static void hotspot_woke(struct why *why, const struct why_thread *waker,
			 const struct why_thread *woken, const struct segment *sleep)
{
	const struct overlay_layer layer = { .target = OVER_THREAD,
					     .key = woken->id,
					     .state = WHY_COLLECTING };
	struct overlay pause = { .start = sleep->start, .end = why->now, .other = waker->id };
	bool by_sibling = sleep->other == waker->id && waker->who.pid == woken->who.pid;
	bool by_collector = by_sibling && is_collector(waker);
	bool by_vm_thread = by_sibling && is_vm_thread(waker);

	if (is_vm_thread(woken)) {
		if (by_collector)
			runtime_of(why, woken)->collected = why->now;
		else if (sleep->subject != SUBJECT_TIME)
			runtime_of(why, woken)->operation = why->now;
		return;
	}
	if (!by_collector && !by_vm_thread)
		return;
	if (is_collector(woken)) {
		runtime_of(why, woken)->collected = why->now;
		return;
	}
	if (by_vm_thread) {
		const struct runtime *runtime = runtime_of(why, woken);

		pause.start = later(pause.start, runtime->operation);
		pause.guess = runtime->collected <= runtime->operation;
		pause.detail = pause.guess ? WHY_LITERAL(why, "a safepoint of the JVM") : 0;
	}
	why_overlay_add(why, &layer, pause);
}

/*
 * Go's threads have no names, so all that follows is a guess. A thread stops the world by sending
 * SIGURG to the others and waiting for them on a futex, with a timeout. The only other thread that
 * does either is the monitor, which naps between its ticks.
 */
static void go_stops(struct why *why, struct runtime *runtime, const struct why_thread *thread)
{
	const struct segment *sleep = why_last_sleep(thread);
	bool goes_on = runtime->stopper == thread->id && !runtime->restarted && sleep &&
		       (sleep->flags & SEGMENT_TIMED_OUT);

	if (thread->id == runtime->monitor || goes_on)
		return;
	runtime->stopper = thread->id;
	runtime->stopped = why->now;
	runtime->restarted = false;
}

static bool is_collecting(const struct why *why, const struct runtime *runtime)
{
	return runtime->stopper && runtime->stopper != runtime->monitor &&
	       why->now - runtime->stopped < LONGEST_PAUSE;
}

static void futex_wait(struct why *why, struct why_thread *thread,
		       const struct trace_record *record)
{
	const struct etap_ev_futex *futex = record->data;

	if (futex->timed && !futex->bitset && !futex->value)
		go_stops(why, runtime_of(why, thread), thread);
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct segment *sleep = new_sleep(thread);
	struct runtime *runtime;

	if (!sleep || sleep->subject != SUBJECT_TIME || thread->who.tid == thread->who.pid)
		return;
	runtime = runtime_of(why, thread);
	runtime->naps = runtime->napper == thread->id ? runtime->naps + 1 : 1;
	runtime->napper = thread->id;
	if (runtime->naps == MONITOR_NAPS)
		runtime->monitor = thread->id;
	runtime->ticks += runtime->monitor == thread->id;
}

/*
 * The monitor asks a goroutine that has run for a whole tick to yield, so at most at every other
 * tick. Only one that takes no notice is asked at each, and the collector's workers take none.
 */
static void go_preempts(struct why *why, const struct runtime *runtime, struct why_thread *target)
{
	const struct overlay_layer layer = { .target = OVER_THREAD,
					     .key = target->id,
					     .state = WHY_COLLECTING };
	struct preemptions *asked = &target->preemptions;
	struct overlay *latest = why_overlay_latest(why, &layer);

	if (!asked->count || asked->tick + 1 != runtime->ticks)
		*asked = (struct preemptions){ .since = why->now };
	asked->tick = runtime->ticks;
	if (++asked->count <= UNHEEDED_SIGNALS || !is_collecting(why, runtime))
		return;
	if (latest && latest->end >= asked->since)
		latest->end = why->now;
	else
		why_overlay_add(
			why, &layer,
			(struct overlay){ .start = asked->since, .end = why->now, .guess = true });
}

static void sent(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;
	struct why_thread *target =
		message->signal == SIGURG ? map_get(&why->threads_by_key, message->target) : NULL;
	struct runtime *runtime;

	if (!target || target == thread || target->who.pid != thread->who.pid)
		return;
	runtime = runtime_of(why, thread);
	if (runtime->monitor == thread->id)
		go_preempts(why, runtime, target);
	else
		go_stops(why, runtime, thread);
}

/*
 * Where no other thread is running, a stop takes no signal. It shows only in that the monitor parks
 * although its waker is at work. A call into C looks the same, so this alone is not yet a pause.
 */
static void go_note_silent_stop(struct runtime *runtime, const struct why_thread *waker,
				const struct segment *parked)
{
	const struct segment *rest = why_last_sleep(waker);

	if (rest && segment_end(waker, rest) > parked->start)
		return;
	runtime->stopper = waker->id;
	runtime->stopped = parked->start;
	runtime->restarted = true;
}

/*
 * The monitor parks while the world is stopped, and whoever starts it again wakes the monitor. It
 * also parks when there is no work, but then the thread that stopped the world has been idle too.
 */
static void go_woke(struct why *why, const struct why_thread *waker, const struct why_thread *woken,
		    const struct segment *sleep)
{
	const struct overlay_layer layer = { .target = OVER_PROCESS,
					     .key = woken->who.pid,
					     .state = WHY_COLLECTING };
	const struct runtimes *runtimes = why_detector_state(why, WHY_GC);
	struct runtime *runtime = map_get(&runtimes->by_pid, woken->who.pid);
	const struct segment *at;

	if (!runtime || runtime->monitor != woken->id)
		return;
	if (runtime->stopper != sleep->other || runtime->restarted ||
	    !is_collecting(why, runtime)) {
		go_note_silent_stop(runtime, waker, sleep);
		return;
	}
	runtime->restarted = true;
	for (at = last_segment(waker); at > waker->segments && at->start > runtime->stopped; at--) {
		bool waits_for_the_rest =
			at->subject == SUBJECT_FUTEX && at->start - runtime->stopped < NS_PER_MS;

		if ((at->flags & SEGMENT_MARKS) || (is_asleep(at) && !waits_for_the_rest))
			return;
	}
	why_overlay_add(
		why, &layer,
		(struct overlay){ .start = runtime->stopped, .end = why->now, .guess = true });
}

static void woke(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct why_thread *woken = newly_woken(why, thread, record->data);
	const struct segment *sleep = woken ? last_segment(woken) - 1 : NULL;

	if (!sleep || sleep->subject == SUBJECT_POLL)
		return;
	hotspot_woke(why, thread, woken, sleep);
	if (sleep->subject == SUBJECT_FUTEX && sleep->other == thread->id && !thread->idle)
		go_woke(why, thread, woken, sleep);
}

static bool is_stale(struct map_slot *slot, void *context)
{
	const uint64_t *horizon = context;
	struct runtime *runtime = slot->pointer;

	if (runtime->touched >= *horizon)
		return false;
	free(runtime);
	return true;
}

static size_t forget(struct why *why, uint64_t horizon, size_t most)
{
	struct runtimes *runtimes = why_detector_state(why, WHY_GC);

	/* A pause that began before the oldest open request may still hold up the next. */
	horizon -= earlier(horizon, LONGEST_PAUSE);
	map_remove_if(&runtimes->by_pid, is_stale, &horizon);
	return runtimes->by_pid.count * sizeof(struct runtime);
}

static void free_runtimes(void *state)
{
	struct runtimes *runtimes = state;

	map_free_with(&runtimes->by_pid, free);
}

const struct detector why_gc_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_SCHED_WAKING, "sched.waking", woke),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched),
				  NEEDS(ETAP_EV_FUTEX_WAIT, "futex.wait", futex_wait),
				  NEEDS(ETAP_EV_IPC_SEND, "ipc.send", sent)),
	.state_size = sizeof(struct runtimes),
	.forget = forget,
	.free = free_runtimes,
};
