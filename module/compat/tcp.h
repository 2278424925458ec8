/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What has changed in the way that TCP sends. */
#ifndef ETAP_COMPAT_TCP_H
#define ETAP_COMPAT_TCP_H

#include <linux/kconfig.h>

#include "features.h"

/* Until 6.5 removed sendpage, a call could leave pages queued and never come to tcp_push(). */
#define ETAP_TCP_SENDS_PAGES __is_defined(ETAP_HAVE_SENDPAGE)

#endif
