// SPDX-License-Identifier: MIT
/* stall.file_lock and stall.file_unlock: the flock() and fcntl() locks that are in somebody's way. */
#include <asm-generic/errno-base.h>

#include <etap/stall.h>

#include "kernel.h"

/* The kernel's own result for a request that is about to wait. */
#define FILE_LOCK_DEFERRED 1
#define READ_LOCK 0
/* Past so many locks on one file, the holder is unknown. */
#define MAX_FILE_LOCKS 256

struct list_head___files {
	struct list_head___files *next;
} KERNEL_TYPE;

struct file_lock_context___files {
	struct list_head___files flc_flock, flc_posix;
} KERNEL_TYPE;

struct super_block___files {
	__u32 s_dev;
} KERNEL_TYPE;

struct inode___files {
	unsigned long i_ino;
	struct super_block___files *i_sb;
	struct file_lock_context___files *i_flctx;
} KERNEL_TYPE;

struct file___files {
	struct inode___files *f_inode;
} KERNEL_TYPE;

struct task_struct___files {
	int pid;
} KERNEL_TYPE;

struct wait_queue_head___files {
	struct list_head___files head;
} KERNEL_TYPE;

struct wait_queue_entry___files {
	void *private;
	struct list_head___files entry;
} KERNEL_TYPE;

struct file_lock_core___files {
	struct list_head___files flc_list, flc_blocked_requests, flc_blocked_member;
	struct wait_queue_head___files flc_wait;
	struct file___files *flc_file;
	void *flc_owner;
	unsigned char flc_type;
	int flc_pid;
} KERNEL_TYPE;

struct file_lock___files {
	struct file_lock_core___files c;
	long long fl_start, fl_end;
} KERNEL_TYPE;

/* Linux 6.9 moved these members into file_lock_core. */
struct file_lock___before_core {
	struct list_head___files fl_list, fl_blocked_requests, fl_blocked_member;
	struct wait_queue_head___files fl_wait;
	struct file___files *fl_file;
	void *fl_owner;
	unsigned char fl_type;
	unsigned int fl_pid;
} KERNEL_TYPE;

/* Where a member of a lock lies, given its name without the prefix. The core comes first in a lock. */
#define LOCK_OFFSET(member)                                                        \
	(bpf_core_field_exists(struct file_lock___files, c) ?                      \
		 bpf_core_field_offset(struct file_lock___files, c.flc_##member) : \
		 bpf_core_field_offset(struct file_lock___before_core, fl_##member))

/* The owner is the open file for flock(), and else the table of files. flock() has the whole range. */
struct locked_range {
	const void *owner;
	long long start, end;
	__u32 pid;
	bool shared;
};

static __always_inline struct locked_range range_of(const void *pointer)
{
	const struct file_lock___files *lock = pointer;
	const struct file_lock___before_core *old = pointer;
	struct locked_range range = { .start = BPF_CORE_READ(lock, fl_start),
				      .end = BPF_CORE_READ(lock, fl_end) };

	if (bpf_core_field_exists(lock->c)) {
		range.owner = BPF_CORE_READ(lock, c.flc_owner);
		range.pid = BPF_CORE_READ(lock, c.flc_pid);
		range.shared = BPF_CORE_READ(lock, c.flc_type) == READ_LOCK;
	} else {
		range.owner = BPF_CORE_READ(old, fl_owner);
		range.pid = BPF_CORE_READ(old, fl_pid);
		range.shared = BPF_CORE_READ(old, fl_type) == READ_LOCK;
	}
	return range;
}

static __always_inline bool ranges_conflict(const struct locked_range *a,
					    const struct locked_range *b)
{
	return a->owner != b->owner && !(a->shared && b->shared) && a->start <= b->end &&
	       b->start <= a->end;
}

struct holder_search {
	struct locked_range wanted;
	const struct list_head___files *head, *link;
	__u32 holder;
};

/* Returns whether the search is over. */
static long look_at_next_lock(__u32 turn, struct holder_search *search)
{
	const struct list_head___files *link = search->link;
	struct locked_range held;

	link = BPF_CORE_READ(link, next);
	if (!link || link == search->head)
		return true;
	search->link = link;
	held = range_of((const void *)link - LOCK_OFFSET(list));
	if (!ranges_conflict(&search->wanted, &held))
		return false;
	search->holder = held.pid;
	return true;
}

/* The list may be changing. Every read is checked, so at worst the holder is missed. */
static __always_inline __u32 holder_in(const struct list_head___files *head, const void *request)
{
	struct holder_search search = { .wanted = range_of(request), .head = head, .link = head };

	bpf_loop(MAX_FILE_LOCKS, look_at_next_lock, &search, 0);
	return search.holder;
}

static __always_inline int note_conflict(const struct inode___files *inode, const void *request,
					 int result, bool posix)
{
	const struct file_lock_context___files *locks;
	struct etap_ev_file_lock *event;
	__u32 holder;

	if (!request || (result != FILE_LOCK_DEFERRED && result != -EAGAIN))
		return 0;
	locks = BPF_CORE_READ(inode, i_flctx);
	holder = holder_in(posix ? &locks->flc_posix : &locks->flc_flock, request);
	event = reserve(ETAP_EV_STALL_FILE_LOCK, sizeof(*event));
	if (!event)
		return 0;
	event->inode = BPF_CORE_READ(inode, i_ino);
	event->device = BPF_CORE_READ(inode, i_sb, s_dev);
	event->holder = holder;
	event->waits = result == FILE_LOCK_DEFERRED;
	commit(event);
	return 0;
}

HOOK(on_flock, ETAP_EV_STALL_FILE_LOCK, "tp_btf/flock_lock_inode", struct inode___files *inode,
     void *request, int result)
{
	return note_conflict(inode, request, result, false);
}

HOOK(on_posix_lock, ETAP_EV_STALL_FILE_LOCK, "tp_btf/posix_lock_inode", struct inode___files *inode,
     void *request, int result)
{
	return note_conflict(inode, request, result, true);
}

struct waiters {
	const struct list_head___files *head, *link;
	const struct inode___files *inode;
};

/* The thread that sleeps on @request; 0 for none, as with a request that a file server makes. */
static __always_inline __u32 sleeper_on(const void *request)
{
	const struct wait_queue_head___files *queue = request + LOCK_OFFSET(wait);
	const void *link = BPF_CORE_READ(queue, head.next);
	const struct wait_queue_entry___files *entry =
		link - bpf_core_field_offset(struct wait_queue_entry___files, entry);
	const struct task_struct___files *task;

	if (link == (const void *)queue + bpf_core_field_offset(queue->head))
		return 0;
	task = BPF_CORE_READ(entry, private);
	return BPF_CORE_READ(task, pid);
}

/* Returns whether there are no more. */
static long note_next_waiter(__u32 turn, struct waiters *waiters)
{
	const struct list_head___files *link = waiters->link;
	const struct inode___files *inode = waiters->inode;
	struct etap_ev_file_unlock *event;
	__u32 waiter;

	link = BPF_CORE_READ(link, next);
	if (!link || link == waiters->head)
		return true;
	waiters->link = link;
	waiter = sleeper_on((const void *)link - LOCK_OFFSET(blocked_member));
	event = waiter ? reserve(ETAP_EV_STALL_FILE_UNLOCK, sizeof(*event)) : 0;
	if (!event)
		return false;
	event->inode = BPF_CORE_READ(inode, i_ino);
	event->device = BPF_CORE_READ(inode, i_sb, s_dev);
	event->waiter = waiter;
	commit(event);
	return false;
}

/* The kernel comes here only where a lock has, or has had, waiters. */
HOOK(on_file_unlock, ETAP_EV_STALL_FILE_UNLOCK, "fentry/__locks_wake_up_blocks")
{
	const struct file___files *file = 0;
	struct waiters waiters;
	__u64 lock = 0;

	bpf_get_func_arg(ctx, 0, &lock);
	bpf_probe_read_kernel(&file, sizeof(void *), (const void *)lock + LOCK_OFFSET(file));
	waiters.head = waiters.link = (const void *)lock + LOCK_OFFSET(blocked_requests);
	waiters.inode = BPF_CORE_READ(file, f_inode);
	bpf_loop(MAX_FILE_LOCKS, note_next_waiter, &waiters, 0);
	return 0;
}
