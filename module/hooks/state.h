/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * What the hooks keep for each thread, which alone writes it, but for the wakers. A time of 0
 * marks a part as unused; so does a time from before its hooks were last attached.
 */
#ifndef ETAP_HOOKS_STATE_H
#define ETAP_HOOKS_STATE_H

#include <linux/types.h>

#define ETAP_HELD_MUTEXES 8

struct etap_lock_wait {
	u64 since;
	const void *lock;
	unsigned long site;
	u32 holder;
	u32 waker;
	u8 kind;
};

struct etap_futex_wait {
	u64 since;
	u64 address;
	u32 holder;
	u32 waker;
	u32 value;
	u8 kind;
	bool timed;
	bool bitset;
};

struct etap_held_mutex {
	u64 since;
	const void *lock;
	unsigned long site;
};

struct etap_open_call {
	u64 since;
	unsigned long args[6];
	u16 event;
	bool compat;
};

struct etap_hook_state {
	struct etap_lock_wait lock;
	struct etap_futex_wait futex;
	u64 fault_since;
	unsigned long fault_address;
	bool fault_anonymous;
	struct etap_open_call call;
	struct etap_held_mutex held[ETAP_HELD_MUTEXES];
};

#endif
