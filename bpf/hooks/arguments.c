// SPDX-License-Identifier: MIT
/* exec.arguments. The kernel has just copied them to the new stack, so no page of them is absent. */
#include <etap/hooks.h>

#include "kernel.h"

#define LOW_BITS 0x7f7f7f7f7f7f7f7fULL

struct mm_struct___arguments {
	unsigned long arg_start, arg_end;
} KERNEL_TYPE;

struct task_struct___arguments {
	struct mm_struct___arguments *mm;
} KERNEL_TYPE;

struct arguments_record {
	struct etap_ev_arguments fixed;
	__u64 text[ETAP_MAX_ARGUMENTS / 8];
};

/* Without a branch for each byte, which the verifier could not follow. */
static __always_inline __u64 zeros_to_blanks(__u64 bytes)
{
	return bytes | ~(((bytes & LOW_BITS) + LOW_BITS) | bytes | LOW_BITS) >> 2;
}

HOOK(on_exec_arguments, ETAP_EV_EXEC_ARGUMENTS, "tp_btf/sched_process_exec",
     struct task_struct___arguments *task)
{
	const unsigned long start = BPF_CORE_READ(task, mm, arg_start);
	const unsigned long end = BPF_CORE_READ(task, mm, arg_end);
	/* The last argument's NUL is left out. */
	__u64 size = end > start ? end - start - 1 : 0;
	struct arguments_record *record = reserve(ETAP_EV_EXEC_ARGUMENTS, sizeof(*record));
	__u16 cut = 0;

	if (!record)
		return 0;
	if (size > ETAP_MAX_ARGUMENTS)
		cut = ETAP_SLICE_CUT;
	/* The verifier must see the bound on the very register that is passed on. */
	barrier_var(size);
	if (size > ETAP_MAX_ARGUMENTS)
		size = ETAP_MAX_ARGUMENTS;
	barrier_var(size);
	record->fixed.text.offset = sizeof(record->fixed);
	record->fixed.text.length = size | cut;
	if (bpf_probe_read_user(record->text, size, (const void *)start))
		record->fixed.text.length = ETAP_SLICE_CUT;
	for (unsigned int i = 0; i < ETAP_MAX_ARGUMENTS / 8; i++)
		record->text[i] = zeros_to_blanks(record->text[i]);
	commit(record);
	return 0;
}
