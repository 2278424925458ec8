/* SPDX-License-Identifier: MIT */
/* How a program says where it attaches and which events need it, in bpf/hooks and bpf/frequent. */
#ifndef ETAP_BPF_HOOKS_PROGRAM_H
#define ETAP_BPF_HOOKS_PROGRAM_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "wire.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Marks a struct of the kernel's. Declare only the members that are used, in any order: the loader
 * finds them by name. It ignores a name from three underscores on, so `struct rq___quota` is one
 * file's own view of `struct rq`. Only types and functions of vmlinux are found, none of modules,
 * and bpf_core_type_id_kernel() does not work.
 */
#define KERNEL_TYPE __attribute__((preserve_access_index))

#define HOOK_USE(program, event, variable, optional) \
	struct hook_use variable SEC(HOOK_USES) = { #program, event, optional }

/*
 * Defines a program that @event needs; the rest are its arguments, and its body follows. @place is
 * "tp_btf/NAME", "fentry/NAME" or "fexit/NAME". NAME may be a list with commas, of which the first
 * that the kernel has is taken. A kernel that has the function or typedef of an entry !NAME has no
 * place from the rest of the list. An event is unavailable unless all its programs attach, which
 * they do in the order of the source. One at "iter/NAME" runs once, when its turn comes. One at
 * "syscall/NAME" does too, and whenever the loader calls it; NAME is a function that it needs.
 */
#define HOOK(program, event, place, ...)                \
	HOOK_USE(program, event, program##_use, false); \
	SEC(HOOK_SECTION "/" place) int BPF_PROG(program, ##__VA_ARGS__)

/* The same, for a place that only some kernels have, while the others have nothing to tell there. */
#define OPTIONAL_HOOK(program, event, place, ...)      \
	HOOK_USE(program, event, program##_use, true); \
	SEC(HOOK_SECTION "/" place) int BPF_PROG(program, ##__VA_ARGS__)

/* Says that one more event needs a program. */
#define HOOK_ALSO(program, event) HOOK_USE(program, event, program##_use_##event, false)
#define OPTIONAL_HOOK_ALSO(program, event) HOOK_USE(program, event, program##_use_##event, true)

/* For a program that has nothing to record where it would interrupt itself. */
#define HOOK_MAY_NEST(program) HOOK_USE(program, HOOK_SKIPS_ARE_HARMLESS, program##_nests, true)

#define HOOK_LOAD(what, symbol)                                                         \
	({                                                                              \
		__u64 loaded;                                                           \
		asm("%0 = %1 ll" : "=r"(loaded) : "i"((__u64)(what) << 32 | (symbol))); \
		loaded;                                                                 \
	})
/* Both take an enum hook_symbol. */
#define this_cpu_variable(symbol) \
	bpf_this_cpu_ptr((const void *)HOOK_LOAD(HOOK_LOAD_VARIABLE, symbol))
#define kernel_has(symbol) HOOK_LOAD(HOOK_LOAD_PRESENCE, symbol)

#endif
