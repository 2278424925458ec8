// SPDX-License-Identifier: MIT
/*
 * Cuts the traffic of a connection into exchanges, and labels what threads do with the exchange
 * that it is for. An exchange opens when the server reads, as nothing can be answered sooner.
 */
#include "analysis/why/exchange.h"

/* A silence of this length, with nothing left to read, is a pause and not a slow transfer. */
#define PAUSE (10 * NS_PER_MS)
/* A reply with this many pauses is a stream, and its request ended with the first burst. */
#define STREAM_PAUSES 4
#define RELABEL_REACH 4096

static struct job *start(struct why *why, struct connection *connection,
			 const struct message *message)
{
	struct job *job = why_job_new(why, WHY_EXCHANGE, message->time);
	const struct job *parent = why_job(why, message->job);

	job->connection = connection->key;
	job->name = connection->name;
	job->peer = connection->far ? connection->peer : 0;
	job->client = message->sender;
	job->voucher = message->voucher;
	job->guess = connection->roles_guessed;
	job->messages = 1;
	if (message->sender)
		job->lost_before = message->lost_before;
	if (parent && (parent->kind != WHY_EXCHANGE || !parent->end || parent->end > job->start)) {
		job->parent = parent->id;
		job->parent_guessed = message->job_guessed;
	}
	if (message->text_size) {
		job->text = xmalloc(message->text_size);
		job->text_size = message->text_size;
		memcpy(job->text, message->text, message->text_size);
	}
	connection->job = job->id;
	return job;
}

static void serves(struct why_thread *thread, const struct connection *connection)
{
	thread->shared |= thread->served && thread->served != connection->key;
	thread->served = connection->key;
}

/* When bytes from another machine came in: at the wake-up if they caused one, or else now. */
static uint64_t arrival(const struct why *why, const struct why_thread *thread,
			const struct connection *connection)
{
	const struct segment *sleep = why_last_sleep(thread);

	if (!sleep || sleep->state != WHY_ON_NETWORK || sleep->detail != connection->peer ||
	    sleep == last_segment(thread))
		return why->now;
	for (const struct segment *next = sleep + 1; next <= last_segment(thread); next++)
		if (next->flags & SEGMENT_MARKS)
			return why->now;
	return sleep[1].start;
}

/* Whether a message goes on with an unanswered request, or follows one that wanted no answer. */
static bool continues(const struct why *why, const struct connection *connection,
		      const struct job *job, const struct message *message, bool part)
{
	if (!job || job->closed || job->end || job->lost_before != why->counts.lost)
		return false;
	return part || message->time < connection->last_read + PAUSE;
}

void why_request_read(struct why *why, struct why_thread *thread, struct connection *connection,
		      const struct message *message, bool part)
{
	struct job *job = why_job(why, connection->job);

	serves(thread, connection);
	thread->read_request = true;
	if (continues(why, connection, job, message, part)) {
		job->messages += !part;
		job->active = why->now;
	} else if (part && job && job->end && !job->closed) {
		/* The rest of a pipeline, of which the server has answered the first commands. */
		job->active = why->now;
		job->messages++;
	} else {
		why_job_close(why, job);
		connection->job = 0;
		if (message->answers_push)
			return;
		job = start(why, connection, message);
		if (connection->far)
			job->start = arrival(why, thread, connection);
		job->began_earlier = !message->sender && job->start == why->begin;
		job->guess |= !message->sender && !connection->far;
		job->read = why->now;
		job->reader = thread->id;
		job->counted = true;
		thread->open_jobs++;
	}
	connection->pushed = false;
	connection->last_read = why->now;
	if (thread->job != job->id)
		why_mark(why, thread, job->id, SEGMENT_READ);
}

/*
 * A reply shows what its thread had been working for, where no read did: in a pool's worker, after
 * a timer, or after a nested reply whose parent was guessed wrongly.
 */
static void relabel(struct why *why, struct why_thread *thread, struct job *job)
{
	struct segment *first = thread->segments, *segment = last_segment(thread);
	uint32_t wrong = 0;

	if (segment - first > RELABEL_REACH && !job->began_earlier)
		first = segment - RELABEL_REACH;
	for (struct segment *mark = segment; mark >= first && mark->start >= job->read; mark--) {
		struct job *nested = mark->flags & SEGMENT_RESULT ? why_job(why, mark->via) : NULL;

		if (nested && nested->start >= job->read && job->result_at <= job->end &&
		    (!nested->parent || nested->parent_guessed) &&
		    (!nested->voucher || !job->voucher || nested->voucher == job->voucher)) {
			struct job *robbed = why_job(why, mark->job);

			if (robbed)
				robbed->result_at = 0;
			wrong = mark->job;
			nested->parent = job->id;
			nested->parent_guessed = !nested->voucher || !job->voucher;
		}
		if ((mark->flags & (SEGMENT_MARKS | SEGMENT_LISTENING)) || mark == first)
			break;
	}
	for (; segment->start >= job->read && (!segment->job || segment->job == wrong); segment--) {
		if ((segment->flags & SEGMENT_LISTENING) && thread->open_jobs > 1)
			break;
		segment->job = job->id;
		if ((segment->flags & (SEGMENT_MARKS | SEGMENT_LISTENING)) || segment == first ||
		    segment->state == WHY_LOST)
			break;
	}
}

/* Whether a message from the server is more of the reply that it has begun. */
static bool extends(struct why *why, const struct why_thread *thread,
		    const struct connection *connection, struct job *job)
{
	const struct segment *sleep = why_last_sleep(thread);

	if (why->counts.lost != job->lost_before + job->lost || why->now - job->active >= QUIET)
		return false;
	if (why->now - job->active < PAUSE || connection->unread_reply ||
	    why_jobs_related(why, thread->job, job->id))
		return true;
	if (thread->read_request && thread->shared)
		return false;
	/* The other machine has made room for more. */
	if (connection->far && sleep && (sleep->flags & SEGMENT_BY_NETWORK))
		return true;
	if (!job->pauses++) {
		job->first_pause = job->end;
		job->first_replier = job->replier;
	}
	if (job->pauses < STREAM_PAUSES)
		return true;
	job->end = job->first_pause;
	job->replier = job->first_replier;
	return false;
}

/* The first word on a connection greets, pushes, or answers a request from before the capture. */
static struct job *unasked(struct why *why, struct connection *connection)
{
	struct job *job = start(why, connection, &(struct message){ .time = why->begin });

	job->lost_before = 0;
	job->began_earlier = job->guess = job->doubtful = true;
	return job;
}

struct job *why_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection)
{
	struct job *job = why_job(why, connection->job);

	if (!connection->spoke[0] && !connection->spoke[1]) {
		if (thread->read_request)
			return NULL;
		job = unasked(why, connection);
	} else if (!job || job->closed || (job->end && !extends(why, thread, connection, job))) {
		why_job_close(why, job);
		connection->pushed = connection->spoke[connection->client_end];
		return NULL;
	}
	serves(thread, connection);
	if (!why_jobs_related(why, thread->job, job->id) || job->result_at <= job->end)
		relabel(why, thread, job);
	why_job_answered(why, job);
	why_job_ends(why, job, thread, why->now);
	why_mark(why, thread, thread->span_job ?: thread->voucher_job, SEGMENT_REPLIED);
	return job;
}

static struct job *far_reply(struct why *why, struct why_thread *thread,
			     struct connection *connection)
{
	struct job *job = why_job(why, connection->job);

	if (connection->asked.sender) {
		why_job_close(why, job);
		job = start(why, connection, &connection->asked);
		job->remote = true;
		connection->asked.sender = 0;
	} else if (!job || job->closed) {
		return NULL;
	} else if (why->now - job->active >= PAUSE) {
		/* From here, a late piece of the reply and a push look alike. */
		if (why->now - job->active >= QUIET || ++job->pauses >= STREAM_PAUSES)
			return NULL;
		job->guess = true;
	}
	why_job_ends(why, job, NULL, arrival(why, thread, connection));
	return job;
}

/* A client that has slept since before the capture, and is woken by this, was waiting for it. */
static void confirm(const struct why *why, const struct why_thread *thread, struct job *job)
{
	const struct segment *sleep = why_last_sleep(thread);

	job->client = thread->id;
	if (sleep && sleep->start <= why->begin && sleep->other == job->replier)
		job->doubtful = false;
}

void why_reply_read(struct why *why, struct why_thread *thread, struct connection *connection,
		    const struct message *message)
{
	struct job *job =
		connection->far ? far_reply(why, thread, connection) : why_job(why, message->job);
	struct segment *segment;
	struct job *parent;

	connection->asked.sender = 0;
	thread->read_push = !job;
	if (job && job->doubtful)
		confirm(why, thread, job);
	if (!job || job->doubtful)
		return;
	job->client = job->client ?: thread->id;
	job->active = why->now;
	parent = why_job(why, job->parent);
	if (parent && parent->closed)
		parent = NULL;
	if (parent)
		parent->result_at = why->now;
	segment = why_mark(why, thread, parent ? parent->id : thread->voucher_job, SEGMENT_RESULT);
	segment->via = job->id;
	segment->other = message->sender;
	segment->sent = job->remote ? job->end : message->time;
}
