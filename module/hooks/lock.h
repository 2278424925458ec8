/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the events about waiting for kernel locks and about holding them share. */
#ifndef ETAP_HOOKS_LOCK_H
#define ETAP_HOOKS_LOCK_H

#include "parts.h"

/* Totals and records it. The frames of its stack, if it has any, follow the payload. */
void etap_lock_report(u16 event, const struct etap_ev_lock *payload);

#endif
