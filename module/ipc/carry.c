// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Chooses the work that a send carries. In order: what the thread holds; the oldest unanswered
 * request of the connection; what the thread had at connect(); what it has borrowed. Whatever the
 * traffic does not prove is marked as a guess, and the mark survives every later hop.
 */
#include "carry.h"

#include "importance.h"

/* A send of this size probably filled a buffer, and more of the same reply will follow. */
#define LARGE_SEND 4096
#define MAX_OWED 1024

static struct etap_talk *talk_of(const struct etap_message *message)
{
	struct etap_channel *channel = message->channel;

	return channel && channel->two_way ? &channel->talks[message->end] : NULL;
}

static u16 role_of(const struct etap_message *message)
{
	return message->channel->about.ends[message->end].flags;
}

static void owe(struct etap_talk *talk, u32 requests)
{
	talk->owed = min_t(u32, talk->owed + requests, MAX_OWED);
}

static void drop_oldest(struct etap_talk *talk)
{
	talk->oldest = (talk->oldest + 1) % ETAP_TALK_DEPTH;
	talk->waiting--;
}

static void take_borrowed(const struct etap_actor *actor, struct etap_note *note)
{
	note->work = actor->borrowed;
	if (actor->guessed || actor->slept || actor->arrivals != 1)
		note->flags |= ETAP_IPC_GUESS;
}

static void take_request(struct etap_talk *talk, struct etap_note *note)
{
	struct etap_request *request = &talk->unanswered[talk->oldest];
	const bool several = talk->waiting > 1;

	note->work = request->work;
	note->flags |= ETAP_IPC_REPLY;
	if (request->guess || several || talk->crowded ||
	    (talk->owed && !etap_work_same(&request->work, &talk->answered)))
		note->flags |= ETAP_IPC_GUESS;
	talk->crowded = several;
	talk->answered = request->work;
	talk->replying = true;
	if (talk->owed)
		talk->owed--;
	/* Messages in a row may be one request in pieces, or many that each get a reply. */
	if (--request->count && several)
		return;
	owe(talk, request->count);
	drop_oldest(talk);
}

/* With every request answered, a send is the rest of the last reply, or something new. */
static void take_after_reply(const struct etap_actor *actor, struct etap_talk *talk,
			     struct etap_note *note)
{
	note->flags |= ETAP_IPC_GUESS;
	if (talk->owed || talk->large || actor->borrowed.voucher == talk->answered.voucher) {
		note->work = talk->answered;
		note->flags |= ETAP_IPC_REPLY;
	} else {
		note->work = actor->borrowed;
	}
	if (talk->owed)
		talk->owed--;
}

static void take_unasked(const struct etap_message *message, const struct etap_talk *talk,
			 struct etap_note *note)
{
	const struct etap_actor *actor = message->actor;
	struct etap_tag connected;

	if (talk && !talk->has_sent && message->socket &&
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
		const struct etap_note *next = etap_pipe_next(actor->splicing);

		if (next && !actor->refusing) {
			note->work = next->work;
			note->flags &= ~ETAP_IPC_GUESS;
			note->flags |= next->flags & ETAP_IPC_GUESS;
		}
		return;
	}
	take_borrowed(actor, note);
	/* It may answer a request from before the capture, or one for which there was no room. */
	if (talk ? role_of(message) & ETAP_END_ACCEPTED : !(note->flags & ETAP_IPC_ONEWAY))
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
	struct etap_talk *talk = talk_of(message);
	struct etap_actor *actor = message->actor;
	struct etap_note *note = &message->note;

	if (talk && talk->waiting)
		take_request(talk, note);
	else if (talk && talk->replying)
		take_after_reply(actor, talk, note);
	else
		take_unasked(message, talk, note);
	take_held(actor, note);
	if (unlikely(may_be_deferred()) && (actor->held.voucher || !(note->flags & ETAP_IPC_REPLY)))
		note->flags |= ETAP_IPC_GUESS;
	actor->arrivals = 0;
	if (!talk)
		return;
	talk->has_sent = true;
	if (!(note->flags & ETAP_IPC_REPLY) &&
	    !((note->flags & ETAP_IPC_GUESS) && (role_of(message) & ETAP_END_ACCEPTED)))
		talk->asked = note->work;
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
	struct etap_talk *talk = &message->channel->talks[message->end];
	struct etap_actor *actor = message->actor;

	talk->large = message->bytes >= LARGE_SEND;
	if (note->flags & ETAP_IPC_PART)
		return;
	if (unlikely(talk->important))
		etap_importance_settle(talk, 1);
	if (!(note->flags & ETAP_IPC_REPLY))
		return;
	if (talk->answered.voucher == actor->borrowed.voucher)
		actor->replied = true;
	if (actor->borrowed.label && talk->answered.label == actor->borrowed.label) {
		actor->borrowed.label = 0;
		etap_actor_announce(actor, current, 0);
	}
}

static bool is_request(const struct etap_talk *talk, u16 role, const struct etap_note *note)
{
	const bool accepted = role & ETAP_END_ACCEPTED;
	const bool has_asked = !etap_work_none(&talk->asked);

	if (note->flags & ETAP_IPC_ONEWAY)
		return false;
	if ((note->flags & ETAP_IPC_REPLY) && (has_asked || !accepted))
		return false;
	if (etap_work_none(&note->work))
		return accepted;
	/* A wrong guess in a reply must not turn the client into the server. */
	if ((note->flags & ETAP_IPC_GUESS) && (role & ETAP_END_CONNECTED))
		return false;
	return !etap_work_same(&note->work, &talk->asked);
}

static void queue_request(struct etap_talk *talk, const struct etap_work *work, bool guess)
{
	struct etap_request *request =
		&talk->unanswered[(talk->oldest + talk->waiting + ETAP_TALK_DEPTH - 1) %
				  ETAP_TALK_DEPTH];

	if (talk->waiting && etap_work_same(&request->work, work)) {
		request->count = min(request->count + 1, MAX_OWED);
		request->guess |= guess;
		return;
	}
	if (talk->waiting == ETAP_TALK_DEPTH) {
		owe(talk, talk->unanswered[talk->oldest].count);
		drop_oldest(talk);
	}
	request = &talk->unanswered[(talk->oldest + talk->waiting++) % ETAP_TALK_DEPTH];
	*request = (struct etap_request){ .work = *work, .count = 1, .guess = guess };
}

void etap_carry_receive(const struct etap_message *message)
{
	const struct etap_note *note = &message->note;
	const bool guess = note->flags & ETAP_IPC_GUESS;
	const bool part = note->flags & ETAP_IPC_PART;
	struct etap_talk *talk = talk_of(message);
	struct etap_actor *actor = message->actor;
	struct etap_work work = note->work;

	if (unlikely(actor->refusing))
		work.voucher = 0;
	if (talk && !part) {
		talk->replying = false;
		if (is_request(talk, role_of(message), note))
			queue_request(talk, &work, guess);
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
