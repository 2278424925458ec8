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
 * The loader makes a 64-bit load of this number give the per-CPU variable that has the preemption
 * count. For an extern, libbpf would read all of the kernel's BTF a second time.
 */
#define HOOK_PREEMPT_COUNT 0x6574617070726565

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

/* The section HOOK_USES is an array of these. Each says that an event needs a program. */
#define HOOK_USES ".data.uses"
struct hook_use {
	char program[60];
	__u16 event;
	__u16 optional; /* a kernel that lacks the program's place has no need of it */
};

#endif
