// SPDX-License-Identifier: MIT
/*
 * Waits for a pooled connection. No record shows a pool, but its effect does: a request lies idle
 * for as long as a connection is other clients', and goes out on it the moment that it is free. A
 * limit on connections has the same effect, with a new connection in the place of each old one.
 */
#include "analysis/why/walk_calls.h"

/* The connection may have been nobody's for this share of the wait, as it changed hands. */
#define FREE_SHARE 8

/* A client keeps a connection between two of its calls, as in a transaction. */
static bool is_kept_between(const struct why *why, const struct job *first, const struct job *next)
{
	const struct job *holder = why_job_origin(why, next);

	return holder != next &&
	       (!first || why_job_origin(why, first)->connection == holder->connection);
}

/* Calls that merely follow each other, as in any busy proxy, did not stand in line. */
static bool waited_for(const struct why *why, const struct job *next, const struct job *user)
{
	const struct job *waiter = why_job(why, next->parent);
	const struct why_thread *first = why_thread(why, user->client);
	const struct why_thread *second = why_thread(why, next->client);

	return user->end && user->start < next->start && first && second &&
	       first->who.pid == second->who.pid &&
	       (!waiter || waiter->start <= user->end || is_kept_between(why, user, next));
}

static bool was_held(const struct scope *scope, const struct job *call, uint64_t from)
{
	const struct why *why = scope->walk->why;
	const struct job *own = why_job_origin(why, call), *next = call;
	uint64_t spare = (call->start - from) / FREE_SHARE;

	while (next->start > from) {
		const struct job *user = why_job(why, next->previous);
		const uint64_t free =
			next->start - (user ? earlier(later(user->end, from), next->start) : from);

		if (scope->walk->credit-- < FLOOR_FOR_SET_ASIDE)
			return false;
		if (next == call || !is_kept_between(why, user, next)) {
			if (free > spare)
				return false;
			spare -= free;
		}
		if (!user || user->end <= from)
			return next != call;
		if (!waited_for(why, next, user) ||
		    why_job_origin(why, user)->connection == own->connection)
			return false;
		next = user;
	}
	return true;
}

/* A thread that waits or works for the job itself shows by its own timeline what held it up. */
static bool lay_idle(const struct scope *scope, const struct job *call, uint64_t from)
{
	struct why_thread *thread = walk_thread(scope, call->client);
	const struct segment *middle =
		thread ? why_segment_before(thread, from + (call->start - from) / 2) : NULL;

	return middle && !is_unrecorded(middle) && !(middle->job && walk_is_own(scope, middle));
}

/* Returns the scope below, in which time is spent for @user. */
static struct scope add_wait(const struct scope *scope, const struct job *call,
			     const struct job *user, uint32_t other, uint64_t from, uint64_t to)
{
	struct scope below = walk_add(scope,
				      (struct step_key){ .thread = call->client,
							 .other = other,
							 .state = WHY_IN_POOL,
							 .guess = true },
				      user, from, to);

	below.foreign = user;
	return below;
}

bool walk_pool(const struct scope *scope, const struct job *call, uint64_t from)
{
	const struct why *why = scope->walk->why;
	const struct job *next = call;

	if (call->start < from + PAUSE || !call->previous || !lay_idle(scope, call, from) ||
	    !was_held(scope, call, from))
		return false;
	while (next && next->start > from) {
		const struct job *user = why_job(why, next->previous);
		const uint64_t free = user ? earlier(later(user->end, from), next->start) : from;
		const bool kept = next != call && is_kept_between(why, user, next);
		const uint32_t holder = kept ? why_job_origin(why, next)->client : 0;
		struct scope below =
			add_wait(scope, call, kept ? next : NULL, holder, free, next->start);

		if (holder && below.parent != TREE_TOP)
			walk_visit(&below, walk_thread(scope, holder), free, next->start, FOLLOWED,
				   0);
		if (free == from)
			break;
		below = add_wait(scope, call, user, user->replier, later(user->start, from), free);
		if (below.parent != TREE_TOP)
			walk_exchange(&below, user, user->replier, below.from, below.to);
		next = user;
	}
	return true;
}
