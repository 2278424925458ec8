/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What moved in the scheduler's interfaces. */
#ifndef ETAP_COMPAT_SCHED_H
#define ETAP_COMPAT_SCHED_H

#include <linux/sched.h>

#include "features.h"

/* Linux 6.16 gave sched_process_exit a second argument. */
#ifdef ETAP_HAVE_EXIT_GROUP_DEAD
#define ETAP_EXIT_ARGS(task) struct task_struct *task, bool group_dead
#else
#define ETAP_EXIT_ARGS(task) struct task_struct *task
#endif

/* Linux 6.18 widened the flags of task_newtask. */
#ifdef ETAP_HAVE_NEWTASK_U64
#define etap_clone_flags_t u64
#else
#define etap_clone_flags_t unsigned long
#endif

/* Threads of a process that never run its code. Linux 6.4 added those of vhost. */
#ifdef PF_USER_WORKER
#define ETAP_PF_WORKER (PF_IO_WORKER | PF_USER_WORKER)
#else
#define ETAP_PF_WORKER PF_IO_WORKER
#endif

#endif
