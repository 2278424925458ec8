// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Works around a race in QEMU 7.2's emulator, for every guest. The kernel patches its own text by
 * way of a breakpoint. A virtual CPU that translates the instruction just as the breakpoint is
 * taken out can keep that translation, and then traps on a breakpoint that is not there.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/notifier.h>
#include <linux/ptrace.h>

#ifdef CONFIG_X86_64
static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	unsigned long cr0;
	u8 *byte;

	if (kind != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	byte = (u8 *)regs->ip - 1;
	if (READ_ONCE(*byte) == 0xcc)
		return NOTIFY_DONE;
	/* A write that changes nothing makes the emulator drop its translation. Then try again. */
	cr0 = native_read_cr0();
	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*byte)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "memory");
	regs->ip--;
	pr_info("tcg_guard: dropped a stale translation at %pS\n", byte);
	return NOTIFY_STOP;
}
#else
#define on_trap NULL
#endif

static struct notifier_block notifier = { .notifier_call = on_trap, .priority = INT_MIN };

static int __init guard_init(void)
{
	return IS_ENABLED(CONFIG_X86_64) ? register_die_notifier(&notifier) : 0;
}

/* It has no exit, so it stays loaded when a test's own modules are removed. */
module_init(guard_init);

MODULE_DESCRIPTION("Guards the guest against stale translations in QEMU");
MODULE_LICENSE("Dual MIT/GPL");
