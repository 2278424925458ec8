/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pin keeps a reader's unread blocks from being overwritten. ETAP_IOC_HOLD sets it. */
#ifndef ETAP_PIN_H
#define ETAP_PIN_H

#include <linux/list.h>

#include <etap/ioctl.h>

/* Zeroed, it pins nothing. */
struct etap_pin {
	struct list_head link;
	u64 *cursors;
	unsigned long deadline;
};

/* All may sleep. */
long etap_pin_set(struct etap_pin *pin, const struct etap_ioc_hold *call);
void etap_pin_end(struct etap_pin *pin);
/* Lets the pins of stalled readers lapse, and gives the number of the others. */
unsigned int etap_pins_review(void);

#endif
