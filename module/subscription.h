/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Who turned what on. An event's status is the sum of all owners' subscriptions. */
#ifndef ETAP_SUBSCRIPTION_H
#define ETAP_SUBSCRIPTION_H

#include <linux/list.h>

#include <etap/ioctl.h>

/* The subscriptions of one descriptor, or the lasting ones. Zeroed, it has none. */
struct etap_subscriptions {
	u8 *status; /* by row of the event table */
	struct list_head link;
	struct list_head rules; /* for events that are yet to be defined, oldest first */
	unsigned int nr_rules;
};

/* These three take etap_lock. */
long etap_subscribe(struct etap_subscriptions *owned, struct etap_ioc_trace_event *call);
void etap_subscriptions_end(struct etap_subscriptions *subscriptions);
/* Turns off all that anybody has turned on. */
void etap_subscriptions_clear(void);

/* Under etap_lock: applies every owner's rules to a new row. */
void etap_subscriptions_meet(unsigned int row);

/* Whether a lasting subscription has records written. It needs no lock. */
bool etap_flight_recorder_is_on(void);

long etap_subscriptions_clear_totals(const struct etap_subscriptions *owned);
void etap_subscriptions_exit(void);

#endif
