// SPDX-License-Identifier: MIT
/* lock: which sleeps are waits for a lock. */
#include <linux/futex.h>

#include "analysis/why/causes/detector.h"

/* Conditions and idle pools wait on futexes too: only the values that mutexes use count. */
static bool is_lock(const struct etap_ev_futex *futex)
{
	return futex->kind == ETAP_LOCK_FUTEX_PI || (futex->value == 2 && !futex->bitset) ||
	       ((futex->value & FUTEX_WAITERS) && !futex->bitset);
}

static void kernel_wait(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	const struct etap_ev_lock *lock = record->data;

	thread->lock = lock->kind == ETAP_LOCK_MUTEX ? WHY_LITERAL(why, "kernel mutex") :
						       WHY_LITERAL(why, "kernel lock");
}

static void futex_wait(struct why *why, struct why_thread *thread,
		       const struct trace_record *record)
{
	thread->lock = is_lock(record->data) ? WHY_LITERAL(why, "mutex") : 0;
}

static void waited(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	thread->lock = 0;
}

static void spun(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_lock *lock = record->data;

	if (!thread->depth && lock->ns >= CARVE_GRAIN)
		why_carve(why, thread, WHY_SPINNING, 0, lock->ns);
}

const struct detector why_lock_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_LOCK_WAIT, "lock.wait", kernel_wait),
				  NEEDS(ETAP_EV_LOCK_WAITED, "lock.waited", waited),
				  NEEDS(ETAP_EV_FUTEX_WAIT, "futex.wait", futex_wait),
				  NEEDS(ETAP_EV_FUTEX_WAITED, "futex.waited", waited),
				  USES(ETAP_EV_LOCK_SPUN, "lock.spun", spun)),
};
