/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A module that spins in the function SPINNER for as many milliseconds as are written to a
 * parameter: "spin" in the writer, "thread" in a new kernel thread, "softirq" while the writer sleeps.
 */
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/timer.h>

static noinline void SPINNER(void)
{
	for (int i = 0; i < 100000; i++)
		barrier();
}

static int spin(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms = 0;
	int error = kstrtouint(text, 10, &ms);

	for (ktime_t end = ktime_add_ms(ktime_get(), ms); ktime_get() < end; cond_resched())
		SPINNER();
	return error;
}

static DECLARE_COMPLETION(done);
static struct task_struct *thread;
static unsigned int ms_left;

/* It stays until the module goes, as a driver's would. */
static int spin_and_stay(void *text)
{
	spin(text, NULL);
	complete(&done);
	while (!kthread_should_stop())
		schedule_timeout_interruptible(HZ);
	return 0;
}

static int spin_in_thread(const char *text, const struct kernel_param *parameter)
{
	if (thread)
		return -EBUSY;
	thread = kthread_run(spin_and_stay, (void *)text, "spinning_thread");
	if (IS_ERR(thread))
		return PTR_ERR(xchg(&thread, NULL));
	wait_for_completion(&done);
	return 0;
}

/* A millisecond at a time is too little for the kernel to hand the work to ksoftirqd. */
static void spin_in_timer(struct timer_list *timer)
{
	for (ktime_t end = ktime_add_ms(ktime_get(), 1); ktime_get() < end;)
		SPINNER();
	if (ms_left--)
		mod_timer(timer, jiffies);
	else
		complete(&done);
}

static int spin_in_softirq(const char *text, const struct kernel_param *parameter)
{
	static DEFINE_TIMER(timer, spin_in_timer);
	int error = kstrtouint(text, 10, &ms_left);

	mod_timer(&timer, jiffies);
	wait_for_completion(&done);
	synchronize_rcu();
	return error;
}

static void __exit end_thread(void)
{
	if (thread)
		kthread_stop(thread);
}

module_exit(end_thread);
module_param_call(spin, spin, NULL, NULL, 0200);
module_param_call(thread, spin_in_thread, NULL, NULL, 0200);
module_param_call(softirq, spin_in_softirq, NULL, NULL, 0200);
MODULE_DESCRIPTION("Burns CPU for the profiler's test");
MODULE_LICENSE("Dual MIT/GPL");
