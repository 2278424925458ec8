// SPDX-License-Identifier: MIT
/* mem.fault. Only at its end is a fault known to be major, by the rule of mm_account_fault(). */
#include "bpf/frequent/task.h"

#define FAULT_FLAG_TRIED 0x20
#define VM_FAULT_MAJOR 0x4
#define VM_FAULT_RETRY 0x400
#define VM_FAULT_ERROR 0x873

struct vm_area_struct___fault {
	void *vm_ops;
} KERNEL_TYPE;

HOOK(fault_on_end, ETAP_EV_MEM_FAULT, "fexit/handle_mm_fault", void *area, __u64 address,
     unsigned int flags, void *regs, unsigned int result)
{
	struct etap_ev_fault event = { .address = address };
	struct thread_hooks *hooks;

	if (likely(!(result & VM_FAULT_MAJOR) && !(flags & FAULT_FLAG_TRIED)))
		return 0;
	if (!regs || (result & (VM_FAULT_RETRY | VM_FAULT_ERROR)))
		return 0;
	hooks = hooks_of(this_task());
	if (!hooks || !hooks->fault_since)
		return 0;
	event.ns = elapsed(hooks->fault_since, now_ns());
	event.swap = hooks->fault_anonymous;
	hooks->fault_since = 0;
	ring_emit(ETAP_EV_MEM_FAULT, &event, sizeof(event));
	return 0;
}

HOOK(fault_on_start, ETAP_EV_MEM_FAULT, "fentry/handle_mm_fault",
     struct vm_area_struct___fault *area, __u64 address, unsigned int flags, void *regs)
{
	struct thread_hooks *hooks;

	/* A second try goes on with the first; without registers it is no fault, but a pinning. */
	if ((flags & FAULT_FLAG_TRIED) || !regs)
		return 0;
	hooks = make_hooks_of(this_task());
	if (hooks) {
		hooks->fault_anonymous = !area->vm_ops;
		hooks->fault_since = now_ns();
	}
	return 0;
}
