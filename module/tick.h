/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The flush that readers ask for, and the module's upkeep, which flushes too. */
#ifndef ETAP_TICK_H
#define ETAP_TICK_H

#include <etap/ioctl.h>

/* May sleep. */
void etap_flush(struct etap_ioc_flush *result);

/* Under etap_lock. The upkeep goes on until threads are no longer tracked. */
void etap_tick_start(void);
void etap_tick_exit(void);

#endif
