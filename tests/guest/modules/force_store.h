/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A store to the kernel's read-only memory, on x86. */
#ifndef FORCE_STORE_H
#define FORCE_STORE_H

#include <linux/irqflags.h>
#include <asm/special_insns.h>

/* One instruction of the width of @place, with CR0.WP off. write_cr0() would turn that back on. */
#define FORCE_STORE(place, value)                                                            \
	do {                                                                                 \
		unsigned long flags, cr0;                                                    \
                                                                                             \
		local_irq_save(flags);                                                       \
		cr0 = native_read_cr0();                                                     \
		asm volatile("mov %2, %%cr0; mov %1, %0; mov %3, %%cr0"                      \
			     : "=m"(place)                                                   \
			     : "q"((typeof(place))(value)), "r"(cr0 & ~X86_CR0_WP), "r"(cr0) \
			     : "memory");                                                    \
		local_irq_restore(flags);                                                    \
	} while (0)

#endif
