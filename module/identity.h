/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A thread's name and its ids in each pid namespace, as the table of names keeps them. */
#ifndef ETAP_IDENTITY_H
#define ETAP_IDENTITY_H

#include <linux/sched.h>

#include "name.h"

struct etap_thread;

/* Under RCU. */
struct etap_name *etap_identity_publish(struct task_struct *task, const struct etap_thread *state);

/* Turns a copy of what was published into a struct etap_thread_in_cgroup; gives its size. */
size_t etap_identity_localize(void *data);

#endif
