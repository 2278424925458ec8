/* SPDX-License-Identifier: MIT */
/* Guesses whether a futex is a lock, or something that threads wait on when they have no work. */
#ifndef ETAP_ANALYSIS_LOCKS_IDLE_H
#define ETAP_ANALYSIS_LOCKS_IDLE_H

#include <etap/hooks.h>

#include "analysis/stacks/stacks.h"

/* By the value and the kind of one wait. */
bool futex_looks_idle(const struct etap_ev_futex *wait);
/* By the functions that waited; @otherwise if their names tell nothing. */
bool frames_look_idle(const struct frames *frames, bool otherwise);

#endif
