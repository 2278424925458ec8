/* SPDX-License-Identifier: MIT */
/*
 * Looks through /proc for threads that are waiting for a futex, and adds what it finds to a live
 * trace: the waits that began before the capture, the stack and holder of long ones, and processes
 * whose threads all wait for each other.
 */
#ifndef ETAP_CAPTURE_LOCKS_BLOCKED_H
#define ETAP_CAPTURE_LOCKS_BLOCKED_H

#include <dirent.h>
#include <etap/hooks.h>

#include "analysis/stacks/subjects.h"
#include "trace/symbols/symbols.h"

/* Keeps to @subjects, which must outlive the trace's last record. Returns an exit status. */
int blocked_watch(struct subjects *subjects);

/* ---- waiter.c: reads a thread's state without stopping it ---- */

struct waiter {
	pid_t pid, tid;
	struct etap_ev_futex futex; /* without holder, waker and ns */
	uint64_t sp;
	bool is_private; /* no other process can wake it */
};

/* NULL if the process has gone. */
DIR *waiter_list_threads(pid_t pid);
/* Takes pid and tid from @waiter. 1 if it waits for a futex, 0 if not, or a negative errno. */
int waiter_read(struct waiter *waiter);
/* The thread that glibc or the kernel has written into the lock as its owner, or 0. */
pid_t waiter_holder(const struct waiter *waiter);
/*
 * How often the threads of a process have left a CPU, if each waits with no timeout for another of
 * them; else 0. Two equal answers prove that they all did so at once.
 */
uint64_t waiter_switches_if_all_wait(pid_t pid);
size_t waiter_unwind(const struct waiter *waiter, struct sym_space *space, struct sym_place *places,
		     size_t max, bool *cut);
/* The image that may have the futex as a variable, and how far it is moved from its linked place. */
struct sym_image *waiter_image(const struct waiter *waiter, struct sym_space *space,
			       uint64_t *bias);

#endif
