// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sets all twelve hooks, and counts their hits in /proc/counthooks.
 *
 *	make && insmod counthooks.ko && cat /proc/counthooks
 */
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include <etap/sethook.h>

#define HOOKS(X)                                                       \
	X(thread_idle, void)                                           \
	X(scheduler, struct task_struct *from, struct task_struct *to) \
	X(malloc, void *ptr, size_t size)                              \
	X(free, void *ptr)                                             \
	X(mp_alloc, void *block)                                       \
	X(mp_free, void *block)                                        \
	X(object_attach, struct etap_object *object)                   \
	X(object_detach, struct etap_object *object)                   \
	X(object_trytake, struct etap_object *object)                  \
	X(object_take, struct etap_object *object)                     \
	X(object_put, struct etap_object *object)                      \
	X(timer_timeout, struct etap_timer *timer)

/* A hook runs on many CPUs at once, in interrupts too, and may neither sleep nor allocate. */
#define DEFINE_COUNTER(name, ...)                \
	static DEFINE_PER_CPU(u64, name##_hits); \
	static void on_##name(__VA_ARGS__)       \
	{                                        \
		this_cpu_inc(name##_hits);       \
	}
HOOKS(DEFINE_COUNTER)

static void show_counter(struct seq_file *file, const char *name, u64 __percpu *hits)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += *per_cpu_ptr(hits, cpu);
	seq_printf(file, "%-15s %llu\n", name, sum);
}

static int show(struct seq_file *file, void *unused)
{
#define SHOW(name, ...) show_counter(file, #name, &name##_hits);
	HOOKS(SHOW)
	return 0;
}

/* Once a setter has returned, the hook before is no longer running anywhere. */
static void remove_hooks(void)
{
#define REMOVE(name, ...) etap_##name##_sethook(NULL);
	HOOKS(REMOVE)
}

static int __init start(void)
{
	int error = 0;

#define SET(name, ...) error = error ?: etap_##name##_sethook(on_##name);
	HOOKS(SET)
	if (!error && !proc_create_single("counthooks", 0444, NULL, show))
		error = -ENOMEM;
	if (error)
		remove_hooks();
	return error;
}

static void __exit stop(void)
{
	remove_proc_entry("counthooks", NULL);
	remove_hooks();
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Counts the hits of ETAP's twelve hooks");
MODULE_LICENSE("Dual MIT/GPL");
