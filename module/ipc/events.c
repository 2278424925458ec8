// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The events of the subsystem ipc, and the state that lives while its hooks are attached. */
#include "call.h"
#include "carry.h"
#include "importance.h"
#include "ipc.h"
#include "parts.h"

static struct etap_hook *const parts[ETAP_IPC_PARTS + 1] = {
	[ETAP_IPC_PIPES] = &etap_pipe_hooks,   [ETAP_IPC_UNIX] = &etap_unix_hooks,
	[ETAP_IPC_TCP] = &etap_tcp_hooks,      [ETAP_IPC_UDP] = &etap_udp_hooks,
	[ETAP_IPC_QUEUES] = &etap_queue_hooks, [ETAP_IPC_SIGNALS] = &etap_signal_hooks,
};

static u32 unavailable;

static void stop(void)
{
	WRITE_ONCE(etap_ipc_epoch, etap_ipc_epoch + 1);
	etap_channels_stop();
	etap_streams_stop();
	etap_tags_stop();
}

static int start(void)
{
	const int err = etap_tags_start() ?: etap_streams_start() ?: etap_channels_start();

	WRITE_ONCE(etap_ipc_epoch, etap_ipc_epoch + 1);
	if (err)
		stop();
	return err;
}

static int survey(void)
{
	unsigned int part;

	unavailable = 0;
	for (part = 0; part < ETAP_IPC_PARTS; part++)
		if (!parts[part]->attached)
			unavailable |= BIT(part);
	return unavailable == BIT(ETAP_IPC_PARTS) - 1 ? -EOPNOTSUPP : 0;
}

static struct etap_hook channel_hooks = { .parts = parts, .verify = survey };
static struct etap_hook message_hooks = {
	.parts = ETAP_HOOKS(&etap_actor_hook, &channel_hooks),
	.prepare = start,
	.finish = stop,
};

#define MESSAGE_FIELD(...) ETAP_FIELD(struct etap_ev_message, __VA_ARGS__)
#define MESSAGE_FLAGS "guess,oneway,importance,refused,kernel,reply,part,same_read,background"
#define MESSAGE_PAYLOAD                                                                          \
	ETAP_PAYLOAD(                                                                            \
		struct etap_ev_message, MESSAGE_FIELD(id, UNSIGNED, PLAIN),                      \
		MESSAGE_FIELD(bytes, UNSIGNED, PLAIN), MESSAGE_FIELD(channel, UNSIGNED, PLAIN),  \
		MESSAGE_FIELD(end, UNSIGNED, PLAIN), MESSAGE_FIELD(voucher, UNSIGNED, VOUCHER),  \
		MESSAGE_FIELD(flags, UNSIGNED, FLAGS, .labels = MESSAGE_FLAGS),                  \
		MESSAGE_FIELD(signal, UNSIGNED, PLAIN), MESSAGE_FIELD(target, UNSIGNED, THREAD), \
		MESSAGE_FIELD(payload, BYTES, PLAIN))
#define ADOPT_FLAGS "borrowed,guess,earlier"

#define IPC_EVENT(its_id, its_name, its_help) \
	.id = ETAP_EV_IPC_##its_id, .subsystem = "ipc", .name = (its_name), .help = (its_help)

static const struct etap_event events[] = {
	{
		IPC_EVENT(SEND, "send", "A thread sends on a pipe, socket or queue, or signals."),
		MESSAGE_PAYLOAD,
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(RECV, "recv", "A thread takes bytes of the message with this id."),
		MESSAGE_PAYLOAD,
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(UNSENT, "unsent", "A send to a message queue failed after all."),
		ETAP_PAYLOAD(struct etap_ev_unsent,
			     ETAP_FIELD(struct etap_ev_unsent, id, UNSIGNED, PLAIN)),
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(ADOPT, "adopt", "A thread now works for this voucher, or for none."),
		ETAP_PAYLOAD(struct etap_ev_adopt,
			     ETAP_FIELD(struct etap_ev_adopt, voucher, UNSIGNED, VOUCHER),
			     ETAP_FIELD(struct etap_ev_adopt, flags, UNSIGNED, FLAGS,
					.labels = ADOPT_FLAGS)),
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(LABEL, "label", "A thread now works for this profiler label, or none."),
		ETAP_PAYLOAD(struct etap_ev_label,
			     ETAP_FIELD(struct etap_ev_label, label, UNSIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_label, uid, UNSIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_label, flags, UNSIGNED, FLAGS,
					.labels = ADOPT_FLAGS)),
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(IMPDELV, "impdelv", "A message arrives from a sender of higher rank."),
		ETAP_PAYLOAD(struct etap_ev_impdelv,
			     ETAP_FIELD(struct etap_ev_impdelv, id, UNSIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_impdelv, donor, UNSIGNED, THREAD),
			     ETAP_FIELD(struct etap_ev_impdelv, donor_prio, UNSIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_impdelv, prio, UNSIGNED, PLAIN)),
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(IMPORTANCE, "importance",
			  "A process has this many important messages unanswered."),
		ETAP_PAYLOAD(struct etap_ev_importance,
			     ETAP_FIELD(struct etap_ev_importance, process, UNSIGNED, THREAD),
			     ETAP_FIELD(struct etap_ev_importance, count, UNSIGNED, PLAIN)),
		.hooks = ETAP_HOOKS(&message_hooks),
	},
	{
		IPC_EVENT(BOOST, "boost", "A thread's priority is lent, given back or set."),
		ETAP_PAYLOAD(struct etap_ev_boost,
			     ETAP_FIELD(struct etap_ev_boost, target, UNSIGNED, THREAD),
			     ETAP_FIELD(struct etap_ev_boost, donor, UNSIGNED, THREAD),
			     ETAP_FIELD(struct etap_ev_boost, old_prio, SIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_boost, prio, SIGNED, PLAIN),
			     ETAP_FIELD(struct etap_ev_boost, cause, UNSIGNED, ENUM,
					.labels = "inherited,set")),
		.hooks = ETAP_HOOKS(&etap_inheritance_hook, &etap_priority_hook),
	},
	{
		IPC_EVENT(BACKGROUND, "background", "A thread enters or leaves the background."),
		ETAP_PAYLOAD(struct etap_ev_background,
			     ETAP_FIELD(struct etap_ev_background, target, UNSIGNED, THREAD),
			     ETAP_FIELD(struct etap_ev_background, on, UNSIGNED, BOOL)),
		.hooks = ETAP_HOOKS(&etap_priority_hook),
	},
};

long etap_ipc_info_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_ipc_info *info = arg;
	int cpu;

	memset_startat(info, 0, tested);
	for_each_possible_cpu(cpu) {
		const struct etap_ipc_counts *counts = per_cpu_ptr(&etap_ipc_counts, cpu);

		info->untracked += READ_ONCE(counts->untracked);
		info->forgotten += READ_ONCE(counts->forgotten);
		info->unnamed += READ_ONCE(counts->unnamed);
	}
	mutex_lock(&etap_lock);
	info->tested = etap_ipc_tested;
	info->unavailable = unavailable;
	info->payload = etap_payload_bytes;
	etap_channels_info(info);
	etap_streams_memory(&info->memory, &info->max_memory);
	etap_tags_memory(&info->memory, &info->max_memory);
	mutex_unlock(&etap_lock);
	return 0;
}

int etap_ipc_init(void)
{
	etap_channels_init();
	etap_streams_init();
	return etap_events_register(events, ARRAY_SIZE(events));
}
