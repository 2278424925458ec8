// SPDX-License-Identifier: MIT
/* Fetches the module's services and notices, and sets its limits. */
#include "watch/module_watch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "trace/clock.h"
#include "util/alloc.h"

/* As many as the module's log holds. Pages that are never filled take no memory. */
#define MAX_NOTICES 16384

_Static_assert(OVER_OFF == ETAP_NO_LIMIT, "a threshold is given to the module as it is");

int module_watch_start(struct module_watch *watch, const struct etap_control *control,
		       struct services *services)
{
	const struct etap_ioc_watch call = { .size = sizeof(call),
					     .limit = services_first_limit(services) };

	*watch = (struct module_watch){
		.fd = etap_control_fd(control),
		.services = services,
		.seen = xcalloc(ETAP_MAX_SERVICES, sizeof(*watch->seen)),
		.notices = xcalloc(MAX_NOTICES, sizeof(*watch->notices)),
		.missed = watch->missed,
		.missed_before = watch->missed,
	};
	return ioctl(watch->fd, ETAP_IOC_WATCH, &call) ? -errno :
							 module_watch_update(watch, monotonic_ns());
}

void module_watch_end(struct module_watch *watch)
{
	free(watch->seen);
	free(watch->notices);
	*watch = (struct module_watch){ .missed = watch->missed };
}

static int set_limit(const struct module_watch *watch, struct service_slot *slot)
{
	const struct etap_ioc_watch_limit call = { .size = sizeof(call),
						   .slot = slot->seen.slot,
						   .serial = slot->seen.serial,
						   .limit = slot->service->counts.threshold };

	slot->limit = call.limit;
	return ioctl(watch->fd, ETAP_IOC_WATCH_LIMIT, &call) && errno != ESRCH ? -errno : 0;
}

int module_watch_update(struct module_watch *watch, uint64_t now)
{
	struct etap_ioc_watch_services call = { .size = sizeof(call),
						.services = (uintptr_t)watch->seen,
						.count = ETAP_MAX_SERVICES };
	int error = 0;

	if (ioctl(watch->fd, ETAP_IOC_WATCH_SERVICES, &call))
		return -errno;
	services_update(watch->services, watch->seen, call.count, now);
	for (uint32_t i = 0; i < call.count && !error; i++) {
		struct service_slot *slot = &watch->services->slots[watch->seen[i].slot];

		if (slot->limit != slot->service->counts.threshold)
			error = set_limit(watch, slot);
	}
	return error;
}

int module_watch_look(struct module_watch *watch,
		      void (*take)(void *context, const struct etap_notice *notice,
				   struct service *service),
		      void *context, uint64_t now)
{
	struct etap_ioc_watch_look call = { .size = sizeof(call),
					    .notices = (uintptr_t)watch->notices,
					    .count = MAX_NOTICES };
	int error = 0;

	if (ioctl(watch->fd, ETAP_IOC_WATCH_LOOK, &call))
		return -errno;
	watch->missed = watch->missed_before + call.missed;
	if (call.births != watch->births) {
		watch->births = call.births;
		error = module_watch_update(watch, now);
	}
	for (const struct etap_notice *at = watch->notices; at < watch->notices + call.count;
	     at++) {
		struct service *service = watch->services->slots[at->slot].service;

		if (service)
			take(context, at, service);
	}
	return error;
}
