// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if a snapshot of the time holds one clock, which the caller chooses. */
#include <linux/timekeeping.h>

const size_t etap_probe = offsetof(struct system_time_snapshot, systime);
