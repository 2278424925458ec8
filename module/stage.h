/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Staging pages: where a thread puts its probes' records until the kernel takes them. */
#ifndef ETAP_STAGE_H
#define ETAP_STAGE_H

#include <linux/fs.h>
#include <linux/refcount.h>

#include <etap/ioctl.h>
#include <etap/layout.h>

#include "batch.h"

struct etap_thread;

struct etap_staging {
	raw_spinlock_t lock; /* guards this group, and the kernel's use of the page */
	struct etap_stage *page;
	struct etap_thread *owner; /* NULL once its thread is done with it */
	struct etap_origin origin;
	u64 quiet; /* in ticks: when a flush last saw the thread outside a probe */
	u32 taken; /* bytes of the page that have been moved */
	bool broken; /* it was corrupt, and is ignored until its reset */

	u32 id;
	kuid_t payer;
	refcount_t refs; /* one for the ioctl that makes it, one for all of its mappings */
	atomic_t mappings;
	const struct mm_struct *mm; /* only compared */
	struct hlist_node of_thread;
	struct list_head link;
	struct rcu_head rcu;
};

/* These may sleep. */
struct etap_staging *etap_stage_create(struct etap_thread *owner);
void etap_stage_put(struct etap_staging *stage);
/* Moves every staged record. Gives how long ago a record still being staged may have begun. */
u64 etap_stages_flush(void);
void etap_stages_clock_changed(void);
void etap_stages_info(struct etap_ioc_info *info);

/* Empties the calling thread's page with that id, or with id 0 those that knock. */
int etap_stage_reset(u32 id);

/* For callbacks. The thread will stage no more in the pages that it has. */
void etap_stages_disown(struct etap_thread *thread);
/* For callbacks. Another task is about to see the thread's pages, and must not write them. */
void etap_stages_guard(struct etap_thread *thread);

/* In stage_map.c. */
#define ETAP_MAP_STAGE (1UL << 20)
long etap_stage_open_ioctl(struct file *file, void *arg);
int etap_stage_mmap(struct vm_area_struct *vma);

#endif
