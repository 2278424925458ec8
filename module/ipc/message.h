/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What every kind of channel calls when it sees a send or a receive. */
#ifndef ETAP_IPC_MESSAGE_H
#define ETAP_IPC_MESSAGE_H

#include <linux/percpu.h>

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

/* Changes whenever the hooks start or stop. */
extern u32 etap_ipc_epoch;
/* How many bytes of each message to keep. */
extern u32 etap_payload_bytes;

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
	u32 bytes;
	u32 target;
	u8 end;
	u8 signal;

	/* Copies the first bytes, if payloads are wanted; or NULL. */
	bool (*copy)(const struct etap_message *message, void *to, u32 bytes);
	const void *source;
	u32 offset;
};

void etap_message_send(struct etap_message *message);
void etap_message_receive(struct etap_message *message);

/* These two lock the channel themselves. The first leaves a tag on the object that is sent. */
void etap_message_send_tagged(struct etap_message *message, const void *object, u32 place,
			      u64 guard);
/* With a tag, it says which message and channel it is; else the message has its own channel. */
void etap_message_receive_tagged(struct etap_message *message, const struct etap_tag *tag);

/* A copy function for a message whose source is a struct sk_buff. */
bool etap_copy_skb(const struct etap_message *message, void *to, u32 bytes);

#endif
