// SPDX-License-Identifier: MIT
/*
 * The path of a span with a handle. While a thread has it resumed, the path is that thread's. What
 * it waits for at other times, only the app knows. The thread that takes it up next is the best lead.
 */
#include "analysis/why/walk_calls.h"

/* Accounts for time by what @thread did, below a step that is marked as a guess. */
static void guess_from(const struct scope *scope, enum why_state state, uint32_t thread,
		       uint64_t from, uint64_t to)
{
	const struct step_key key = {
		.thread = thread, .other = thread, .state = state, .guess = true
	};
	const struct scope below = walk_add(scope, key, NULL, from, to);

	/* All that a thread does before it takes a suspended span up is other work. */
	if (below.parent != TREE_TOP)
		walk_visit(&below, walk_thread(scope, thread), from, to,
			   state == WHY_SUSPENDED ? UNREAD : OWN, 0);
}

/* A call that the span had made, and whose reply came before it was resumed, is what it awaited. */
static void walk_suspended(const struct scope *scope, const struct job *job, uint32_t resumer,
			   uint64_t from, uint64_t to)
{
	struct job spare;
	const struct job *call =
		from < to ? walk_open_call(scope, job, NULL, from + 1, &spare) : NULL;
	const uint64_t replied = call && call->replies && call->end <= to ? call->end : from;

	guess_from(scope, WHY_SUSPENDED, resumer, replied, to);
	if (call && replied > from)
		walk_call(scope, call, from, replied);
}

void walk_handle(const struct scope *outer, const struct job *job)
{
	const struct job_span *span = job->span;
	struct scope scope = *outer;
	uint32_t next = job->replier;
	uint64_t to = job->end;

	if (!span->nr_runs || span->too_many_runs) {
		guess_from(&scope, WHY_UNTRACKED, job->replier, job->start, to);
		return;
	}
	/* A resume or a suspend may be among the lost records. */
	scope.guess |= job->lost;
	for (const struct job_run *run = span->runs + span->nr_runs; run-- > span->runs;) {
		const uint64_t end = later(earlier(run->end, to), job->start);
		const uint64_t begin = later(earlier(run->begin, end), job->start);

		walk_suspended(&scope, job, next, end, to);
		walk_serve(&scope, walk_thread(&scope, run->thread), run->thread, begin, end);
		next = run->thread;
		to = begin;
	}
	walk_suspended(&scope, job, next, job->start, to);
}
