/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What a BPF program gets at each of the twelve hooks. Each is a writable raw tracepoint named
 * etap_HOOK, whose one argument points to a copy of one of these structs. They only grow at the end.
 */
#ifndef ETAP_UAPI_POINTS_H
#define ETAP_UAPI_POINTS_H

#include <linux/types.h>

/*
 * Every context starts with a verdict. A program that stores ETAP_DROP there keeps this hit out of
 * the records and totals of all readers. A context switch cannot be dropped.
 */
#define ETAP_KEEP 0
#define ETAP_DROP 1

/* thread_idle */
struct etap_idle_context {
	__u32 verdict;
	__u32 cpu;
};

/* scheduler. Threads are named by their ids in the first pid namespace; 0 is the idle thread. */
struct etap_switch_context {
	__u32 verdict;
	__u32 cpu;
	__u32 from_tid;
	__u32 from_pid;
	__u32 to_tid;
	__u32 to_pid;
	__s32 from_prio;
	__s32 to_prio;
	char from_comm[16];
	char to_comm[16];
};

/* malloc, free, mp_alloc and mp_free */
struct etap_memory_context {
	__u32 verdict;
	__u32 cpu;
	__u64 ptr;
	__u64 size; /* 0 in free */
	__u64 site;
	char pool[32]; /* the slab cache's name, padded with zeros; empty in malloc and free */
};

/* object_attach, object_detach, object_trytake, object_take and object_put */
struct etap_object_context {
	__u32 verdict;
	__u32 cpu;
	__u64 object;
	__u32 scope;
	__u32 kind; /* enum etap_object_kind, in <etap/hooks.h> */
};

/* timer_timeout */
struct etap_timer_context {
	__u32 verdict;
	__u32 cpu;
	__u64 timer;
	__u64 function;
	__u32 high_resolution;
	__u32 reserved;
};

#endif
