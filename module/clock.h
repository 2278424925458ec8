/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The clock that stamps records, and the pairs that convert it. */
#ifndef ETAP_CLOCK_H
#define ETAP_CLOCK_H

#include <linux/ktime.h>

#include <etap/ioctl.h>

#include "compat/arch.h"

/* ETAP_CLOCK_MONOTONIC, or the number of the current stretch of the CPU's counter. */
extern u32 etap_clock;

static __always_inline u64 etap_clock_read(u32 clock)
{
	return clock == ETAP_CLOCK_MONOTONIC ? ktime_get_mono_fast_ns() : etap_counter();
}

/* Takes a pair, and follows the kernel if it changed its clocksource. May sleep. */
void etap_clock_sample(struct etap_clock_pair *now);

/* About how many nanoseconds that many ticks of the current clock take. */
u64 etap_clock_duration(u64 ticks);

struct file;
long etap_clock_pairs_ioctl(struct file *file, void *arg);

int etap_clock_init(void);
void etap_clock_exit(void);

#endif
