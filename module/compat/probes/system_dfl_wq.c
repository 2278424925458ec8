// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if system_unbound_wq has its successor. */
#include <linux/workqueue.h>

struct workqueue_struct **const etap_probe = &system_dfl_wq;
