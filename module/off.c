// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The parameter "off". It is a parameter so that it works with no tool, and with every tool stuck. */
#include "off.h"

#include <linux/kstrtox.h>
#include <linux/moduleparam.h>

#include "call.h"
#include "hooks/points.h"
#include "ipc/ipc.h"
#include "subscription.h"
#include "thread.h"
#include "watch/watch.h"

/* These two change under the kernel's lock on this module's parameters. */
static bool off;
static bool running;
static unsigned int times_off;

bool etap_is_off(void)
{
	return READ_ONCE(off);
}

unsigned int etap_times_off(void)
{
	return READ_ONCE(times_off);
}

static void detach_all(void)
{
	WRITE_ONCE(times_off, times_off + 1);
	etap_watch_release(NULL);
	etap_payloads_end();
	etap_subscriptions_clear();
	etap_points_update();
	mutex_lock(&etap_lock);
	etap_threads_stop_if_unused();
	mutex_unlock(&etap_lock);
}

static int set_off(const char *text, const struct kernel_param *parameter)
{
	bool wanted;
	const int error = kstrtobool(text ?: "1", &wanted);

	if (error)
		return error;
	WRITE_ONCE(off, wanted);
	if (running && wanted)
		detach_all();
	else if (running)
		etap_points_update();
	return 0;
}

static const struct kernel_param_ops off_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_off,
	.get = param_get_bool,
};
module_param_cb(off, &off_ops, &off, 0644);
MODULE_PARM_DESC(off, "Detach every hook, and attach none until this is 0 again");

/* The parameter can be written from before the module's start until after its end. */
static void set_running(bool now)
{
	kernel_param_lock(THIS_MODULE);
	running = now;
	if (running && off)
		detach_all();
	kernel_param_unlock(THIS_MODULE);
}

int etap_off_init(void)
{
	set_running(true);
	return 0;
}

void etap_off_exit(void)
{
	set_running(false);
}
