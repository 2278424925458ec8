// SPDX-License-Identifier: MIT
/*
 * Processes that a server starts for a request, as with CGI. An event loop serves others while such
 * a child runs, so no wake-up need lead to it. Its output does.
 */
#include "analysis/why/exchange.h"

void why_errand_pass_on(struct why *why, const struct why_thread *parent, struct why_thread *child,
			bool is_process)
{
	struct job *job = why_job(why, parent->job);

	child->errand = parent->errand;
	/* A thread that serves one client shows by its own timeline what it waited for. */
	if (!is_process || !parent->shared || !is_open_call(job) || job->kind != WHY_EXCHANGE)
		return;
	child->errand = job->id;
	job->errand_guessed |= parent->open_jobs > 1;
}

uint32_t why_errand(const struct why *why, const struct why_thread *thread)
{
	const struct job *job = thread->errand ? why_job(why, thread->errand) : NULL;

	return job && !job->closed ? job->id : 0;
}

void why_errand_reports(struct why *why, struct why_thread *thread, uint32_t id, uint32_t sender,
			uint64_t sent)
{
	const struct job *job = why_job(why, id);
	const struct why_thread *server = job ? why_thread(why, job->reader) : NULL;
	struct segment *segment;

	if (!server || job->closed || server->who.pid != thread->who.pid)
		return;
	if (thread->job == id || thread->voucher_job)
		return;
	segment = why_mark(why, thread, id, SEGMENT_ADOPTED);
	segment->other = sender;
	segment->sent = sent;
}
