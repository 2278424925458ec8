// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * POSIX and System V message queues. Both carry a struct msg_msg from sender to receiver. A
 * sender that waits has its message queued by another thread, so a send is recorded at its start.
 */
#include <asm/syscall.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/ipc.h>
#include <linux/msg.h>
#include <linux/nsproxy.h>

#include "parts.h"

#define SENDER 0
#define RECEIVER 1
/* In a tag's guard: MSG_COPY made this message, and the true one is still queued. */
#define ONLY_A_COPY 1

static long current_syscall(void)
{
	return syscall_get_nr(current, task_pt_regs(current));
}

static void call_begins(u8 type, int queue, u32 bytes)
{
	struct etap_actor *actor = etap_actor();

	if (actor)
		actor->queue = (struct etap_queue_call){
			.syscall = current_syscall(), .type = type, .queue = queue, .bytes = bytes
		};
}

static bool in_call(const struct etap_actor *actor, u8 type)
{
	return actor && actor->queue.type == type && actor->queue.syscall == current_syscall();
}

static struct etap_channel *find_or_add(const void *owner, const struct etap_channel_name *about)
{
	const struct etap_channel_key key = { (unsigned long)owner, about->number,
					      ETAP_IPC_QUEUES };

	return etap_channel_find(key) ?: etap_channel_add(key, about);
}

static struct etap_channel *posix_channel(int descriptor)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_POSIX_QUEUE, .path = "/" };
	struct file *file = fget(descriptor);
	struct etap_channel *channel;

	if (!file)
		return NULL;
	about.number = file_inode(file)->i_ino;
	strscpy(about.path + 1, READ_ONCE(file->f_path.dentry->d_name.name),
		sizeof(about.path) - 1);
	channel = find_or_add(file_inode(file)->i_sb, &about);
	fput(file);
	return channel;
}

static struct etap_channel *sysv_channel(int id)
{
	const struct etap_channel_name about = { .type = ETAP_CHANNEL_SYSV_QUEUE, .number = id };

	return find_or_add(current->nsproxy->ipc_ns, &about);
}

static bool copy_text(const struct etap_message *message, void *to, u32 bytes)
{
	memcpy(to, (const struct msg_msg *)message->source + 1, bytes);
	return true;
}

static void sent(struct etap_actor *actor, struct etap_channel *channel, const struct msg_msg *msg,
		 u32 bytes)
{
	struct etap_message message = {
		.note.flags = ETAP_IPC_ONEWAY,
		.actor = actor,
		.channel = channel,
		.bytes = bytes,
		.end = SENDER,
		.copy = copy_text,
		.source = msg,
	};

	etap_send_begins(actor);
	etap_message_send_tagged(&message, msg, ETAP_TAG_QUEUE, 0);
	actor->queue.message = msg;
}

ETAP_DEFINE_ENTRY(on_posix_call)
{
	call_begins(ETAP_CHANNEL_POSIX_QUEUE, (int)etap_arg(regs, 0), (u32)etap_arg(regs, 2));
}

ETAP_DEFINE_ENTRY(on_sysv_receive)
{
	call_begins(ETAP_CHANNEL_SYSV_QUEUE, ((struct kern_ipc_perm *)etap_arg(regs, 0))->id, 0);
}

ETAP_DEFINE_ENTRY(on_loaded)
{
	struct etap_actor *actor = etap_actor();

	if (in_call(actor, ETAP_CHANNEL_POSIX_QUEUE))
		sent(actor, posix_channel(actor->queue.queue), (void *)etap_arg(regs, 0),
		     actor->queue.bytes);
}

/* It runs again each time that the sender has waited for room. */
ETAP_DEFINE_ENTRY(on_sysv_send)
{
	const struct kern_ipc_perm *queue = (void *)etap_arg(regs, 0);
	const struct msg_msg *msg = (void *)etap_arg(regs, 1);
	struct etap_actor *actor = etap_actor();

	if (!actor || etap_tag_get(msg, ETAP_TAG_QUEUE, NULL, false))
		return;
	call_begins(ETAP_CHANNEL_SYSV_QUEUE, queue->id, 0);
	sent(actor, sysv_channel(queue->id), msg, msg->m_ts);
}

ETAP_DEFINE_ENTRY(on_copy)
{
	const struct etap_tag tag = { .guard = ONLY_A_COPY };

	etap_tag_put((void *)etap_arg(regs, 1), ETAP_TAG_QUEUE, &tag);
}

ETAP_DEFINE_ENTRY(on_store)
{
	struct etap_message message = {
		.note.flags = ETAP_IPC_ONEWAY,
		.actor = etap_actor(),
		.bytes = etap_arg(regs, 2),
		.end = RECEIVER,
	};
	struct etap_tag tag;

	etap_read_begins(message.actor);
	if (etap_tag_get((void *)etap_arg(regs, 1), ETAP_TAG_QUEUE, &tag, true)) {
		if (tag.guard != ONLY_A_COPY)
			etap_message_receive_tagged(&message, &tag);
		return;
	}
	if (in_call(message.actor, ETAP_CHANNEL_POSIX_QUEUE))
		message.channel = posix_channel(message.actor->queue.queue);
	else if (in_call(message.actor, ETAP_CHANNEL_SYSV_QUEUE))
		message.channel = sysv_channel(message.actor->queue.queue);
	etap_message_receive_tagged(&message, NULL);
}

static bool is_still_sending(const struct etap_actor *actor, const void *msg, u64 id)
{
	return actor->queue.message == msg && actor->sending.id == id &&
	       actor->queue.syscall == current_syscall() && !(current->flags & PF_EXITING);
}

/* A sender frees its own message only if the send failed. */
ETAP_DEFINE_ENTRY(on_free)
{
	const void *msg = (void *)etap_arg(regs, 0);
	const struct etap_actor *actor;
	struct etap_tag tag;

	if (!etap_tag_get(msg, ETAP_TAG_QUEUE, &tag, true))
		return;
	actor = etap_actor();
	if (actor && is_still_sending(actor, msg, tag.note.id) && etap_wanted(ETAP_EV_IPC_UNSENT)) {
		const struct etap_ev_unsent record = { .id = tag.note.id };

		etap_emit(ETAP_EV_IPC_UNSENT, &record, sizeof(record));
	}
}

static struct etap_hook free_hook = { ETAP_FUNCTION(on_free, "free_msg(msg_msg *)") };
static struct etap_hook copy_hook = { ETAP_FUNCTION(on_copy, "copy_msg(_, msg_msg *)") };
static struct etap_hook store_hook = { ETAP_FUNCTION(on_store, "store_msg(_, msg_msg *, long)") };
static struct etap_hook loaded_hook = { ETAP_FUNCTION(on_loaded,
						      "security_msg_msg_alloc(msg_msg *)") };
static struct etap_hook sysv_receive_hook = { ETAP_FUNCTION(
	on_sysv_receive, "security_msg_queue_msgrcv(kern_ipc_perm *)") };
static struct etap_hook sysv_send_hook = { ETAP_FUNCTION(
	on_sysv_send, "security_msg_queue_msgsnd(kern_ipc_perm *, msg_msg *)") };
static struct etap_hook posix_hook = { ETAP_FUNCTION(on_posix_call, "do_mq_timedsend(int, _, long)",
						     "do_mq_timedreceive(int, _, long)") };

/* A module cannot use a queue itself, so these have no test. */
struct etap_hook etap_queue_hooks = {
	.parts = ETAP_HOOKS(&free_hook, &copy_hook, &store_hook, &loaded_hook, &sysv_receive_hook,
			    &sysv_send_hook, &posix_hook),
	.optional = true,
};
