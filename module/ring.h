/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Writing records into the per-CPU monitored buffers. */
#ifndef ETAP_RING_H
#define ETAP_RING_H

#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include <etap/layout.h>

#include "clock.h"

/*
 * The open block while its clock is the CPU's counter. Otherwise a block that is always full, so
 * that the one check for room also covers the clock, held blocks and CPUs without a buffer.
 */
DECLARE_PER_CPU(struct etap_block *, etap_fast_block);

/* A record between its reservation and its commit. */
struct etap_write {
	struct etap_block *block;
	u64 state;
	unsigned long irq_flags;
};

struct etap_raw *etap_reserve_slow(u32 size, u32 events);
struct etap_block *etap_open_block(void);

/* Reserves size bytes, header included, if the fast block has room. The time is left to set. */
static __always_inline bool etap_reserve_in_block(struct etap_write *write, u32 size, u32 events,
						  struct etap_raw **raw)
{
	struct etap_block *block = __this_cpu_read(etap_fast_block);
	const u64 state = block->state;

	if (unlikely((u32)state > ETAP_BLOCK_SIZE - size))
		return false;
	/* Marked before the time is read, so that a flush can wait for older records. */
	WRITE_ONCE(block->state, state + ETAP_BLOCK_WRITING);
	write->block = block;
	write->state = state + size + ((u64)events << 32);
	*raw = (void *)block + (u32)state;
	return true;
}

/* The same in every case, with the time set. With NULL, events were counted as dropped. */
static __always_inline struct etap_raw *etap_reserve_raw(struct etap_write *write, u32 size,
							 u32 events)
{
	struct etap_raw *raw;

	if (likely(etap_reserve_in_block(write, size, events, &raw))) {
		raw->time = etap_counter();
		return raw;
	}
	raw = etap_reserve_slow(size, events);
	if (raw) {
		write->block = etap_open_block();
		write->state =
			write->block->state - ETAP_BLOCK_WRITING + size + ((u64)events << 32);
	}
	return raw;
}

/*
 * Starts a record of thread tid, and gives its payload, or NULL if it was dropped and counted.
 * Interrupts must be off, and this must be no NMI. Until the commit the caller takes no lock and
 * calls nothing that ETAP hooks. It sets all size bytes, as readers see what it leaves there.
 */
static __always_inline void *etap_reserve_irqoff(struct etap_write *write, u16 event, u32 tid,
						 u32 size)
{
	const u32 words = DIV_ROUND_UP(size, 8);
	struct etap_raw *raw = etap_reserve_raw(write, sizeof(*raw) + words * 8, 1);

	if (unlikely(!raw))
		return NULL;
	raw->event = event;
	raw->words = words;
	raw->who = tid;
	if (size % 8)
		((u64 *)(raw + 1))[words - 1] = 0;
	return raw + 1;
}

static __always_inline void etap_commit_irqoff(const struct etap_write *write)
{
	/* Pairs with the reader's acquire load of state. */
	smp_store_release(&write->block->state, write->state);
}

/* The same for the current thread, in any context but NMI. */
static __always_inline void *etap_reserve(struct etap_write *write, u16 event, u32 size)
{
	void *payload;

	local_irq_save(write->irq_flags);
	payload = etap_reserve_irqoff(write, event, current->pid, size);
	if (unlikely(!payload))
		local_irq_restore(write->irq_flags);
	return payload;
}

static __always_inline void etap_commit(const struct etap_write *write)
{
	etap_commit_irqoff(write);
	local_irq_restore(write->irq_flags);
}

/* Counts events that could not be recorded. Any context, NMI too. */
void etap_drop(u32 events);

/* Records a payload that is ready, for the current thread. Any context: in an NMI it is dropped. */
void etap_emit(u16 event, const void *payload, u32 size);

#endif
