/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* How a part of the module declares its events, and asks whether they are wanted. */
#ifndef ETAP_EVENT_H
#define ETAP_EVENT_H

#include <linux/stddef.h>

#include <etap/events.h>

#include "hook.h"
#include "ring.h"
#include "thread.h"

struct etap_field {
	const char *name;
	const char *labels;
	u16 offset;
	u16 size;
	u16 name_kind;
	u8 type;
	u8 format;
};

/* ETAP_FIELD(struct etap_ev_switch, prev_state, UNSIGNED, ENUM, .labels = "a,b") */
#define ETAP_FIELD(payload, member, its_type, its_format, ...)                          \
	{                                                                               \
		.name = #member, .offset = offsetof(payload, member),                   \
		.size = sizeof_field(payload, member), .type = ETAP_TYPE_##its_type,    \
		.format = ETAP_FORMAT_##its_format, __VA_ARGS__                         \
	}

/* The members of a struct etap_event that describe its payload. */
#define ETAP_PAYLOAD(payload, ...) \
	.fixed_size = sizeof(payload), .fields = (const struct etap_field[]){ __VA_ARGS__, {} }

struct etap_event {
	u16 id;
	u16 fixed_size;
	u8 types; /* ETAP_CONTENTION or ETAP_DURATION if it is of one type only; else 0 */
	const char *subsystem;
	const char *name;
	const char *help;
	const struct etap_field *fields; /* ends with an empty one; or NULL */
	struct etap_hook *const *hooks; /* attached while any status bit is set; or NULL */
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

static __always_inline bool etap_wanted(u16 event)
{
	return etap_wanted_for(event, current, current);
}

#endif
