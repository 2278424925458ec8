/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Each subsystem of kernel events registers its rows while the module loads. */
#ifndef ETAP_HOOKS_HOOKS_H
#define ETAP_HOOKS_HOOKS_H

int etap_sched_init(void);
int etap_task_init(void);

/* All the others, and the twelve hooks. */
int etap_kernel_events_init(void);
void etap_kernel_events_exit(void);

#endif
