/* SPDX-License-Identifier: MIT */
/* Finds the thread that had what a sleeping thread was waiting for. */
#ifndef ETAP_ANALYSIS_WHY_HOLDERS_H
#define ETAP_ANALYSIS_WHY_HOLDERS_H

#include "analysis/why/walk.h"

/* One piece of one thread's sleep, as it is being accounted for. */
struct wait {
	const struct scope *scope;
	struct why_thread *thread;
	struct segment segment;
	const struct job *job;
	uint64_t from, to;
};

static inline bool is_on_futex(const struct segment *segment)
{
	return segment->subject == SUBJECT_FUTEX || segment->subject == SUBJECT_CONDITION;
}

/* Who in a process may have had a lock that was never handed over. */
struct suspect {
	uint32_t thread; /* 0 if there is none */
	bool for_a_request; /* it was working for another, and not merely running */
	bool parked; /* it was waiting on a futex itself */
	bool alone; /* the process has no other thread, as far as is known */
};

/* Whether a wait on a condition, which another thread ended, was for a lock of that thread's. */
bool holders_is_contention(const struct wait *wait);
struct suspect holders_suspect(const struct wait *wait, uint32_t pid);
/* The wait of @holder, during ours, by which it came to have the same lock; or NULL. */
const struct segment *holders_turn(const struct wait *wait, struct why_thread *holder);

#endif
