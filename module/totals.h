/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Adding to the cumulative buffer. */
#ifndef ETAP_TOTALS_H
#define ETAP_TOTALS_H

#include <etap/totals.h>

#include "event.h"

#define ETAP_NO_VALUE U64_MAX

/* One hit. <etap/totals.h> says what object, site and value are for each event. */
struct etap_hit {
	u64 object;
	u64 site;
	u64 value; /* ETAP_NO_VALUE in every hit of an event, or in none */
	u32 worst;
	u8 kind;
};

/* These two need preemption off, and take no lock. */
void etap_totals_add(u16 event, const struct etap_hit *hit);
void etap_totals_lose(u32 hits);

static __always_inline bool etap_totalled(u16 event)
{
	return READ_ONCE(etap_status[event]) & ETAP_CUMULATIVE;
}

/* etap_total(ETAP_EV_IRQ_EXIT, ns, .object = name) */
#define etap_total(event, its_value, ...)                                                       \
	do {                                                                                    \
		if (etap_totalled(event))                                                       \
			etap_totals_add(event,                                                  \
					&(struct etap_hit){ .value = its_value, __VA_ARGS__ }); \
	} while (0)

/* Makes the buffer if need be; call it before a subscription to totals begins. May sleep. */
int etap_totals_prepare(void);
/* Zeroes the totals. A width of 0 keeps the width. Under etap_lock. */
void etap_totals_reset(u32 width);
u32 etap_totals_width(void);

struct vm_area_struct;
int etap_totals_mmap(struct vm_area_struct *vma, u64 offset);
void etap_totals_exit(void);

#endif
