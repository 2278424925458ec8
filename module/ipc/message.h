/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What every kind of channel calls when it sees a send or a receive. */
#ifndef ETAP_IPC_MESSAGE_H
#define ETAP_IPC_MESSAGE_H

#include <linux/percpu.h>

#include <etap/position.h>

#include "event.h"
#include "tag.h"

/* Ids are drawn in blocks, so that a thread's are consecutive and the counter is rarely touched. */
#define ETAP_ID_BLOCK 1024

struct etap_ipc_counts {
	u64 untracked;
	u64 forgotten;
	u64 unnamed;
};

DECLARE_PER_CPU(struct etap_ipc_counts, etap_ipc_counts);
#define etap_ipc_count(what) this_cpu_inc(etap_ipc_counts.what)

/* Counts a loss, and puts it into the stream. Not between a reservation and its commit. */
void etap_ipc_lose(enum etap_ipc_loss cause);

/* The next id of a send that takes none from its thread. Used with interrupts off. */
DECLARE_PER_CPU(u64, etap_next_cpu_id);

/* Whether the kernel's own pairing runs. Without it, sends and reads give only positions. */
extern u32 etap_pairing;
/* Changes whenever the hooks, or the pairing, start or stop. */
extern u32 etap_ipc_epoch;
/* How many bytes of each message to keep. */
extern u32 etap_payload_bytes;
/* A bit for each of the two that is not 0, so that the quick records have one word to test. */
#define ETAP_EXTRA_PAIRING 0
#define ETAP_EXTRA_PAYLOAD 1
extern unsigned long etap_ipc_extras;

/* An epoch count holds the epoch above the count, so that a new epoch starts each from zero. */
static __always_inline u32 etap_epoch_count(s64 counter, u32 epoch)
{
	return upper_32_bits(counter) == epoch ? lower_32_bits(counter) : 0;
}

/* Any context. Gives the new count, which is never below zero. */
static inline u32 etap_epoch_count_add(atomic64_t *counter, long change)
{
	const u32 epoch = READ_ONCE(etap_ipc_epoch);
	s64 old = atomic64_read(counter);
	u32 count;

	do {
		count = clamp_t(long, (long)etap_epoch_count(old, epoch) + change, 0, S32_MAX);
	} while (!atomic64_try_cmpxchg(counter, &old, (s64)((u64)epoch << 32 | count)));
	return count;
}

/* For a record of the kernel's own pairing: whether readers also make it of positions. */
static __always_inline u16 etap_twin_flag(void)
{
	const u8 both = READ_ONCE(etap_status[ETAP_EV_POSITION_SEND]) &
			READ_ONCE(etap_status[ETAP_EV_POSITION_READ]);

	return both & ETAP_MONITORED ? ETAP_IPC_HAS_POSITION : 0;
}

void etap_actor_reset(struct etap_actor *actor);

static __always_inline struct etap_actor *etap_actor_of(const struct task_struct *task)
{
	struct etap_thread *thread = etap_thread_find(task);

	if (unlikely(!thread))
		return NULL;
	if (unlikely(thread->actor.epoch != READ_ONCE(etap_ipc_epoch)))
		etap_actor_reset(&thread->actor);
	return &thread->actor;
}

/* NULL in an interrupt, and for a thread without state. */
static __always_inline struct etap_actor *etap_actor(void)
{
	return likely(in_task()) ? etap_actor_of(current) : NULL;
}

/* The same without a call: NULL too if its state is from an earlier epoch. */
static __always_inline struct etap_actor *etap_actor_if_current(void)
{
	struct etap_thread *thread = likely(in_task()) ? etap_thread_find(current) : NULL;

	if (unlikely(!thread || thread->actor.epoch != READ_ONCE(etap_ipc_epoch)))
		return NULL;
	return &thread->actor;
}

/* The next piece that the thread sends starts a message. These two take NULL. */
static __always_inline void etap_send_begins(struct etap_actor *actor)
{
	if (actor)
		actor->sending.id = 0;
}

static __always_inline void etap_read_begins(struct etap_actor *actor)
{
	if (actor)
		actor->reading = false;
}

/* One piece of a message, on its way to its record. */
struct etap_message {
	struct etap_note note; /* a send gives its flags, and gets the rest */
	struct etap_actor *actor; /* or NULL */
	struct etap_channel *channel; /* locked; or NULL, with interrupts off */
	u64 channel_id; /* used only without a channel */
	const void *socket; /* a send's, if it may have a tag from connect() */
	u64 position;
	u32 bytes;
	u32 target;
	u16 place; /* the ETAP_POSITION_* that say what position means */
	u16 twin; /* out: etap_twin_flag(), as it was when the position was recorded */
	u8 end;
	u8 signal;
	bool paired; /* out: the kernel's own pairing runs */

	/* Copies the first bytes, if payloads are wanted; or NULL. */
	bool (*copy)(const struct etap_message *message, void *to, u32 bytes);
	const void *source;
	u32 offset;
};

void etap_message_send(struct etap_message *message);
/* Records a read's position. If paired is then set, the next follows for each send that it takes. */
void etap_message_read(struct etap_message *message);
void etap_message_receive(struct etap_message *message);

/*
 * These two lock the channel themselves. The first leaves a tag on the object that is sent.
 * Unless the message lies in a buffer, it is numbered, and the second records its position too.
 */
void etap_message_send_tagged(struct etap_message *message, const void *object, u32 place,
			      u64 guard);
/* With a tag, it says which message and channel it is; else the message has its own channel. */
void etap_message_receive_tagged(struct etap_message *message, const struct etap_tag *tag);

/* A copy function for a message whose source is a struct sk_buff. */
bool etap_copy_skb(const struct etap_message *message, void *to, u32 bytes);

#endif
