/* SPDX-License-Identifier: MIT */
/* The process's connection to /dev/etap. All of it is safe in signal handlers, and keeps errno. */
#ifndef LIBETAP_DEVICE_H
#define LIBETAP_DEVICE_H

#include <stdint.h>

#define ETAP_HIDDEN __attribute__((visibility("hidden")))

/* The mapped status bytes; NULL until connected. */
ETAP_HIDDEN extern const unsigned char *etap_statuses;
/* Sites that found no module watch this byte, which is set on connecting. */
ETAP_HIDDEN extern unsigned char etap_connected;
/* Set by libetap-preload under a seccomp filter: destructors then leave all to the kernel. */
ETAP_HIDDEN extern unsigned char etap_confined;

/* Connects if need be, trying at most once a second. Gives 0 or a negative errno. */
ETAP_HIDDEN int etap_device_attach(void);

/* Attaches, then makes the call. Gives its result or a negative errno: -ENOENT with no module. */
ETAP_HIDDEN int etap_device_ioctl(unsigned long command, void *arg);

/* Records a payload by ioctl. -ENODATA: the event is off. */
ETAP_HIDDEN int etap_device_probe(uint16_t event, const void *payload, uint32_t size);

#endif
