// SPDX-License-Identifier: MIT
/*
 * Calls that overlap on one connection, as in HTTP/2 or gRPC. No protocol is parsed: which call a
 * reply belongs to is found from what the server did before it sent, and is marked as a guess.
 */
#include "analysis/why/exchange.h"

/* A connection is used to one reply for each message after so many exchanges of that shape. */
#define HABIT 2
/* How far back a worker's timeline is searched for the moment at which it was handed its work. */
#define HANDOVER_REACH 256

static bool has_calls_out(const struct job *job)
{
	return job->calls > job->results;
}

/* Calls that are read together are one exchange, and are owed a reply each. */
static bool is_owed_a_reply(const struct job *job)
{
	return job->messages > job->replies;
}

static bool has_a_result_to_pass_on(const struct job *job)
{
	return job->result_at > job->replied;
}

static bool may_get_a_reply(const struct connection *connection, const struct job *job)
{
	if (!job->end || has_calls_out(job))
		return true;
	if (connection->multiplexed && has_a_result_to_pass_on(job))
		return true;
	return connection->balanced >= HABIT && is_owed_a_reply(job);
}

static void forget_closed(const struct why *why, struct connection *connection)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < connection->nr_overtaken; i++) {
		const struct job *job = why_job(why, connection->overtaken[i]);

		if (job && !job->closed)
			connection->overtaken[kept++] = job->id;
	}
	connection->nr_overtaken = kept;
}

/* A call that has just been answered may have more pieces. */
static void close_finished(struct why *why, struct connection *connection)
{
	for (uint32_t i = 0; i < connection->nr_overtaken; i++) {
		struct job *job = why_job(why, connection->overtaken[i]);

		if (job && !may_get_a_reply(connection, job) && why->now - job->active >= PAUSE)
			why_job_close(why, job);
	}
	forget_closed(why, connection);
}

void why_overtake(struct why *why, struct connection *connection, struct job *job)
{
	if (!job || job->closed || job->framed)
		return;
	if (job->end && job->messages == 1)
		connection->balanced = job->replies == 1 ? connection->balanced + 1 : 0;
	if (!may_get_a_reply(connection, job) || job->lost_before != why->counts.lost ||
	    job->doubtful) {
		why_job_close(why, job);
		return;
	}
	job->overtaken = true;
	if (!job->end) {
		connection->ignored++;
		connection->service->ignored++;
	}
	if (!has_calls_out(job))
		why_job_answered(why, job);
	if (connection->nr_overtaken == MAX_OVERLAPPING) {
		why_job_close(why, why_job(why, connection->overtaken[0]));
		forget_closed(why, connection);
	}
	connection->overtaken = xreallocarray(connection->overtaken, connection->nr_overtaken + 1,
					      sizeof(*connection->overtaken));
	connection->overtaken[connection->nr_overtaken++] = job->id;
}

static struct job *on_connection(const struct why *why, uint32_t id,
				 const struct connection *connection)
{
	struct job *job = why_job(why, id);

	return job && !job->closed && job->connection == connection->key ? job : NULL;
}

/* The call that a worker was woken or started for, by a thread that had just read it. */
static struct job *handed_over(const struct why *why, const struct why_thread *worker,
			       const struct connection *connection)
{
	const struct segment *segment = last_segment(worker);

	for (unsigned int i = 0; i < HANDOVER_REACH && segment > worker->segments; i++, segment--) {
		const struct segment *wait = segment - 1;
		struct why_thread *giver;
		struct job *job;

		if (segment->flags & (SEGMENT_READ | SEGMENT_REPLIED))
			break;
		if (wait->state != WHY_WAITING && wait->state != WHY_UNBORN)
			continue;
		giver = wait->other ? why_thread(why, wait->other) : NULL;
		job = giver ? on_connection(why, why_segment_before(giver, segment->start)->job,
					    connection) :
			      NULL;
		if (job && is_owed_a_reply(job))
			return job;
	}
	return NULL;
}

/* The latest of the overtaken calls of which @test is true. */
static struct job *overtaken(const struct why *why, const struct connection *connection,
			     bool (*test)(const struct job *job))
{
	for (uint32_t i = connection->nr_overtaken; i--;) {
		struct job *job = why_job(why, connection->overtaken[i]);

		if (job && !job->closed && test(job))
			return job;
	}
	return NULL;
}

static bool has_a_first_result(const struct job *job)
{
	return !job->end && job->result_at;
}

static bool has_no_reply(const struct job *job)
{
	return !job->end;
}

/* Whether the latest call has had what it asked for, and the server has since turned from it. */
static bool is_done(const struct why *why, struct why_thread *thread,
		    const struct connection *connection, const struct job *latest)
{
	if (!latest || latest->closed)
		return true;
	if (!latest->end || is_owed_a_reply(latest))
		return false;
	if (connection->balanced >= HABIT)
		return true;
	return why->now - latest->active >= PAUSE &&
	       !(thread && why_is_at_work_on(why, thread, latest));
}

static struct job *choose(const struct why *why, struct why_thread *thread,
			  const struct connection *connection, struct job *latest)
{
	struct job *job = NULL, *earlier_call;

	if (thread) {
		job = on_connection(why, thread->job, connection);
		if (job && has_a_result_to_pass_on(job))
			return job;
		/* A server may read on before it sends what it has for an earlier call. */
		earlier_call = overtaken(why, connection,
					 connection->multiplexed ? has_a_result_to_pass_on :
								   has_a_first_result);
		if (earlier_call)
			return earlier_call;
		job = job ?: handed_over(why, thread, connection);
	}
	if (!job && is_done(why, thread, connection, latest))
		job = overtaken(why, connection, is_owed_a_reply);
	return job ?: latest;
}

static void mark_multiplexed(const struct why *why, struct connection *connection,
			     struct job *latest)
{
	if (connection->multiplexed)
		return;
	connection->multiplexed = true;
	if (latest && !latest->closed)
		latest->multiplexed = true;
	for (uint32_t i = 0; i < connection->nr_overtaken; i++)
		why_job(why, connection->overtaken[i])->multiplexed = true;
}

struct job *why_exchange_answered(struct why *why, struct why_thread *thread,
				  struct connection *connection)
{
	struct job *latest = why_job(why, connection->job), *job;

	if (!connection->nr_overtaken)
		return latest;
	close_finished(why, connection);
	job = choose(why, thread, connection, latest);
	if (job == latest) {
		/* The earlier one may have wanted no reply, or this may be that reply. */
		if (job && !job->closed && overtaken(why, connection, has_no_reply))
			job->guess = true;
		return job;
	}
	mark_multiplexed(why, connection, latest);
	if (!job->end) {
		connection->ignored -= !!connection->ignored;
		connection->service->ignored -= !!connection->service->ignored;
	}
	return job;
}
