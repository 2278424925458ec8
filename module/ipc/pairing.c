// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Turns the kernel's own pairing on and off. Positions do not need it. It runs while its own events
 * are on, and while messages are traced and some thread has work for them to carry.
 */
#include "call.h"
#include "carry.h"
#include "ipc.h"
#include "parts.h"

u32 etap_pairing __read_mostly;

/* Under etap_lock, though the first is also read without it. */
static bool awaits_work; /* the pairing is to attach at the first voucher or label */
static bool carries_work; /* it has done so */

static int begin_pairing(void)
{
	WRITE_ONCE(etap_ipc_epoch, etap_ipc_epoch + 1);
	set_bit(ETAP_EXTRA_PAIRING, &etap_ipc_extras);
	WRITE_ONCE(etap_pairing, true);
	return 0;
}

/* Positions may go on, so what only the pairing kept must not be there when it begins again. */
static void end_pairing(void)
{
	WRITE_ONCE(etap_pairing, false);
	clear_bit(ETAP_EXTRA_PAIRING, &etap_ipc_extras);
	if (etap_channel_hooks.attached)
		etap_synchronize_callbacks();
	WRITE_ONCE(etap_ipc_epoch, etap_ipc_epoch + 1);
	etap_channels_forget_pairing();
	etap_tags_forget_pairing();
	etap_streams_stop();
}

struct etap_hook etap_pairing_hooks = {
	.parts = ETAP_HOOKS(&etap_channel_hooks, &etap_actor_hook, &etap_unix_pairing_hooks,
			    &etap_tcp_pairing_hooks),
	.prepare = etap_streams_start,
	.verify = begin_pairing,
	.finish = end_pairing,
};

static bool any_thread_has_work(void)
{
	const struct etap_thread *thread;
	bool found = false;
	size_t bucket;

	rcu_read_lock();
	for (bucket = 0; !found && bucket < etap_hash_size(&etap_threads); bucket++)
		hlist_for_each_entry_rcu(thread, &etap_threads.buckets[bucket], node)
			found |= !!(atomic_read(&thread->pins) &
				    (ETAP_PIN_VOUCHER | ETAP_PIN_LABEL));
	rcu_read_unlock();
	return found;
}

static int carry_work(void)
{
	const int error = etap_hook_get(&etap_pairing_hooks);

	lockdep_assert_held(&etap_lock);
	carries_work = !error;
	/* Only now, so that other threads wait for the lock rather than send too early. */
	WRITE_ONCE(awaits_work, error == -ENOMEM);
	return error == -ENOMEM ? error : 0;
}

static int await_work(void)
{
	WRITE_ONCE(awaits_work, true);
	smp_mb(); /* Pairs with etap_work_appears(): it sees the flag, or its thread is seen here. */
	return any_thread_has_work() ? carry_work() : 0;
}

static void stop_carrying(void)
{
	WRITE_ONCE(awaits_work, false);
	if (carries_work)
		etap_hook_put(&etap_pairing_hooks);
	carries_work = false;
}

struct etap_hook etap_carrier_hook = { .verify = await_work, .finish = stop_carrying };

void etap_work_appears(void)
{
	smp_mb(); /* Pairs with await_work(). */
	/* A thread that is being killed will send nothing more. */
	if (!READ_ONCE(awaits_work) || mutex_lock_killable(&etap_lock))
		return;
	if (awaits_work) {
		carry_work();
		etap_hooks_settle();
	}
	mutex_unlock(&etap_lock);
}
