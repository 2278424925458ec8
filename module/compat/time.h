/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What moved in the kernel's clocks and timers. */
#ifndef ETAP_COMPAT_TIME_H
#define ETAP_COMPAT_TIME_H

#include <linux/timekeeping.h>

#include "features.h"

#ifdef ETAP_HAVE_HRTIMER_BASES
#include <linux/hrtimer_bases.h>
#endif

/* What follows the mode in the hrtimer_start tracepoint. */
#ifdef ETAP_HAVE_HRTIMER_START_WAS_ARMED
#define ETAP_HRTIMER_START_REST , bool was_armed
#else
#define ETAP_HRTIMER_START_REST
#endif

/* The last parameter of the hrtimer_expire_entry tracepoint. */
#ifdef ETAP_HAVE_HRTIMER_EXPIRY_VALUE
typedef ktime_t etap_expiry_now_t;
#else
typedef ktime_t *etap_expiry_now_t;
#endif

static inline ktime_t etap_expiry_now(etap_expiry_now_t now)
{
#ifdef ETAP_HAVE_HRTIMER_EXPIRY_VALUE
	return now;
#else
	return *now;
#endif
}

/* Gives CLOCK_REALTIME, and in cycles the clocksource's reading that it was made from. */
static inline ktime_t etap_real_time_at(u64 *cycles)
{
	struct system_time_snapshot snapshot;

#ifdef ETAP_HAVE_SNAPSHOT_SYSTIME
	ktime_get_snapshot_id(CLOCK_REALTIME, &snapshot);
	*cycles = snapshot.cycles;
	return snapshot.systime;
#else
	ktime_get_snapshot(&snapshot);
	*cycles = snapshot.cycles;
	return snapshot.real;
#endif
}

#endif
