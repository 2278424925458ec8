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
	void *scratch; /* ETAP_STAGE_SIZE bytes, to count a batch that is dropped */
};

DECLARE_PER_CPU(struct etap_writer, etap_writers);

static inline struct etap_block *etap_block_at(const struct etap_ring *ring, u64 seq)
{
	return (void *)ring + ring->blocks_offset + (seq % ring->nr_blocks) * ETAP_BLOCK_SIZE;
}

/* In ring.c. Both run on that CPU with interrupts off, or while it is offline. */
void etap_ring_install(unsigned int cpu, struct etap_ring *ring, bool clear);
void etap_ring_leave_fast_path(unsigned int cpu);
/* Grows each time that a buffer has filled by a quarter, which wakes etap_fill_wait. */
extern atomic_t etap_fills;
extern wait_queue_head_t etap_fill_wait;
void etap_ring_exit(void);

/* The rest may sleep. */
void etap_buffers_clock_changed(void);
/* Returns once the records that other CPUs had begun are whole. */
void etap_buffers_await_writers(void);
/* When the oldest block of any CPU was opened. */
u64 etap_buffers_oldest_ns(void);
u64 etap_buffers_changes(void);
void etap_buffers_info(struct etap_ioc_info *info);
int etap_buffers_mmap(struct vm_area_struct *vma, u64 cpu, u64 offset);
long etap_resize_ioctl(struct file *file, void *arg);
/* Starts a generation that only CAP_SYS_ADMIN may map, or one that is open again. */
int etap_buffers_set_secret(bool wanted);

int etap_buffers_init(void);
void etap_buffers_exit(void);

#endif
