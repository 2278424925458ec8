// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * lock.held. Each attempt on a mutex is noted as it begins, and the time is corrected if it had to
 * wait. That it succeeded shows when the thread unlocks, so no function's return need be hooked.
 */
#include <linux/uaccess.h>

#include "compat/locks.h"
#include "lock.h"

static u64 attached;

static struct etap_held_mutex *find(struct etap_hook_state *state, const void *lock)
{
	struct etap_held_mutex *held;

	for (held = state->held; held < state->held + ETAP_HELD_MUTEXES; held++)
		if (held->lock == lock)
			return held;
	return NULL;
}

/* The note of a failed trylock may outlive its mutex. */
static bool still_held(const struct etap_held_mutex *held)
{
	const struct mutex *lock = held->lock;
	unsigned long word;

	return held->since >= attached && !get_kernel_nofault(word, ETAP_MUTEX_OWNER_WORD(lock)) &&
	       etap_owner_of(word) == current;
}

static noinline struct etap_held_mutex *make_room(struct etap_hook_state *state)
{
	struct etap_held_mutex *held;

	for (held = state->held; held < state->held + ETAP_HELD_MUTEXES; held++)
		if (!still_held(held))
			return held;
	etap_missed(ETAP_EV_LOCK_HELD, 1);
	return NULL;
}

ETAP_DEFINE_ENTRY(on_lock)
{
	const struct mutex *lock = (const void *)etap_arg(regs, 0);
	struct etap_hook_state *state = etap_hook_state(current);
	struct etap_held_mutex *held;

	if (!state || !in_task() || etap_mutex_owner(lock) == current)
		return;
	held = find(state, lock) ?: find(state, NULL) ?: make_room(state);
	if (held)
		*held = (struct etap_held_mutex){ etap_now(), lock, caller };
}

void etap_held_after_wait(struct etap_hook_state *state, const void *lock, bool taken)
{
	struct etap_held_mutex *held = find(state, lock);

	if (held && taken && held->since >= attached)
		held->since = etap_now();
	else if (held)
		held->lock = NULL;
}

ETAP_DEFINE_ENTRY(on_unlock)
{
	struct etap_hook_state *state = etap_hook_state(current);
	struct etap_held_mutex *held = state ? find(state, (const void *)etap_arg(regs, 0)) : NULL;

	if (!held || !in_task())
		return;
	if (held->since >= attached)
		etap_lock_report(ETAP_EV_LOCK_HELD,
				 &(struct etap_ev_lock){
					 .lock = (unsigned long)held->lock,
					 .site = held->site,
					 .ns = etap_elapsed(held->since),
					 .kind = IS_ENABLED(CONFIG_PREEMPT_RT) ? ETAP_LOCK_RTMUTEX :
										 ETAP_LOCK_MUTEX,
					 .stack.offset = sizeof(struct etap_ev_lock),
				 });
	held->lock = NULL;
}

static int prepare(void)
{
	attached = etap_now();
	return 0;
}

/* With lock debugging, the functions that take a subclass stand in for the plain ones. */
static struct etap_hook locking = {
	ETAP_FUNCTION(on_lock, "mutex_lock(mutex *)", "mutex_lock_interruptible(mutex *)",
		      "mutex_lock_killable(mutex *)", "mutex_trylock(mutex *)",
		      "mutex_lock_io(mutex *)", "mutex_lock_nested(mutex *)",
		      "mutex_lock_interruptible_nested(mutex *)",
		      "mutex_lock_killable_nested(mutex *)", "mutex_lock_io_nested(mutex *)",
		      "_mutex_lock_nest_lock(mutex *)"),
};
static struct etap_hook unlocking = { ETAP_FUNCTION(on_unlock, "mutex_unlock(mutex *)") };
static struct etap_hook holds = {
	.prepare = prepare,
	.parts = ETAP_HOOKS(&etap_contention_hook, &unlocking, &locking),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_LOCK_HELD, .types = ETAP_DURATION, .hooks = ETAP_HOOKS(&holds) },
};

int etap_held_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
