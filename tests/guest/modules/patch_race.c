// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Provokes the race that tcg_guard.c describes: a breakpoint comes and goes in a function that
 * another CPU keeps calling. Loading fails if that CPU ever stops getting through the function.
 */
#include <linux/module.h>

#ifdef CONFIG_X86_64
#include <linux/kdebug.h>
#include <linux/kthread.h>
#include <linux/mm.h>
#include <linux/ptrace.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define BREAKPOINT 0xcc
#define NOP 0x90

static unsigned int rounds = 20000;
module_param(rounds, uint, 0);

static u8 *site, *writable_page;
static unsigned long laps;

static noinline void lap(void)
{
	u8 *here;

	asm volatile("1: nop; lea 1b(%%rip), %0" : "=r"(here));
	WRITE_ONCE(site, here);
	WRITE_ONCE(laps, laps + 1);
}

static int run_laps(void *unused)
{
	while (!kthread_should_stop()) {
		lap();
		cond_resched();
	}
	return 0;
}

static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;

	if (kind != DIE_INT3 || regs->ip - 1 != (unsigned long)site)
		return NOTIFY_DONE;
	regs->ip--;
	return NOTIFY_STOP;
}

static void poke(u8 byte)
{
	WRITE_ONCE(writable_page[offset_in_page(site)], byte);
}

static bool gets_through(void)
{
	const unsigned long first = READ_ONCE(laps), limit = jiffies + 10 * HZ;

	while (READ_ONCE(laps) - first < 2) {
		if (time_after(jiffies, limit))
			return false;
		cond_resched();
	}
	return true;
}

static long patch(void *unused)
{
	for (unsigned int round = 0; round < rounds; round++) {
		poke(BREAKPOINT);
		for (unsigned int pause = round % 64 * 64; pause; pause--)
			barrier();
		poke(NOP);
		if (!gets_through()) {
			pr_info("patch_race: stuck in round %u\n", round);
			poke(NOP);
			return -EDEADLK;
		}
	}
	return 0;
}

static int __init race_init(void)
{
	static struct notifier_block notifier = { .notifier_call = on_trap };
	struct task_struct *runner;
	long error;

	lap();
	writable_page = vmap(&(struct page *){ vmalloc_to_page(site) }, 1, VM_MAP, PAGE_KERNEL);
	if (!writable_page)
		return -ENOMEM;
	runner = kthread_create(run_laps, NULL, "patch_race");
	if (IS_ERR(runner)) {
		vunmap(writable_page);
		return (int)PTR_ERR(runner);
	}
	register_die_notifier(&notifier);
	kthread_bind(runner, 1);
	wake_up_process(runner);
	error = work_on_cpu(0, patch, NULL);
	kthread_stop(runner);
	unregister_die_notifier(&notifier);
	vunmap(writable_page);
	return (int)error;
}

static void __exit race_exit(void)
{
}

module_init(race_init);
module_exit(race_exit);
#endif

MODULE_DESCRIPTION("Patches text that another CPU runs");
MODULE_LICENSE("Dual MIT/GPL");
