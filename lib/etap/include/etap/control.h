/* SPDX-License-Identifier: MIT */
/*
 * Control of ETAP through /dev/etap-ctl, for tools. Functions that return int give 0 or a negative
 * errno. What a handle turned on for itself ends with it.
 */
#ifndef ETAP_CONTROL_H
#define ETAP_CONTROL_H

#include <stddef.h>
#include <stdint.h>

#include <etap/ioctl.h>
#include <etap/tables.h>

#ifdef __cplusplus
extern "C" {
#endif

struct etap_control;

/* Opens the device and maps the tables. -ENOENT: no module. -EACCES: no rights. */
int etap_control_open(struct etap_control **control);
void etap_control_close(struct etap_control *control);
/* The descriptor, for etap_get_info(), poll() and the ioctls that have no function here. */
int etap_control_fd(const struct etap_control *control);

/* Set info->size first. Staged records are moved into the buffers, so the counts are whole. */
int etap_control_info(struct etap_control *control, struct etap_ioc_info *info);

/* The event table only grows. Rows and definitions stay valid until the handle is closed. */
unsigned int etap_control_event_count(const struct etap_control *control);
const struct etap_event_entry *etap_control_event(const struct etap_control *control,
						  unsigned int row);
const struct etap_event_def *etap_control_definition(const struct etap_control *control,
						     const struct etap_event_entry *entry);

struct etap_wish {
	size_t size; /* sizeof(struct etap_wish) */
	unsigned int flags; /* ETAP_TRACE_EVENT_* */
	unsigned int mode; /* ETAP_MONITORED, ETAP_CUMULATIVE or both */
	unsigned int type; /* ETAP_CONTENTION, ETAP_DURATION or both */
	unsigned int count;
	const char *const *patterns;
	unsigned int matched; /* out: how many events the patterns match now */
	unsigned int failed; /* out: which pattern -ENOENT, -EOPNOTSUPP or -ENAMETOOLONG is about */
};

/* Turns events on or off, as ETAP_IOC_TRACE_EVENT does. */
int etap_control_wish(struct etap_control *control, struct etap_wish *wish);

/* Starts new buffers of that many bytes per CPU; flags are ETAP_RESIZE_*. */
int etap_control_resize(struct etap_control *control, uint64_t bytes, unsigned int flags);

#ifdef __cplusplus
}
#endif

#endif
