// SPDX-License-Identifier: GPL-2.0 OR MIT
/* ipc.socket: how each end of a TCP connection begins and ends. All hooks run under its lock. */
#include <trace/events/sock.h>
#include <trace/events/tcp.h>

#include "parts.h"
#include "tcp_socket.h"

/* A change is about a connection rather than a thread, so no thread needs to be flagged. */
static bool is_wanted(const struct sock *sk)
{
	return (READ_ONCE(etap_status[ETAP_EV_IPC_SOCKET]) & ETAP_MONITORED) && sk_is_tcp(sk) &&
	       !sk_is_mptcp(sk);
}

static void emit(const struct sock *sk, struct etap_ev_socket *record)
{
	struct etap_channel_end self = {}, peer = {};

	etap_tcp_describe(sk, &self, &peer);
	memcpy(record->address, peer.address, sizeof(record->address));
	record->port = self.port;
	record->peer_port = peer.port;
	etap_emit(ETAP_EV_IPC_SOCKET, record, sizeof(*record));
}

static void report_attempt(const struct sock *sk, u32 syn, enum etap_socket_change change)
{
	struct etap_ev_socket record = { .first[ETAP_TCP_CLIENT] = syn + 1, .change = change };

	if (is_wanted(sk))
		emit(sk, &record);
}

static void report_on(const struct sock *sk, const struct etap_channel *channel, u8 end,
		      enum etap_socket_change change)
{
	struct etap_ev_socket record = { .change = change, .end = end };

	if (!channel)
		return;
	record.channel = channel->id;
	memcpy(record.first, channel->about.first, sizeof(record.first));
	emit(sk, &record);
}

/* For a connection that already has a channel. */
static void report(const struct sock *sk, enum etap_socket_change change)
{
	const struct etap_channel *channel;
	u8 end;

	if (!is_wanted(sk) || sk->sk_state == TCP_LISTEN || sk->sk_state == TCP_SYN_SENT)
		return;
	channel = etap_tcp_find_channel(sk, &end);
	report_on(sk, channel, end, change);
}

/* Without TCP's own hooks, nothing would end the channel. */
static void report_new(const struct sock *sk, enum etap_socket_change change)
{
	const struct etap_channel *channel;
	u8 end;

	if (!is_wanted(sk) || !READ_ONCE(etap_tcp_hooks.attached))
		return;
	channel = etap_tcp_show_end(sk, &end);
	report_on(sk, channel, end, change);
}

ETAP_DEFINE_ENTRY(on_connect)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);

	report_attempt(sk, tcp_sk(sk)->write_seq, ETAP_SOCKET_CONNECT);
}

static void on_state(void *data, const struct sock *sk, const int before, const int state)
{
	if (state == TCP_ESTABLISHED)
		report_new(sk, ETAP_SOCKET_ESTABLISHED);
	else if (before == TCP_SYN_SENT && state == TCP_CLOSE && sk_is_tcp(sk) &&
		 tcp_sk(sk)->segs_out)
		report_attempt(sk, tcp_sk(sk)->snd_una, ETAP_SOCKET_FAILED);
}

ETAP_DEFINE_ENTRY(on_accept)
{
	report_new((void *)etap_arg(regs, 0), ETAP_SOCKET_ACCEPT);
}

ETAP_DEFINE_ENTRY(on_shutdown)
{
	if ((int)etap_arg(regs, 1) & SEND_SHUTDOWN)
		report((void *)etap_arg(regs, 0), ETAP_SOCKET_SHUTDOWN);
}

ETAP_DEFINE_ENTRY(on_close)
{
	report((void *)etap_arg(regs, 0), ETAP_SOCKET_CLOSE);
}

ETAP_DEFINE_ENTRY(on_fin)
{
	report((void *)etap_arg(regs, 0), ETAP_SOCKET_PEER_FINISHED);
}

static void on_reset(void *data, struct sock *sk)
{
	report(sk, ETAP_SOCKET_RESET);
}

static struct etap_hook connect_hook = { ETAP_FUNCTION(on_connect, "tcp_connect(sock *)") };
static struct etap_hook state_hook = { ETAP_TRACEPOINT(inet_sock_set_state, on_state) };
static struct etap_hook shutdown_hook = { ETAP_FUNCTION(on_shutdown, "tcp_shutdown(sock *, int)") };
static struct etap_hook close_hook = { ETAP_FUNCTION(on_close, "__tcp_close(sock *)") };
static struct etap_hook fin_hook = { ETAP_FUNCTION(on_fin, "tcp_fin(sock *)") };
static struct etap_hook reset_hook = { ETAP_TRACEPOINT(tcp_receive_reset, on_reset) };
/* It needs CONFIG_SECURITY_NETWORK. */
static struct etap_hook accept_hook = { ETAP_FUNCTION(on_accept, "security_sock_graft(sock *)"),
					.optional = true };

struct etap_hook etap_tcp_change_hooks = {
	.parts = ETAP_HOOKS(&reset_hook, &fin_hook, &close_hook, &shutdown_hook, &accept_hook,
			    &state_hook, &connect_hook),
};
