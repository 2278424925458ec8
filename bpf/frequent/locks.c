// SPDX-License-Identifier: MIT
/* lock.wait, lock.waited and lock.spun: waits for the kernel's locks. */
#include <etap/rules.h>

#include "bpf/frequent/task.h"

/* The most frames between this file and the caller of a locking function. */
#define INNER_FRAMES 12
#define RWSEM_OWNED_BY_READERS 1
#define CONTEXTS 3

#pragma clang attribute push(KERNEL_TYPE, apply_to = record)

struct rt_mutex_base___locks {
	void *owner;
};

struct mutex___locks {
	struct {
		long long counter;
	} owner;
};

struct rw_semaphore___locks {
	struct {
		long long counter;
	} owner;
};

struct rwbase_rt___locks {
	struct rt_mutex_base___locks rtmutex;
};

#pragma clang attribute pop

struct lock_record {
	__u64 since;
	struct etap_ev_lock fixed;
	__u64 frames[ETAP_MAX_KERNEL_STACK];
};

/* The kernel runs a program once at a time on a CPU, so lock_on_begin has these to itself. */
struct lock_scratch {
	__u64 frames[INNER_FRAMES + ETAP_MAX_KERNEL_STACK];
	/* By enum etap_context, the spins that are open; then the wait that is beginning. */
	struct lock_record records[CONTEXTS + 1];
};

PER_CPU(struct lock_scratch, lock_scratch);

/* The sections of the scheduler's functions, which has the sleeping locks, and of the spinning ones. */
__u64 sched_text_start, sched_text_end, lock_text_start, lock_text_end;

#define FIND_SYMBOL(name)                                                      \
	do {                                                                   \
		static const char symbol[] = "__" #name;                       \
		__u64 address = 0;                                             \
                                                                               \
		bpf_kallsyms_lookup_name(symbol, sizeof(symbol), 0, &address); \
		name = address;                                                \
	} while (0)

/* Where the kernel keeps its addresses secret, sites stay unknown. */
OPTIONAL_HOOK(find_locking_code, ETAP_EV_LOCK_WAIT, "syscall/bpf_kallsyms_lookup_name")
{
	FIND_SYMBOL(sched_text_start);
	FIND_SYMBOL(sched_text_end);
	FIND_SYMBOL(lock_text_start);
	FIND_SYMBOL(lock_text_end);
	return 0;
}
OPTIONAL_HOOK_ALSO(find_locking_code, ETAP_EV_LOCK_WAITED);
OPTIONAL_HOOK_ALSO(find_locking_code, ETAP_EV_LOCK_SPUN);
OPTIONAL_HOOK_ALSO(find_locking_code, ETAP_EV_STACK_LOCKS);

__noinline int in_locking_code(__u64 address)
{
	return address - sched_text_start < sched_text_end - sched_text_start ||
	       address - lock_text_start < lock_text_end - lock_text_start;
}

/* Fills in a record's site from the @count frames that were taken, and its stack if that is wanted. */
__noinline int find_site(__u32 number, __u32 count)
{
	struct lock_scratch *scratch = this_cpu_row(&lock_scratch);
	struct lock_record *record;
	__u64 first = 0, size;

	if (!scratch)
		return 0;
	record = &scratch->records[number % (CONTEXTS + 1)];
	while (first < INNER_FRAMES && !in_locking_code(scratch->frames[first]))
		first++;
	while (first < INNER_FRAMES && in_locking_code(scratch->frames[first]))
		first++;
	barrier_var(first);
	if (first >= INNER_FRAMES || first >= count)
		return 0;
	record->fixed.site = scratch->frames[first];
	if (!wanted(ETAP_EV_STACK_LOCKS))
		return 0;
	size = (count - first) * sizeof(__u64);
	barrier_var(size);
	if (size > sizeof(record->frames))
		size = sizeof(record->frames);
	barrier_var(size);
	bpf_probe_read_kernel(record->frames, size, &scratch->frames[first]);
	record->fixed.stack.length = size;
	return 0;
}

__noinline int record_lock(__u32 id, __u32 number)
{
	const struct lock_scratch *scratch = this_cpu_row(&lock_scratch);
	const __u32 most = sizeof(struct lock_record) - sizeof(__u64);
	const struct lock_record *record;
	struct ring_write write;
	__u64 size;
	void *room;

	room = scratch ? ring_reserve(&write, id, most) : 0;
	if (!room)
		return 0;
	record = &scratch->records[number % (CONTEXTS + 1)];
	size = sizeof(record->fixed) + record->fixed.stack.length;
	barrier_var(size);
	if (size > most)
		size = most;
	barrier_var(size);
	bpf_probe_read_kernel(room, size, &record->fixed);
	ring_commit(&write, size);
	return 0;
}

__noinline __u32 kind_of_lock(__u32 flags)
{
	return etap_kind_of_lock(flags);
}

/* On PREEMPT_RT a writer owns the rtmutex inside, also while it still waits for the readers to leave. */
static __always_inline __u64 rwsem_writer(__u64 lock)
{
	__u64 word;

	if (is_preempt_rt())
		return (__u64)BPF_CORE_READ((struct rwbase_rt___locks *)lock, rtmutex.owner);
	word = BPF_CORE_READ((struct rw_semaphore___locks *)lock, owner.counter);
	return word & RWSEM_OWNED_BY_READERS ? 0 : word;
}

__noinline __u32 holder_of_lock(__u64 lock, __u32 kind)
{
	__u64 owner = 0;

	if (kind == ETAP_LOCK_MUTEX && !is_preempt_rt())
		owner = BPF_CORE_READ((struct mutex___locks *)lock, owner.counter);
	else if (kind == ETAP_LOCK_RTMUTEX)
		owner = (__u64)BPF_CORE_READ((struct rt_mutex_base___locks *)lock, owner);
	else if (kind == ETAP_LOCK_RWSEM_READ || kind == ETAP_LOCK_RWSEM_WRITE)
		owner = rwsem_writer(lock);
	/* Each kind of lock keeps flags in the low bits of its owner. */
	owner &= ~7ULL;
	if (!owner || owner == bpf_get_current_task())
		return 0;
	return BPF_CORE_READ((struct task_struct___task *)owner, pid);
}

static __always_inline void start_lock_record(struct lock_record *record, __u64 lock, __u32 kind)
{
	record->fixed = (struct etap_ev_lock){ .lock = lock,
					       .kind = kind,
					       .stack.offset = sizeof(record->fixed) };
}

static __always_inline void take_site(void *ctx, struct lock_scratch *scratch, __u32 number)
{
	const long size = bpf_get_stack(ctx, scratch->frames,
					wanted(ETAP_EV_STACK_LOCKS) ? sizeof(scratch->frames) :
								      INNER_FRAMES * sizeof(__u64),
					0);

	if (size > 0)
		find_site(number, (__u32)size / sizeof(__u64));
}

static __always_inline void begin_spin(void *ctx, struct lock_scratch *scratch, __u64 lock,
				       __u32 kind)
{
	const __u32 number = current_context();
	struct lock_record *spin = &scratch->records[number];

	/* A wait for an rwlock goes through a spinlock of its own. */
	if (spin->since && spin->fixed.kind != ETAP_LOCK_SPINLOCK && kind == ETAP_LOCK_SPINLOCK &&
	    lock - spin->fixed.lock < sizeof(__u64))
		return;
	start_lock_record(spin, lock, kind);
	spin->since = 1;
	if (!wanted(ETAP_EV_LOCK_SPUN))
		return;
	spin->since = now_ns();
	take_site(ctx, scratch, number);
}

static __always_inline void begin_wait(void *ctx, struct lock_scratch *scratch, __u64 lock,
				       __u32 kind)
{
	struct thread_hooks *hooks =
		is_preempt_rt() ? hooks_of(this_task()) : make_hooks_of(this_task());
	struct lock_record *record = &scratch->records[CONTEXTS];

	if (!hooks) {
		ring_drop();
		return;
	}
	/* A mutex begins anew as it turns from spinning to sleeping. PREEMPT_RT builds locks of locks. */
	if (hooks->lock_since && (hooks->lock.lock == lock || is_preempt_rt()))
		return;
	if (!hooks->lock_since)
		__sync_fetch_and_add(&lock_waiters, 1);
	hooks->lock_since = now_ns();
	start_lock_record(record, lock, kind);
	record->fixed.holder = holder_of_lock(lock, kind);
	take_site(ctx, scratch, CONTEXTS);
	hooks->lock = record->fixed;
	hooks->lock.stack.length = 0;
	if (wanted(ETAP_EV_LOCK_WAIT))
		record_lock(ETAP_EV_LOCK_WAIT, CONTEXTS);
}

/* Spins are followed even when unwanted: some locks have the address of their spinlock. */
HOOK(lock_on_end, ETAP_EV_LOCK_WAITED, "tp_btf/contention_end", __u64 lock, int result)
{
	struct lock_scratch *scratch = this_cpu_row(&lock_scratch);
	const __u32 number = current_context();
	struct thread_hooks *hooks;
	struct lock_record *spin;

	if (!scratch)
		return 0;
	spin = &scratch->records[number];
	if (spin->since && spin->fixed.lock == lock) {
		if (spin->since > 1) {
			spin->fixed.ns = elapsed(spin->since, now_ns());
			record_lock(ETAP_EV_LOCK_SPUN, number);
		}
		spin->since = 0;
		return 0;
	}
	hooks = hooks_of(this_task());
	if (!hooks || !hooks->lock_since || hooks->lock.lock != lock)
		return 0;
	hooks->lock.ns = elapsed(hooks->lock_since, now_ns());
	hooks->lock.failed = result != 0;
	hooks->lock_since = 0;
	__sync_fetch_and_add(&lock_waiters, -1);
	if (wanted(ETAP_EV_LOCK_WAITED))
		ring_emit(ETAP_EV_LOCK_WAITED, &hooks->lock, sizeof(hooks->lock));
	return 0;
}
HOOK_ALSO(lock_on_end, ETAP_EV_LOCK_WAIT);
HOOK_ALSO(lock_on_end, ETAP_EV_LOCK_SPUN);

HOOK(lock_on_begin, ETAP_EV_LOCK_WAIT, "tp_btf/contention_begin", __u64 lock, unsigned int flags)
{
	struct lock_scratch *scratch = this_cpu_row(&lock_scratch);

	if (!scratch)
		return 0;
	if ((flags & (ETAP_LCB_SPIN | ETAP_LCB_MUTEX)) == ETAP_LCB_SPIN)
		begin_spin(ctx, scratch, lock, kind_of_lock(flags));
	else if (wanted(ETAP_EV_LOCK_WAIT) || wanted(ETAP_EV_LOCK_WAITED))
		begin_wait(ctx, scratch, lock, kind_of_lock(flags));
	return 0;
}
HOOK_ALSO(lock_on_begin, ETAP_EV_LOCK_WAITED);
HOOK_ALSO(lock_on_begin, ETAP_EV_LOCK_SPUN);
