/* SPDX-License-Identifier: MIT */
/* Whether a program runs for a thread, or for an interrupt. */
#ifndef ETAP_BPF_FREQUENT_CONTEXT_H
#define ETAP_BPF_FREQUENT_CONTEXT_H

#include <etap/events.h>

#include "bpf/frequent/ring.h"

#define SERVING_SOFTIRQ 0x100
#define SOFTIRQS_OFF 0xff00

struct thread_info___context {
	__u64 preempt_count;
} KERNEL_TYPE;

struct task_struct___context {
	struct thread_info___context thread_info;
	int softirq_disable_cnt;
} KERNEL_TYPE;

/* From Linux 6.2 to 6.14, x86 has the count in here. */
struct pcpu_hot___context {
	int preempt_count;
} KERNEL_TYPE;

static __always_inline __u32 preempt_count(void)
{
#ifdef __TARGET_ARCH_x86
	const void *variable = this_cpu_variable(SYMBOL_PREEMPT_COUNT);

	if (bpf_core_type_exists(struct pcpu_hot___context))
		return ((const struct pcpu_hot___context *)variable)->preempt_count;
	return *(const int *)variable;
#else
	const struct task_struct___context *task = (void *)bpf_get_current_task_btf();

	return task->thread_info.preempt_count;
#endif
}

static __always_inline bool is_preempt_rt(void)
{
	return bpf_core_field_exists(struct task_struct___context, softirq_disable_cnt);
}

/* Or an NMI. Kernels that count how often interrupts were disabled have moved these bits up. */
static __always_inline bool count_is_hardirq(__u32 count)
{
	return count & (kernel_has(SYMBOL_COUNTED_IRQ_DISABLING) ? 0x7f000000 : 0x00ff0000);
}

static __always_inline enum etap_context current_context(void)
{
	__u32 count = preempt_count();

	if (count_is_hardirq(count))
		return ETAP_BY_IRQ;
	if (is_preempt_rt())
		count = ((struct task_struct___context *)bpf_get_current_task_btf())
				->softirq_disable_cnt;
	return count & SERVING_SOFTIRQ ? ETAP_BY_SOFTIRQ : ETAP_BY_TASK;
}

static __always_inline bool in_task(void)
{
	return current_context() == ETAP_BY_TASK;
}

#endif
