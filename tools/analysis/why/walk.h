/* SPDX-License-Identifier: MIT */
/*
 * The walk goes back from a request's end to its start. Each function accounts for exactly the time
 * that it is given, from its end to its start, which is what makes the steps sum to the latency.
 */
#ifndef ETAP_ANALYSIS_WHY_WALK_H
#define ETAP_ANALYSIS_WHY_WALK_H

#include "analysis/why/tree.h"

#define MAX_DEPTH 1000
/* Without credit, a whole request is estimated from about this many moments. */
#define MOMENTS 32

/*
 * A walk pays one credit for each segment that it visits. At 0 it gives up detail, and estimates
 * shares from moments. It may still overdraw by a constant, and the more for what matters more, so
 * that an estimate lands on the right threads.
 */
#define FLOOR_FOR_CPUS (-MOMENTS) /* one look for each moment: who had the CPU, or an overlay */
#define FLOOR_FOR_PATH (-4 * MOMENTS) /* which thread had the request in hand */
#define FLOOR_FOR_SET_ASIDE (-8 * MOMENTS) /* where an event loop's wait began; within the path */

struct walk {
	struct why *why;
	uint64_t latency;
	uint64_t
		follows_children_from; /* the request's start; 0 for an exchange, which has errands */
	int64_t credit;
	unsigned int depth;
	bool sampled;
};

/* Where in the tree, and on whose behalf, time is being accounted for. */
struct scope {
	struct walk *walk;
	uint64_t from, to; /* time outside this is left out */
	uint64_t weight; /* what each nanosecond stands for */
	uint32_t parent; /* a step */
	uint32_t job; /* whose path this is */
	const struct job *foreign; /* set if that is not the request being explained, nor a part */
	const struct job *remote; /* or NULL: the call to another machine that is waited for */
	bool guess;
};

enum mode {
	OWN, /* the thread is on the request's path */
	UNREAD, /* it has yet to take the request up */
	FOLLOWED, /* the path is waiting for it */
};

/* walk.c */
/* Returns the scope below the new step; its parent is TREE_TOP if nothing may go there. */
struct scope walk_add(const struct scope *scope, struct step_key key, const struct job *job,
		      uint64_t from, uint64_t to);
/* For a step that no thread's timeline stands behind, and that so does not know of gaps. */
void walk_add_around_gaps(const struct scope *scope, struct step_key key, uint64_t from,
			  uint64_t to);
/* NULL unless the recording has all of the thread's scheduling. */
struct why_thread *walk_thread(const struct scope *scope, uint32_t id);
/* Whether the segment's work was for the scope's job, or for one that belongs with it. */
bool walk_is_own(const struct scope *scope, const struct segment *segment);
/*
 * Accounts for time as what @segment says, or as what is laid over it. @job is the other request
 * that it was for, or NULL.
 */
void walk_add_segment(const struct scope *scope, struct why_thread *thread,
		      const struct segment *segment, const struct job *job, uint64_t from,
		      uint64_t to);
/* The same, with no regard to overlays or to what a wait was for. Returns as walk_add() does. */
struct scope walk_add_plain(const struct scope *scope, struct why_thread *thread,
			    const struct segment *segment, const struct job *job, uint64_t from,
			    uint64_t to);
/* Accounts for one segment. @since and @sender are those of the unread message. */
void walk_piece(const struct scope *scope, struct why_thread *thread, const struct segment *segment,
		uint64_t from, uint64_t to, enum mode mode, uint32_t sender, uint64_t since);
/* Accounts for time by the timeline of @thread, which may be NULL. */
void walk_visit(const struct scope *scope, struct why_thread *thread, uint64_t from, uint64_t to,
		enum mode mode, uint32_t sender);

/* waits.c */
/* Accounts for a segment by what it waited for, if it is a sleep and its end does not show that. */
void walk_wait(const struct scope *scope, struct why_thread *thread, const struct segment *segment,
	       const struct job *job, uint64_t from, uint64_t to);

/* path.c */
/* Accounts for the work on the scope's job, which @first took up and @thread had in hand at @to. */
void walk_serve(const struct scope *scope, struct why_thread *thread, uint32_t first, uint64_t from,
		uint64_t to);

/* children.c */
/* If a child's exit ended @wait at @end, when that child began; else 0. */
uint64_t walk_child_birth(const struct scope *scope, const struct why_thread *thread,
			  const struct segment *wait, uint64_t end);
/* Accounts for time by what that child did. */
void walk_child(const struct scope *scope, struct why_thread *thread, const struct segment *wait,
		uint64_t from, uint64_t to);

/* walk_behind.c */
/* Whether no thread had @job in hand in that time, while those that served it read other requests. */
bool walk_lay_idle(const struct scope *scope, const struct job *job, uint64_t from, uint64_t to);
/* For a job that lay idle: the request that it seems to have waited for, or NULL. */
const struct job *walk_request_ahead(const struct scope *scope, const struct job *job,
				     uint64_t from, uint64_t to);
/* Accounts for the time up to the reply to @ahead. */
void walk_behind(const struct scope *scope, const struct job *job, const struct job *ahead,
		 uint64_t from);

/* walk_exchange.c */
/* Accounts for an exchange from @from up to @to, when @replier sent a piece of the reply. */
void walk_exchange(const struct scope *outer, const struct job *job, uint32_t replier,
		   uint64_t from, uint64_t to);

#endif
