/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The events that apps define at run time. */
#ifndef ETAP_DEFINE_H
#define ETAP_DEFINE_H

#include <linux/fs.h>

long etap_define_ioctl(struct file *file, void *arg);
u64 etap_definitions_refused(void);

#endif
