// SPDX-License-Identifier: MIT
/* The sends of signals. Without them, whoever kills a waiting thread would seem to have held it up. */
#include "bpf/frequent/ipc.h"
#include "bpf/frequent/task.h"

/* The tracepoint's results for a signal that is now pending. */
#define SIGNAL_DELIVERED 0
#define SIGNAL_WITHOUT_INFO 4

/* These two stand in place of a pointer. Newer kernels use the first for kill() too. */
#define NO_INFO 0
#define INFO_OF_KERNEL 1

#define CODE_OF_KILL 0
#define CODE_OF_SIGQUEUE (-1)
#define CODE_OF_TKILL (-6)

struct kernel_siginfo___ipc {
	int si_code;
} KERNEL_TYPE;

static __always_inline bool is_from_user(__u64 info)
{
	int code;

	if (!in_task() || info == INFO_OF_KERNEL)
		return false;
	if (info == NO_INFO)
		return call_number(user_registers(this_task())) == __NR_kill;
	code = BPF_CORE_READ((const struct kernel_siginfo___ipc *)info, si_code);
	return code == CODE_OF_KILL || code == CODE_OF_SIGQUEUE || code == CODE_OF_TKILL;
}

HOOK(on_signal, ETAP_EV_POSITION_SEND, "tp_btf/signal_generate", int signal, __u64 info,
     struct task_struct___ipc *target, int group, int result)
{
	const struct task_struct___ipc *sender = (void *)bpf_get_current_task_btf();
	struct etap_ev_position send = { .signal = signal };
	struct cpu_state *cpu = this_cpu();
	const bool by_user = is_from_user(info);
	const __u32 pid = target->pid, tgid = target->tgid;

	if (!cpu || !wanted(ETAP_EV_POSITION_SEND) ||
	    (result != SIGNAL_DELIVERED && result != SIGNAL_WITHOUT_INFO))
		return 0;
	/* A thread's own fault is no message. */
	if (!by_user && !group && in_task() && pid == current_tid())
		return 0;
	send.id = new_message_id(cpu);
	send.position = group ? tgid : pid;
	send.flags = ETAP_POSITION_NUMBERED | ETAP_IPC_ONEWAY | thread_flags(sender, true) |
		     (by_user ? 0 : ETAP_IPC_KERNEL);
	send.priority = sender->prio - ETAP_PRIORITY_BIAS;
	ring_emit(ETAP_EV_POSITION_SEND, &send, sizeof(send));
	return 0;
}
