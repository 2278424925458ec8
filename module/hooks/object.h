/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files of object events share. */
#ifndef ETAP_HOOKS_OBJECT_H
#define ETAP_HOOKS_OBJECT_H

#include <linux/nsproxy.h>
#include <linux/ipc_namespace.h>

#include "parts.h"
#include "returns.h"

/* Runs the point, and totals and records the event. With preemption off. */
void etap_object_report(u16 event, const struct etap_ev_object *object);

#define etap_object_fire(step, its_kind, its_object, its_scope)                              \
	etap_object_report(ETAP_EV_OBJECT_##step,                                            \
			   &(struct etap_ev_object){ (unsigned long)(its_object), its_scope, \
						     ETAP_OBJECT_##its_kind })

static inline u32 etap_ipc_scope(const struct ipc_namespace *space)
{
	return space->ns.inum;
}

/* Calls whose result tells whether the thing happened; each list attaches as one hook. */
extern struct etap_hook etap_attaching_calls;
extern struct etap_hook etap_detaching_calls;
extern struct etap_hook etap_taking_calls;
extern struct etap_hook etap_putting_calls;

#endif
