/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The switch that detaches all hooks at once, and keeps them detached. */
#ifndef ETAP_OFF_H
#define ETAP_OFF_H

#include <linux/types.h>

/* Whoever attaches hooks asks this first, under the lock that its part's end also takes. */
bool etap_is_off(void);
/* How often ETAP has been switched off. A descriptor from before that has lost its events. */
unsigned int etap_times_off(void);

int etap_off_init(void);
void etap_off_exit(void);

#endif
