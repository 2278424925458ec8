// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The writer's slow path: opening the next block, dropping, and moving to a new buffer. */
#include "ring.h"

#include <asm/local64.h>
#include <linux/irq_work.h>

#include "buffer.h"

static struct etap_block full_block __read_mostly = { .state = ETAP_BLOCK_SIZE };

DEFINE_PER_CPU(struct etap_block *, etap_fast_block) = &full_block;
DEFINE_PER_CPU(struct etap_writer, etap_writers) = { .pinned_from = U64_MAX };

atomic_t etap_fills;
DECLARE_WAIT_QUEUE_HEAD(etap_fill_wait);

static void wake_readers(struct irq_work *work)
{
	wake_up_interruptible_all(&etap_fill_wait);
}

static struct irq_work wake_work = IRQ_WORK_INIT(wake_readers);

/* An NMI may add to it in the middle of another addition. */
static local64_t *dropped_count(struct etap_ring *ring)
{
	return (local64_t *)&ring->dropped;
}

static u64 written_through(const struct etap_block *block)
{
	return block ? block->written_before + ETAP_BLOCK_EVENTS(block->state) : 0;
}

static void start_block(struct etap_writer *writer, u64 seq, u32 clock)
{
	struct etap_ring *ring = writer->ring;
	struct etap_block *block = etap_block_at(ring, seq);

	WRITE_ONCE(block->seq, 0);
	/* Pairs with the read barrier before a reader's second look at seq. */
	smp_wmb();
	block->written_before = written_through(writer->block);
	block->dropped_before = local64_read(dropped_count(ring));
	block->opened_ns = ktime_get_mono_fast_ns();
	block->clock = clock;
	WRITE_ONCE(block->state, sizeof(*block));
	/* Both pair with a reader's acquire load. */
	smp_store_release(&block->seq, seq);
	smp_store_release(&ring->head, seq);
	WRITE_ONCE(writer->block, block);
	writer->closed = false;
}

static bool next_block(struct etap_writer *writer, u32 clock)
{
	const struct etap_ring *ring = writer->ring;
	const u64 seq = ring->head + 1;

	if (seq >= ring->first + ring->nr_blocks &&
	    seq - ring->nr_blocks >= READ_ONCE(writer->pinned_from)) {
		writer->closed = true;
		return false;
	}
	start_block(writer, seq, clock);
	/* The increment's full barrier pairs with the one in the control device's poll(). */
	if (seq % (ring->nr_blocks / 4) == 0) {
		atomic_inc_return(&etap_fills);
		/* On PREEMPT_RT a thread runs the work, and it parks once its CPU is not active. */
		if (waitqueue_active(&etap_fill_wait) && cpu_active(smp_processor_id()))
			irq_work_queue(&wake_work);
	}
	return true;
}

struct etap_raw *etap_reserve_slow(u32 size, u32 events)
{
	struct etap_writer *writer = this_cpu_ptr(&etap_writers);
	const u32 clock = READ_ONCE(etap_clock);
	struct etap_block *block = writer->block;
	struct etap_raw *raw;

	if ((writer->closed || block->clock != clock ||
	     (u32)block->state > ETAP_BLOCK_SIZE - size) &&
	    !next_block(writer, clock)) {
		*this_cpu_ptr(&etap_fast_block) = &full_block;
		etap_drop(events);
		return NULL;
	}
	block = writer->block;
	*this_cpu_ptr(&etap_fast_block) = clock == ETAP_CLOCK_MONOTONIC ? &full_block : block;
	raw = (void *)block + (u32)block->state;
	WRITE_ONCE(block->state, block->state + ETAP_BLOCK_WRITING);
	raw->time = etap_clock_read(clock);
	return raw;
}

struct etap_block *etap_open_block(void)
{
	return __this_cpu_read(etap_writers.block);
}

void etap_drop(u32 events)
{
	unsigned long flags;

	/* Keeps a resize from coming between the two steps. */
	local_irq_save(flags);
	local64_add(events, dropped_count(__this_cpu_read(etap_writers.ring)));
	local_irq_restore(flags);
}

void etap_emit(u16 event, const void *payload, u32 size)
{
	struct etap_write write;
	void *room;

	if (unlikely(in_nmi())) {
		etap_drop(1);
		return;
	}
	room = etap_reserve(&write, event, size);
	if (!room)
		return;
	memcpy(room, payload, size);
	etap_commit(&write);
}

void etap_ring_leave_fast_path(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(etap_fast_block, cpu), &full_block);
}

void etap_ring_install(unsigned int cpu, struct etap_ring *ring, bool clear)
{
	struct etap_writer *writer = per_cpu_ptr(&etap_writers, cpu);
	struct etap_ring *old = writer->ring;
	const u64 seq = old ? old->head + 1 : 1;

	etap_ring_leave_fast_path(cpu);
	WRITE_ONCE(writer->ring, ring);
	barrier(); /* From here on an NMI counts its drops in the new buffer. */
	if (!ring->first)
		ring->first = seq;
	if (old) {
		local64_add(old->dropped, dropped_count(ring));
		ring->written_base = clear ? written_through(writer->block) : old->written_base;
		ring->dropped_base = clear ? old->dropped : old->dropped_base;
	}
	start_block(writer, seq, READ_ONCE(etap_clock));
	/* Pairs with a reader's acquire load, after which it takes the old counts as final. */
	if (old)
		smp_store_release(&old->retired, 1);
}

void etap_ring_exit(void)
{
	irq_work_sync(&wake_work);
}
