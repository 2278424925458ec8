/* SPDX-License-Identifier: MIT */
/* Connections, the messages on them, and the parts that cut those into exchanges. */
#ifndef ETAP_ANALYSIS_WHY_EXCHANGE_H
#define ETAP_ANALYSIS_WHY_EXCHANGE_H

#include "analysis/why/model.h"

/* Less time than this, between a send and its arrival, is the kernel's work and no network's. */
#define NOTABLE_DELAY (2 * NS_PER_MS)
/* Over loopback, a segment that is held back waits for one of TCP's timers. None is this short. */
#define SHORTER_THAN_TCP_TIMERS (30 * NS_PER_MS)
/* Of the calls that overlap on one connection, so many are told apart. HTTP/2 allows about 100. */
#define MAX_OVERLAPPING 256

struct message {
	struct pending_send pending;
	uint64_t time; /* of its send; if that is unknown, of its arrival or else its read */
	uint64_t arrived; /* 0 if that is not known */
	uint64_t voucher, lost_before;
	struct byte_range bytes;
	uint32_t sender; /* a thread; 0 if the send is unknown */
	uint32_t job; /* of a request, the one that its sender worked for; of a reply, its own */
	bool request;
	bool reports; /* it is the output of a process that was started for @job */
	bool job_guessed, arrival_guessed;
	bool follows_read, follows_push, trails; /* as in a job */
	uint8_t text_size;
	char text[WHY_TEXT_SIZE];
};

/* What all connections to one address have shown of its server. */
struct service {
	uint32_t answered, ignored; /* requests; those that were overtaken and never answered */
	uint32_t reader; /* the thread that read the latest */
	uint32_t finished; /* the latest whose client has read a reply */
	bool greets; /* it has spoken first, as soon as a client was connected */
};

/* A TCP handshake, until the connection's first request has taken it over. */
struct handshake {
	uint64_t began, ended; /* @ended is 0 while it goes on */
	uint32_t job; /* that the connecting thread worked for */
};

/* The network's trouble with a connection is laid over it in lanes, one for each part of a request. */
enum lane {
	LANE_REQUEST,
	LANE_SERVER, /* while the server sends its reply */
	LANE_REPLY,
	LANES
};

struct connection {
	uint64_t key, used;
	uint64_t identity; /* as in a struct why_exchange_id */
	uint64_t unread_reply; /* bytes */
	uint64_t last_sent[2], last_read[2]; /* by each end */
	uint64_t client_left; /* when the client closed its end; 0 if it was not the first */
	uint64_t client_finished; /* when a FIN came from a client on another machine */
	uint64_t server_finished; /* when a server whose sends may not be recorded closed its end */
	uint64_t reply_full; /* when the server's latest send found no room, or 0 */
	/* The first request that the server has not been seen to read; its time is 0 if none. */
	struct message asked;
	struct handshake handshake;
	struct service *service, own_service;
	struct operations *operations; /* NULL until it has had one */
	uint32_t job; /* the latest exchange */
	uint32_t unread_job; /* @asked, if that has been made an exchange already */
	uint32_t *overtaken, nr_overtaken; /* earlier exchanges that are still open, oldest first */
	uint32_t asks; /* messages from the client since the latest reply */
	uint32_t answered, ignored; /* as for a service */
	uint32_t balanced; /* exchanges in a row that had one message each way */
	uint32_t first; /* its key in by_first, or 0 */
	uint32_t lanes; /* 0 until the network has had trouble with it */
	uint32_t kind, name, peer; /* texts: "tcp", "tcp :5432", and the remote end's address */
	uint8_t type; /* enum etap_channel_type */
	uint8_t client_end;
	bool oneway;
	bool loopback;
	bool peer_maybe_remote; /* no socket has been seen at the other end yet */
	bool peer_known_remote; /* bytes have come from another machine */
	bool to_name_server;
	bool roles_guessed;
	bool unaccepted; /* it lies in a listener's queue */
	bool awaits_greeting; /* nobody has spoken, and @asked stands for the client's connect */
	bool spoke[2];
	bool pushed; /* the server's last message was not asked for */
	bool reply_lay_unread; /* the bytes that the client read last had waited for it */
	bool multiplexed; /* an overtaken request has been answered */
	bool closed;
};

static inline struct connection *why_connection(const struct why *why, uint64_t key)
{
	return map_get(&why->connections.by_key, key);
}

static inline bool is_stream(const struct connection *connection)
{
	return connection->type != ETAP_CHANNEL_UDP && connection->type != ETAP_CHANNEL_UNIX_DGRAM;
}

static inline bool is_open_call(const struct job *job)
{
	return job && !job->closed && !job->end;
}

/* connections.c */
/* Makes it if it is new. A thread of this machine uses @end; @sender is the end that speaks. */
struct connection *why_connection_of(struct why *why, uint64_t channel, unsigned int end,
				     unsigned int sender);
/* The TCP connection whose client's first byte has the number @first, or NULL. */
struct connection *why_connection_by_first(const struct why *why, uint32_t first);
/* Makes one whose handshake begins now, and that so has no channel yet. */
struct connection *why_connection_dialled(struct why *why, uint32_t first);
/* Names it after what is known of its channel by now. A thread of this machine uses @end. */
void why_connection_rename(struct why *why, struct connection *connection, unsigned int end);
void why_connection_name(struct why *why, struct connection *connection,
			 const struct etap_channel_name *name, unsigned int end);
/* The thread that is most likely to read what is sent to the server, or 0. */
uint32_t why_likely_reader(const struct why *why, const struct connection *connection);

/* exchanges.c */
/* Fills in what @message says of an exchange. */
void why_exchange_describe(const struct why *why, struct job *job,
			   const struct connection *connection, const struct message *message);
struct job *why_exchange_start(struct why *why, struct connection *connection,
			       const struct message *message);
/* Makes @job, which may be NULL, the connection's latest exchange. */
void why_take_turn(struct why *why, struct connection *connection, struct job *job);
/* Notes that @thread is a server of the connection. */
void why_serves(struct why_thread *thread, const struct connection *connection);
/* Makes an exchange of the request that the server has not been seen to read. NULL if none. */
struct job *why_exchange_unread(struct why *why, struct connection *connection);
/* Notes that @thread calls a server, and in @message for which job. */
void why_call_begins(struct why *why, struct why_thread *thread,
		     const struct connection *connection, struct message *message);
void why_request_sent(struct why *why, struct why_thread *thread, struct connection *connection,
		      struct message *message, bool part);
void why_request_read(struct why *why, struct why_thread *thread, struct connection *connection,
		      const struct message *message, bool part);

/* crossing.c */
/* The request of @job begins with @message. */
void why_locate(struct job *job, const struct connection *connection,
		const struct message *message);
/* The request of @job, which may be NULL, has @more bytes. */
void why_request_grows(struct job *job, struct byte_range more);
/* Likewise for the latest request that was sent, or has arrived, and may be no job yet. */
void why_unread_grows(const struct why *why, struct connection *connection, struct byte_range more);

static inline struct byte_range bytes_of(const struct trace_record *record)
{
	const struct etap_ev_message *message = record->data;
	const uint64_t offset = record->event->fixed_size >= sizeof(*message) ? message->offset : 0;

	return (struct byte_range){ offset, offset + message->bytes };
}

/* replies.c */
/* Returns the exchange that the message answers, or NULL. */
struct job *why_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection, bool part);
/* Labels the work for a reply whose end a record will tell. @job may be NULL. */
void why_framed_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection, struct job *job);
void why_reply_read(struct why *why, struct why_thread *thread, struct connection *connection,
		    const struct message *message);

/* overlap.c */
/* A later request has come. Closes @job, which may be NULL, unless a reply to it may yet follow. */
void why_overtake(struct why *why, struct connection *connection, struct job *job);
/* The exchange for which @thread now sends; @thread is NULL for a server that is not seen. */
struct job *why_exchange_answered(struct why *why, struct why_thread *thread,
				  struct connection *connection);

/* pieces.c */
/* Whether @thread has worked for @job, and waited for no other, since it last sent for it. */
bool why_is_at_work_on(const struct why *why, struct why_thread *thread, const struct job *job);
/* Whether a message from the server is more of a reply. @thread is NULL if the server is unseen. */
bool why_reply_extends(struct why *why, struct why_thread *thread,
		       const struct connection *connection, struct job *job);
/* Whether a reply that is silent now is likely to have more pieces. */
bool why_reply_may_go_on(const struct why *why, const struct job *job);
/* Whether the client has done nothing but wait since it read the latest piece. */
bool why_client_awaits_more(const struct why *why, const struct job *job);
/* @bytes have been sent for @job, which may be NULL. */
void why_reply_grows(struct job *job, uint32_t bytes);

enum reply_ending {
	CLIENT_ASKED_AGAIN,
	CLIENT_CLOSED,
	SERVER_CLOSED,
	CAPTURE_ENDED,
};

/* Decides whether a reply with pauses was a stream, now that no more of it will be seen. */
void why_reply_ended(const struct why *why, struct job *job, enum reply_ending ending,
		     uint64_t time);
/* Whether the reply has begun, and has stalled while both its ends are still busy with it. */
bool why_reply_is_cut_short(const struct why *why, const struct job *job);
/* The server closes now. If the client has been waiting for just that, the reply ends here. */
void why_reply_ends_with_close(struct why *why, struct job *job);
/* If the reply is a stream, ends @job with its first burst. Returns how long it went on, or 0. */
uint64_t why_cut_stream(struct job *job);

/* outcomes.c */
/* How long @thread slept in that time for something other than time; 0 if it did other requests. */
uint64_t why_time_waiting(struct why_thread *thread, uint64_t from, uint64_t to);
bool why_stayed_awake(struct why_thread *thread, uint64_t from, uint64_t to);

/* Many messages want no reply: a log's line, a metric, an acknowledgement. */
enum expectation {
	WANTS_NO_REPLY,
	MAY_WANT_A_REPLY,
	WANTS_A_REPLY
};

/* Fills in what can be said of the server of an exchange that nobody has been seen to read. */
void why_note_unread(const struct why *why, struct job *job, const struct connection *connection);
/* What is to be made of an exchange that had no reply by @time. */
enum expectation why_expectation(const struct why *why, const struct job *job, uint64_t time);
/* The latest request on @connection, which may be NULL, if it has no reply; perhaps in @spare. */
const struct job *why_open_request(const struct why *why, const struct connection *connection,
				   struct job *spare);
/* Makes exchanges of the requests that have lain unread since before @time. */
void why_open_unread(struct why *why, uint64_t time);
/* Ends an exchange with the part of its reply that it has had, if that is cut short. */
void why_leave_half_answered(struct why *why, struct job *job, enum why_outcome outcome);
/* Ends an exchange that is still open now. Returns false if nobody was waiting for it. */
bool why_leave_unanswered(struct why *why, struct job *job);
/* The reply met a socket that its client had closed at @time. */
void why_reply_refused(struct job *job, uint64_t time);
/* When the client of a datagram stopped waiting for a reply; 0 if it has not, or for a stream. */
uint64_t why_datagram_timed_out(const struct why *why, const struct job *job);
/* One end has closed the connection, at @time. */
void why_hang_up(struct why *why, struct connection *connection, enum why_outcome outcome,
		 uint64_t time);

/* causes/network.c */
/* Lays trouble over a lane of the connection. */
void why_trouble(struct why *why, struct connection *connection, enum lane lane,
		 struct overlay overlay);

/* The connection has been made, unless that was known. */
void why_handshake_ends(struct why *why, struct connection *connection);
/* The first message on the connection is from @end. */
void why_first_word(struct why *why, struct connection *connection, unsigned int end);
/* Where no record shows a connect, finds one in the sleep before a first request. */
void why_handshake_infer(struct why *why, const struct why_thread *thread,
			 struct connection *connection);

/* causes/backlog.c */
/* The connection has entered its listener's queue. */
void why_listener_admits(struct why *why, struct connection *connection);

static inline uint64_t lane_key(uint32_t lanes, enum lane lane)
{
	return (uint64_t)lanes * LANES + lane;
}

#endif
