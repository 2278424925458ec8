/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The two devices. */
#ifndef ETAP_DEVICE_H
#define ETAP_DEVICE_H

int etap_device_init(void);
void etap_device_exit(void);

int etap_control_init(void);
void etap_control_exit(void);

#endif
