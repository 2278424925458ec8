// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Signals, whether a handler, signalfd or sigwait takes them. Both hooks run under siglock. */
#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/sched/signal.h>
#include <trace/events/signal.h>

#include "parts.h"

/* The same for 32-bit programs on both processors. */
#define NR_KILL_32 37

static bool is_in_kill(void)
{
	const int number = syscall_get_nr(current, task_pt_regs(current));

	return !(current->flags & PF_KTHREAD) &&
	       number == (in_compat_syscall() ? NR_KILL_32 : __NR_kill);
}

/* SEND_SIG_NOINFO and SEND_SIG_PRIV are no pointers. Newer kernels use the first for kill() too. */
static bool from_user(const struct kernel_siginfo *info)
{
	if (!in_task() || info == SEND_SIG_PRIV)
		return false;
	if (info == SEND_SIG_NOINFO)
		return is_in_kill() && !(current->flags & PF_EXITING);
	return info->si_code == SI_USER || info->si_code == SI_QUEUE || info->si_code == SI_TKILL;
}

/* The kernel hands a thread its own faults without collect_signal(). They are no messages. */
static bool is_fault(int signal, const struct kernel_siginfo *info, int group)
{
	const unsigned long faults = sigmask(SIGSEGV) | sigmask(SIGBUS) | sigmask(SIGILL) |
				     sigmask(SIGTRAP) | sigmask(SIGFPE) | sigmask(SIGSYS);

	return !group && signal < SIGRTMIN && (faults & sigmask(signal)) &&
	       (info == SEND_SIG_PRIV || (info != SEND_SIG_NOINFO && info->si_code > SI_USER));
}

static void on_generate(void *data, int signal, struct kernel_siginfo *info,
			struct task_struct *task, int group, int result)
{
	const struct sigpending *pending = group ? &task->signal->shared_pending : &task->pending;
	const struct sigqueue *last = list_last_entry(&pending->list, struct sigqueue, list);
	struct etap_message message = { .signal = signal };

	if ((result != TRACE_SIGNAL_DELIVERED && result != TRACE_SIGNAL_LOSE_INFO) ||
	    is_fault(signal, info, group))
		return;
	message.actor = etap_actor();
	message.target = group ? task->tgid : task->pid;
	message.note.flags = ETAP_IPC_ONEWAY | (from_user(info) ? 0 : ETAP_IPC_KERNEL);
	/* Without an entry in the queue, a signal is only a bit. SIGKILL is never collected. */
	if (result == TRACE_SIGNAL_DELIVERED && !list_empty(&pending->list) &&
	    last->info.si_signo == signal)
		etap_message_send_tagged(&message, last, ETAP_TAG_SIGNAL(0), signal);
	else
		etap_message_send_tagged(&message,
					 signal != SIGKILL && signal < SIGRTMIN ? pending : NULL,
					 ETAP_TAG_SIGNAL(signal), signal);
}

ETAP_DEFINE_ENTRY(on_collect)
{
	const struct sigpending *pending = (void *)etap_arg(regs, 1);
	struct etap_message message = {
		.note.flags = ETAP_IPC_ONEWAY,
		.actor = etap_actor(),
		.signal = etap_arg(regs, 0),
	};
	u32 place = ETAP_TAG_SIGNAL(message.signal);
	const void *object = pending;
	const struct sigqueue *entry;
	struct etap_tag tag;
	bool known;

	list_for_each_entry(entry, &pending->list, list) {
		if (entry->info.si_signo == message.signal) {
			object = entry;
			place = ETAP_TAG_SIGNAL(0);
			break;
		}
	}
	known = etap_tag_get(object, place, &tag, true) && tag.guard == message.signal;
	etap_message_receive_tagged(&message, known ? &tag : NULL);
}

static struct etap_hook collect_hook = { ETAP_FUNCTION(on_collect,
						       "collect_signal(int, sigpending *)") };
static struct etap_hook generate_hook = { ETAP_TRACEPOINT(signal_generate, on_generate) };

struct etap_hook etap_signal_hooks = {
	.parts = ETAP_HOOKS(&collect_hook, &generate_hook),
	.verify = etap_test_signals,
	.optional = true,
};
