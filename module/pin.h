/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A pin keeps a reader's unread blocks from being overwritten. ETAP_IOC_HOLD sets it. */
#ifndef ETAP_PIN_H
#define ETAP_PIN_H

#include <linux/list.h>

#include <etap/ioctl.h>

/* One for each descriptor. Zeroed, it is no reader, and pins nothing. */
struct etap_pin {
	struct list_head link;
	u64 *cursors;
	unsigned long deadline;
	bool is_reader;
	bool has_own_events;
};

/* All may sleep. A descriptor is a reader from when it maps a buffer or sets a pin, until its end. */
void etap_pin_join(struct etap_pin *pin);
long etap_pin_set(struct etap_pin *pin, const struct etap_ioc_hold *call, bool has_own_events);
void etap_pin_end(struct etap_pin *pin);
/* Whether anybody else reads the buffers, or keeps a flight recorder in them. */
bool etap_pin_has_company(const struct etap_pin *pin);
/* Lets the pins of stalled readers lapse, and gives the number of the others. */
unsigned int etap_pins_review(void);

#endif
