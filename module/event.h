/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a part of the module declares its events, and asks whether they are wanted. */
#ifndef ETAP_EVENT_H
#define ETAP_EVENT_H

#include <linux/stddef.h>

#include <etap/events.h>

#include "hook.h"
#include "ring.h"
#include "thread.h"

/* How the module makes an event. Its name and fields are in uapi/etap/catalog.h. */
struct etap_event {
	u16 id;
	u8 types; /* ETAP_CONTENTION or ETAP_DURATION if it is of one type only; else 0 */
	const char *name; /* only of a system call, since all of those share one row there */
	struct etap_hook *const *hooks; /* attached while any status bit is set; or NULL */
	struct etap_hook *const *totals_hooks; /* attached too while it keeps totals; or NULL */
};

/* Adds rows to the event table while the module loads. They must stay in memory. */
int etap_events_register(const struct etap_event *events, size_t count);

/* The status of each of the module's own events. Set after its hooks attach, cleared before. */
extern u8 etap_status[ETAP_FIRST_APP_EVENT];

/* Whether to record an event that is about these two threads. */
static __always_inline bool etap_wanted_for(u16 event, const struct task_struct *one,
					    const struct task_struct *other)
{
	const u8 status = READ_ONCE(etap_status[event]);

	if (likely(status & ETAP_STATUS_ALL_THREADS))
		return true;
	return (status & ETAP_MONITORED) && etap_either_flagged(one, other);
}

/*
 * For the hottest callbacks, with interrupts off: the payload of a record if the event is on for
 * all threads and nothing needs a call. On NULL nothing was counted: take the usual way. size is a
 * multiple of 8. Fill the payload first, since reading the counter takes registers.
 */
static __always_inline void *etap_reserve_quickly(struct etap_write *write, u16 event, u32 size)
{
	struct etap_raw *raw;

	if (unlikely(!(READ_ONCE(etap_status[event]) & ETAP_STATUS_ALL_THREADS)) ||
	    unlikely(!etap_reserve_in_block(write, sizeof(*raw) + size, 1, &raw)))
		return NULL;
	raw->event = event;
	raw->words = size / 8;
	return raw + 1;
}

static __always_inline void etap_commit_quickly(const struct etap_write *write, void *payload,
						u32 tid)
{
	struct etap_raw *raw = payload - sizeof(*raw);

	raw->who = tid;
	raw->time = etap_counter();
	etap_commit_irqoff(write);
}

static __always_inline bool etap_wanted(u16 event)
{
	return etap_wanted_for(event, current, current);
}

#endif
