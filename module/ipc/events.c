// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The events of messages, and the state that lives while their hooks are attached. */
#include "call.h"
#include "carry.h"
#include "importance.h"
#include "ipc.h"
#include "parts.h"
#include "tcp_socket.h"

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
	etap_tags_stop();
}

static int start(void)
{
	const int err = etap_tags_start() ?: etap_channels_start();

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

struct etap_hook etap_channel_hooks = {
	.parts = parts,
	.prepare = start,
	.verify = survey,
	.finish = stop,
};

/* Those with only the carrier have nothing to record until a thread has a voucher or a label. */
static const struct etap_event events[] = {
	{ .id = ETAP_EV_POSITION_SEND,
	  .hooks = ETAP_HOOKS(&etap_channel_hooks, &etap_carrier_hook) },
	{ .id = ETAP_EV_POSITION_READ,
	  .hooks = ETAP_HOOKS(&etap_channel_hooks, &etap_carrier_hook) },
	{ .id = ETAP_EV_IPC_SEND, .hooks = ETAP_HOOKS(&etap_pairing_hooks) },
	{ .id = ETAP_EV_IPC_RECV, .hooks = ETAP_HOOKS(&etap_pairing_hooks) },
	{ .id = ETAP_EV_IPC_UNSENT, .hooks = ETAP_HOOKS(&etap_channel_hooks) },
	{ .id = ETAP_EV_IPC_ADOPT, .hooks = ETAP_HOOKS(&etap_carrier_hook) },
	{ .id = ETAP_EV_IPC_LABEL, .hooks = ETAP_HOOKS(&etap_carrier_hook) },
	{ .id = ETAP_EV_IPC_IMPDELV, .hooks = ETAP_HOOKS(&etap_pairing_hooks) },
	{ .id = ETAP_EV_IPC_IMPORTANCE, .hooks = ETAP_HOOKS(&etap_pairing_hooks) },
	{ .id = ETAP_EV_IPC_ARRIVE, .hooks = ETAP_HOOKS(&etap_channel_hooks) },
	{ .id = ETAP_EV_IPC_SOCKET,
	  .hooks = ETAP_HOOKS(&etap_channel_hooks, &etap_tcp_change_hooks) },
	{ .id = ETAP_EV_IPC_LOST },
	{ .id = ETAP_EV_IPC_BOOST,
	  .hooks = ETAP_HOOKS(&etap_inheritance_hook, &etap_priority_hook) },
	{ .id = ETAP_EV_IPC_BACKGROUND, .hooks = ETAP_HOOKS(&etap_priority_hook) },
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
	info->pairing = etap_pairing;
	info->payload = etap_payload_bytes;
	etap_channels_info(info);
	etap_sockets_memory(&info->memory, &info->max_memory);
	etap_streams_memory(&info->memory, &info->max_memory);
	etap_tags_memory(&info->memory, &info->max_memory);
	mutex_unlock(&etap_lock);
	return 0;
}

int etap_ipc_init(void)
{
	etap_sockets_init(etap_channels_init());
	etap_streams_init();
	return etap_events_register(events, ARRAY_SIZE(events));
}
