/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the module keeps for each thread. While any event is on or any thread is pinned, every
 * thread has its state, from its creation until sched_process_free.
 */
#ifndef ETAP_THREAD_H
#define ETAP_THREAD_H

#include <linux/sched.h>

#include "hash.h"
#include "ipc/actor.h"
#include "hooks/state.h"

/* Reasons to go on tracking threads while every event is off. */
#define ETAP_PIN_FLAGGED 0x1 /* by etap_trace_thread() */
#define ETAP_PIN_STAGE 0x2
#define ETAP_PIN_VOUCHER 0x4
#define ETAP_PIN_LABEL 0x8
#define ETAP_PIN_CALL 0x10 /* for the length of one of its own ioctls */
#define ETAP_PINS_INHERITED (ETAP_PIN_FLAGGED | ETAP_PIN_VOUCHER | ETAP_PIN_LABEL)

struct etap_thread {
	struct hlist_node node;
	const struct task_struct *task; /* the key: only compared */
	atomic_t pins;
	bool shares_tls; /* with another task, as after a bare clone(), so it may not stage */
	u64 serial;
	u32 parent;
	atomic_t process_ended; /* in a leader: one thread has reported the end */
	struct hlist_head stages; /* under stage.c's lock */
	struct etap_staging *opening; /* on its way from the ioctl to mmap */
	struct rcu_head rcu;
	struct etap_actor actor;
	struct etap_hook_state hooks;

	/* Under thread.c's lock. During a rename, comm is newer than the task's own. */
	struct etap_name *name;
	struct etap_cgroup *cgroup;
	char comm[TASK_COMM_LEN];
};

extern struct etap_hash etap_threads;

/* With preemption off or under RCU. NULL for idle threads, and if there was no room (counted). */
static __always_inline struct etap_thread *etap_thread_find(const struct task_struct *task)
{
	struct etap_thread *thread;

	hlist_for_each_entry_rcu_notrace(thread, etap_hash_bucket(&etap_threads, (uintptr_t)task),
					 node)
		if (likely(thread->task == task))
			return thread;
	return NULL;
}

bool etap_either_flagged(const struct task_struct *one, const struct task_struct *other);

/*
 * Starts tracking if need be, and pins the calling thread, whose state then stays valid for it
 * until it unpins. Quick if it is pinned already; else it takes etap_lock. Gives an ERR_PTR.
 */
struct etap_thread *etap_thread_pin_current(int reason);
/* Any context. Only a thread that is pinned already, or a new one, may be pinned this way. */
void etap_thread_pin(struct etap_thread *thread, int reason);
void etap_thread_unpin(struct etap_thread *thread, int reason);

/* Under etap_lock. The tick ends tracking once it has neither users nor pins. */
int etap_threads_get(void);
void etap_threads_put(void);
bool etap_threads_stop_if_unused(void);

unsigned int etap_threads_count(void);
struct file;
long etap_trace_thread_ioctl(struct file *file, void *arg);

int etap_threads_init(void);
void etap_threads_exit(void);

#endif
