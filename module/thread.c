// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Follows every thread's birth, renames, moves and death, while anything needs to know of threads. */
#include "thread.h"

#include <linux/cgroup.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <trace/events/cgroup.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "call.h"
#include "cgroup.h"
#include "compat/sched.h"
#include "hook.h"
#include "identity.h"
#include "off.h"
#include "pool.h"
#include "stage.h"
#include "tick.h"
#include "watch/watch.h"

#define SPARE_THREADS 1024
#define MAX_THREADS (1 << 22)

struct etap_hash etap_threads __read_mostly;

/* Guards changes to the table, and each thread's name. */
static DEFINE_RAW_SPINLOCK(threads_lock);
static struct etap_pool pool;
static u64 last_serial;
static atomic_t nr_pinned;

/* Under etap_lock. */
static unsigned int users;
static bool tracking;

/* Under RCU. Without a comm, the thread keeps the one that it has. */
static void give_name(struct etap_thread *thread, struct task_struct *task, const char *comm)
{
	struct etap_cgroup *old_cgroup = thread->cgroup;
	struct etap_name *old = thread->name;

	lockdep_assert_held(&threads_lock);
	/* The new ones first, so that the thread is at no moment without a name. */
	thread->cgroup = etap_cgroup_get(task);
	if (comm)
		strscpy(thread->comm, comm, sizeof(thread->comm));
	thread->name = etap_identity_publish(task, thread);
	etap_name_retire(old);
	etap_cgroup_put(old_cgroup);
}

/* Under RCU. With a creator, the task is a new thread of that one's process. */
static struct etap_thread *add(struct task_struct *task, const char *comm,
			       const struct etap_thread *creator)
{
	struct etap_thread *thread = etap_pool_get(&pool);

	lockdep_assert_held(&threads_lock);
	if (!thread)
		return NULL;
	thread->task = task;
	thread->serial = ++last_serial;
	thread->parent = creator ? creator->parent : rcu_dereference(task->real_parent)->tgid;
	give_name(thread, task, comm);
	hlist_add_head_rcu(&thread->node, etap_hash_bucket(&etap_threads, (uintptr_t)task));
	return thread;
}

/* Under RCU, for a task that has not been reaped, so that its sched_process_free is yet to come. */
static struct etap_thread *find_or_add(struct task_struct *task, const struct etap_thread *creator)
{
	struct etap_thread *thread;
	unsigned long flags;

	raw_spin_lock_irqsave(&threads_lock, flags);
	thread = etap_thread_find(task);
	if (!thread && pid_alive(task))
		thread = add(task, task->comm, creator);
	raw_spin_unlock_irqrestore(&threads_lock, flags);
	return thread;
}

static void free_thread(struct rcu_head *rcu)
{
	etap_pool_put(&pool, container_of(rcu, struct etap_thread, rcu));
}

static void remove_thread(struct etap_thread *thread)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&threads_lock, flags);
	hlist_del_rcu(&thread->node);
	etap_name_retire(thread->name);
	thread->name = NULL;
	etap_cgroup_put(thread->cgroup);
	thread->cgroup = NULL;
	raw_spin_unlock_irqrestore(&threads_lock, flags);
	etap_thread_unpin(thread, ~0);
	call_rcu(&thread->rcu, free_thread);
}

/* A child with its parent's memory and thread pointer finds its parent's staging page. */
static void guard_stages(struct etap_thread *parent, struct etap_thread *child, u64 clone_flags)
{
	if ((clone_flags & (CLONE_VM | CLONE_SETTLS)) != CLONE_VM)
		return;
	if (!(clone_flags & CLONE_VFORK)) {
		WRITE_ONCE(parent->shares_tls, true);
		if (child)
			child->shares_tls = true;
	}
	etap_stages_guard(parent);
}

static void inherit(struct etap_thread *child, const struct etap_thread *parent)
{
	etap_thread_pin(child, atomic_read(&parent->pins) & ETAP_PINS_INHERITED);
	etap_actor_inherit(&child->actor, &parent->actor);
}

static void on_new_task(void *unused, struct task_struct *task, etap_clone_flags_t clone_flags)
{
	struct etap_thread *parent, *child;

	rcu_read_lock();
	parent = etap_thread_find(current);
	child = find_or_add(task, clone_flags & CLONE_THREAD ? parent : NULL);
	if (!child)
		etap_name_lost();
	if (parent && child)
		inherit(child, parent);
	if (parent && !(task->flags & (PF_KTHREAD | ETAP_PF_WORKER)))
		guard_stages(parent, child, clone_flags);
	rcu_read_unlock();
}

/* It runs before task->comm changes. In an exec, a thread that was no leader has its new id. */
static void on_rename(void *unused, struct task_struct *task, const char *comm)
{
	struct etap_thread *thread;
	unsigned long flags;

	rcu_read_lock();
	raw_spin_lock_irqsave(&threads_lock, flags);
	thread = etap_thread_find(task);
	if (pid_alive(task) && thread)
		give_name(thread, task, comm);
	else if (pid_alive(task))
		add(task, comm, NULL);
	raw_spin_unlock_irqrestore(&threads_lock, flags);
	if (thread && task == current && task->in_execve) {
		etap_stages_disown(thread);
		thread->shares_tls = false;
	}
	rcu_read_unlock();
}

static void rename_if_moved(struct task_struct *task)
{
	struct etap_thread *thread;
	unsigned long flags;

	raw_spin_lock_irqsave(&threads_lock, flags);
	thread = etap_thread_find(task);
	if (thread && pid_alive(task) && !etap_cgroup_holds(thread->cgroup, task))
		give_name(thread, task, NULL);
	raw_spin_unlock_irqrestore(&threads_lock, flags);
}

/* It runs after a move in any hierarchy, of one thread or of the whole process. */
static void on_move(void *unused, struct cgroup *to, const char *path, struct task_struct *task,
		    bool whole_process)
{
	struct task_struct *sibling;

	rcu_read_lock();
	if (whole_process) {
		for_each_thread(task, sibling)
			rename_if_moved(sibling);
	} else {
		rename_if_moved(task);
	}
	rcu_read_unlock();
}

static void on_exit(void *unused, ETAP_EXIT_ARGS(task))
{
	struct etap_thread *thread;

	rcu_read_lock();
	thread = etap_thread_find(task);
	if (thread) {
		etap_stages_disown(thread);
		etap_watch_voucher(&thread->actor.voucher_timer, false);
	}
	rcu_read_unlock();
}

static void on_free(void *unused, struct task_struct *task)
{
	struct etap_thread *thread;

	rcu_read_lock();
	thread = etap_thread_find(task);
	if (thread)
		remove_thread(thread);
	rcu_read_unlock();
}

static int reserve(unsigned int count)
{
	return etap_pool_reserve(&pool, count) ?: etap_cgroups_reserve(count);
}

static int reserve_spares(void)
{
	return reserve(0);
}

/* Runs once the callbacks are attached, so that no thread falls between the two. */
static int add_all(void)
{
	struct task_struct *process, *task;
	unsigned int count = 0;
	int error;

	rcu_read_lock();
	for_each_process_thread(process, task)
		count++;
	rcu_read_unlock();
	error = reserve(count);
	if (error)
		return error;
	rcu_read_lock();
	for_each_process_thread(process, task)
		if (!find_or_add(task, NULL) && pid_alive(task))
			etap_name_lost();
	rcu_read_unlock();
	return 0;
}

static void remove_all(void)
{
	struct hlist_node *next;
	struct etap_thread *thread;
	size_t bucket;

	for (bucket = 0; bucket < etap_hash_size(&etap_threads); bucket++) {
		hlist_for_each_entry_safe(thread, next, &etap_threads.buckets[bucket], node)
			remove_thread(thread);
		cond_resched();
	}
}

static struct etap_hook free_hook = { ETAP_TRACEPOINT(sched_process_free, on_free) };
static struct etap_hook exit_hook = { ETAP_TRACEPOINT(sched_process_exit, on_exit) };
static struct etap_hook rename_hook = { ETAP_TRACEPOINT(task_rename, on_rename) };
static struct etap_hook new_hook = { ETAP_TRACEPOINT(task_newtask, on_new_task) };
static struct etap_hook move_hook = { ETAP_TRACEPOINT(cgroup_attach_task, on_move) };

/* Deaths are watched before births, so no entry outlives its task. */
static struct etap_hook lifecycle = {
	.parts = ETAP_HOOKS(&free_hook, &exit_hook, &rename_hook, &move_hook, &new_hook),
	.prepare = reserve_spares,
	.verify = add_all,
	.finish = remove_all,
};

static int start(void)
{
	int error;

	lockdep_assert_held(&etap_lock);
	if (tracking)
		return 0;
	etap_tick_start();
	error = etap_hook_get(&lifecycle);
	tracking = !error;
	return error;
}

int etap_threads_get(void)
{
	const int error = start();

	users += !error;
	return error;
}

void etap_threads_put(void)
{
	users--;
}

static void stop(void)
{
	if (tracking)
		etap_hook_put(&lifecycle);
	etap_hooks_settle();
	tracking = false;
}

bool etap_threads_stop_if_unused(void)
{
	if (users || atomic_read(&nr_pinned))
		return false;
	stop();
	return true;
}

void etap_thread_pin(struct etap_thread *thread, int reason)
{
	if (reason && !atomic_fetch_or(reason, &thread->pins))
		atomic_inc(&nr_pinned);
}

void etap_thread_unpin(struct etap_thread *thread, int reason)
{
	const int before = atomic_fetch_andnot(reason, &thread->pins);

	if (before && !(before & ~reason))
		atomic_dec(&nr_pinned);
}

static struct etap_thread *pin_if_pinned(int reason)
{
	struct etap_thread *thread;
	int pins = 0;

	rcu_read_lock();
	thread = etap_thread_find(current);
	if (thread)
		pins = atomic_read(&thread->pins);
	while (pins && !atomic_try_cmpxchg(&thread->pins, &pins, pins | reason))
		;
	rcu_read_unlock();
	return pins ? thread : NULL;
}

/* Pins the calling thread if tid is 0. */
static struct etap_thread *pin(pid_t tid, int reason)
{
	struct etap_thread *thread = NULL;
	struct task_struct *task;
	int error;

	mutex_lock(&etap_lock);
	error = etap_is_off() && !tracking ? -ESHUTDOWN : start();
	error = error ?: reserve(1);
	if (!error) {
		rcu_read_lock();
		task = tid ? pid_task(find_vpid(tid), PIDTYPE_PID) : current;
		thread = task ? find_or_add(task, NULL) : NULL;
		if (thread)
			etap_thread_pin(thread, reason);
		else
			error = task && pid_alive(task) ? -ENOMEM : -ESRCH;
		rcu_read_unlock();
	}
	mutex_unlock(&etap_lock);
	return thread ?: ERR_PTR(error);
}

struct etap_thread *etap_thread_pin_current(int reason)
{
	return pin_if_pinned(reason) ?: pin(0, reason);
}

long etap_trace_thread_ioctl(struct file *file, void *arg)
{
	const struct etap_ioc_trace_thread *call = arg;
	const struct task_struct *task;
	struct etap_thread *thread;

	if (call->reserved || call->tid < 0)
		return -EINVAL;
	if (call->flags & ETAP_TRACE_THREAD_ON)
		return PTR_ERR_OR_ZERO(pin(call->tid, ETAP_PIN_FLAGGED));
	rcu_read_lock();
	task = call->tid ? pid_task(find_vpid(call->tid), PIDTYPE_PID) : current;
	thread = task ? etap_thread_find(task) : NULL;
	if (thread)
		etap_thread_unpin(thread, ETAP_PIN_FLAGGED);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

static bool is_flagged(const struct task_struct *task)
{
	const struct etap_thread *thread = etap_thread_find(task);

	return thread && (atomic_read(&thread->pins) & ETAP_PIN_FLAGGED);
}

bool etap_either_flagged(const struct task_struct *one, const struct task_struct *other)
{
	return is_flagged(one) || (other != one && is_flagged(other));
}

unsigned int etap_threads_count(void)
{
	return etap_pool_used(&pool);
}

int etap_threads_init(void)
{
	etap_pool_init(&pool, ALIGN(sizeof(struct etap_thread), L1_CACHE_BYTES), SPARE_THREADS,
		       MAX_THREADS);
	/* The kernel itself allows a thread for each 128 KiB, unless it is told otherwise. */
	return etap_hash_make(&etap_threads, etap_memory_holds(SZ_128K));
}

void etap_threads_exit(void)
{
	etap_tick_exit();
	mutex_lock(&etap_lock);
	stop();
	mutex_unlock(&etap_lock);
	rcu_barrier();
	etap_pool_drain(&pool);
	etap_hash_free(&etap_threads);
}
