/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A thread as a sender and receiver: whom it works for, and the call that it is in. */
#ifndef ETAP_IPC_ACTOR_H
#define ETAP_IPC_ACTOR_H

#include <linux/atomic.h>

#include "note.h"
#include "watch/timer.h"

/* Arguments kept from the entry of a call for a hook further in. Only the thread touches them. */
struct etap_ipc_call {
	const void *object;
	int flags;
	u32 room; /* for the bytes of a read */
};

struct etap_queue_call {
	const void *message; /* only compared: the one whose send has been recorded */
	long syscall; /* which tells a call that is under way from one that has returned */
	u32 bytes;
	int queue; /* a descriptor, or the id of a System V queue */
	u8 type; /* enum etap_channel_type, or 0 */
};

/* Only its own thread uses it, with preemption off, but for the atomic counts. */
struct etap_actor {
	struct etap_work held;
	/* Both are epoch counts: see message.h. */
	atomic64_t importance; /* in a leader: of its process */
	atomic64_t
		unanswered; /* connections on which it has read a request that has no reply yet */
	u64 next_id;
	u32 epoch;
	bool refusing;
	struct etap_exchange_timer voucher_timer;

	/* The scheduling of the thread that this one is about to change. */
	const void *changing;
	s16 changing_prio;
	bool changing_background;

	/* Everything from here on is void once the hooks, or the pairing, have been off. */
	struct etap_work borrowed;
	struct etap_work announced;
	struct etap_work latest_request; /* none once the thread has answered any */
	u64 received; /* the voucher of the first message in the latest read */
	struct etap_note sending; /* its id is 0 before a call's first piece */
	u64 sending_channel;
	const void *splicing; /* the key of a pipe that the thread has locked */
	const void *spliced; /* a unix socket's buffer on its way into a pipe */
	const void *tcp_sending; /* the socket on which its send has given a record, and goes on */
	struct etap_ipc_call unix_send, unix_read, datagram_read;
	struct etap_queue_call queue;
	u32 passing; /* important messages that expect no answer */
	u8 arrivals; /* messages since the last send, up to 2 */
	bool guessed; /* borrowed is a guess */
	bool slept; /* since the latest read */
	bool replied; /* to borrowed */
	bool relocks; /* its next unlock of splicing is only for a wait */
	bool unix_send_is_part;
	bool reading; /* the current read has given a record */
};

/* It works for nobody, and passes nobody's bytes on. */
static __always_inline bool etap_actor_is_plain(const struct etap_actor *actor)
{
	return !(actor->held.voucher | actor->held.label | actor->borrowed.voucher |
		 actor->borrowed.label | (unsigned long)actor->splicing);
}

/* For a new thread, before it first runs. */
static inline void etap_actor_inherit(struct etap_actor *child, const struct etap_actor *parent)
{
	child->held = parent->held;
	child->refusing = parent->refusing;
}

#endif
