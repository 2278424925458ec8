// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Attaches a point's source in the kernel for as long as the point has a hook or a program. */
#include <linux/module.h>
#include <linux/workqueue.h>

#include "call.h"
#include "off.h"
#include "parts.h"
#include "points.h"

static struct etap_hook *const sources[ETAP_POINTS] = {
	[ETAP_POINT_THREAD_IDLE] = &etap_idle_source,
	[ETAP_POINT_SCHEDULER] = &etap_switch_source,
	[ETAP_POINT_MALLOC] = &etap_malloc_source,
	[ETAP_POINT_FREE] = &etap_free_source,
	[ETAP_POINT_MP_ALLOC] = &etap_pool_alloc_source,
	[ETAP_POINT_MP_FREE] = &etap_pool_free_source,
	[ETAP_POINT_OBJECT_ATTACH] = &etap_attach_source,
	[ETAP_POINT_OBJECT_DETACH] = &etap_detach_source,
	[ETAP_POINT_OBJECT_TRYTAKE] = &etap_take_source,
	[ETAP_POINT_OBJECT_TAKE] = &etap_take_source,
	[ETAP_POINT_OBJECT_PUT] = &etap_put_source,
	[ETAP_POINT_TIMER_TIMEOUT] = &etap_timeout_source,
};

/* The points that had programs when they were last looked at. Under etap_lock. */
static u32 with_programs;

static void check_programs(struct work_struct *work);
/* A tracepoint's own notice comes under a lock that attaching needs, so they are polled. */
static DECLARE_DELAYED_WORK(program_check, check_programs);

static int update(enum etap_point point)
{
	const bool has_users = etap_point_hooks[point] || (with_programs & BIT(point));
	const bool wanted = has_users && !etap_is_off();
	int error = 0;

	if (wanted == etap_point_live(point))
		return 0;
	if (wanted)
		error = etap_hook_get(sources[point]);
	else
		etap_hook_put(sources[point]);
	if (!error)
		WRITE_ONCE(etap_points_live, etap_points_live ^ BIT(point));
	return error;
}

static int set_hook(enum etap_point point, void *hook)
{
	void *before;
	int error;

	mutex_lock(&etap_lock);
	before = etap_point_hooks[point];
	/* The hook sees what its module wrote before; pairs with the dependent load in points.c. */
	smp_store_release(&etap_point_hooks[point], hook);
	error = update(point);
	if (error)
		WRITE_ONCE(etap_point_hooks[point], NULL);
	etap_hooks_settle();
	mutex_unlock(&etap_lock);
	if (before)
		synchronize_rcu();
	return error;
}

#define DEFINE_SETTER(name, point, ...)                      \
	int etap_##name##_sethook(void (*hook)(__VA_ARGS__)) \
	{                                                    \
		return set_hook(ETAP_POINT_##point, hook);   \
	}                                                    \
	EXPORT_SYMBOL_GPL(etap_##name##_sethook)

DEFINE_SETTER(thread_idle, THREAD_IDLE, void);
DEFINE_SETTER(scheduler, SCHEDULER, struct task_struct *, struct task_struct *);
DEFINE_SETTER(malloc, MALLOC, void *, size_t);
DEFINE_SETTER(free, FREE, void *);
DEFINE_SETTER(mp_alloc, MP_ALLOC, void *);
DEFINE_SETTER(mp_free, MP_FREE, void *);
DEFINE_SETTER(object_attach, OBJECT_ATTACH, struct etap_object *);
DEFINE_SETTER(object_detach, OBJECT_DETACH, struct etap_object *);
DEFINE_SETTER(object_trytake, OBJECT_TRYTAKE, struct etap_object *);
DEFINE_SETTER(object_take, OBJECT_TAKE, struct etap_object *);
DEFINE_SETTER(object_put, OBJECT_PUT, struct etap_object *);
DEFINE_SETTER(timer_timeout, TIMER_TIMEOUT, struct etap_timer *);

int etap_points_update(void)
{
	int point, error = 0;

	mutex_lock(&etap_lock);
	with_programs = 0;
	for (point = 0; point < ETAP_POINTS; point++) {
		int failure;

		if (etap_point_has_programs(point))
			with_programs |= BIT(point);
		failure = update(point);
		if (failure) {
			with_programs &= ~BIT(point);
			error = failure;
		}
	}
	etap_hooks_settle();
	if (with_programs)
		queue_delayed_work(system_long_wq, &program_check, HZ);
	mutex_unlock(&etap_lock);
	return error;
}

static void check_programs(struct work_struct *work)
{
	etap_points_update();
}

long etap_start_points_ioctl(struct file *file, void *arg)
{
	return etap_is_off() ? -ESHUTDOWN : etap_points_update();
}

static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	int point;

	for (point = 0; state == MODULE_STATE_GOING && point < ETAP_POINTS; point++)
		if (within_module((unsigned long)READ_ONCE(etap_point_hooks[point]), module))
			set_hook(point, NULL);
	return NOTIFY_OK;
}

static struct notifier_block module_watch = { .notifier_call = on_module };

int etap_points_init(void)
{
	return register_module_notifier(&module_watch);
}

/* Programs and other modules' hooks pin this module, so only their sources can be left. */
void etap_points_exit(void)
{
	cancel_delayed_work_sync(&program_check);
	etap_points_update();
	unregister_module_notifier(&module_watch);
}
