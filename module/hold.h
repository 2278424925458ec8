/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Readers that keep unread blocks from being overwritten. */
#ifndef ETAP_HOLD_H
#define ETAP_HOLD_H

#include <linux/list.h>

#include <etap/ioctl.h>

/* Zeroed, it holds nothing. */
struct etap_holder {
	struct list_head link;
	u64 *cursors;
	unsigned long deadline;
};

/* All may sleep. */
long etap_hold(struct etap_holder *holder, const struct etap_ioc_hold *call);
void etap_hold_end(struct etap_holder *holder);
/* Lets the holds of stalled readers lapse, and gives the number of the others. */
unsigned int etap_holds_review(void);

#endif
