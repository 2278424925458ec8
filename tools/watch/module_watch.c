// SPDX-License-Identifier: MIT
/* The calls to the module's watch. Their context is its control. */
#include <errno.h>
#include <sys/ioctl.h>

#include <etap/control.h>

#include "watch/timing.h"

static int ask(const struct etap_control *control, unsigned long request, void *call)
{
	return ioctl(etap_control_fd(control), request, call) ? -errno : 0;
}

static int list_services(void *control, struct etap_service *all)
{
	struct etap_ioc_watch_services call = { .size = sizeof(call),
						.services = (uintptr_t)all,
						.count = ETAP_MAX_SERVICES };

	return ask(control, ETAP_IOC_WATCH_SERVICES, &call) ?: (int)call.count;
}

static int set_limit(void *control, const struct etap_service *service, uint64_t limit)
{
	struct etap_ioc_watch_limit call = { .size = sizeof(call),
					     .slot = service->slot,
					     .serial = service->serial,
					     .limit = limit };
	const int error = ask(control, ETAP_IOC_WATCH_LIMIT, &call);

	return error == -ESRCH ? 0 : error;
}

static int look_at_deadlines(void *control, struct timing_look *look)
{
	struct etap_ioc_watch_look call = { .size = sizeof(call),
					    .notices = (uintptr_t)look->notices,
					    .count = TIMING_MAX_NOTICES };
	const int error = ask(control, ETAP_IOC_WATCH_LOOK, &call);

	*look = (struct timing_look){ look->notices, call.count, call.births, call.missed };
	return error;
}

int module_watch_open(struct timing_producer *producer, const struct lookback *lookback,
		      uint64_t limit)
{
	struct etap_ioc_watch call = { .size = sizeof(call), .limit = limit };

	*producer = (struct timing_producer){ .context = lookback_control(lookback),
					      .services = list_services,
					      .set_limit = set_limit,
					      .look = look_at_deadlines };
	return ask(producer->context, ETAP_IOC_WATCH, &call);
}
