// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Chooses the work that a send carries. In order: what the thread holds; the oldest unanswered
 * request of the connection; what the thread had at connect(); what it has borrowed. Whatever the
 * traffic does not prove is marked as a guess, and the mark survives every later hop.
 */
#include "carry.h"

#include <linux/pid_namespace.h>

#include "importance.h"

/* A send of this size probably filled a buffer, and more of the same reply will follow. */
#define LARGE_SEND 4096
#define MAX_OWED 1024

static struct etap_replies *replies_of(const struct etap_message *message)
{
	struct etap_channel *channel = message->channel;

	return channel && channel->two_way ? &channel->replies[message->end] : NULL;
}

static u16 role_of(const struct etap_message *message)
{
	return message->channel->about.ends[message->end].flags;
}

static void owe(struct etap_replies *replies, u32 requests)
{
	replies->owed = min_t(u32, replies->owed + requests, MAX_OWED);
}

static void drop_oldest(struct etap_replies *replies)
{
	replies->oldest = (replies->oldest + 1) % ETAP_MAX_UNANSWERED;
	replies->waiting--;
}

/* A request that is still open may be what the thread works on, whatever it read last. */
static bool has_other_request(const struct etap_actor *actor)
{
	const u32 unanswered =
		etap_epoch_count(atomic64_read(&actor->unanswered), READ_ONCE(etap_ipc_epoch));

	return unanswered > 1 ||
	       (unanswered && !etap_work_same(&actor->latest_request, &actor->borrowed));
}

void etap_carry_settle(struct etap_replies *replies)
{
	const struct task_struct *reader = current;
	struct etap_thread *thread;

	if (!replies->reader)
		return;
	rcu_read_lock();
	if (replies->reader != (u32)current->pid)
		reader = pid_task(find_pid_ns((int)replies->reader, &init_pid_ns), PIDTYPE_PID);
	thread = reader ? etap_thread_find(reader) : NULL;
	if (thread)
		etap_epoch_count_add(&thread->actor.unanswered, -1);
	rcu_read_unlock();
	replies->reader = 0;
}

static void take_borrowed(const struct etap_actor *actor, struct etap_note *note)
{
	note->work = actor->borrowed;
	if (actor->guessed || actor->slept || actor->arrivals != 1 || has_other_request(actor))
		note->flags |= ETAP_IPC_GUESS;
}

static void take_request(struct etap_replies *replies, struct etap_note *note)
{
	struct etap_request *request = &replies->unanswered[replies->oldest];
	const bool several = replies->waiting > 1;

	note->work = request->work;
	note->flags |= ETAP_IPC_REPLY;
	if (request->guess || several || replies->crowded ||
	    (replies->owed && !etap_work_same(&request->work, &replies->answered)))
		note->flags |= ETAP_IPC_GUESS;
	replies->crowded = several;
	replies->answered = request->work;
	replies->replying = true;
	if (replies->owed)
		replies->owed--;
	/* Messages in a row may be one request in pieces, or many that each get a reply. */
	if (--request->count && several)
		return;
	owe(replies, request->count);
	drop_oldest(replies);
}

/* With every request answered, a send is the rest of the last reply, or something new. */
static void take_after_reply(const struct etap_actor *actor, struct etap_replies *replies,
			     struct etap_note *note)
{
	note->flags |= ETAP_IPC_GUESS;
	if (replies->owed || replies->large ||
	    actor->borrowed.voucher == replies->answered.voucher) {
		note->work = replies->answered;
		note->flags |= ETAP_IPC_REPLY;
	} else {
		note->work = actor->borrowed;
	}
	if (replies->owed)
		replies->owed--;
}

static void take_unasked(const struct etap_message *message, const struct etap_replies *replies,
			 struct etap_note *note)
{
	const struct etap_actor *actor = message->actor;
	struct etap_tag connected;

	if (replies && !replies->has_sent && message->socket &&
	    etap_tag_get(message->socket, ETAP_TAG_CONNECT, &connected, true)) {
		if (!etap_work_none(&connected.note.work)) {
			note->work = connected.note.work;
			note->flags |= connected.note.flags;
			return;
		}
		note->flags |= ETAP_IPC_GUESS;
	}
	/* splice() sends a pipe's bytes on before it takes them out. */
	if (unlikely(actor->splicing)) {
		const struct etap_mark *next = etap_pipe_next(actor->splicing);

		if (next && !actor->refusing) {
			note->work = next->note.work;
			note->flags &= ~ETAP_IPC_GUESS;
			note->flags |= next->note.flags & ETAP_IPC_GUESS;
			/* The rest of these bytes came in later messages. */
			if (message->bytes > next->end - next->start)
				note->flags |= ETAP_IPC_GUESS;
		}
		return;
	}
	take_borrowed(actor, note);
	/* It may answer a request from before the capture, or one for which there was no room. */
	if (replies ? role_of(message) & ETAP_END_ACCEPTED : !(note->flags & ETAP_IPC_ONEWAY))
		note->flags |= ETAP_IPC_GUESS;
}

static void take_held(const struct etap_actor *actor, struct etap_note *note)
{
	if (actor->held.label)
		note->work.label = actor->held.label;
	if (actor->held.voucher)
		note->work.voucher = actor->held.voucher;
	/* The mark is about the voucher, or without one about the label. */
	if (actor->held.voucher || (actor->held.label && !note->work.voucher))
		note->flags &= ~ETAP_IPC_GUESS;
}

/* io_uring may make a send long after it was asked for, when the thread works for another. */
static bool may_be_deferred(void)
{
#ifdef CONFIG_IO_URING
	return current->io_uring || (current->flags & PF_IO_WORKER);
#else
	return false;
#endif
}

void etap_carry_send(struct etap_message *message)
{
	struct etap_replies *replies = replies_of(message);
	struct etap_actor *actor = message->actor;
	struct etap_note *note = &message->note;

	if (replies && replies->waiting) {
		take_request(replies, note);
		if (!replies->waiting) {
			etap_carry_settle(replies);
			actor->latest_request = (struct etap_work){};
		}
	} else if (replies && replies->replying) {
		take_after_reply(actor, replies, note);
	} else {
		take_unasked(message, replies, note);
	}
	take_held(actor, note);
	if (unlikely(may_be_deferred()) && (actor->held.voucher || !(note->flags & ETAP_IPC_REPLY)))
		note->flags |= ETAP_IPC_GUESS;
	actor->arrivals = 0;
	if (!replies)
		return;
	replies->has_sent = true;
	if (!(note->flags & ETAP_IPC_REPLY) &&
	    !((note->flags & ETAP_IPC_GUESS) && (role_of(message) & ETAP_END_ACCEPTED)))
		replies->asked = note->work;
}

void etap_carry_signal(struct etap_message *message)
{
	if (message->note.flags & ETAP_IPC_KERNEL)
		return;
	take_borrowed(message->actor, &message->note);
	take_held(message->actor, &message->note);
}

void etap_carry_connect(const void *socket)
{
	const struct etap_actor *actor = etap_actor();
	struct etap_tag tag = {};

	if (!actor)
		return;
	take_borrowed(actor, &tag.note);
	take_held(actor, &tag.note);
	if (may_be_deferred())
		tag.note.flags |= ETAP_IPC_GUESS;
	etap_tag_put(socket, ETAP_TAG_CONNECT, &tag);
}

void etap_carry_sent(const struct etap_message *message)
{
	const struct etap_note *note = &message->note;
	struct etap_replies *replies = &message->channel->replies[message->end];
	struct etap_actor *actor = message->actor;

	replies->large = message->bytes >= LARGE_SEND;
	if (note->flags & ETAP_IPC_PART)
		return;
	if (unlikely(replies->important))
		etap_importance_settle(replies, 1);
	if (!(note->flags & ETAP_IPC_REPLY))
		return;
	if (replies->answered.voucher == actor->borrowed.voucher)
		actor->replied = true;
	if (actor->borrowed.label && replies->answered.label == actor->borrowed.label) {
		actor->borrowed.label = 0;
		etap_actor_announce(actor, current, 0);
	}
}

static bool is_request(const struct etap_replies *replies, u16 role, const struct etap_note *note)
{
	const bool accepted = role & ETAP_END_ACCEPTED;
	const bool has_asked = !etap_work_none(&replies->asked);

	if (note->flags & ETAP_IPC_ONEWAY)
		return false;
	if ((note->flags & ETAP_IPC_REPLY) && (has_asked || !accepted))
		return false;
	if (etap_work_none(&note->work))
		return accepted;
	/* A wrong guess in a reply must not turn the client into the server. */
	if ((note->flags & ETAP_IPC_GUESS) && (role & ETAP_END_CONNECTED))
		return false;
	return !etap_work_same(&note->work, &replies->asked);
}

static void queue_request(struct etap_replies *replies, const struct etap_work *work, bool guess)
{
	struct etap_request *request = &replies->unanswered[(replies->oldest + replies->waiting +
							     ETAP_MAX_UNANSWERED - 1) %
							    ETAP_MAX_UNANSWERED];

	if (replies->waiting && etap_work_same(&request->work, work)) {
		request->count = min(request->count + 1, MAX_OWED);
		request->guess |= guess;
		return;
	}
	if (replies->waiting == ETAP_MAX_UNANSWERED) {
		owe(replies, replies->unanswered[replies->oldest].count);
		drop_oldest(replies);
	}
	request =
		&replies->unanswered[(replies->oldest + replies->waiting++) % ETAP_MAX_UNANSWERED];
	*request = (struct etap_request){ .work = *work, .count = 1, .guess = guess };
}

void etap_carry_receive(const struct etap_message *message)
{
	const struct etap_note *note = &message->note;
	const bool guess = note->flags & ETAP_IPC_GUESS;
	const bool part = note->flags & ETAP_IPC_PART;
	struct etap_replies *replies = replies_of(message);
	struct etap_actor *actor = message->actor;
	struct etap_work work = note->work;

	if (unlikely(actor->refusing))
		work.voucher = 0;
	if (replies && !part) {
		replies->replying = false;
		if (is_request(replies, role_of(message), note)) {
			if (!replies->reader) {
				replies->reader = current->pid;
				etap_epoch_count_add(&actor->unanswered, 1);
			}
			actor->latest_request = work;
			queue_request(replies, &work, guess);
		}
	}
	/* More of the message that the thread already works for is no new arrival. */
	if (actor->arrivals < 2 &&
	    !(part && actor->arrivals && etap_work_same(&work, &actor->borrowed)))
		actor->arrivals++;
	if (actor->reading)
		return;
	actor->reading = true;
	actor->received = note->work.voucher;
	actor->borrowed = work;
	actor->guessed = guess;
	actor->slept = false;
	actor->replied = false;
	etap_actor_announce(actor, current, 0);
}
