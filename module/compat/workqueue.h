/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Linux 6.17 gave system_unbound_wq a successor, and later kernels warn of the old one. */
#ifndef ETAP_COMPAT_WORKQUEUE_H
#define ETAP_COMPAT_WORKQUEUE_H

#include <linux/workqueue.h>

#include "features.h"

#ifndef ETAP_HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#endif
