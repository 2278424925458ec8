/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The twelve hooks, for other kernel modules. Build with ETAP's Module.symvers.
 *
 * Each call replaces the hook before, and NULL removes it. It may sleep, and returns 0 or a
 * negative errno; once it has returned, the hook before is no longer running on any CPU. A hook
 * that is still set when its module is unloaded is removed.
 *
 * Every hook runs with preemption off, on the CPU and thread where the thing happens, and on many
 * CPUs at once. It may not sleep, allocate, free, fault, take a spinlock_t or wake a thread. What
 * a hook itself causes calls no hook. Pointers that it is given hold until it returns.
 */
#ifndef ETAP_SETHOOK_H
#define ETAP_SETHOOK_H

#include <linux/types.h>

#include <etap/hooks.h>

struct task_struct;

struct etap_object {
	u64 object; /* see enum etap_object_kind */
	u32 scope;
	enum etap_object_kind kind;
};

struct etap_timer {
	void *timer; /* a struct hrtimer if high_resolution, else a struct timer_list */
	void *function;
	bool high_resolution;
};

/* On the idle thread, mostly with interrupts off, each time before the CPU halts or polls. */
int etap_thread_idle_sethook(void (*hook)(void));

/* With interrupts off and the run queue locked: not even printk() is safe. */
int etap_scheduler_sethook(void (*hook)(struct task_struct *from, struct task_struct *to));

/* In any context that allocates or frees: after the allocation, and before the freeing. */
int etap_malloc_sethook(void (*hook)(void *ptr, size_t size));
int etap_free_sethook(void (*hook)(void *ptr));
int etap_mp_alloc_sethook(void (*hook)(void *block));
int etap_mp_free_sethook(void (*hook)(void *block));

/* On the thread that makes or ends the object. */
int etap_object_attach_sethook(void (*hook)(struct etap_object *object));
int etap_object_detach_sethook(void (*hook)(struct etap_object *object));

/* In any context. For a timer, its base is locked, and at times a run queue too. */
int etap_object_trytake_sethook(void (*hook)(struct etap_object *object));
int etap_object_take_sethook(void (*hook)(struct etap_object *object));
int etap_object_put_sethook(void (*hook)(struct etap_object *object));

/* In a hard or soft interrupt, just before the timer's callback. */
int etap_timer_timeout_sethook(void (*hook)(struct etap_timer *timer));

#endif
