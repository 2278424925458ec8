// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Whom each thread works for: the calls that set it, and the records that tell of it. */
#include <linux/cred.h>
#include <linux/mm.h>
#include <trace/events/sched.h>

#include "carry.h"
#include "importance.h"
#include "ipc.h"

u32 etap_ipc_epoch __read_mostly;

void etap_actor_reset(struct etap_actor *actor)
{
	memset_startat(actor, 0, borrowed);
	actor->epoch = READ_ONCE(etap_ipc_epoch);
}

static void emit_for(const struct task_struct *task, u16 event, const void *payload, u32 size)
{
	struct etap_write write;
	unsigned long flags;
	void *record;

	local_irq_save(flags);
	record = etap_reserve_irqoff(&write, event, task->pid, size);
	if (record) {
		memcpy(record, payload, size);
		etap_commit_irqoff(&write);
	}
	local_irq_restore(flags);
}

static u32 origin(const struct etap_actor *actor, u64 held, u64 now)
{
	if (held || !now)
		return 0;
	return ETAP_ADOPT_BORROWED | (actor->guessed ? ETAP_ADOPT_GUESS : 0);
}

/* What was not recorded stays unannounced, so it is told once its event is on. */
void etap_actor_announce_change(struct etap_actor *actor, const struct task_struct *task, u32 flags)
{
	const struct etap_work work = etap_actor_work(actor);

	if (!etap_wanted_for(ETAP_EV_IPC_ADOPT, task, task)) {
		actor->announced.voucher = 0;
	} else if (work.voucher != actor->announced.voucher) {
		const struct etap_ev_adopt adopt = {
			.voucher = work.voucher,
			.flags = flags | origin(actor, actor->held.voucher, work.voucher),
		};

		emit_for(task, ETAP_EV_IPC_ADOPT, &adopt, sizeof(adopt));
		actor->announced.voucher = work.voucher;
	}
	if (!etap_wanted_for(ETAP_EV_IPC_LABEL, task, task)) {
		actor->announced.label = 0;
	} else if (work.label != actor->announced.label) {
		const struct etap_ev_label label = {
			.label = lower_32_bits(work.label),
			.uid = upper_32_bits(work.label),
			.flags = flags | origin(actor, actor->held.label, work.label),
		};

		emit_for(task, ETAP_EV_IPC_LABEL, &label, sizeof(label));
		actor->announced.label = work.label;
	}
}

/* A wait for a lock or a disk is part of the work; only an interruptible sleep is a pause. */
static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct etap_actor *actor;

	if (!preempt && (prev_state & (TASK_INTERRUPTIBLE | TASK_DEAD))) {
		actor = etap_actor_of(prev);
		if (actor) {
			actor->slept = true;
			if (unlikely(actor->passing))
				etap_importance_pass(actor);
			if (actor->replied) {
				actor->replied = false;
				actor->borrowed = (struct etap_work){};
				etap_actor_announce(actor, prev, 0);
			}
		}
	}
	actor = etap_actor_of(next);
	if (actor)
		etap_actor_announce(actor, next, ETAP_ADOPT_EARLIER);
}

struct etap_hook etap_actor_hook = { ETAP_TRACEPOINT(sched_switch, on_switch) };

/* A thread stays pinned when it clears its voucher: pinning anew would take the big lock. */
long etap_voucher_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_voucher *call = arg;
	const bool adopts = call->flags & ETAP_VOUCHER_ADOPT;
	const bool refuses = call->flags & ETAP_VOUCHER_REFUSE;
	struct etap_actor *actor;

	if (refuses && (call->flags & ETAP_VOUCHER_ACCEPT))
		return -EINVAL;
	if (refuses || (adopts && call->adopt)) {
		const struct etap_thread *thread = etap_thread_pin_current(ETAP_PIN_VOUCHER);

		if (IS_ERR(thread))
			return PTR_ERR(thread);
		etap_work_appears();
	}
	memset_startat(call, 0, held);
	preempt_disable();
	actor = etap_actor();
	if (actor) {
		call->held = actor->held.voucher;
		call->borrowed = actor->borrowed.voucher;
		call->received = actor->received;
		call->refusing = actor->refusing;
		call->guessed = actor->received && actor->guessed;
		if (adopts && call->adopt != actor->held.voucher)
			etap_watch_voucher(&actor->voucher_timer, call->adopt);
		if (adopts)
			actor->held.voucher = call->adopt;
		if (adopts || refuses)
			actor->borrowed.voucher = 0;
		if (refuses || (call->flags & ETAP_VOUCHER_ACCEPT))
			actor->refusing = refuses;
		etap_actor_announce(actor, current, 0);
	}
	preempt_enable();
	return 0;
}

long etap_label_ioctl(struct file *file, void *arg)
{
	const u64 user = from_kuid(&init_user_ns, current_euid());
	const struct etap_ioc_label *call = arg;
	struct etap_actor *actor;

	if (call->reserved)
		return -EINVAL;
	if (call->label) {
		const struct etap_thread *thread = etap_thread_pin_current(ETAP_PIN_LABEL);

		if (IS_ERR(thread))
			return PTR_ERR(thread);
		etap_work_appears();
	}
	preempt_disable();
	actor = etap_actor();
	if (actor) {
		actor->held.label = call->label ? user << 32 | call->label : 0;
		actor->borrowed.label = 0;
		etap_actor_announce(actor, current, 0);
	}
	preempt_enable();
	return 0;
}
