/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What differs between processors. */
#ifndef ETAP_COMPAT_ARCH_H
#define ETAP_COMPAT_ARCH_H

#include <linux/ftrace.h>
#include <linux/ptrace.h>
#include <linux/string.h>

#if defined(CONFIG_X86_64)
#include <asm/msr.h>
#include <asm/tsc.h>

#define etap_counter() rdtsc()
#define etap_counter_ordered() rdtsc_ordered()
#define etap_counter_khz() tsc_khz

/* The string instruction that copy_page() uses; memcpy() may pick a slower loop at this size. */
static __always_inline void etap_copy_words(void *to, const void *from, size_t words)
{
	if (IS_ENABLED(CONFIG_KASAN))
		memcpy(to, from, words * 8);
	else
		asm volatile("rep movsq" : "+D"(to), "+S"(from), "+c"(words) : : "memory");
}

#elif defined(CONFIG_ARM64)
#include <asm/arch_timer.h>

#define etap_counter() __arch_counter_get_cntvct()
#define etap_counter_ordered() __arch_counter_get_cntvct()
#define etap_counter_khz() (arch_timer_get_cntfrq() / 1000)
#define etap_copy_words(to, from, words) memcpy(to, from, (words)*8)

#else
#error "ETAP runs on x86-64 and arm64"
#endif

/*
 * Argument n of a hooked function. On both processors ftrace's registers start as a pt_regs does,
 * and hold the argument registers, though arm64 before 6.2 saves them only when asked to.
 */
#define etap_arg(regs, n) regs_get_kernel_argument((struct pt_regs *)(regs), n)

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define ETAP_FTRACE_FLAGS 0
#else
#define ETAP_FTRACE_FLAGS FTRACE_OPS_FL_SAVE_REGS
#endif

#endif
