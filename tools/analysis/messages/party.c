// SPDX-License-Identifier: MIT
/* Names the ends of messages. */
#include "analysis/messages/party.h"

#include "util/alloc.h"

struct party party_of_task(struct trace *trace, const struct trace_task *task, uint64_t time)
{
	struct party party = { 0 };
	const struct trace_task *leader = task;

	if (task->flags & (TRACE_TASK_IDLE | TRACE_TASK_UNKNOWN))
		return party;
	if (task->process != task->key) {
		leader = trace_task(trace, task->process, time);
		if (leader->flags & (TRACE_TASK_IDLE | TRACE_TASK_UNKNOWN))
			leader = task;
	}
	party.kind = PARTY_PROCESS;
	party.pid = task->pid;
	party.in_kernel = task->flags & ETAP_THREAD_KERNEL;
	party.marked = trace_task_marked(task);
	memcpy(party.comm, leader->comm, sizeof(party.comm));
	return party;
}

struct party party_of_key(struct trace *trace, uint32_t key, uint64_t time)
{
	return party_of_task(trace, trace_task(trace, key, time), time);
}

const struct etap_channel_name *channel_at(struct trace *trace, uint64_t key, uint64_t time)
{
	const struct trace_name *name =
		key ? trace_name(trace, ETAP_NAME_CHANNEL, key, time) : NULL;

	return name ? name->data : NULL;
}

struct party party_at_end(struct trace *trace, const struct etap_channel_name *channel,
			  unsigned int end, uint64_t time)
{
	const struct etap_channel_end *at = channel ? &channel->ends[end & 1] : NULL;
	struct party party = { 0 };

	if (at && at->flags & ETAP_END_REMOTE) {
		party.kind = PARTY_REMOTE;
		party.port = at->port;
		party.connected = at->flags & ETAP_END_CONNECTED;
		memcpy(party.address, at->address, sizeof(party.address));
	} else if (at && at->owner) {
		party = party_of_key(trace, at->owner, time);
		party.guessed = party.kind == PARTY_PROCESS;
	}
	return party;
}

const char *channel_type_name(unsigned int type)
{
	static const char *const names[] = {
		[ETAP_CHANNEL_PIPE] = "pipe",
		[ETAP_CHANNEL_FIFO] = "fifo",
		[ETAP_CHANNEL_UNIX_STREAM] = "unix-stream",
		[ETAP_CHANNEL_UNIX_DGRAM] = "unix-dgram",
		[ETAP_CHANNEL_UNIX_SEQPACKET] = "unix-seqpacket",
		[ETAP_CHANNEL_TCP] = "tcp",
		[ETAP_CHANNEL_UDP] = "udp",
		[ETAP_CHANNEL_POSIX_QUEUE] = "posix-queue",
		[ETAP_CHANNEL_SYSV_QUEUE] = "sysv-queue",
	};

	if (type == CHANNEL_SIGNAL)
		return "signal";
	return type && type < ARRAY_SIZE(names) ? names[type] : "unknown";
}

const char *voucher_name(struct trace *trace, uint64_t voucher, uint64_t time,
			 char name[ETAP_VOUCHER_NAME_SIZE])
{
	const struct trace_name *found = trace_name(trace, ETAP_NAME_VOUCHER, voucher, time);

	if (!found)
		return NULL;
	memcpy(name, found->data, ETAP_VOUCHER_NAME_SIZE - 1);
	name[ETAP_VOUCHER_NAME_SIZE - 1] = '\0';
	return *name ? name : NULL;
}
