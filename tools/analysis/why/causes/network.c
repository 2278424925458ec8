// SPDX-License-Identifier: MIT
/* The life of a connection, from its handshake to its close, and what the network did to it. */
#include <etap/network.h>

#include "analysis/why/causes/detector.h"
#include "analysis/why/exchange.h"

/* A SYN is sent again after a whole number of seconds, and timers ring up to a tenth late. */
#define SYN_TIMEOUT NS_PER_S
#define SYN_TIMEOUT_SLACK (NS_PER_S / 10)
/* A server that greets its clients does so within this time, unless something holds it up. */
#define PROMPT_GREETING (100 * NS_PER_MS)

void why_trouble(struct why *why, struct connection *connection, enum lane lane,
		 struct overlay overlay)
{
	struct job *open[] = { why_job(why, connection->job),
			       why_job(why, connection->unread_job) };
	struct overlay_layer layer = { .target = OVER_CONNECTION, .state = overlay.state };

	connection->lanes = connection->lanes ?: ++why->connections.last_lanes;
	for (size_t i = 0; i < ARRAY_SIZE(open); i++)
		if (open[i])
			open[i]->lanes = connection->lanes;
	if (!overlay.detail && connection->peer_maybe_remote)
		overlay.detail = connection->peer;
	layer.key = lane_key(connection->lanes, lane);
	why_overlay_add(why, &layer, overlay);
}

/* The wait to be connected, or greeted, is part of the request that follows, if one does. */
static void forget_connect(struct why *why, struct connection *connection)
{
	why_job_close(why, why_job(why, connection->unread_job));
	connection->unread_job = 0;
	connection->asked.time = 0;
	connection->awaits_greeting = false;
}

/* Over loopback, the thread that connects does the whole handshake itself. */
static bool was_clients_own_work(const struct why *why, const struct connection *connection)
{
	const uint64_t began = connection->handshake.began;
	struct why_thread *client =
		connection->asked.sender ? why_thread(why, connection->asked.sender) : NULL;

	return connection->loopback && why->now - began < SHORTER_THAN_TCP_TIMERS && client &&
	       why_stayed_awake(client, began, why->now);
}

void why_handshake_ends(struct why *why, struct connection *connection)
{
	struct handshake *handshake = &connection->handshake;

	if (!handshake->began || handshake->ended)
		return;
	handshake->ended = why->now;
	forget_connect(why, connection);
	if (connection->asked.sender && !connection->spoke[connection->client_end]) {
		connection->asked.time = why->now;
		connection->awaits_greeting = true;
	}
	if (why->now >= handshake->began + NOTABLE_DELAY && !was_clients_own_work(why, connection))
		why_trouble(
			why, connection, LANE_REQUEST,
			(struct overlay){ .start = handshake->began,
					  .end = why->now,
					  .state = WHY_ON_THE_WIRE,
					  .guess = !why_is_recorded(why, ETAP_EV_NET_OVERFLOW) });
}

void why_first_word(struct why *why, struct connection *connection, unsigned int end)
{
	if (!connection->awaits_greeting)
		return;
	forget_connect(why, connection);
	if (end != connection->client_end &&
	    why->now < connection->handshake.ended + PROMPT_GREETING)
		connection->service->greets = true;
}

static bool lasted_a_syn_timeout(const struct segment *sleep)
{
	const uint64_t ns = sleep[1].start - sleep->start + PAUSE;

	return ns >= SYN_TIMEOUT && ns % SYN_TIMEOUT < SYN_TIMEOUT_SLACK;
}

/* A connect to a unix socket whose queue is full sleeps until the server accepts another client. */
static bool waited_for_accept(const struct why *why, const struct connection *connection,
			      const struct segment *sleep)
{
	const struct why_thread *waker, *server;

	if (sleep->subject != SUBJECT_SEND || sleep->state != WHY_WAITING ||
	    connection->roles_guessed || !is_stream(connection))
		return false;
	waker = why_thread(why, sleep->other);
	server = why_thread(why, why_likely_reader(why, connection));
	return waker && server && !strcmp(waker->who.program, server->who.program);
}

static bool had_syn_dropped(const struct why *why, const struct why_thread *thread,
			    const struct segment *sleep)
{
	const bool awaits_clients = thread->served && !thread->open_jobs;
	const unsigned int woken = sleep->flags & (SEGMENT_BY_NETWORK | SEGMENT_WAKER_CONFIRMED);

	return !awaits_clients && woken == SEGMENT_BY_NETWORK && lasted_a_syn_timeout(sleep) &&
	       !why_is_recorded(why, ETAP_EV_IPC_SOCKET);
}

void why_handshake_infer(struct why *why, const struct why_thread *thread,
			 struct connection *connection)
{
	const struct segment *sleep = why_last_sleep(thread);

	if (!sleep || sleep == last_segment(thread) || sleep->start <= why->begin)
		return;
	if (connection->type == ETAP_CHANNEL_TCP ? !had_syn_dropped(why, thread, sleep) :
						   !waited_for_accept(why, connection, sleep))
		return;
	connection->handshake =
		(struct handshake){ .began = sleep->start, .ended = sleep[1].start };
	/* Nothing is lost within one machine, so there the listener turned the client away. */
	why_trouble(why, connection, LANE_REQUEST,
		    (struct overlay){ .start = sleep->start,
				      .end = sleep[1].start,
				      .detail = connection->loopback ? connection->name : 0,
				      .state = connection->loopback ? WHY_BACKLOG_FULL :
								      WHY_RETRANSMITTING,
				      .guess = true });
}

static void connecting(struct why *why, struct why_thread *thread,
		       const struct etap_ev_socket *socket)
{
	struct connection *connection = why_connection_dialled(why, socket->first[0]);
	struct etap_channel_name name = {
		.type = ETAP_CHANNEL_TCP,
		.ends[1] = { .flags = ETAP_END_REMOTE, .port = socket->peer_port },
	};

	memcpy(name.ends[1].address, socket->address, sizeof(socket->address));
	why_connection_name(why, connection, &name, 0);
	connection->handshake.job = thread->job;
	connection->asked = (struct message){ .time = why->now,
					      .sender = thread->id,
					      .lost_before = why->counts.lost };
	why_call_begins(why, thread, connection, &connection->asked);
}

/* A reply whose send was not recorded shows only when it is read, which may be after the close. */
static void server_left(struct why *why, struct connection *connection)
{
	if (connection->peer_maybe_remote || why->partial)
		connection->server_finished = connection->server_finished ?: why->now;
	else
		why_hang_up(why, connection, WHY_UNANSWERED, why->now);
}

/* A FIN alone may only mean that the client has no more to say. */
static void peer_left(struct why *why, struct connection *connection,
		      const struct etap_ev_socket *socket)
{
	struct job *job = why_job(why, connection->job);
	const uint64_t finished = connection->client_finished;

	if (socket->end == connection->client_end) {
		server_left(why, connection);
	} else if (socket->change == ETAP_SOCKET_PEER_FINISHED) {
		connection->client_finished = why->now;
		if (job && job->pieces)
			why_reply_ended(why, job, CLIENT_CLOSED, why->now);
	} else {
		why_hang_up(why, connection, WHY_ABANDONED, finished ?: why->now);
		if (job && finished)
			why_reply_refused(job, finished);
	}
}

static void closed(struct why *why, struct connection *connection,
		   const struct etap_ev_socket *socket)
{
	const bool by_client = socket->end == connection->client_end;
	const bool client_is_remote = !by_client && connection->peer_maybe_remote;

	if (by_client && connection->server_finished)
		why_hang_up(why, connection, WHY_UNANSWERED, connection->server_finished);
	else if (by_client)
		why_hang_up(why, connection, WHY_ABANDONED, why->now);
	else if (connection->client_finished)
		why_hang_up(why, connection, WHY_ABANDONED, connection->client_finished);
	else if (client_is_remote)
		why_hang_up(why, connection, WHY_UNANSWERED, why->now);
	else
		server_left(why, connection);
}

static void shut_down(struct why *why, struct connection *connection,
		      const struct etap_ev_socket *socket)
{
	struct job *job = why_job(why, connection->job);

	if (socket->end != connection->client_end && job && job->pieces)
		why_reply_ended(why, job, SERVER_CLOSED, why->now);
}

static void socket_changed(struct why *why, struct why_thread *thread,
			   const struct trace_record *record)
{
	const struct etap_ev_socket *socket = record->data;
	struct connection *connection = why_connection(why, socket->channel) ?:
						why_connection_by_first(why, socket->first[0]);

	if (socket->change == ETAP_SOCKET_CONNECT && !thread->idle)
		connecting(why, thread, socket);
	if (socket->change == ETAP_SOCKET_ACCEPT && socket->channel && !thread->idle)
		why_connection_of(why, socket->channel, socket->end & 1, 0)->service->reader =
			thread->id;
	if (!connection)
		return;
	switch (socket->change) {
	case ETAP_SOCKET_ESTABLISHED:
		why_handshake_ends(why, connection);
		if (socket->end != connection->client_end)
			why_listener_admits(why, connection);
		break;
	case ETAP_SOCKET_ACCEPT:
		connection->unaccepted = false;
		break;
	case ETAP_SOCKET_SHUTDOWN:
		shut_down(why, connection, socket);
		break;
	case ETAP_SOCKET_FAILED:
		why_hang_up(why, connection, WHY_ABANDONED, why->now);
		break;
	case ETAP_SOCKET_CLOSE:
		closed(why, connection, socket);
		break;
	case ETAP_SOCKET_PEER_FINISHED:
	case ETAP_SOCKET_RESET:
		if (connection->peer_maybe_remote)
			peer_left(why, connection, socket);
		break;
	default:
		break;
	}
}

/* This is all that shows of a request from another machine, if its server never reads it. */
static void arrived(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_arrive *arrive = record->data;
	const unsigned int end = arrive->end & 1;
	struct connection *connection =
		arrive->channel ? why_connection_of(why, arrive->channel, end, !end) : NULL;

	if (!connection || end == connection->client_end)
		return;
	if (!connection->asked.time && connection->peer_maybe_remote)
		connection->asked = (struct message){ .time = why->now };
	if (!connection->asked.arrived)
		connection->asked.arrived = why->now;
	connection->asks += !connection->asked.sender;
	if (connection->asked.time && !connection->asked.sender)
		why_unread_grows(
			why, connection,
			(struct byte_range){ arrive->offset, arrive->offset + arrive->bytes });
}

/* Without a record of each close, a process that ends shows that it has closed its connection. */
static void exited(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_exit *exit = record->data;
	struct connection *connection = why_connection(why, thread->caller.connection);
	const struct job *job = connection ? why_job(why, connection->job) : NULL;
	uint64_t asked;

	if (!exit->last || !connection)
		return;
	if (connection->type != ETAP_CHANNEL_UDP && why_is_recorded(why, ETAP_EV_IPC_SOCKET))
		return;
	/* A shell's child that only sends leaves the connection to its parent. */
	asked = connection->asked.time ?: job ? job->sent : why->now;
	if ((job && job->end && !connection->asked.time) ||
	    why_time_waiting(thread, asked, why->now) >= PAUSE)
		why_hang_up(why, connection, WHY_ABANDONED, why->now);
}

/* Nothing shows when, or whether, the copy reaches another machine: the first may have. */
static void resent(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_tcp *tcp = record->data;
	struct connection *connection = why_connection_by_first(why, tcp->first);
	const unsigned int end = tcp->end & 1;
	struct overlay lost = { .end = why->now, .state = WHY_RETRANSMITTING };
	struct job *job;

	if (!connection)
		return;
	if (tcp->syn) {
		lost.start = connection->handshake.began;
		if (lost.start)
			why_trouble(why, connection, LANE_REQUEST, lost);
		return;
	}
	lost.start = connection->last_sent[end];
	lost.guess = connection->peer_maybe_remote;
	if (!lost.start)
		return;
	why_trouble(why, connection, end == connection->client_end ? LANE_REQUEST : LANE_REPLY,
		    lost);
	job = why_job(why, connection->job);
	if (end == connection->client_end || !job || job->closed || !job->replies)
		return;
	job->reply_resent = true;
	if (connection->peer_known_remote && job->outcome == WHY_ANSWERED &&
	    !connection->client_finished) {
		why_job_reopen(job);
		job->end = job->active = why->now;
	}
}

static void found_no_room(struct why *why, struct why_thread *thread,
			  const struct trace_record *record)
{
	const struct etap_ev_tcp *tcp = record->data;
	struct connection *connection = why_connection_by_first(why, tcp->first);

	if (connection && tcp->end != connection->client_end && !connection->reply_full)
		connection->reply_full = why->now;
}

const struct detector why_network_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_IPC_SOCKET, "ipc.socket", socket_changed),
				  NEEDS(ETAP_EV_IPC_ARRIVE, "ipc.arrive", arrived),
				  NEEDS(ETAP_EV_TASK_EXIT, "task.exit", exited),
				  NEEDS(ETAP_EV_NET_RETRANSMIT, "net.retransmit", resent),
				  NEEDS(ETAP_EV_NET_FULL, "net.full", found_no_room)),
};
