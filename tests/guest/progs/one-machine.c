// SPDX-License-Identifier: MIT
/*
 * one-machine RECORDING HOST SECONDS: writes to standard output what a machine would have recorded
 * that ran only the threads of the cgroup /HOST, with clocks that are SECONDS ahead.
 *
 * Other threads are gone, and their time on a CPU is idle. What they sent has no sender, and what they
 * woke was woken by the network. A connection has the address that this end's socket has for its peer.
 */
#include <err.h>
#include <stdlib.h>

#include <etap/ipc.h>
#include <etap/network.h>
#include <etap/position.h>

#include "trace/cgroup.h"
#include "trace/clock.h"
#include "trace/names.h"
#include "trace/writer.h"
#include "util/xtable.h"

static struct trace *trace;
static struct trace_writer *writer;
static const char *host;
static uint64_t ahead;
/* By a channel, or a connection's first number: a bit for each end that is here. */
static struct map channels, connections;
static struct map peers; /* by a channel: the ipc.socket of its accept here */
static struct map payloads; /* by a message's id */
static struct map own_sends;

static bool is_here(const struct trace_task *task)
{
	const struct trace_cgroup *cgroup = trace_cgroup(trace, task->cgroup);

	return cgroup && !strcmp(cgroup->path + 1, host);
}

static bool is_thread_here(uint32_t key, uint64_t time)
{
	return is_here(trace_task(trace, key, time));
}

static bool has_end(const struct map *ends, uint64_t key, unsigned int end)
{
	return map_value(ends, key) & (1U << end);
}

static void survey(const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;
	const struct etap_ev_socket *socket = record->data;

	if (!is_here(record->task))
		return;
	if (record->id == ETAP_EV_IPC_SEND || record->id == ETAP_EV_IPC_RECV)
		xmap_insert(&channels, message->channel)->value |= 1U << message->end;
	if (record->id == ETAP_EV_IPC_SEND)
		xmap_insert(&own_sends, message->id);
	if (record->id != ETAP_EV_IPC_SOCKET ||
	    (socket->change != ETAP_SOCKET_CONNECT && socket->change != ETAP_SOCKET_ACCEPT))
		return;
	xmap_insert(&connections, socket->first[0])->value |= 1U << socket->end;
	if (socket->change == ETAP_SOCKET_ACCEPT)
		memcpy(xmap_ensure(&peers, socket->channel, sizeof(*socket)), socket,
		       sizeof(*socket));
}

static void cut_channel(uint64_t key, struct etap_channel_name *channel)
{
	const struct etap_ev_socket *accept = map_get(&peers, key);

	for (unsigned int end = 0; end < 2; end++) {
		if (has_end(&channels, key, end))
			continue;
		channel->ends[end].flags |= ETAP_END_REMOTE;
		channel->ends[end].owner = 0;
		if (accept && accept->end != end) {
			memcpy(channel->ends[end].address, accept->address,
			       sizeof(accept->address));
			channel->ends[end].port = accept->peer_port;
		}
	}
}

static int copy_name(void *context, const struct trace_name *original)
{
	struct trace_name name = *original;
	struct etap_channel_name channel;

	(void)context;
	name.from += name.from ? ahead : 0;
	name.until += name.until == UINT64_MAX ? 0 : ahead;
	if (name.kind == ETAP_NAME_CHANNEL) {
		if (!map_find(&channels, name.key))
			return 0;
		memcpy(&channel, name.data, sizeof(channel));
		cut_channel(name.key, &channel);
		name.data = &channel;
	}
	return name.kind == NAME_WALL_OFFSET ? 0 : trace_writer_name(writer, &name);
}

static void note_payload(const struct trace_record *record)
{
	const struct etap_ev_message *send = record->data;

	if (send->payload.length && !map_find(&payloads, send->id))
		memcpy(xmap_ensure(&payloads, send->id, record->size), send, record->size);
}

/* A machine keeps the first bytes of what it receives from elsewhere. Returns the record's size. */
static size_t from_elsewhere(struct etap_ev_message *receive)
{
	const struct etap_ev_message *send = map_get(&payloads, receive->id);
	const size_t kept = send ? send->payload.length & ~ETAP_SLICE_CUT : 0;
	const bool is_start = send && send->offset == receive->offset;

	receive->id = receive->voucher = 0;
	receive->flags &= ETAP_IPC_SAME_READ;
	if (!is_start)
		return sizeof(*receive);
	receive->payload = send->payload;
	memcpy(receive + 1, send + 1, kept);
	return sizeof(*receive) + kept;
}

/* Changes @data and *@size, and returns whether this machine would have had the record. */
static bool as_seen_here(const struct trace_record *record, void *data, size_t *size)
{
	struct etap_ev_switch *change = data;
	struct etap_ev_waking *waking = data;
	struct etap_ev_message *message = data;
	const struct etap_ev_arrive *arrive = data;
	const struct etap_ev_socket *socket = data;
	const struct etap_ev_tcp *tcp = data;
	const bool own = is_here(record->task);

	switch (record->id) {
	case ETAP_EV_LOST:
		errx(1, "records were lost");
	case ETAP_EV_SCHED_SWITCH:
		change->next = is_thread_here(change->next, record->time) ? change->next : 0;
		return own || change->next;
	case ETAP_EV_SCHED_WAKING:
		if (waking->source == ETAP_WOKEN_BY_OWN_PACKETS)
			waking->source = ETAP_WOKEN_BY_NETWORK;
		return is_thread_here(waking->target, record->time);
	case ETAP_EV_IPC_SEND:
		note_payload(record);
		return own;
	case ETAP_EV_IPC_RECV:
		message->arrived += message->arrived ? ahead : 0;
		if (!map_find(&own_sends, message->id))
			*size = from_elsewhere(message);
		return own;
	case ETAP_EV_IPC_ARRIVE:
		return has_end(&channels, arrive->channel, arrive->end);
	case ETAP_EV_IPC_SOCKET:
		return has_end(&connections, socket->first[0], socket->end);
	case ETAP_EV_NET_RETRANSMIT:
		return has_end(&connections, tcp->first, tcp->end);
	default:
		return own;
	}
}

static void copy_record(const struct trace_record *record)
{
	static uint64_t data[(TRACE_MAX_PAYLOAD + TRACE_SLACK) / 8];
	size_t size = record->size;

	memcpy(data, record->data, size);
	if (as_seen_here(record, data, &size))
		trace_writer_add(writer, record->time + ahead, record->cpu,
				 is_here(record->task) ? record->task->key : 0, record->id, data,
				 size);
}

static void read_all(const char *path, void (*visit)(const struct trace_record *record))
{
	const struct trace_record *record;

	trace_close(trace);
	if (trace_open_file(&trace, path))
		errx(1, "cannot read %s", path);
	trace_keep_names(trace);
	while (trace_next(trace, &record) > 0)
		visit(record);
}

int main(int argc, char **argv)
{
	int64_t to_wall;

	if (argc != 4)
		errx(2, "usage: one-machine RECORDING HOST SECONDS");
	host = argv[2];
	ahead = strtoull(argv[3], NULL, 10) * NS_PER_S;
	read_all(argv[1], survey);
	if (trace_writer_open(&writer, 1, NULL))
		errx(1, "cannot start the recording");
	trace_writer_meta(writer, "host", host);
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (event->id != ETAP_EV_POSITION_SEND && event->id != ETAP_EV_POSITION_READ)
			trace_writer_event(writer, event);
	}
	to_wall = trace_wall_time(trace, 0);
	trace_writer_name(writer, &(struct trace_name){ .kind = NAME_WALL_OFFSET,
							.until = UINT64_MAX,
							.size = sizeof(to_wall),
							.data = &to_wall });
	trace_each_name(trace, copy_name, NULL);
	read_all(argv[1], copy_record);
	if (trace_writer_close(writer))
		errx(1, "cannot write the recording");
	return 0;
}
