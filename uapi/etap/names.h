/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Names: what the numbers in records stood for, and when. They live in a table beside the buffers,
 * so they are not lost with records. ETAP_IOC_NAMES reads them.
 */
#ifndef ETAP_UAPI_NAMES_H
#define ETAP_UAPI_NAMES_H

#include <linux/types.h>

/* Kinds from 256 up are for names that tools make. A reader keeps kinds that it does not know. */
enum etap_name_kind {
	ETAP_NAME_THREAD = 1, /* struct etap_thread_name, by tid in the first pid namespace */
	ETAP_NAME_SYMBOL = 2, /* text by kernel address; readers make it with ETAP_IOC_SYMBOL */
	ETAP_NAME_VOUCHER = 3,
	ETAP_NAME_CHANNEL = 4,
	ETAP_NAME_POOL = 5, /* text: a slab cache */
	ETAP_NAME_IRQ = 6, /* text */
};

#define ETAP_NAME_DATA_SIZE 128

/*
 * From one time until another, key meant data. An entry is delivered when it is published and
 * again, with the same serial, when it gets its end. Where entries overlap, the later start wins.
 */
struct etap_name_entry {
	__u16 size; /* up to the next entry */
	__u16 kind;
	__u16 data_offset;
	__u16 data_size;
	__u64 key;
	__u64 serial;
	__u64 from; /* in ticks of from_clock */
	__u64 until; /* in ticks of until_clock; 0 while the name holds */
	__u32 from_clock;
	__u32 until_clock;
};

#define ETAP_THREAD_KERNEL 0x1
/* Not in the reader's pid namespace: pid and tid are 0. */
#define ETAP_THREAD_OUTSIDE 0x2

struct etap_thread_name {
	__u64 serial; /* the thread's: the same across renames and exec, and never reused */
	__u64 start_time; /* CLOCK_MONOTONIC nanoseconds */
	__u32 pid; /* as the reader's pid namespace sees it */
	__u32 tid; /* likewise */
	__u32 process; /* the key of its process's leader */
	__u32 parent; /* the key of the leader of the process that made that process */
	__u32 uid;
	__u32 flags;
	char comm[16];
};

#endif
