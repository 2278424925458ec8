/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the rest of the module calls of the part for messages and vouchers. */
#ifndef ETAP_IPC_H
#define ETAP_IPC_H

#include <etap/ipc.h>

struct file;

long etap_voucher_create_ioctl(struct file *file, void *arg);
long etap_voucher_ioctl(struct file *file, void *arg);
long etap_label_ioctl(struct file *file, void *arg);
long etap_ipc_info_ioctl(struct file *file, void *arg);
long etap_payload_ioctl(struct file *file, void *arg);

/* Call it on making or taking up a voucher or label, after any pin. It may wait for etap_lock. */
void etap_work_appears(void);

/* End a closing descriptor's subscription to payloads, and everybody's. */
void etap_payload_release(const struct file *file);
void etap_payloads_end(void);

int etap_ipc_init(void);

#endif
