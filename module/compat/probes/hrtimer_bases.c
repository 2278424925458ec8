// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if a timer's base has a header of its own, as it does from 7.3. */
#include <linux/hrtimer_bases.h>
