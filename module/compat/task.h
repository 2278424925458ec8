/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A task's flags that only some configurations have. */
#ifndef ETAP_COMPAT_TASK_H
#define ETAP_COMPAT_TASK_H

#include <linux/sched.h>

/* In a cgroup's freezer, stopped, traced, or waiting for a vfork. */
#ifdef CONFIG_CGROUPS
#define etap_task_frozen(task) ((task)->frozen)
#else
#define etap_task_frozen(task) false
#endif

#ifdef CONFIG_PSI
#define etap_task_in_memstall(task) ((task)->in_memstall)
#else
#define etap_task_in_memstall(task) false
#endif

#endif
