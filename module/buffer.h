/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The monitored buffers as a whole: their memory, their generations and their counts. */
#ifndef ETAP_BUFFER_H
#define ETAP_BUFFER_H

#include <linux/fs.h>
#include <linux/percpu.h>
#include <linux/poll.h>

#include <etap/ioctl.h>
#include <etap/layout.h>

/* Changed only by its own CPU with interrupts off, or while that CPU is offline. */
struct etap_writer {
	struct etap_ring *ring;
	struct etap_block *block;
	bool closed; /* the open block takes no more, as records after it were dropped */
	u64 pinned_from; /* this block and later ones may not be overwritten; any CPU sets it */
	u64 seen_written; /* at the last look, by etap_buffers_span(), under buffers_lock */
	u64 active_ns; /* likewise: when that had last grown */
	void *scratch; /* ETAP_STAGE_SIZE bytes, to count a batch that is dropped */
};

DECLARE_PER_CPU(struct etap_writer, etap_writers);

static inline struct etap_block *etap_block_at(const struct etap_ring *ring, u64 seq)
{
	return (void *)ring + ring->blocks_offset + (seq % ring->nr_blocks) * ETAP_BLOCK_SIZE;
}

/* In ring.c. Both run on that CPU with interrupts off, or while it is offline. */
/* The new ring's first is 0, unless it holds copies of the old one's blocks. */
void etap_ring_install(unsigned int cpu, struct etap_ring *ring, bool clear);
void etap_ring_leave_fast_path(unsigned int cpu);
/* Grows each time that a buffer has filled by a quarter, which wakes etap_fill_wait. */
extern atomic_t etap_fills;
extern wait_queue_head_t etap_fill_wait;
void etap_ring_exit(void);

/* The size that one descriptor wants while it is open. Zeroed, it wants none. */
struct etap_size_claim {
	struct list_head link;
	u32 blocks;
};

/* In CLOCK_MONOTONIC nanoseconds. */
struct etap_span {
	u64 oldest; /* no record is older */
	u64 busy_oldest; /* none is older, but on quiet CPUs */
	u64 quiet_newest; /* on those, none is newer */
};

/* The rest may sleep. */
void etap_buffers_clock_changed(void);
/* Returns once the records that other CPUs had begun are whole. */
void etap_buffers_await_writers(void);
/* Says which times the records cover. A CPU is quiet if it has written none for patience_ns. */
struct etap_span etap_buffers_span(u64 patience_ns);
u64 etap_buffers_changes(void);
void etap_buffers_info(struct etap_ioc_info *info);
int etap_buffers_mmap(struct vm_area_struct *vma, u64 cpu, u64 offset);
/* Gives the buffers their size if need be; call it before a subscription to records begins. */
int etap_buffers_prepare(void);
/* Sets the lasting size, or with 0 keeps it, and empties the buffers. */
int etap_buffers_resize(u64 bytes, bool clear);
/* Changes a claim, or with 0 ends it. Only a reader that is alone may shrink the buffers. */
int etap_buffers_claim(struct etap_size_claim *claim, u64 bytes, bool alone);
/* Starts a generation that only CAP_SYS_ADMIN may map, or one that is open again. */
int etap_buffers_set_secret(bool wanted);

int etap_buffers_init(void);
void etap_buffers_exit(void);

#endif
