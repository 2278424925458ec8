/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the two devices share: the table of ioctls, read-only mappings, and the one big lock. */
#ifndef ETAP_CALL_H
#define ETAP_CALL_H

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/mutex.h>

/*
 * Guards subscriptions, hooks and thread tracking. Nobody touches user memory under it, and nobody takes
 * it under mmap_lock.
 */
extern struct mutex etap_lock;

#define ETAP_CALL_MAX_SIZE 512

/* A row of a device's table. The handler gets a kernel copy, with its size and flags checked. */
struct etap_call {
	unsigned int command;
	u32 size;
	u32 flags; /* the known ones */
	bool replies; /* the argument is copied back, also after an error */
	long (*handler)(struct file *file, void *arg);
};

long etap_call_dispatch(const struct etap_call *calls, size_t count, struct file *file,
			unsigned int command, unsigned long arg);

/* Checks a mapping against an object of this size, and keeps it from ever being written. */
int etap_make_read_only(struct vm_area_struct *vma, size_t size, u64 offset);
/* Maps vmalloc memory, which stays readable there even after vfree(). */
int etap_map_read_only(struct vm_area_struct *vma, void *memory, size_t size, u64 offset);

#endif
