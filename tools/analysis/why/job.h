/* SPDX-License-Identifier: MIT */
/* Jobs: requests as the analysis remembers them, and the parts that find them. */
#ifndef ETAP_ANALYSIS_WHY_JOB_H
#define ETAP_ANALYSIS_WHY_JOB_H

#include <etap/ipc.h>

#include "analysis/messages/sends.h"
#include "analysis/why/app_spans.h"
#include "analysis/why/why.h"
#include "trace/clock.h"

struct why_thread;

/* A reply that has been silent for this long is over, unless something shows that it is not. */
#define QUIET (5 * NS_PER_S)
/* A silence of this length, with nothing left to read, is a pause and not a slow transfer. */
#define PAUSE (10 * NS_PER_MS)

/* What is kept of a reply that has paused. */
struct pieces {
	uint64_t first_end, first_replied; /* of its first burst */
	uint64_t longest_pause;
	uint64_t prior_end, prior_replied; /* of the burst before the latest */
	uint64_t latest_bytes; /* in the latest burst */
	uint32_t first_replier, prior_replier;
	uint32_t pauses;
	uint32_t prompted; /* pauses that ended just after the server had read another's request */
	bool stream;
	bool may_be_farewell; /* the latest burst came on a connection that seemed idle */
	bool settled; /* what followed the last piece has been taken into account */
};

/* Offsets in one direction of a TCP connection. A datagram's start at 0. */
struct byte_range {
	uint64_t start, end;
};

/* Where an exchange's request lies. crossing.h explains the ids. */
struct on_wire {
	uint64_t connection;
	struct byte_range bytes;
	uint64_t operation_end; /* of the message that held its operation */
	uint32_t stream;
	/* Of the operations in that message: the first one's job, which counts them, and its own place. */
	uint32_t leader, batch, place;
	bool datagram;
};

/* A request, while it is open and for as long as a segment may name it. */
struct job {
	uint32_t id, parent;
	uint64_t number, voucher;
	/*
	 * In order of time. An exchange starts before it is sent if its client had to connect, and
	 * ends when the last piece of the reply arrives. @replied and @end are 0 until there is one.
	 */
	uint64_t start, sent, arrived, read, replied, end;
	uint64_t active; /* when anything last happened to it */
	uint64_t result_at; /* when a reply was last read for it */
	uint64_t lost_before, lost;
	uint64_t connection;
	uint64_t calling; /* the connection of the latest call that was made for it */
	struct on_wire wire;
	struct pieces *pieces; /* or NULL */
	struct job_span *span; /* or NULL */
	struct why_request
		*explained; /* or NULL: its report, held back in case the reply goes on */
	uint32_t client, reader, replier; /* threads; a voucher ends with its replier */
	uint32_t name, peer; /* texts */
	uint32_t previous; /* the exchange before it on its connection, or else with its service */
	uint32_t last_call,
		earlier_call; /* its calls, latest first; and its place in its parent's */
	uint32_t operation, status; /* texts */
	uint32_t carrier,
		next_rider; /* as operations.h explains; a carrier has its first rider here */
	uint32_t lanes; /* of its connection, if the network has had trouble with that */
	union {
		struct {
			uint32_t messages, replies; /* sent by its client, and by its server */
			uint32_t calls, results; /* sent for it to other servers, and read back */
		};
		struct {
			uint32_t adopters, borrower;
			uint32_t span_number;
			uint16_t span_depth; /* as in its record */
			bool span_is_kernels;
		};
	};
	uint8_t kind; /* enum why_kind */
	uint8_t outcome; /* enum why_outcome */
	uint8_t protocol; /* enum operation_protocol */
	bool has_operation : 1; /* though its text may be unknown */
	bool failed : 1;
	bool framed : 1; /* a record of its reply will end it */
	bool mixed : 1; /* another operation than its own rides on it */
	bool closed : 1;
	bool is_command : 1; /* its threads hold it as they would a voucher */
	bool counted : 1; /* among its reader's open jobs */
	bool doubtful : 1; /* it may be no request at all, and is not reported */
	bool guess : 1;
	bool parent_guessed : 1;
	bool errand_guessed : 1; /* a process was started for it while other requests were open */
	bool began_earlier : 1;
	bool start_unknown : 1;
	bool arrival_guessed : 1; /* from a wake-up, for the request or for the reply */
	bool unfinished : 1;
	bool unread : 1; /* by its server, so @reader is at best a guess */
	bool server_unseen : 1; /* on another machine, or left out of the recording */
	bool follows_read : 1; /* its client sent it right after a read on the same connection */
	bool follows_push : 1; /* and what it had read was no reply */
	bool trails : 1; /* it followed at once on a message that had no reply yet */
	bool result_read : 1; /* its client has read some of the reply */
	bool overtaken : 1; /* by a later request on its connection */
	bool multiplexed : 1;
	bool loopback : 1;
	bool reply_resent : 1; /* since its client last read */
	bool announced : 1; /* live: it has been reported as provisional */
	uint8_t text_size;
	char *text;
	char *traceparent; /* or NULL */
};

/* A few members of a struct message. */
struct message_brief {
	uint64_t time, arrived;
	uint32_t sender;
	struct byte_range bytes;
};

/* What is known of a thread as an end of connections. */
struct caller {
	uint64_t connection; /* of its latest request */
	uint32_t last_call; /* its latest exchange that was made for no job */
	uint64_t read_from; /* the connection of its latest read, or 0 */
	struct message_brief last_read;
	bool read_as_server;
};

struct connections {
	struct map by_key;
	struct map by_first; /* TCP's, by the first sequence number of the end that connected */
	struct map services;
	struct sends sends;
	struct map unsent; /* by thread: the records of operations that wait for its next send */
	struct map operation_texts; /* by the key of a name: a text */
	uint32_t last_lanes;
};

static inline bool why_job_is_adopted(const struct job *job)
{
	return job->kind == WHY_VOUCHER && job->adopters;
}

/* jobs.c */
struct job *why_job_new(struct why *why, enum why_kind kind, uint64_t start);
/* The outermost exchange that @job was made for, through any proxies; or else @job. */
const struct job *why_job_origin(const struct why *why, const struct job *job);
/* Whether one is the other, or was made for it. */
bool why_jobs_related(const struct why *why, uint32_t a, uint32_t b);
void why_job_ends(struct why *why, struct job *job, const struct why_thread *thread, uint64_t time);
void why_job_answered(struct why *why, struct job *job);
/* Reports it, if it has an end. */
void why_job_close(struct why *why, struct job *job);
/* Explains it now, but holds the report back until it is closed: its reply may yet go on. */
void why_job_shelve(struct why *why, struct job *job);
void why_job_reopen(struct job *job);
/* Live: reports an exchange that is still open, as it stands. */
void why_job_announce(struct why *why, struct job *job);
void why_job_free(void *job);

/* crossing.c */
struct why_crossing why_crossing_of(const struct why *why, const struct job *job);

/* vouchers.c */
void why_feed_adopt(struct why *why, struct why_thread *thread, const struct etap_ev_adopt *adopt);
void why_adopt(struct why *why, struct why_thread *thread, struct job *job);
void why_borrow(struct why *why, struct why_thread *thread, const struct etap_ev_message *message,
		uint32_t sender, uint64_t sent);
void why_voucher_settle(struct why *why, struct job *job);

/* errands.c */
void why_errand_pass_on(struct why *why, const struct why_thread *parent, struct why_thread *child,
			bool is_process);
/* The exchange for which @thread was started, if that is still open; else 0. */
uint32_t why_errand(const struct why *why, const struct why_thread *thread);
/* @thread has read what @sender, on an errand for job @id, sent at @sent. */
void why_errand_reports(struct why *why, struct why_thread *thread, uint32_t id, uint32_t sender,
			uint64_t sent);

/* children.c */
void why_note_birth(const struct why *why, const struct why_thread *creator,
		    struct why_thread *thread, bool is_process);
void why_note_arguments(struct why *why, struct why_thread *thread,
			const struct trace_record *record);
/* @thread has loaded a program. If that is the recorded command, its request begins. */
void why_start_command(struct why *why, struct why_thread *thread);

/* app_spans.c */
void why_feed_span(struct why *why, struct why_thread *thread, const struct trace_record *record);

/* messages.c */
void why_feed_send(struct why *why, struct why_thread *thread, const struct trace_record *record);
void why_feed_receive(struct why *why, struct why_thread *thread,
		      const struct trace_record *record);

/* operation_records.c */
/* For an event that a tool has defined. Returns false unless it is one of analysis/operation.h. */
bool why_feed_operation(struct why *why, const struct trace_record *record);

/* connections.c */
void why_connections_start(struct connections *connections);
/* Forgets stale connections. Returns when the oldest request that is no job yet began. */
uint64_t why_connections_sweep(struct why *why);
void why_connections_free(struct connections *connections);

/* sweep.c */
/* Live: reports the slow requests that are unlikely to go on. */
void why_hurry(struct why *why);
void why_sweep(struct why *why);

#endif
