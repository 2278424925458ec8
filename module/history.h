/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Carries a buffer's records over into the one that is about to replace it. */
#ifndef ETAP_HISTORY_H
#define ETAP_HISTORY_H

#include <etap/layout.h>

/*
 * Copies the full blocks from next on, or with 0 from the first, while the old buffer's CPU writes
 * on. Gives the next to copy. May sleep.
 */
u64 etap_history_copy(struct etap_ring *to, const struct etap_ring *from, u64 next);

/* These two run just before etap_ring_install(), and in its context. */
/* Whether the rest is little enough to copy there. If not, finishing gives up all older blocks. */
bool etap_history_can_finish(const struct etap_ring *from, u64 next);
void etap_history_finish(struct etap_ring *to, const struct etap_ring *from, u64 next);

#endif
