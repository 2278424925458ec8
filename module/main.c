// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Starts the module's parts in order, and stops them in reverse. */
#include <linux/module.h>

#include <etap/version.h>

#include "batch.h"
#include "buffer.h"
#include "cgroup.h"
#include "clock.h"
#include "device.h"
#include "entry.h"
#include "hooks/hooks.h"
#include "ipc/ipc.h"
#include "name.h"
#include "off.h"
#include "quota.h"
#include "table.h"
#include "thread.h"
#include "subscription.h"

/* A part whose init fails has undone it. Either function may be missing. */
static const struct {
	int (*init)(void);
	void (*exit)(void);
} parts[] = {
	{ NULL, etap_entries_exit },
	{ NULL, etap_quotas_exit },
	{ etap_clock_init, etap_clock_exit },
	{ etap_buffers_init, etap_buffers_exit },
	{ etap_batch_init, etap_batch_exit },
	{ etap_table_init, etap_table_exit },
	{ etap_names_init, etap_names_exit },
	{ etap_cgroups_init, etap_cgroups_exit },
	{ etap_threads_init, etap_threads_exit },
	{ etap_sched_init, NULL },
	{ etap_task_init, NULL },
	{ etap_ipc_init, NULL },
	{ etap_kernel_events_init, etap_kernel_events_exit },
	/* Parts with events go above, so that all of them are off by the time they stop. */
	{ NULL, etap_subscriptions_exit },
	{ etap_control_init, etap_control_exit },
	{ etap_device_init, etap_device_exit },
	{ etap_off_init, etap_off_exit },
};

static void stop_parts(size_t count)
{
	while (count--)
		if (parts[count].exit)
			parts[count].exit();
}

static int __init etap_init(void)
{
	size_t count;
	int error;

	for (count = 0; count < ARRAY_SIZE(parts); count++) {
		error = parts[count].init ? parts[count].init() : 0;
		if (error) {
			stop_parts(count);
			return error;
		}
	}
	return 0;
}

static void __exit etap_exit(void)
{
	stop_parts(ARRAY_SIZE(parts));
}

module_init(etap_init);
module_exit(etap_exit);

MODULE_DESCRIPTION("ETAP: app probes, kernel events and messages in per-CPU buffers");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(ETAP_RELEASE);
