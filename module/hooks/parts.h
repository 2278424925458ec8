/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files of kernel events share. */
#ifndef ETAP_HOOKS_PARTS_H
#define ETAP_HOOKS_PARTS_H

#include <linux/ktime.h>
#include <linux/preempt.h>

#include <etap/hooks.h>
#include <etap/names.h>
#include <etap/rules.h>

#include "event.h"
#include "totals.h"

/* Task, soft interrupt, hard interrupt and NMI: each may interrupt those before it. */
#define ETAP_LEVELS 4

static __always_inline unsigned int etap_level(void)
{
	return interrupt_context_level();
}

/* For durations, which may begin on one CPU and end on another. */
static __always_inline u64 etap_now(void)
{
	return ktime_get_mono_fast_ns();
}

/* The fast clock may step back a little while the timekeeper is being updated. */
static __always_inline u64 etap_elapsed(u64 since)
{
	const s64 ns = etap_now() - since;

	return ns > 0 ? ns : 0;
}

static __always_inline bool etap_on(u16 event)
{
	return READ_ONCE(etap_status[event]);
}

static __always_inline void etap_record(u16 event, const void *payload, u32 size)
{
	if (etap_wanted(event))
		etap_emit(event, payload, size);
}

/* The same without a call in the usual case, for frequent events. size is a multiple of 8. */
static __always_inline void etap_record_inline(u16 event, const void *payload, u32 size)
{
	struct etap_write write = {};
	unsigned long flags;
	void *room;

	local_irq_save(flags);
	room = likely(!in_nmi()) ? etap_reserve_quickly(&write, event, size) : NULL;
	if (likely(room)) {
		memcpy(room, payload, size);
		etap_commit_quickly(&write, room, current->pid);
	}
	local_irq_restore(flags);
	if (unlikely(!room))
		etap_record(event, payload, size);
}

/* Counts hits of an event that a hook had no room to follow. */
static inline void etap_missed(u16 event, u32 hits)
{
	if (READ_ONCE(etap_status[event]) & (ETAP_MONITORED | ETAP_STATUS_ALL_THREADS))
		etap_drop(hits);
	if (etap_totalled(event))
		etap_totals_lose(hits);
}

/* NULL for idle threads, and for those that found no room. */
static __always_inline struct etap_hook_state *etap_hook_state(const struct task_struct *task)
{
	struct etap_thread *thread = etap_thread_find(task);

	return thread ? &thread->hooks : NULL;
}

/* Where the twelve hooks come from. */
extern struct etap_hook etap_idle_source;
extern struct etap_hook etap_switch_source;
extern struct etap_hook etap_malloc_source;
extern struct etap_hook etap_free_source;
extern struct etap_hook etap_pool_alloc_source;
extern struct etap_hook etap_pool_free_source;
extern struct etap_hook etap_attach_source;
extern struct etap_hook etap_detach_source;
extern struct etap_hook etap_take_source; /* of trytake too */
extern struct etap_hook etap_put_source;
extern struct etap_hook etap_timeout_source;

/* Counts sched.waking, beside the callback that records it. */
extern struct etap_hook etap_waking_totals;
/* Tells threads that wait for a lock who woke them. */
extern struct etap_hook etap_waker_hook;
/* Follows every wait for a kernel lock, and calls etap_held_after_wait() at its end. */
extern struct etap_hook etap_contention_hook;
void etap_held_after_wait(struct etap_hook_state *state, const void *lock, bool taken);

/* Each adds its file's events to the table. */
int etap_block_init(void);
int etap_fault_init(void);
int etap_futex_init(void);
int etap_held_init(void);
int etap_idle_init(void);
int etap_irq_init(void);
int etap_irq_summary_init(void);
int etap_lock_init(void);
int etap_memory_init(void);
int etap_object_init(void);
int etap_syscall_init(void);
int etap_timer_init(void);
int etap_work_init(void);
void etap_syscall_exit(void);

#endif
