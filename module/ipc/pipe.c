// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Pipes and FIFOs. Whoever moves bytes in or out holds the pipe's mutex, so at each unlock the
 * change in queued bytes is that thread's doing, by whichever call.
 */
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/pipe_fs_i.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "carry.h"
#include "parts.h"
#include "plain.h"
#include "position.h"

#define WRITER 0
#define READER 1

/* Set once all hooks are attached. A pipe that was tracked earlier could miss an unlock. */
static bool following __read_mostly;

static __always_inline struct etap_channel_key key_of(const void *mutex)
{
	return (struct etap_channel_key){ .first = (unsigned long)mutex, .part = ETAP_IPC_PIPES };
}

static const struct pipe_buffer *buffer_at(const struct pipe_inode_info *pipe, unsigned int slot)
{
	return &pipe->bufs[slot & (pipe->ring_size - 1)];
}

static bool copy_from_pipe(const struct etap_message *message, void *to, u32 bytes)
{
	const struct pipe_inode_info *pipe = message->source;
	u32 skip = message->offset;
	unsigned int slot;

	for (slot = pipe->tail; bytes && slot != pipe->head; slot++) {
		const struct pipe_buffer *buffer = buffer_at(pipe, slot);
		u32 length;

		if (skip >= buffer->len) {
			skip -= buffer->len;
			continue;
		}
		length = min(bytes, buffer->len - skip);
		if (copy_from_kernel_nofault(to, page_address(buffer->page) + buffer->offset + skip,
					     length))
			return false;
		to += length;
		bytes -= length;
		skip = 0;
	}
	return !bytes;
}

/*
 * Counts what was queued before the capture, without the mutex. A thread that takes it meanwhile
 * cannot give it back, as its unlock waits for the channel's lock; it may free the slots, though.
 */
static void count_unlocked(struct etap_channel *channel, struct pipe_inode_info *pipe)
{
	unsigned int slot, slots, length;
	u32 queued = 0;

	/* Pairs with the barrier in taking the mutex: its holder finds the channel, or is seen. */
	smp_mb();
	if (mutex_is_locked(&pipe->mutex))
		return;
	smp_rmb(); /* Pairs with the release in the last unlock. */
	slot = READ_ONCE(pipe->tail);
	slots = min(READ_ONCE(pipe->head) - slot, READ_ONCE(pipe->ring_size));
	for (; slots--; slot++, queued += length)
		if (copy_from_kernel_nofault(&length, &buffer_at(pipe, slot)->len, sizeof(length)))
			return;
	smp_rmb(); /* Pairs with the acquire in a lock that was taken meanwhile. */
	if (mutex_is_locked(&pipe->mutex))
		return;
	channel->queued = queued;
	channel->counted = true;
}

static bool is_watch_queue(const struct pipe_inode_info *pipe)
{
#ifdef CONFIG_WATCH_QUEUE
	return pipe->watch_queue;
#else
	return false;
#endif
}

static noinline struct etap_channel *track(struct pipe_inode_info *pipe, const struct file *file)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_PIPE };
	struct etap_channel *channel;
	unsigned long flags;

	if (!READ_ONCE(following))
		return NULL;
	/* sendfile() has a pipe of its own; notifications enter theirs without the mutex. */
	if (!pipe->files || is_watch_queue(pipe))
		return NULL;
	if (file) {
		about.number = file_inode(file)->i_ino;
		if (file_inode(file)->i_sb->s_magic != PIPEFS_MAGIC) {
			about.type = ETAP_CHANNEL_FIFO;
			strscpy(about.path, READ_ONCE(file->f_path.dentry->d_name.name),
				sizeof(about.path));
		}
	}
	channel = etap_channel_add(key_of(&pipe->mutex), &about);
	if (!channel)
		return NULL;
	flags = etap_channel_lock(channel);
	if (!channel->counted)
		count_unlocked(channel, pipe);
	etap_channel_unlock(channel, flags);
	return channel;
}

static __always_inline struct etap_channel *ensure(struct pipe_inode_info *pipe,
						   const struct file *file)
{
	return etap_channel_find(key_of(&pipe->mutex)) ?: track(pipe, file);
}

static void wrote(struct etap_message *message, const struct pipe_inode_info *pipe, u32 bytes)
{
	struct etap_channel *channel = message->channel;

	message->position = channel->taken + channel->queued;
	message->bytes = bytes;
	message->copy = copy_from_pipe;
	message->source = pipe;
	message->offset = channel->queued;
	etap_message_send(message);
	if (message->paired)
		etap_stream_put(&channel->streams[WRITER], &message->note, (u32)message->position,
				(u32)message->position + bytes);
}

static void took(struct etap_message *message, u32 bytes, unsigned long irq_flags)
{
	struct etap_channel *channel = message->channel;
	struct etap_stream *stream = &channel->streams[WRITER];
	const u32 end = (u32)channel->taken + bytes;
	u32 start;

	message->end = READER;
	message->position = channel->taken;
	message->bytes = bytes;
	etap_read_begins(message->actor);
	etap_message_read(message);
	for (start = (u32)channel->taken; message->paired && start != end;
	     start += message->bytes) {
		message->bytes = etap_stream_take(stream, start, end, &message->note);
		message->note.flags |= ETAP_IPC_ONEWAY;
		etap_message_receive(message);
		if (stream->first.note.id)
			etap_channel_relax(channel, irq_flags);
	}
	channel->taken += bytes;
}

static noinline void moved(struct etap_channel *channel, const struct pipe_inode_info *pipe,
			   u32 queued)
{
	struct etap_message message = { .note.flags = ETAP_IPC_ONEWAY,
					.actor = etap_actor(),
					.channel = channel };
	unsigned long flags;

	if (message.actor && unlikely(message.actor->splicing)) {
		if (!message.actor->relocks)
			message.actor->splicing = NULL;
		message.actor->relocks = false;
	}
	flags = etap_channel_lock(channel);
	if (unlikely(!channel->counted))
		channel->counted = true;
	else if (queued > channel->queued)
		wrote(&message, pipe, queued - channel->queued);
	else if (queued < channel->queued)
		took(&message, channel->queued - queued, flags);
	channel->queued = queued;
	etap_channel_unlock(channel, flags);
}

static __always_inline bool moved_quickly(struct etap_channel *channel, u32 queued)
{
	const u32 before = channel->queued;

	if (queued > before)
		return etap_send_quickly(channel, WRITER, channel->taken + before, queued - before,
					 ETAP_IPC_ONEWAY, 0) ||
		       etap_send_plain(channel, queued - before);
	if (!etap_read_quickly(channel, READER, channel->taken, before - queued, ETAP_IPC_ONEWAY) &&
	    !etap_receive_plain(channel, before - queued))
		return false;
	channel->taken += before - queued;
	return true;
}

/* Once a pipe has been used, nobody counts its bytes without the mutex. */
static noinline void unlocking(struct etap_channel *channel, const struct pipe_inode_info *pipe)
{
	unsigned int slot;
	u32 queued = 0;

	for (slot = pipe->tail; slot != pipe->head; slot++)
		queued += buffer_at(pipe, slot)->len;
	if (likely(channel->used && !READ_ONCE(channel->spliced)) &&
	    (queued == channel->queued || moved_quickly(channel, queued)))
		channel->queued = queued;
	else
		moved(channel, pipe, queued);
}

/* Only the holder of the mutex changes the stream, so it may look without the channel's lock. */
const struct etap_mark *etap_pipe_next(const void *key)
{
	const struct etap_channel *channel = etap_channel_find(key_of(key));
	const struct etap_mark *mark = channel ? &channel->streams[WRITER].first : NULL;

	return mark && mark->note.id && mark->start == (u32)channel->taken ? mark : NULL;
}

ETAP_DEFINE_ENTRY(on_unlock)
{
	struct mutex *mutex = (void *)etap_arg(regs, 0);
	struct etap_channel *channel = etap_channel_find(key_of(mutex));

	if (channel)
		unlocking(channel, container_of(mutex, struct pipe_inode_info, mutex));
}

ETAP_DEFINE_ENTRY(on_read_or_write)
{
	const struct file *file = ((struct kiocb *)etap_arg(regs, 0))->ki_filp;

	ensure(file->private_data, file);
	if (iov_iter_rw((struct iov_iter *)etap_arg(regs, 1)) == WRITE)
		etap_send_begins(etap_actor());
}

ETAP_DEFINE_ENTRY(on_splice)
{
	struct pipe_inode_info *pipe = (void *)etap_arg(regs, 0);
	struct etap_channel *channel = ensure(pipe, NULL);
	struct etap_actor *actor = etap_actor();

	if (channel && actor) {
		WRITE_ONCE(channel->spliced, true);
		etap_send_begins(actor);
		actor->splicing = &pipe->mutex;
	}
}

/* A splice that waits for bytes takes the lock again where no hook sees it. */
ETAP_DEFINE_ENTRY(on_wait)
{
	struct etap_actor *actor = etap_actor();

	if (actor && actor->splicing)
		actor->relocks = true;
}

ETAP_DEFINE_ENTRY(on_splice_between)
{
	ensure((void *)etap_arg(regs, 0), NULL);
	ensure((void *)etap_arg(regs, 1), NULL);
	etap_send_begins(etap_actor());
}

ETAP_DEFINE_ENTRY(on_free)
{
	const struct pipe_inode_info *pipe = (void *)etap_arg(regs, 0);
	struct etap_channel *channel = etap_channel_find(key_of(&pipe->mutex));

	if (channel)
		etap_channel_remove(channel);
}

static unsigned long hot_addresses[5];

static void notrace on_hot(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	if (etap_is_entry_of(ip, hot_addresses[0]))
		on_unlock(ip, caller, ops, regs);
	else
		on_read_or_write(ip, caller, ops, regs);
}

static int follow_and_test(void)
{
	WRITE_ONCE(following, true);
	return etap_test_pipes();
}

static void stop_following(void)
{
	WRITE_ONCE(following, false);
}

static struct etap_hook free_hook = { ETAP_FUNCTION(on_free, "free_pipe_info(pipe_inode_info *)") };
static struct etap_hook splice_hook = { ETAP_FUNCTION(on_splice, "pipe_lock(pipe_inode_info *)") };
static struct etap_hook wait_hook = { ETAP_FUNCTION(on_wait, "pipe_wait_readable()"),
				      .optional = true };
static struct etap_hook between_hook = { ETAP_FUNCTION(
	on_splice_between, "pipe_double_lock(pipe_inode_info *, pipe_inode_info *)") };
static struct etap_hook hot_hook = {
	ETAP_FUNCTION(on_hot, "mutex_unlock(mutex *)", "pipe_read(kiocb *, iov_iter *)",
		      "pipe_write(kiocb *, iov_iter *)", "anon_pipe_read(kiocb *, iov_iter *)",
		      "anon_pipe_write(kiocb *, iov_iter *)"),
	.addresses = hot_addresses,
	.hot = true,
};

struct etap_hook etap_pipe_hooks = {
	.parts = ETAP_HOOKS(&free_hook, &wait_hook, &splice_hook, &between_hook, &hot_hook),
	.verify = follow_and_test,
	.finish = stop_following,
	.optional = true,
};
