// SPDX-License-Identifier: MIT
/* syscall.NAME, in either width. */
#include "bpf/frequent/task.h"

#define MAX_ERRNO 4095

HOOK(call_on_return, PART_SYSCALLS, "tp_btf/sys_exit", void *regs, long ret)
{
	struct thread_hooks *hooks = hooks_of(this_task());

	if (!hooks || !hooks->call_since)
		return 0;
	/* A 32-bit result is an error or else has no sign: it may be an address. */
	if (hooks->call.compat)
		ret = (__u32)ret >= (__u32)-MAX_ERRNO ? (long)(__s32)ret : (long)(__u32)ret;
	hooks->call.ret = ret;
	hooks->call.ns = elapsed(hooks->call_since, now_ns());
	hooks->call_since = 0;
	ring_emit(hooks->call_event, &hooks->call, sizeof(hooks->call));
	return 0;
}

HOOK(call_on_entry, PART_SYSCALLS, "tp_btf/sys_enter", struct pt_regs___task *regs, __u64 nr)
{
	struct task_struct___task *task = this_task();
	const bool compat = in_32_bit_call(task);
	struct thread_hooks *hooks = hooks_of(task);
	__u64 event;

	/* The last call's return may have been skipped, and this one's must not be taken for it. */
	if (hooks)
		hooks->call_since = 0;
	if (nr >= ETAP_CALL_NUMBERS)
		return 0;
	event = compat ? shared.compat_calls[nr] : ETAP_EV_FIRST_SYSCALL + nr;
	barrier_var(event);
	if (event > ETAP_EV_LAST_SYSCALL || !shared.on[event])
		return 0;
	hooks = hooks ?: make_hooks_of(task);
	if (!hooks) {
		ring_drop();
		return 0;
	}
	hooks->call = (struct etap_ev_syscall){ .compat = compat };
	call_arguments(regs, compat, hooks->call.args);
	hooks->call_event = event;
	if (event == ETAP_EV_FIRST_SYSCALL + __NR_exit ||
	    event == ETAP_EV_FIRST_SYSCALL + __NR_exit_group)
		ring_emit(event, &hooks->call, sizeof(hooks->call));
	else
		hooks->call_since = now_ns();
	return 0;
}
