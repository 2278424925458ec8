/* SPDX-License-Identifier: MIT */
/* What the BPF hooks share with their loader, lib/trace/producers/bpf. */
#ifndef ETAP_BPF_HOOKS_WIRE_H
#define ETAP_BPF_HOOKS_WIRE_H

#include <linux/types.h>

/* The catalog's events with these ids are made by BPF hooks, unless the module makes them. */
#define HOOK_FIRST_EVENT 128
#define HOOK_LAST_EVENT 255

/* A program's section is HOOK_SECTION/KIND/NAME,NAME... */
#define HOOK_SECTION "hook"

/*
 * What the loader looks for in the kernel's BTF, each under the first of its names that is there.
 * For an extern, libbpf would read all of that BTF a second time.
 */
#define HOOK_SYMBOLS(X)                                           \
	X(PREEMPT_COUNT, "pcpu_hot,__preempt_count")              \
	X(SOFTIRQ_PENDING, "pcpu_hot,__softirq_pending,irq_stat") \
	X(CPU_TIMES, "kernel_cpustat")                            \
	X(COUNTED_IRQ_DISABLING, "_local_interrupt_enable")
#define HOOK_SYMBOL_NUMBER(name, names) SYMBOL_##name,
enum hook_symbol {
	HOOK_SYMBOLS(HOOK_SYMBOL_NUMBER)
};

/* It rewrites each 64-bit load that has one of these as its upper half, and a symbol as its lower. */
#define HOOK_LOAD_VARIABLE 0x65746101 /* gives a per-CPU variable, for bpf_this_cpu_ptr() */
#define HOOK_LOAD_PRESENCE 0x65746102 /* gives whether the kernel has the symbol */

/* In the ring, this comes before each payload. */
struct hook_record {
	__u64 time;
	__u32 tid;
	__u16 event;
	__u16 cpu;
};

/* The one row of the map "hook_state". */
struct hook_state {
	__u64 dropped; /* records that a hook could not make */
};

/* In place of an event: a run of the program that the kernel skips is no loss. */
#define HOOK_SKIPS_ARE_HARMLESS 0xffff

/* The section HOOK_USES is an array of these. Each says that an event needs a program. */
#define HOOK_USES ".data.uses"
struct hook_use {
	char program[60];
	__u16 event;
	__u16 optional; /* a kernel that lacks the program's place has no need of it */
};

#endif
