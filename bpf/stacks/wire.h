/* SPDX-License-Identifier: MIT */
/* What the BPF programs that copy stacks share with their reader, tools/capture/stacks. */
#ifndef ETAP_BPF_STACKS_WIRE_H
#define ETAP_BPF_STACKS_WIRE_H

#include <linux/types.h>

#define STACK_MAX_BYTES 32768
#define STACK_KERNEL_FRAMES 48

/* The first words of the kernel's struct pt_regs, and which of them is what. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
#define STACK_REGISTERS 36
#define STACK_SP 31
#define STACK_PC 32
#define STACK_MODE 33
#define STACK_SYSCALL 35
#else
#define STACK_REGISTERS 21
#define STACK_SYSCALL 15
#define STACK_PC 16
#define STACK_MODE 17
#define STACK_SP 19
#endif

/* The section ".data.settings". */
struct stack_settings {
	__u64 min_wait; /* ns */
	__u32 own_key; /* the reader's process, whose stacks nobody wants */
	__u32 pid_namespace; /* the inode of the reader's; 0 for the first */
	__u32 cpu_scale; /* multiplies the rates of the whole machine */
	__u32 unused;
};

/* The section ".data.counts". */
struct stack_counts {
	__u64 over_limit; /* long waits that the rate limit left without a stack */
	__u64 failed; /* stacks that found no room in the ring, or whose moment was missed */
};

/* A thread as it entered the kernel. The list of waiting threads is an array of these. */
struct stack_thread {
	__u64 waited; /* ns since it left its CPU, or a little more; 0 for one that runs */
	__u64 switches; /* how often it has left one */
	__u64 execs; /* changes with each exec */
	__u32 key;
	__u32 pid, tid; /* in the reader's namespace; 0 outside it */
	__u32 has_program; /* else it is the kernel's own, and the registers mean nothing */
	__u64 registers[STACK_REGISTERS];
};

/* In the ring, @stack_size bytes of the user's stack follow this, and then @runtime_size more. */
struct stack_copy {
	__u64 time;
	struct stack_thread thread;
	__u64 stack_start;
	__u32 stack_size;
	__u32 runtime_size; /* of a struct cpython_stack, or 0 */
	__u32 cpu;
	__u32 kernel_depth;
	__u64 kernel[STACK_KERNEL_FRAMES]; /* innermost first */
};

#endif
