// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Makes each call from etap.ko to an allocator fail once, and logs where it was. The kernel's own
 * fault injection cannot: kvmalloc() hides one fault by trying vmalloc(). A task asks for a fault
 * through /proc/thread-self/fail-nth, and the first call that has not yet had one spends it.
 */
#include <linux/module.h>

#if defined(CONFIG_X86_64) && defined(CONFIG_FAULT_INJECTION)
#include <linux/jhash.h>
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/sched.h>

#define MAX_ALLOCATORS 32
#define MAX_SITES 256

static char *allocators[MAX_ALLOCATORS];
static unsigned int count;
module_param_array(allocators, charp, &count, 0);

static struct kprobe probes[MAX_ALLOCATORS], *listed[MAX_ALLOCATORS];
/* Hashes of names, as addresses change from load to load. One task asks at a time. */
static u32 failed[MAX_SITES];
static unsigned int nr_failed;

static noinline void *nothing(void)
{
	return NULL;
}

static int on_call(struct kprobe *probe, struct pt_regs *regs)
{
	const unsigned long caller = *(unsigned long *)regs->sp;
	static char site[KSYM_SYMBOL_LEN];
	u32 hash;

	if (!in_task() || !current->fail_nth || caller < MODULES_VADDR || nr_failed == MAX_SITES)
		return 0;
	hash = jhash(site, sprint_symbol(site, caller), 0);
	if (!strstr(site, "[etap]"))
		return 0;
	for (unsigned int i = 0; i < nr_failed; i++)
		if (failed[i] == hash)
			return 0;
	failed[nr_failed++] = hash;
	pr_info("fail_alloc: %s\n", site);
	current->fail_nth = 0;
	regs->ip = (unsigned long)nothing;
	return 1;
}

static int __init fail_init(void)
{
	for (unsigned int i = 0; i < count; i++) {
		probes[i] = (struct kprobe){ .symbol_name = allocators[i], .pre_handler = on_call };
		listed[i] = &probes[i];
	}
	return register_kprobes(listed, (int)count);
}

static void __exit fail_exit(void)
{
	unregister_kprobes(listed, (int)count);
}

module_init(fail_init);
module_exit(fail_exit);
#endif

MODULE_DESCRIPTION("Fails each of ETAP's allocations once");
MODULE_LICENSE("Dual MIT/GPL");
