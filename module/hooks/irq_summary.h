/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the interrupt that is running has been doing. Both need preemption off. */
#ifndef ETAP_HOOKS_IRQ_SUMMARY_H
#define ETAP_HOOKS_IRQ_SUMMARY_H

#include <etap/events.h>

/* In a hard or soft interrupt: sets by, source and handler. */
void etap_interrupt_describe(struct etap_ev_waking *waking);
/* A disk's request has finished. If that was in an interrupt, its wake-ups are now the disk's. */
void etap_interrupt_served_disk(void);

#endif
