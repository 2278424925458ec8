// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * futex.wait and futex.waited. They hang on the queueing itself, so a call that finds the word
 * changed costs nothing; what is waited for is read from the thread's system call.
 */
#include <linux/compat.h>
#include <linux/futex.h>
#include <linux/plist.h>
#include <linux/uaccess.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "parts.h"
#include "prototype.h"

/* How the kernel's private struct futex_q begins. The task is only ever compared. */
struct futex_q_start {
	struct plist_node list;
	struct task_struct *task;
};

static u64 attached;

static u32 pi_holder(u64 address)
{
	u32 word, holder;

	if (copy_from_user_nofault(&word, u64_to_user_ptr(address), sizeof(word)))
		return 0;
	rcu_read_lock();
	holder = pid_nr(find_vpid(word & FUTEX_TID_MASK));
	rcu_read_unlock();
	return holder;
}

static bool decode_futex(struct etap_futex_wait *wait, const unsigned long *args)
{
	const int command = args[1] & FUTEX_CMD_MASK;

	wait->address = args[0];
	wait->timed = args[3];
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		wait->kind = ETAP_LOCK_FUTEX_PI;
		wait->holder = pi_holder(wait->address);
		return true;
	}
	wait->value = args[2];
	wait->bitset = command == FUTEX_WAIT_BITSET;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

static bool decode_vector(struct etap_futex_wait *wait, const unsigned long *args)
{
	struct futex_waitv first;

	if (copy_from_user_nofault(&first, (const void __user *)args[0], sizeof(first)))
		return false;
	wait->address = first.uaddr;
	wait->value = first.val;
	wait->timed = args[3];
	return true;
}

/* Says whether the thread's system call is one that waits, and for what. */
static bool decode(struct etap_futex_wait *wait)
{
	struct pt_regs *regs = task_pt_regs(current);
	const int nr = syscall_get_nr(current, regs);
	const bool compat = in_compat_syscall();
	unsigned long args[6];
	size_t i;

	syscall_get_arguments(current, regs, args);
	for (i = 0; compat && i < ARRAY_SIZE(args); i++)
		args[i] = (u32)args[i];
	if (compat ? nr == ETAP_NR_FUTEX_32 || nr == ETAP_NR_FUTEX_TIME64_32 : nr == __NR_futex)
		return decode_futex(wait, args);
	if (nr == ETAP_NR_FUTEX_WAITV)
		return decode_vector(wait, args);
	if (nr == ETAP_NR_FUTEX_WAIT) {
		wait->address = args[0];
		wait->value = args[1];
		wait->timed = args[4];
		return true;
	}
	/* A timed wait that goes on after the thread was stopped. */
	wait->address = (unsigned long)current->restart_block.futex.uaddr;
	wait->value = current->restart_block.futex.val;
	wait->timed = true;
	return nr == (compat ? ETAP_NR_RESTART_32 : __NR_restart_syscall);
}

static void report(u16 event, const struct etap_futex_wait *wait, u64 ns)
{
	const struct etap_ev_futex payload = {
		.address = wait->address,
		.ip = instruction_pointer(task_pt_regs(current)),
		.ns = ns,
		.holder = wait->holder,
		.waker = READ_ONCE(wait->waker),
		.value = wait->value,
		.kind = wait->kind,
		.timed = wait->timed,
		.bitset = wait->bitset,
	};

	etap_total(event, event == ETAP_EV_FUTEX_WAIT ? ETAP_NO_VALUE : ns,
		   .object = payload.address, .site = current->tgid, .kind = payload.kind,
		   .worst = payload.holder ?: payload.waker);
	etap_record(event, &payload, sizeof(payload));
}

ETAP_DEFINE_ENTRY(on_queue)
{
	struct etap_hook_state *state = etap_hook_state(current);
	struct etap_futex_wait wait = { .kind = ETAP_LOCK_FUTEX };

	if (!state || (current->flags & (PF_KTHREAD | PF_IO_WORKER)) || !decode(&wait))
		return;
	/* A wait for several futexes queues once for each. */
	if (state->futex.since >= attached && state->futex.address == wait.address)
		return;
	wait.since = etap_now();
	state->futex = wait;
	report(ETAP_EV_FUTEX_WAIT, &wait, 0);
}

ETAP_DEFINE_ENTRY(on_unqueue)
{
	struct etap_hook_state *state = etap_hook_state(current);

	if (!state || state->futex.since < attached)
		return;
	report(ETAP_EV_FUTEX_WAITED, &state->futex, etap_elapsed(state->futex.since));
	state->futex.since = 0;
}

ETAP_DEFINE_ENTRY(on_wake)
{
	const struct futex_q_start *queued = (const void *)etap_arg(regs, 1);
	struct etap_hook_state *state = etap_hook_state(queued->task);

	if (state)
		WRITE_ONCE(state->futex.waker, current->pid);
}

static int check_queue_layout(void)
{
	return etap_check_member("futex_q", "task", offsetof(struct futex_q_start, task));
}

static int prepare(void)
{
	attached = etap_now();
	return 0;
}

static struct etap_hook queueing = { ETAP_FUNCTION(on_queue, "__futex_queue()") };
static struct etap_hook unqueueing = {
	ETAP_FUNCTION(on_unqueue, "futex_unqueue()", "futex_unqueue_pi()"),
};
static struct etap_hook waking = {
	ETAP_FUNCTION(on_wake, "futex_wake_mark(_, futex_q *)"),
	.prepare = check_queue_layout,
	.optional = true,
};
static struct etap_hook waits = {
	.prepare = prepare,
	.parts = ETAP_HOOKS(&unqueueing, &waking, &etap_waker_hook, &queueing),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_FUTEX_WAIT, .types = ETAP_CONTENTION, .hooks = ETAP_HOOKS(&waits) },
	{ .id = ETAP_EV_FUTEX_WAITED, .types = ETAP_CONTENTION, .hooks = ETAP_HOOKS(&waits) },
};

int etap_futex_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
