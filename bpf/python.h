/* SPDX-License-Identifier: MIT */
/* Takes the Python frames of the current thread, for any BPF program that includes this. */
#ifndef ETAP_BPF_PYTHON_H
#define ETAP_BPF_PYTHON_H

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "cpython/walk.h"
#include "python_wire.h"

#define KNOWN_THREADS 4096
#define SEARCH_AGAIN_NS 1000000000ULL

/* By pid. The loader fills it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, PYTHON_MAX_PROCESSES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpython_process));
} python_processes SEC(".maps");

struct known_thread {
	__u64 pid_and_tid, state, id, found_at;
};

/* Spares a process with many threads a search for each sample. Threads may share a slot. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_THREADS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct known_thread));
} python_threads SEC(".maps");

static __always_inline bool cpython_read(void *memory, __u64 address, void *out, __u32 size)
{
	return !bpf_probe_read_user(out, size, (const void *)address);
}

static long python_search_step(__u32 index, void *search)
{
	return !cpython_search_step(search);
}

struct python_taking {
	struct cpython_walk walk;
	struct cpython_stack *stack;
};

static long python_take_frame(__u32 index, void *context)
{
	struct python_taking *taking = context;
	__u64 at = index;

	/* Or the compiler tests one register and indexes by another, which the verifier cannot follow. */
	barrier_var(at);
	if (at >= CPYTHON_MAX_FRAMES ||
	    !cpython_walk_step(&taking->walk, &taking->stack->frames[at]))
		return 1;
	taking->stack->count = at + 1;
	return 0;
}

static __always_inline __u64 python_user_sp(void)
{
	const bpf_user_pt_regs_t *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());

	return PT_REGS_SP(registers);
}

/* Starts @walk at the current thread's innermost frame. */
static __always_inline bool python_find_thread(const struct cpython_process *process,
					       struct cpython_walk *walk)
{
	struct cpython_search search = { .walk = *walk, .sp = python_user_sp() };
	const __u64 ids = bpf_get_current_pid_tgid(), now = bpf_ktime_get_ns();
	const __u32 slot = (__u32)ids % KNOWN_THREADS;
	struct known_thread *known = bpf_map_lookup_elem(&python_threads, &slot);
	__u64 state;

	if (!known)
		return false;
	state = known->state;
	if (known->pid_and_tid == ids && now - known->found_at < SEARCH_AGAIN_NS &&
	    cpython_word(0, state + process->layout.thread_id) == known->id &&
	    cpython_walk_start(walk, state))
		return true;
	/*
	 * Linux 6.1 verifies only a loop's first round, and drops what that cannot reach. A read that
	 * fails leaves zeros that it does not know of.
	 */
	bpf_probe_read_user(&search.thread,
			    sizeof(search) - __builtin_offsetof(typeof(search), thread), 0);
	cpython_search_start(&search, process->runtime);
	bpf_loop(CPYTHON_MAX_THREADS, python_search_step, &search, 0);
	state = cpython_search_result(&search);
	*known = (struct known_thread){ ids, state,
					cpython_word(0, state + process->layout.thread_id), now };
	return state && cpython_walk_start(walk, state);
}

/* NULL unless the current process is one of python_processes. @pid is as the loader knows it. */
static __always_inline const struct cpython_process *python_process(__u32 pid)
{
	return bpf_map_lookup_elem(&python_processes, &pid);
}

/* Fills @stack, and returns how many of its bytes are used; the verifier needs that checked. */
static __always_inline __u64 python_take_stack(const struct cpython_process *process,
					       struct cpython_stack *stack)
{
	struct python_taking taking = { .walk = { .layout = &process->layout }, .stack = stack };

	stack->count = 0;
	if (python_find_thread(process, &taking.walk))
		bpf_loop(CPYTHON_MAX_FRAMES, python_take_frame, &taking, 0);
	stack->flags = taking.walk.frame ? 0 : CPYTHON_STACK_WHOLE;
	return cpython_stack_size(stack);
}

#endif
