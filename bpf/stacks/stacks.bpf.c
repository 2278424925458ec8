// SPDX-License-Identifier: MIT
/*
 * Copies the stack of a thread whose wait has proved long, and of one that has long been running.
 *
 * Only on_switch() runs often, and it mostly ends after two subtractions. When it finds that the next
 * thread has waited long, that thread's memory is not yet mapped. So it notes the thread, and writes
 * to a perf event, whose wake-up makes the CPU interrupt itself. That interrupt comes as soon as the
 * switch is done, before the thread has gone on, and on_doorbell() copies the stack there.
 */
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "../hooks/wire.h"
#include "../python.h"
#include "kernel.h"
#include "wire.h"

#define CHUNK 1024
#define PAGE 4096 /* no machine's is smaller */
#define THREAD_SLOTS 4096
#define MAX_PID_LEVELS 8
/* A run counts as long, and a switch remembers it, from this share of the shortest wait on. */
#define LONG_RUN_SHARE 4

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct stack_settings settings SEC(".data.settings");
struct stack_counts counts SEC(".data.counts");

/* The loader sizes these two. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} stack_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} doorbells SEC(".maps");

/* The wait that on_doorbell() is to finish; its time is 0 if there is none. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct stack_copy));
} pending SEC(".maps");

/* Threads may share a slot, so each pair starts with what tells whose it is. */
struct thread_slot {
	__u64 arrived, left; /* its latest long stay on a CPU */
	__u64 ticked_key, ticked_sleeps; /* how often it had slept at its latest tick */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, THREAD_SLOTS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct thread_slot));
} thread_slots SEC(".maps");

/* Both programs that copy run in interrupts, so neither comes between the other's uses. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpython_stack));
} python_stacks SEC(".maps");

static __always_inline bool ring_is_under(unsigned int share)
{
	return bpf_ringbuf_query(&stack_ring, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&stack_ring, BPF_RB_RING_SIZE) / share;
}

#include "limit.h"

static __always_inline struct thread_slot *slot_of(const struct task_struct *task)
{
	const __u32 index = (__u32)task->pid % THREAD_SLOTS;

	return bpf_map_lookup_elem(&thread_slots, &index);
}

static __always_inline struct stack_copy *pending_wait(void)
{
	const __u32 zero = 0;

	return bpf_map_lookup_elem(&pending, &zero);
}

/*
 * For each pointer that a program follows by itself, on each path, the verifier searches all of the
 * kernel's BTF several times. So only the switch does, and all else asks a helper.
 */
static __always_inline __u64 queue_clock(const struct task_struct *running)
{
	return BPF_CORE_READ(running, se.cfs_rq, rq, clock);
}

static __always_inline bool has_program(const struct task_struct *task)
{
	return BPF_CORE_READ(task, mm) && !(task->flags & PF_KTHREAD);
}

/* When the thread left its CPU; after a short stay, when it came there. */
static __always_inline __u64 left_at(const struct task_struct *task)
{
	const struct thread_slot *slot = slot_of(task);
	const __u64 arrived = task->sched_info.last_arrival;

	return slot && slot->arrived == arrived ? slot->left : arrived;
}

static __always_inline bool is_long_wait(__u64 from, __u64 to)
{
	return (__s64)(to - from) >= (__s64)settings.min_wait;
}

static __noinline __u32 id_in_own_namespace(const struct pid *pid)
{
	const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
	const unsigned int deepest = BPF_CORE_READ(pid, level);

	for (unsigned int level = 1; level < MAX_PID_LEVELS && level <= deepest; level++) {
		const struct upid *id =
			(const void *)(numbers + level * bpf_core_type_size(struct upid));

		if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(id, nr);
	}
	return 0;
}

static __always_inline void describe(struct stack_thread *thread, struct task_struct *task,
				     __u64 waited)
{
	thread->waited = waited;
	thread->switches = task->nvcsw + task->nivcsw;
	thread->execs = task->self_exec_id;
	thread->key = task->pid;
	thread->tid = task->pid;
	thread->pid = task->tgid;
	thread->has_program = has_program(task);
	bpf_probe_read_kernel(thread->registers, sizeof(thread->registers),
			      (const void *)bpf_task_pt_regs(task));
	if (settings.pid_namespace) {
		thread->tid = id_in_own_namespace(BPF_CORE_READ(task, thread_pid));
		thread->pid = id_in_own_namespace(BPF_CORE_READ(task, group_leader, thread_pid));
	}
}

/* How much of the current thread's stack there is from @start on, in whole chunks. */
static __always_inline __u32 stack_size(const struct task_struct *task, __u64 start)
{
	/* The C libraries keep a thread's control block just above its stack. */
	const __u64 tops[] = { BPF_CORE_READ(task, mm, start_stack), task->thread.THREAD_POINTER };
	__u64 size = STACK_MAX_BYTES;
	char byte;

	for (unsigned int i = 0; i < 2; i++)
		if (tops[i] - start < size)
			size = ((tops[i] - start) | (CHUNK - 1)) + 1;
	for (unsigned int i = 0; i <= STACK_MAX_BYTES / PAGE; i++) {
		const __u64 last_page = (start + size - 1) & -(__u64)PAGE;

		if (!bpf_probe_read_user(&byte, 1, (const void *)last_page))
			return size;
		if (last_page <= start)
			break;
		size = last_page - start;
	}
	return 0;
}

/* Returns how many bytes of @stack the current thread's Python frames take; 0 if it is no Python. */
static __always_inline __u64 take_python(const struct task_struct *task,
					 struct cpython_stack *stack)
{
	const __u32 pid = settings.pid_namespace ?
				  id_in_own_namespace(task->group_leader->thread_pid) :
				  task->tgid;
	const struct cpython_process *process = python_process(pid);

	return process ? python_take_stack(process, stack) : 0;
}

/*
 * Writes a record of the current thread. It is the @wait that was noted, or else the thread as the
 * perf event of @context found it. A page that is not in memory reads as zeros.
 */
static __always_inline void copy_stack(void *context, struct task_struct *task,
				       const struct stack_copy *wait, __u64 sp)
{
	const __u64 start = sp & -(__u64)CHUNK;
	const __u32 size = has_program(task) ? stack_size(task, start) : 0;
	const __u32 zero = 0;
	struct cpython_stack *python = bpf_map_lookup_elem(&python_stacks, &zero);
	struct stack_copy *copy;
	struct bpf_dynptr record;
	__u64 python_size;

	if (!python)
		return;
	python_size = take_python(task, python);
	bpf_ringbuf_reserve_dynptr(&stack_ring, sizeof(*copy) + size + python_size, 0, &record);
	copy = bpf_dynptr_data(&record, 0, sizeof(*copy));
	if (!copy) {
		__sync_fetch_and_add(&counts.failed, 1);
		bpf_ringbuf_discard_dynptr(&record, BPF_RB_NO_WAKEUP);
		return;
	}
	if (wait) {
		bpf_probe_read_kernel(copy, sizeof(*copy), wait);
	} else {
		const long bytes = bpf_get_stack(context, copy->kernel, sizeof(copy->kernel), 0);

		copy->time = bpf_ktime_get_ns();
		copy->kernel_depth = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
		describe(&copy->thread, task, 0);
	}
	copy->cpu = bpf_get_smp_processor_id();
	copy->stack_start = start;
	copy->stack_size = size;
	copy->runtime_size = python_size;
	for (__u32 at = 0; at < STACK_MAX_BYTES; at += CHUNK) {
		/* There is none beyond the record's end. What lands past the stack is overwritten. */
		void *chunk = bpf_dynptr_data(&record, sizeof(*copy) + at, CHUNK);

		if (!chunk)
			break;
		bpf_probe_read_user(chunk, CHUNK, (const void *)(start + at));
	}
	barrier_var(python_size);
	if (python_size <= sizeof(*python))
		bpf_dynptr_write(&record, sizeof(*copy) + size, python, python_size, 0);
	bpf_ringbuf_submit_dynptr(&record,
				  ring_is_under(4) ? BPF_RB_NO_WAKEUP : BPF_RB_FORCE_WAKEUP);
}

static __always_inline void note_long_stay(const struct task_struct *task, __u64 now)
{
	struct thread_slot *slot = slot_of(task);

	if (slot) {
		slot->arrived = task->sched_info.last_arrival;
		slot->left = now;
	}
}

/*
 * A thread that was queued soon after it left has mostly waited for a CPU, which no line of its own
 * explains. But a sleeper can look so too, if the scheduler moved it before it had taken it off its
 * queue. So one in a system call still gets what is left over.
 */
static __always_inline bool admit(const struct stack_copy *wait, const struct task_struct *task,
				  __u64 left)
{
	if (!is_long_wait(left, task->sched_info.last_queued))
		return (int)wait->thread.registers[STACK_SYSCALL] >= 0 &&
		       admit_as_repeat(wait->time);
	if (admit_as_first(site_of(&wait->thread, BPF_CORE_READ(task, mm, start_stack)),
			   wait->time) ||
	    admit_as_repeat(wait->time))
		return true;
	__sync_fetch_and_add(&counts.over_limit, 1);
	return false;
}

static __always_inline void note_wait(void *context, struct task_struct *task, __u64 now)
{
	struct stack_copy *wait = pending_wait();
	const __u64 left = left_at(task);
	long bytes;

	if (!wait || !is_long_wait(left, now) || task->tgid == settings.own_key)
		return;
	/* The kernel's own threads mostly wait for work. */
	if ((task->flags & PF_KTHREAD) && !BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait))
		return;
	if (wait->time)
		__sync_fetch_and_add(&counts.failed, 1);
	wait->time = bpf_ktime_get_ns();
	describe(&wait->thread, task, now - left);
	if (!admit(wait, task, left)) {
		wait->time = 0;
		return;
	}
	bytes = bpf_get_task_stack(task, wait->kernel, sizeof(wait->kernel), 0);
	wait->kernel_depth = bytes > 0 ? (__u64)bytes / sizeof(__u64) : 0;
	bpf_perf_event_output(context, &doorbells, BPF_F_CURRENT_CPU, &wait->cpu,
			      sizeof(wait->cpu));
}

/* The idle threads, and a thread that has never run, have no arrival. */
SEC(HOOK_SECTION "/tp_btf/sched_switch") int on_switch(__u64 *arguments)
{
	struct task_struct *prev = (void *)arguments[1], *next = (void *)arguments[2];
	const __u64 now = prev->se.cfs_rq->rq->clock;
	const __u64 came = prev->sched_info.last_arrival, ran = next->sched_info.last_arrival;

	if (came && now - came >= settings.min_wait / LONG_RUN_SHARE)
		note_long_stay(prev, now);
	if (ran && is_long_wait(ran, now))
		note_wait(arguments, next, now);
	return 0;
}

#ifdef __TARGET_ARCH_arm64
SEC("raw_tp/ipi_entry")
#else
SEC("raw_tp/irq_work_entry")
#endif
int on_doorbell(void *context)
{
	struct stack_copy *wait = pending_wait();
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 registers[STACK_REGISTERS];

	if (!wait || !wait->time)
		return 0;
	bpf_probe_read_kernel(registers, sizeof(registers), (const void *)bpf_task_pt_regs(task));
	/* Had the interrupt come late, the stack would no longer be that of the wait. */
	if (task->pid == wait->thread.key && task->nvcsw + task->nivcsw == wait->thread.switches &&
	    registers[STACK_PC] == wait->thread.registers[STACK_PC] &&
	    registers[STACK_SP] == wait->thread.registers[STACK_SP])
		copy_stack(context, task, wait, registers[STACK_SP]);
	else
		__sync_fetch_and_add(&counts.failed, 1);
	wait->time = 0;
	return 0;
}

/* Whether it has not slept since an earlier tick, or has had its CPU for long. */
static __always_inline bool is_in_long_run(const struct task_struct *task)
{
	struct thread_slot *slot = slot_of(task);
	const __u64 key = task->pid, sleeps = task->nvcsw;
	bool seen_before;

	if (!slot)
		return false;
	seen_before = slot->ticked_key == key && slot->ticked_sleeps == sleeps;
	slot->ticked_key = key;
	slot->ticked_sleeps = sleeps;
	return seen_before || (__s64)(queue_clock(task) - task->sched_info.last_arrival) >=
				      (__s64)(settings.min_wait / LONG_RUN_SHARE);
}

SEC("perf_event") int on_tick(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 sp = 0;

	if (!task->pid || task->tgid == settings.own_key || !is_in_long_run(task))
		return 0;
	/* Waits come first. */
	if (!ring_is_under(2)) {
		__sync_fetch_and_add(&counts.failed, 1);
		return 0;
	}
	bpf_probe_read_kernel(&sp, sizeof(sp), (const __u64 *)bpf_task_pt_regs(task) + STACK_SP);
	copy_stack(context, task, 0, sp);
	return 0;
}

/* /proc gives only two of a waiting thread's registers, and most unwinding needs a third. */
SEC(HOOK_SECTION "/iter/task") int list_waiting(struct bpf_iter__task *context)
{
	const __u64 now = queue_clock(bpf_get_current_task_btf());
	struct seq_file *list = context->meta->seq;
	struct task_struct *task = context->task;
	struct stack_thread thread;
	__u64 left;

	if (!task || task->__state == TASK_RUNNING || task->tgid == settings.own_key)
		return 0;
	if (!has_program(task) && task->__state != TASK_UNINTERRUPTIBLE)
		return 0;
	left = left_at(task);
	if (!is_long_wait(left, now))
		return 0;
	describe(&thread, task, now - left);
	bpf_seq_write(list, &thread, sizeof(thread));
	return 0;
}
