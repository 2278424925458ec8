/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Who turned what on. An event's status is the sum of all owners' wishes. */
#ifndef ETAP_WISH_H
#define ETAP_WISH_H

#include <linux/list.h>

#include <etap/ioctl.h>

/* The wishes of one descriptor, or the lasting ones. Zeroed, it has none. */
struct etap_wishes {
	u8 *status; /* by row of the event table */
	struct list_head link;
	struct list_head rules; /* for events that are yet to be defined, oldest first */
	unsigned int nr_rules;
};

/* These two take etap_lock. */
long etap_wish(struct etap_wishes *owned, struct etap_ioc_trace_event *call);
void etap_wishes_end(struct etap_wishes *wishes);

/* Under etap_lock: applies every owner's rules to a new row. */
void etap_wishes_meet(unsigned int row);

long etap_wishes_clear_totals(const struct etap_wishes *owned);
void etap_wishes_exit(void);

#endif
