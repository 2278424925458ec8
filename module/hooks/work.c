// SPDX-License-Identifier: GPL-2.0 OR MIT
/* work.run: which function a kernel worker is running. */
#include <linux/workqueue.h>
#include <trace/events/workqueue.h>

#include "parts.h"

static void on_work(void *unused, struct work_struct *work)
{
	const struct etap_ev_work payload = { (unsigned long)work->func };

	etap_total(ETAP_EV_WORK_RUN, ETAP_NO_VALUE, .object = payload.function);
	/* From Linux 6.9, work also runs in soft interrupts, on a thread that has no part in it. */
	if (in_task())
		etap_record(ETAP_EV_WORK_RUN, &payload, sizeof(payload));
}

static struct etap_hook work_hook = { ETAP_TRACEPOINT(workqueue_execute_start, on_work) };

static const struct etap_event events[] = {
	{ .id = ETAP_EV_WORK_RUN, .hooks = ETAP_HOOKS(&work_hook) },
};

int etap_work_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
