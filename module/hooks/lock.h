/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the events about waiting for kernel locks and about holding them share. */
#ifndef ETAP_HOOKS_LOCK_H
#define ETAP_HOOKS_LOCK_H

#include "parts.h"

#define ETAP_LOCK_FIELD(...) ETAP_FIELD(struct etap_ev_lock, __VA_ARGS__)
#define ETAP_LOCK_PAYLOAD(...)                                                          \
	ETAP_PAYLOAD(struct etap_ev_lock, ETAP_LOCK_FIELD(lock, UNSIGNED, HEX),         \
		     ETAP_LOCK_FIELD(kind, UNSIGNED, ENUM, .labels = ETAP_LOCK_LABELS), \
		     ETAP_LOCK_FIELD(site, UNSIGNED, SYMBOL), __VA_ARGS__)

/* Totals and records it. The frames of its stack, if it has any, follow the payload. */
void etap_lock_report(u16 event, const struct etap_ev_lock *payload);

#endif
