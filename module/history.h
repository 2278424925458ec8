/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Carries a buffer's records over into the one that is about to replace it. */
#ifndef ETAP_HISTORY_H
#define ETAP_HISTORY_H

#include <etap/layout.h>

/* Copies most blocks while the old buffer's CPU writes on, and gives the next to copy. May sleep. */
u64 etap_history_copy(struct etap_ring *to, const struct etap_ring *from);
/* Copies the rest, just before etap_ring_install() and in its context. */
void etap_history_finish(struct etap_ring *to, const struct etap_ring *from, u64 next);

#endif
