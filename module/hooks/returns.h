/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Callbacks at the entry and the return of a function, for what only its result can tell. */
#ifndef ETAP_HOOKS_RETURNS_H
#define ETAP_HOOKS_RETURNS_H

#include <linux/kprobes.h>

#include <etap/hooks.h>

#include "prototype.h"

/* What one call carries from its entry to its return. */
union etap_carried {
	struct etap_ev_object object;
	struct {
		const struct kmem_cache *cache;
		void *address; /* of the block, or of the array of a bulk */
		size_t count;
	} blocks;
};

struct etap_return {
	const char *functions[2]; /* prototypes, as in hook.h; the first that exists is hooked */
	/* With preemption off. If enter gives false, leave is not called. */
	bool (*enter)(const struct etap_return *self, struct pt_regs *regs,
		      union etap_carried *carried);
	void (*leave)(const struct etap_return *self, long result, unsigned long caller,
		      union etap_carried *carried);
	u16 event; /* a call that could not be followed is counted as a lost one of these */

	/* Private to returns.c. */
	struct kretprobe probe;
	char name[ETAP_FUNCTION_NAME_SIZE];
	atomic_t counted;
	bool attached;
};

/*
 * For count structs that lie stride bytes apart. Functions that the kernel lacks are passed over,
 * and noted as failures. Under etap_lock; no callback runs once the detaching returns.
 */
int etap_returns_attach(struct etap_return *first, size_t count, size_t stride);
void etap_returns_detach(struct etap_return *first, size_t count, size_t stride);

#endif
