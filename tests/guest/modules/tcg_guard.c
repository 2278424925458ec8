// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Works around a race in QEMU 7.2's emulator, for every guest. The kernel patches its own text by
 * way of a breakpoint. A virtual CPU that translates the instruction just as the breakpoint is
 * taken out can keep that translation, and then traps on a breakpoint that is not there.
 *
 * The guard sits in the trap's gate, ahead of the kernel. A die notifier would come too late:
 * on 6.1 the kprobes handler takes such a trap first, and retries it for ever.
 */
#include <linux/module.h>

#ifdef CONFIG_X86_64
#include <linux/mm.h>
#include <linux/objtool.h>
#if __has_include(<asm/cpuid/api.h>)
#include <asm/cpuid/api.h>
#endif
#include <asm/desc.h>
#include <asm/nospec-branch.h>
#include <asm/trapnr.h>

#include "force_store.h"

static unsigned long kernels_gate __used;
static unsigned long retries;
module_param(retries, ulong, 0444);
MODULE_PARM_DESC(retries, "Traps whose breakpoint had gone");

void tcg_guard_gate(void);
STACK_FRAME_NON_STANDARD(tcg_guard_gate);

/* The last entry of the page tables on the way to @address. Guests have four levels. */
static __always_inline u64 *entry_of(unsigned long address)
{
	u64 table = __native_read_cr3();

	for (unsigned int shift = P4D_SHIFT;; shift -= PMD_SHIFT - PAGE_SHIFT) {
		u64 *entry = (u64 *)__va(table & PTE_PFN_MASK) + (address >> shift) % PTRS_PER_PTE;

		if (shift == PAGE_SHIFT || (*entry & _PAGE_PSE))
			return entry;
		table = *entry;
	}
}

/*
 * A write that changes nothing makes the emulator drop its translation. It also marks the page as
 * dirty, and newer kernels take a dirty read-only page for a shadow stack.
 */
static noinline notrace __no_sanitize_address __used void drop_translation(u8 *byte)
{
	const unsigned long cr0 = native_read_cr0();
	u64 *entry = entry_of((unsigned long)byte);
	const u64 was_clean = ~*entry & _PAGE_DIRTY;

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*byte)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "memory");
	asm volatile("lock andq %1, %0" : "+m"(*entry) : "r"(~was_clean));
}

#define CLOBBERED "rax, rcx, rdx, rsi, r8, r9, r10, r11"
#define CLOBBERED_BACKWARDS "r11, r10, r9, r8, rsi, rdx, rcx, rax"

/* The stack holds the trap's IP, then CS. Where the breakpoint has gone, it tries again. */
asm(".pushsection .text\n"
    ".type tcg_guard_gate, @function\n"
    "tcg_guard_gate:\n" ASM_ENDBR "testb $3, 8(%rsp)\n"
    "jnz 2f\n"
    "push %rdi\n"
    "mov 8(%rsp), %rdi\n"
    "dec %rdi\n"
    "cmpb $0xcc, (%rdi)\n"
    "je 1f\n"
    ".irp name, " CLOBBERED "\npush %\\name\n.endr\n"
    "call drop_translation\n"
    ".irp name, " CLOBBERED_BACKWARDS "\npop %\\name\n.endr\n"
    "pop %rdi\n"
    "lock incq retries(%rip)\n"
    "decq (%rsp)\n"
    "iretq\n"
    "1: pop %rdi\n"
    "2:\n" ANNOTATE_RETPOLINE_SAFE "\njmp *kernels_gate(%rip)\n"
    "int3\n"
    ".size tcg_guard_gate, . - tcg_guard_gate\n"
    ".popsection");

static bool is_emulated(void)
{
	const unsigned int hypervisor_leaf = 0x40000000;
	u32 highest_leaf, vendor[3];

	cpuid(hypervisor_leaf, &highest_leaf, &vendor[0], &vendor[1], &vendor[2]);
	return !memcmp(vendor, "TCGTCGTCGTCG", sizeof(vendor));
}

static int __init guard_init(void)
{
	const unsigned long ours = (unsigned long)tcg_guard_gate;
	struct desc_ptr table;
	gate_desc *gate;
	union {
		gate_desc fields;
		u64 low;
	} wanted;

	/* With page table isolation a trap from user space could not reach a module's text. */
	if (!is_emulated() || boot_cpu_has(X86_FEATURE_PTI))
		return 0;
	store_idt(&table);
	gate = (gate_desc *)table.address + X86_TRAP_BP;
	kernels_gate = gate_offset(gate);
	wanted.fields = *gate;
	wanted.fields.offset_low = (u16)ours;
	wanted.fields.offset_middle = (u16)(ours >> 16);

	/* The kernel and its modules share an address's high half, so one store changes the gate. */
	FORCE_STORE(*(u64 *)gate, wanted.low);
	return 0;
}
#else
static int __init guard_init(void)
{
	return 0;
}
#endif

/* It has no exit, so it stays loaded when a test's own modules are removed. */
module_init(guard_init);

MODULE_DESCRIPTION("Guards the guest against stale translations in QEMU");
MODULE_LICENSE("Dual MIT/GPL");
