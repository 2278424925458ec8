/* SPDX-License-Identifier: MIT */
/*
 * Turns records into the lines of `etap spy`. A send's line, and all after it, wait for its
 * receive, so that it can name the receiver. The wait is measured in the records' own time: a live
 * stream and its recording give the same lines.
 */
#ifndef ETAP_ANALYSIS_MESSAGES_SPY_H
#define ETAP_ANALYSIS_MESSAGES_SPY_H

#include "analysis/messages/messages.h"
#include "analysis/scope.h"
#include "trace/limit.h"

/* Past this many waiting lines, the oldest send stops waiting. */
#define SPY_MAX_WAITING LIMIT(131072)

enum spy_level {
	SPY_ALL,
	SPY_USER,
	SPY_VOUCHER,
	SPY_NONE
};

enum spy_type {
	SPY_SEND,
	SPY_RECV,
	SPY_IMPDELV,
	SPY_ADOPT,
	SPY_IMPORTANCE,
	SPY_BOOST,
	SPY_UNBOOST,
	SPY_BACKGROUND,
	SPY_FORK,
	SPY_EXEC,
	SPY_EXIT,
	SPY_THREAD_CREATE,
	SPY_THREAD_EXIT,
	SPY_LOST,
};

struct spy_line {
	uint64_t time;
	uint64_t index; /* of its record in the stream, from 0 */
	uint64_t thread_voucher; /* if voucher_known */
	struct party process; /* of the record's thread */
	/* A message's other end; the child; whose priority or count changed; impdelv's donor. */
	struct party peer;
	uint32_t tid, peer_tid, cpu;
	uint8_t type; /* enum spy_type */
	bool voucher_known, voucher_guessed;
	uint16_t text_size;
	char *text; /* exec's path, adopt's name, a message's payload; or NULL. Untrusted */
	union {
		struct {
			uint64_t id, voucher, channel, delivery;
			uint32_t bytes;
			uint16_t flags; /* ETAP_IPC_*; a send has its receive's importance */
			uint8_t channel_type, signal, end;
			bool unsent;
		} message;
		struct {
			uint64_t id; /* of impdelv's message */
			struct party donor; /* PARTY_UNKNOWN if there is none */
			uint32_t donor_tid;
			int16_t old_prio, prio; /* in impdelv: the receiver's and the donor's */
			bool inherited;
		} boost;
		struct trace_ev_missed lost;
		struct etap_ev_exit exit;
		uint32_t adopt_flags;
		uint32_t count; /* of importance; for background, 0 or 1 */
	};
	uint8_t state; /* private */
};

struct spy_options {
	enum spy_level messages, lifecycle;
	uint64_t look_ahead;
	struct scope *scope;
	void (*line)(void *context, const struct spy_line *line);
	void *context;
};

struct spy_counts {
	uint64_t shown; /* sends and receives */
	uint64_t plain; /* those that only the level SPY_VOUCHER hid */
	uint64_t forgotten; /* see MESSAGES_MAX_PENDING */
};

struct spy *spy_new(struct trace *trace, const struct spy_options *options);
void spy_feed(struct spy *spy, const struct trace_record *record);
/* Says that all up to @time was fed. */
void spy_idle(struct spy *spy, uint64_t time);
const struct spy_counts *spy_counts(const struct spy *spy);
/* Gives the lines that still wait, frees @spy, and returns its last counts. */
struct spy_counts spy_finish(struct spy *spy);

/* Whether @level shows a message. @interesting: it has to do with a voucher or importance. */
static inline bool spy_level_shows(enum spy_level level, const struct party *a,
				   const struct party *b, bool interesting)
{
	return level == SPY_ALL || (level == SPY_USER && !a->in_kernel && !b->in_kernel) ||
	       (level == SPY_VOUCHER && interesting);
}

#endif
