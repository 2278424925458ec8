/* SPDX-License-Identifier: MIT */
/* Jobs: requests as the analysis remembers them, and the parts that find them. */
#ifndef ETAP_ANALYSIS_WHY_JOB_H
#define ETAP_ANALYSIS_WHY_JOB_H

#include <etap/ipc.h>

#include "analysis/why/why.h"
#include "trace/clock.h"

struct why_thread;

/* How long a request may be silent, and still go on. */
#define QUIET (5 * NS_PER_S)

/* A request, while it is open and for as long as a segment may name it. */
struct job {
	uint32_t id, parent;
	uint64_t number, voucher;
	uint64_t start, read, end; /* end is 0 until there is one */
	uint64_t active; /* when anything last happened to it */
	uint64_t lost_before, lost;
	uint64_t connection;
	uint64_t first_pause; /* the end of the reply's first burst */
	uint32_t client, reader, replier,
		first_replier; /* threads; a voucher ends with its replier */
	uint32_t name, peer; /* texts */
	uint32_t messages, pauses;
	uint32_t adopters, borrower;
	uint32_t span_number, span_depth;
	uint64_t result_at; /* when a reply was last read for it */
	uint8_t kind; /* enum why_kind */
	bool closed, counted, remote, guess, parent_guessed;
	bool began_earlier, unfinished, doubtful; /* a doubtful one is not reported */
	uint8_t text_size;
	char *text;
};

/* What is known of a thread as the client of others. */
struct caller {
	uint64_t connection; /* of its latest request */
};

struct connections {
	struct map by_key, messages;
};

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
void why_job_free(void *job);

/* vouchers.c */
void why_feed_adopt(struct why *why, struct why_thread *thread, const struct etap_ev_adopt *adopt);
void why_adopt(struct why *why, struct why_thread *thread, struct job *job);
void why_borrow(struct why *why, struct why_thread *thread, const struct etap_ev_message *message,
		uint32_t sender, uint64_t sent);
void why_voucher_settle(struct why *why, struct job *job);

/* app_spans.c */
void why_feed_span(struct why *why, struct why_thread *thread, const struct trace_record *record);

/* messages.c */
void why_connections_start(struct connections *connections);
void why_connections_free(struct connections *connections);
void why_feed_send(struct why *why, struct why_thread *thread, const struct trace_record *record);
void why_feed_receive(struct why *why, struct why_thread *thread,
		      const struct trace_record *record);
/* Forgets stale messages and connections. Returns when the oldest unread request was sent. */
uint64_t why_messages_sweep(struct why *why);

/* sweep.c */
/* Live: reports the slow requests that are unlikely to go on. */
void why_hurry(struct why *why);
void why_sweep(struct why *why);
void why_close_jobs(struct why *why, bool (*ripe)(const struct why *why, const struct job *job));

#endif
