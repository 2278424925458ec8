// SPDX-License-Identifier: MIT
/*
 * Pipes and FIFOs. No cheap hook runs under a pipe's mutex, so bytes are counted around the calls.
 * A write is recorded as it begins, with the bytes that it is sure to write, and a read as it ends.
 *
 * The counts are in step with the pipe while it has one writer and one reader at a time, and each
 * write keeps its promise. Otherwise records get positions that pair with nothing, until a write
 * finds the pipe at rest, and starts counting anew far beyond all earlier positions.
 */
#include "bpf/frequent/ipc.h"

#define PIPE_WRITER 0
#define PIPE_READER 1

/* One call moves less than 2 GiB. Reads that are out of step lie in the middle of such a gap. */
#define PIPE_GAP (1ULL << 33)

#define PIPE_FILE_SYSTEM 0x50495045
#define FILE_NONBLOCK 04000
#ifdef __TARGET_ARCH_arm64
#define FILE_DIRECT 0200000
#else
#define FILE_DIRECT 040000
#endif
#define CALL_NOWAIT 0x8
#define WAITS_EXCLUSIVELY 0x1

struct wait_queue_head___ipc {
	struct list_head___ipc head;
} KERNEL_TYPE;

struct wait_queue_entry___ipc {
	unsigned int flags;
	struct list_head___ipc entry;
} KERNEL_TYPE;

struct pipe_buffer___ipc {
	unsigned int offset, len;
} KERNEL_TYPE;

struct pipe_inode_info___ipc {
	struct wait_queue_head___ipc rd_wait, wr_wait;
	unsigned int head, tail, max_usage, ring_size, readers;
	struct pipe_buffer___ipc *bufs;
} KERNEL_TYPE;

struct kiocb___ipc {
	struct file___ipc *ki_filp;
	int ki_flags;
} KERNEL_TYPE;

static __always_inline __u64 pipe_of(const struct kiocb___ipc *request)
{
	const struct file___ipc *file = request->ki_filp;

	return NUMBER_IN(file, private_data);
}

static __always_inline const struct pipe_buffer___ipc *
buffer_at(const struct pipe_inode_info___ipc *pipe, __u32 slot)
{
	return (void *)BPF_CORE_READ(pipe, bufs) +
	       (__u64)(slot & (BPF_CORE_READ(pipe, ring_size) - 1)) *
		       bpf_core_type_size(struct pipe_buffer___ipc);
}

static __always_inline __u32 used_slots(const struct pipe_inode_info___ipc *pipe)
{
	const __u32 tail = BPF_CORE_READ(pipe, tail);

	return BPF_CORE_READ(pipe, head) - tail;
}

struct pipe_sum {
	const struct pipe_inode_info___ipc *pipe;
	__u64 bytes;
	__u32 tail;
};

static long add_buffer(__u32 index, struct pipe_sum *sum)
{
	const struct pipe_buffer___ipc *buffer = buffer_at(sum->pipe, sum->tail + index);

	sum->bytes += BPF_CORE_READ(buffer, len);
	return 0;
}

__noinline __u64 pipe_queued(__u64 address)
{
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	struct pipe_sum sum = { .pipe = pipe, .tail = BPF_CORE_READ(pipe, tail) };

	bpf_loop(used_slots(pipe), add_buffer, &sum, 0);
	return sum.bytes;
}

/* Only a read changes this. */
__noinline __u64 pipe_cursor(__u64 address)
{
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	const __u32 tail = BPF_CORE_READ(pipe, tail);

	return (__u64)tail << 32 |
	       (used_slots(pipe) ? BPF_CORE_READ(buffer_at(pipe, tail), offset) : 0);
}

/* Threads in a read or write wait at the queue's end. That shows those from before the capture too. */
static __always_inline bool has_sleeper(const struct wait_queue_head___ipc *queue)
{
	const void *last = BPF_CORE_READ(queue, head.prev);
	const struct wait_queue_entry___ipc *entry =
		last - bpf_core_field_offset(struct wait_queue_entry___ipc, entry);

	return last != &queue->head && (BPF_CORE_READ(entry, flags) & WAITS_EXCLUSIVELY);
}

/* @file is 0 for a splice. */
__noinline int pipe_add_channel(__u64 pipe, __u64 file)
{
	const struct file___ipc *opened = (const void *)file;
	const struct channel_key key = { pipe, 0 };
	struct etap_channel_name about = { .type = ETAP_CHANNEL_PIPE,
					   .number = BPF_CORE_READ(opened, f_inode, i_ino) };

	if (file && BPF_CORE_READ(opened, f_inode, i_sb, s_magic) != PIPE_FILE_SYSTEM) {
		about.type = ETAP_CHANNEL_FIFO;
		bpf_probe_read_kernel_str(about.path, sizeof(about.path),
					  BPF_CORE_READ(opened, f_path.dentry, d_name.name));
	}
	return channel_add(&key, &about);
}

static __always_inline struct channel *pipe_channel(__u64 pipe, __u64 file)
{
	const struct channel_key key = { pipe, 0 };
	struct channel *channel = channel_find(&key);

	if (likely(channel) || !channels_are_followed())
		return channel;
	pipe_add_channel(pipe, file);
	channel = channel_find(&key);
	if (!channel)
		channel_untracked();
	return channel;
}

/*
 * The kernel skips a program while a preempted thread is in it on the same CPU. It also skips the end
 * of each call during which anybody's program was attached to that function, or detached. These two
 * notice a call that lacks its end or its beginning, and so has moved bytes that were not counted.
 */

__noinline int pipe_forget_unended_call(struct ipc_call *call)
{
	struct channel *channel;

	if (!call || !call->pipe)
		return 0;
	channel = channel_find(&(struct channel_key){ call->pipe_address, 0 });
	if (channel && channel->id == call->pipe) {
		channel->pipe.in_step = false;
		if (call->pipe_writes)
			__sync_fetch_and_add(&channel->pipe.writers, -1);
		else
			__sync_fetch_and_add(&channel->pipe.readers, -1);
	}
	call->pipe = 0;
	return channel_untracked();
}

/* The channel of a call that was counted as it began, or NULL. */
static __always_inline struct channel *end_pipe_call(struct ipc_call *call, __u64 pipe,
						     const bool writes, long bytes)
{
	struct channel *channel = channel_find(&(struct channel_key){ pipe, 0 });

	if (likely(channel && call && call->pipe == channel->id && call->pipe_writes == writes)) {
		call->pipe = 0;
		return channel;
	}
	if (channel && bytes > 0)
		channel->pipe.in_step = false;
	return 0;
}

static __always_inline bool is_nearly_full(const struct pipe_inode_info___ipc *pipe)
{
	const __u32 used = used_slots(pipe);

	return used && used + 1 >= BPF_CORE_READ(pipe, max_usage);
}

/* For the only writer. A reader that is asleep in its call has taken nothing. */
__noinline int pipe_count_anew(struct pipe_count *count, __u64 address)
{
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	__u64 cursor, queued;
	__u32 reads;

	if (!count || count->given_up)
		return 0;
	/* A writer from before the capture may have just been woken, and would go first. */
	if (!count->has_writer && is_nearly_full(pipe))
		return 0;
	reads = __sync_fetch_and_add(&count->reads, 0);
	/* One that is about to sleep takes what is queued instead. */
	if (count->readers > has_sleeper(&pipe->rd_wait) || (count->readers && used_slots(pipe)))
		return 0;
	cursor = pipe_cursor(address);
	queued = pipe_queued(address);
	count->written += PIPE_GAP;
	count->taken = count->written - queued;
	count->first_cursor = cursor;
	count->in_step = true;
	if (__sync_fetch_and_add(&count->reads, 0) != reads)
		count->in_step = false;
	return 0;
}

/* With one writer, the room can only grow. */
static __always_inline __u32 sure_to_write(const struct kiocb___ipc *request, __u64 address,
					   __u32 bytes)
{
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	__s64 room;

	if (!BPF_CORE_READ(pipe, readers))
		return 0;
	if (!(request->ki_filp->f_flags & FILE_NONBLOCK) && !(request->ki_flags & CALL_NOWAIT))
		return bytes;
	room = ((__s64)BPF_CORE_READ(pipe, max_usage) - used_slots(pipe)) * shared.page_size;
	return room <= 0 ? 0 : room < bytes ? room : bytes;
}

/* Sends that are out of step lie at 0, where no read does. */
__noinline int pipe_record_write(struct channel *channel, struct ipc_call *call, __u32 bytes)
{
	struct etap_ev_position send = { .bytes = bytes, .flags = ETAP_IPC_ONEWAY };

	if (!channel || !call)
		return 0;
	send.channel = channel->id;
	if (call->pipe_promised) {
		send.id = call->sending_id;
		send.flags |= ETAP_IPC_PART;
	}
	if (call->pipe_placed)
		send.position = __sync_fetch_and_add(&channel->pipe.written, bytes);
	channel_use(channel, PIPE_WRITER, 1);
	record_position(ETAP_EV_POSITION_SEND, &send);
	call->sending_id = send.id;
	call->pipe_promised += bytes;
	return 0;
}

CHANNEL_HOOK(on_pipe_write, "fentry/anon_pipe_write,pipe_write", struct kiocb___ipc *request,
	     struct iov_iter___ipc *source)
{
	const struct file___ipc *file = request->ki_filp;
	const __u64 address = pipe_of(request);
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	struct channel *channel = source->count ? pipe_channel(address, address_of(file)) : 0;
	struct ipc_call *call = channel ? call_of_thread() : 0;
	struct pipe_count *count;
	__u32 bytes;

	if (!channel)
		return 0;
	count = &channel->pipe;
	/* A read of a packet throws away what it has no room for. */
	if (!call || (file->f_flags & FILE_DIRECT)) {
		count->given_up = true;
		count->in_step = false;
	}
	if (!call)
		return channel_untracked();
	if (unlikely(call->pipe))
		pipe_forget_unended_call(call);
	if (__sync_fetch_and_add(&count->writers, 1) || has_sleeper(&pipe->wr_wait))
		count->in_step = false;
	else if (!count->in_step)
		pipe_count_anew(count, address);
	/* Another writer that came meanwhile may have had its say before the new count did. */
	if (__sync_fetch_and_add(&count->writers, 0) != 1)
		count->in_step = false;
	*call = (struct ipc_call){ .pipe = channel->id,
				   .pipe_address = address,
				   .pipe_writes = true,
				   .pipe_placed = count->in_step };
	bytes = sure_to_write(request, address, source->count);
	return bytes ? pipe_record_write(channel, call, bytes) : 0;
}

CHANNEL_HOOK(on_pipe_written, "fexit/anon_pipe_write,pipe_write", struct kiocb___ipc *request,
	     void *source, long result)
{
	struct ipc_call *call = call_if_any();
	const __u32 bytes = result > 0 ? result : 0;
	struct channel *channel = end_pipe_call(call, pipe_of(request), true, result);

	if (!channel || !call)
		return 0;
	if (bytes > call->pipe_promised)
		pipe_record_write(channel, call, bytes - call->pipe_promised);
	if (bytes < call->pipe_promised)
		channel->pipe.in_step = false;
	if (!bytes && call->pipe_promised && wanted(ETAP_EV_IPC_UNSENT))
		ring_emit(ETAP_EV_IPC_UNSENT, &(struct etap_ev_unsent){ call->sending_id },
			  sizeof(struct etap_ev_unsent));
	channel->pipe.has_writer = true;
	__sync_fetch_and_add(&channel->pipe.writers, -1);
	return 0;
}

/* A read that began before the capture has taken bytes with no hook to count them. */
static __always_inline void catch_up_with_reads(struct pipe_count *count, __u64 address)
{
	const __u64 written = __sync_fetch_and_add(&count->written, 0);

	if (!count->in_step || pipe_cursor(address) == count->first_cursor)
		return;
	if (count->writers) {
		count->in_step = false;
		return;
	}
	count->taken = written - pipe_queued(address);
	if (__sync_fetch_and_add(&count->writers, 0) || count->written != written)
		count->in_step = false;
}

CHANNEL_HOOK(on_pipe_read, "fentry/anon_pipe_read,pipe_read", struct kiocb___ipc *request)
{
	const struct file___ipc *file = request->ki_filp;
	const __u64 address = pipe_of(request);
	const struct pipe_inode_info___ipc *pipe = (const void *)address;
	struct channel *channel = pipe_channel(address, address_of(file));
	struct ipc_call *call = channel ? call_of_thread() : 0;
	struct pipe_count *count;

	if (!channel)
		return 0;
	count = &channel->pipe;
	if (!call) {
		count->given_up = true;
		count->in_step = false;
		return channel_untracked();
	}
	if (unlikely(call->pipe))
		pipe_forget_unended_call(call);
	call->pipe = channel->id;
	call->pipe_address = address;
	call->pipe_writes = false;
	if (__sync_fetch_and_add(&count->readers, 1) || has_sleeper(&pipe->rd_wait))
		count->in_step = false;
	if (!__sync_fetch_and_add(&count->reads, 1))
		catch_up_with_reads(count, address);
	return 0;
}

/* Whether the counts allow for a read of so many bytes. They must agree with a pipe that is empty. */
static __always_inline bool read_fits(struct pipe_count *count, __u64 address, __u32 bytes)
{
	const __u64 written = __sync_fetch_and_add(&count->written, 0);
	const __s64 left = written - count->taken - bytes;

	if (count->readers != 1 || left < 0)
		return false;
	return !left || count->writers || used_slots((const void *)address);
}

CHANNEL_HOOK(on_pipe_taken, "fexit/anon_pipe_read,pipe_read", struct kiocb___ipc *request,
	     void *destination, long bytes)
{
	const __u64 address = pipe_of(request);
	struct ipc_call *call = call_if_any();
	struct channel *channel = end_pipe_call(call, address, false, bytes);
	struct etap_ev_position read = { .bytes = bytes,
					 .flags = ETAP_IPC_ONEWAY | position_end(PIPE_READER) };
	struct pipe_count *count;

	if (!channel)
		return 0;
	count = &channel->pipe;
	if (bytes > 0) {
		read.channel = channel->id;
		if (count->in_step && !count->given_up && read_fits(count, address, bytes)) {
			read.position = count->taken;
			count->taken += bytes;
		} else {
			read.position = count->written + PIPE_GAP / 2;
			count->in_step = false;
		}
		channel_use(channel, PIPE_READER, 1);
		record_position(ETAP_EV_POSITION_READ, &read);
	}
	__sync_fetch_and_add(&count->readers, -1);
	return 0;
}

CHANNEL_HOOK(on_pipe_user_exit, "tp_btf/sched_process_exit")
{
	return pipe_forget_unended_call(call_if_any());
}

/* splice(), tee() and vmsplice() move bytes where no hook counts them, also after a wait. */
static __always_inline void give_up_on(const struct pipe_inode_info___ipc *pipe)
{
	struct channel *channel = pipe_channel(address_of(pipe), 0);

	if (channel) {
		channel->pipe.given_up = true;
		channel->pipe.in_step = false;
	}
}

CHANNEL_HOOK(on_pipe_splice, "fentry/pipe_lock", struct pipe_inode_info___ipc *pipe)
{
	give_up_on(pipe);
	return 0;
}

CHANNEL_HOOK(on_pipes_splice, "fentry/pipe_double_lock", struct pipe_inode_info___ipc *one,
	     struct pipe_inode_info___ipc *other)
{
	give_up_on(one);
	give_up_on(other);
	return 0;
}

CHANNEL_HOOK(on_pipe_free, "fentry/free_pipe_info", struct pipe_inode_info___ipc *pipe)
{
	return channel_remove(&(struct channel_key){ address_of(pipe), 0 });
}
