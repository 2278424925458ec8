// SPDX-License-Identifier: MIT
/* Requests that the app marks with a voucher: from its first adoption to its last. */
#include "analysis/why/model.h"

/* Lets go of the thread's voucher and takes @job, if that is not NULL. */
void why_adopt(struct why *why, struct why_thread *thread, struct job *job)
{
	struct job *old = why_job(why, thread->voucher_job);
	struct segment *segment;

	if (job && job->closed)
		job = NULL;
	if (old == job)
		return;
	if (old && !old->closed) {
		old->adopters--;
		why_job_ends(why, old, thread, why->now);
	}
	thread->voucher_job = job ? job->id : 0;
	if (!job) {
		/* Back to the request in which the voucher was made, if it is still open. */
		const struct job *outer = why_job(why, old->parent);

		why_mark(why, thread,
			 outer && !outer->end && outer->reader == thread->id ? outer->id : 0,
			 SEGMENT_REPLIED);
		return;
	}
	segment = why_mark(why, thread, job->id, SEGMENT_READ);
	/* No thread had it meanwhile, so it lay in a queue of the app's. */
	if (!job->adopters && job->end) {
		segment->flags |= SEGMENT_ADOPTED;
		segment->other = job->replier;
		segment->sent = job->end;
	}
	job->adopters++;
	job->active = why->now;
}

static struct job *open_voucher(struct why *why, uint64_t voucher)
{
	struct job *job = why_job(why, map_value(&why->vouchers, voucher));

	return job && !job->closed ? job : NULL;
}

static struct job *start_voucher(struct why *why, const struct why_thread *thread,
				 const struct etap_ev_adopt *adopt)
{
	const struct trace_name *name =
		trace_name(why->trace, ETAP_NAME_VOUCHER, adopt->voucher, why->now);
	const struct etap_voucher_name *data = name ? name->data : NULL;
	bool before = adopt->flags & ETAP_ADOPT_EARLIER;
	const struct job *outer = why_job(why, thread->job);
	struct job *job;

	job = why_job_new(why, WHY_VOUCHER,
			  before ? earlier(later(why->begin, thread->born), why->now) : why->now);
	job->began_earlier = before;
	job->voucher = adopt->voucher;
	job->client = thread->id;
	if (data)
		job->name = why_text_id(why, data->name, strnlen(data->name, sizeof(data->name)));
	if (outer && outer->kind != WHY_VOUCHER && !outer->end) {
		job->parent = outer->id;
		job->parent_guessed = thread->open_jobs > 1;
	}
	xmap_insert(&why->vouchers, adopt->voucher)->value = job->id;
	return job;
}

void why_feed_adopt(struct why *why, struct why_thread *thread, const struct etap_ev_adopt *adopt)
{
	struct job *job = NULL;

	if (adopt->flags & ETAP_ADOPT_BORROWED)
		return;
	if (adopt->voucher)
		job = open_voucher(why, adopt->voucher) ?: start_voucher(why, thread, adopt);
	why_adopt(why, thread, job);
}

/* A worker is done with a message when it goes back to wait for the next one. */
static void give_back(struct why *why, struct why_thread *thread, const struct segment *wait)
{
	struct job *job = why_job(why, thread->borrowed);

	if (job && !job->closed)
		why_job_ends(why, job, thread,
			     wait && wait->job == job->id ? wait->start : why->now);
	thread->borrowed = 0;
}

/* A voucher lives on in the thread that takes it from a pipe or a queue. */
void why_borrow(struct why *why, struct why_thread *thread, const struct etap_ev_message *message,
		uint32_t sender, uint64_t sent)
{
	struct segment *segment;
	struct job *job;

	if (thread->voucher_job || (message->flags & (ETAP_IPC_SAME_READ | ETAP_IPC_PART)))
		return;
	if (thread->borrowed && thread->borrowed_from == message->channel) {
		const struct segment *wait = why_last_sleep(thread);

		give_back(why, thread,
			  wait && segment_end(thread, wait) >= sent && wait->start <= sent &&
					  wait->other == sender ?
				  wait :
				  NULL);
		why_mark(why, thread, 0, SEGMENT_REPLIED);
	}
	job = open_voucher(why, message->voucher);
	if (!job || !sender || (message->flags & (ETAP_IPC_GUESS | ETAP_IPC_REFUSED)))
		return;
	thread->borrowed = job->id;
	thread->borrowed_from = message->channel;
	job->borrower = thread->id;
	job->active = why->now;
	segment = why_mark(why, thread, job->id, SEGMENT_ADOPTED);
	segment->other = sender;
	segment->sent = sent;
}

/* Gives a voucher its end, as it is about to be reported. */
void why_voucher_settle(struct why *why, struct job *job)
{
	struct why_thread *thread = why_thread(why, job->borrower);

	if (thread && thread->borrowed == job->id && last_segment(thread)->state == WHY_ASLEEP &&
	    !(last_segment(thread)->flags & SEGMENT_IN_NANOSLEEP))
		give_back(why, thread, last_segment(thread));
	if (job->adopters) {
		thread = why_thread(why, job->client);
		/* If the thread that made it is done, what it left running is not part of the request. */
		if (thread && thread->voucher_job == job->id) {
			why_job_ends(why, job, thread, why->now);
			job->unfinished = true;
		}
		job->doubtful = job->unfinished && job->began_earlier;
	}
	if (map_value(&why->vouchers, job->voucher) == job->id)
		map_remove(&why->vouchers, job->voucher);
}
