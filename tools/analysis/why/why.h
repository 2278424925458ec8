/* SPDX-License-Identifier: MIT */
/*
 * Finds the requests in a stream of records, and explains where each one's time went.
 *
 *	struct why *why = why_new(trace, &(struct why_options){ .done = callback });
 *
 *	while (trace_next(trace, &record) > 0)
 *		why_feed(why, record);
 *	why_finish(why);
 *	why_free(why);
 *
 * Feed it every record: filter the requests, not the stream.
 */
#ifndef ETAP_ANALYSIS_WHY_H
#define ETAP_ANALYSIS_WHY_H

#include "trace/trace.h"

enum why_cause {
	WHY_CPU,
	WHY_RUNQUEUE,
	WHY_QUEUED,
	WHY_LOCK,
	WHY_TIMER,
	WHY_DISK,
	WHY_FAULT,
	WHY_IRQ,
	WHY_REMOTE,
	WHY_UNKNOWN,
	WHY_CAUSES
};

/* What a step's thread was doing. The steps below one say what its @other was doing meanwhile. */
enum why_state {
	WHY_RUNNING,
	WHY_INTERRUPTED, /* detail: the interrupt */
	WHY_SPINNING, /* on a kernel lock */
	WHY_RUNNABLE, /* behind @other, if that is known */
	WHY_IN_TRANSIT, /* sent, and its reader not yet woken */
	WHY_BUSY, /* with something else; the steps below are the same thread's */
	WHY_WAITING, /* until @other woke it; detail: the signal or the kind of channel */
	WHY_LOCKED_OUT, /* by @other; detail: the kind of lock */
	WHY_ON_TIMER,
	WHY_ON_DISK, /* detail: the disk */
	WHY_ON_FAULT,
	WHY_ON_DEVICE, /* detail: the interrupt that woke it */
	WHY_ON_NETWORK, /* detail: the peer's address */
	WHY_UNBORN, /* @other had yet to start it */
	WHY_SET_ASIDE, /* the server went on with other requests, and nothing shows why */
	WHY_ASLEEP, /* nothing shows what woke it */
	WHY_LOST, /* records were lost */
	WHY_UNSEEN, /* not in the recording, or no longer remembered */
	WHY_OTHERS, /* the sum of steps too many to list */
};

struct why_who {
	uint32_t key; /* 0 for nobody: unknown, or on another machine */
	uint32_t pid, tid;
	char comm[20]; /* untrusted */
};

/* The texts in steps and requests are untrusted, NULL if absent, and valid until why_free(). */
struct why_step {
	uint64_t start; /* at depth 0; exact unless it or its neighbours have several pieces */
	uint64_t ns;
	uint64_t request; /* the other request that it worked for; 0 if none, or several */
	struct why_who who, other;
	struct why_who client; /* of that other request */
	const char *detail;
	const char *span; /* the app's innermost open span */
	const char *function; /* where most of its samples fell */
	uint32_t pieces; /* how many stretches were added up */
	uint16_t depth;
	uint8_t state; /* enum why_state */
	uint8_t cause; /* enum why_cause */
	bool guess;
};

/* Where most of the time was finally spent. */
struct why_culprit {
	struct why_who who;
	struct why_who client; /* the other client that it was working for */
	uint64_t request; /* that client's request, or 0 */
	uint64_t ns;
	uint32_t step; /* the index of its longest step */
	uint8_t cause; /* enum why_cause */
	uint8_t through; /* enum why_cause: how the request itself waited meanwhile */
	bool guess;
};

enum why_kind {
	WHY_EXCHANGE,
	WHY_VOUCHER,
	WHY_SPAN
};

#define WHY_TEXT_SIZE 64

struct why_request {
	uint64_t number; /* from 1; the same whenever one recording is read with the same @span */
	uint64_t parent; /* the request that it was made for, or 0 */
	uint64_t root; /* the outermost of those, or its own number */
	uint64_t start, latency;
	uint64_t voucher; /* or 0 */
	uint64_t root_voucher; /* the outermost that it, or a request that it was made for, has */
	uint64_t lost; /* records that were lost while it was open */
	uint64_t by_cause[WHY_CAUSES]; /* where the time was finally spent; sums to latency */
	struct why_who client, server;
	struct why_culprit culprit;
	uint32_t guesses; /* links that were guessed */
	uint32_t messages; /* that the client sent */
	uint8_t kind; /* enum why_kind */
	bool began_earlier; /* than the capture: the latency is a lower bound */
	bool unfinished; /* when the capture ended: likewise */
	bool parent_guessed;
	const char *peer; /* the address of an end that is on another machine */
	bool sampled; /* too many steps to visit: shares were estimated from evenly spaced moments */
	char name[2 * WHY_TEXT_SIZE]; /* "tcp :5432", or the voucher's or span's name; untrusted */
	uint8_t text_size;
	char text[WHY_TEXT_SIZE]; /* the first bytes that the client sent, if recorded */
	/*
	 * A tree in preorder. The steps of depth 0 are in order of time and sum to the latency.
	 * Those right below a step sum to it, longest first.
	 */
	uint32_t nr_steps;
	struct why_step *steps;
};

struct why_options {
	/* Gets each request once, in no set order. The request is valid during the call. */
	void (*done)(void *context, const struct why_request *request);
	/* Or NULL. Sees a request before it has steps or a culprit; false skips it. */
	bool (*wanted)(void *context, const struct why_request *request);
	void *context;
	const char *span; /* the app's spans of this name are requests too */
	uint64_t hurry_over; /* live: report a request this slow without waiting for more reply */
	size_t history; /* bytes to remember at most; 0 for the default */
};

struct why_counts {
	uint64_t requests;
	uint64_t messages;
	uint64_t switches;
	uint64_t spans; /* of any name */
	uint64_t unanswered; /* exchanges that were read and got no reply in the capture */
	uint64_t lost; /* records */
};

struct why *why_new(struct trace *trace, const struct why_options *options);
void why_feed(struct why *why, const struct trace_record *record);
/* Live: says that all up to @time was fed. */
void why_idle(struct why *why, uint64_t time);
/* Reports the requests that were waiting for more. */
void why_finish(struct why *why);
const struct why_counts *why_counts(const struct why *why);
void why_free(struct why *why);

/* One block, for free(). */
struct why_request *why_request_copy(const struct why_request *request);
const char *why_cause_name(enum why_cause cause);
const char *why_kind_name(enum why_kind kind);

#endif
