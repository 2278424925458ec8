/* SPDX-License-Identifier: MIT */
/* What the hooks of all kinds of channel share: the table of channels, and the records of positions. */
#ifndef ETAP_BPF_FREQUENT_IPC_H
#define ETAP_BPF_FREQUENT_IPC_H

#include <etap/exchange.h>
#include <etap/position.h>

#include "bpf/frequent/ipc_kernel.h"
#include "bpf/frequent/ring.h"
#include "bpf/frequent/watch_wire.h"

/* The hooks share their state, so each of these needs them all. */
#define CHANNEL_USES(also, program)           \
	also(program, ETAP_EV_POSITION_READ); \
	also(program, ETAP_EV_IPC_ARRIVE);    \
	also(program, ETAP_EV_IPC_SOCKET);    \
	also(program, ETAP_EV_IPC_UNSENT);    \
	also(program, PART_WATCH)

#define CHANNEL_HOOK(program, place, ...) \
	CHANNEL_USES(HOOK_ALSO, program); \
	HOOK(program, ETAP_EV_POSITION_SEND, place, ##__VA_ARGS__)

#define OPTIONAL_CHANNEL_HOOK(program, place, ...) \
	CHANNEL_USES(OPTIONAL_HOOK_ALSO, program); \
	OPTIONAL_HOOK(program, ETAP_EV_POSITION_SEND, place, ##__VA_ARGS__)

/* Whether all hooks are attached. A channel that was followed any earlier could miss a send. */
static __always_inline bool channels_are_followed(void)
{
	return wanted(ETAP_EV_POSITION_SEND) || wanted(ETAP_EV_POSITION_READ) ||
	       wanted(ETAP_EV_IPC_ARRIVE) || wanted(ETAP_EV_IPC_SOCKET) ||
	       wanted(ETAP_EV_IPC_UNSENT) || wanted(PART_WATCH);
}

/* Times the exchanges of a TCP socket, or of both ends of another channel. A zeroed one is new. */
struct exchange_timer {
	struct etap_exchange exchange;
	__u64 service; /* its fingerprint; if the slot has another, all else here is void */
	struct timer_name about;
	__u64 listed; /* the start of the exchange that has a deadline, or 0 */
	__u32 deadline; /* the index of that */
	__u32 piece_round; /* the latest look before which a late piece had a notice */
	bool serves;
	bool counts; /* its service has a histogram */
	bool settled; /* a thread that owns it has said which service it is of */
	bool multiplexed;
};

/* ipc_pipe.c says what these mean. */
struct pipe_count {
	__u64 written, taken;
	__u64 first_cursor;
	__u32 writers, readers; /* that are in a call */
	__u32 reads; /* that have begun */
	bool in_step, given_up, has_writer;
};

/* A pipe's address and 0; TCP's first sequence numbers and 1; else a number for each socket. */
struct channel_key {
	__u64 first, second;
};

/* There is no lock. Each end changes only what is about itself. */
struct channel {
	__u64 id;
	__u32 users
		[2]; /* by end: 0 until it has sent or read, and then the inode of a unix socket */
	__u32 open_ends; /* TCP: a bit for each that this machine is known to have */
	__u32 closed_ends; /* unix: how many */
	bool named; /* the published name is up to date */
	bool used; /* since it was last passed over for eviction */
	struct etap_channel_name about;
	union {
		struct exchange_timer timer;
		struct pipe_count pipe;
	};
};

#define MAX_CHANNELS 262144

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_CHANNELS);
	__uint(key_size, sizeof(struct channel_key));
	__uint(value_size, sizeof(struct channel));
} channels SEC(".maps");

__u64 last_channel_id;

/* The key is copied, as Linux 6.1 takes none from a global function's argument. */
static __always_inline struct channel *channel_find(const struct channel_key *key)
{
	const struct channel_key copy = *key;
	struct channel *channel = bpf_map_lookup_elem(&channels, &copy);

	/* Whoever finds it first gives it its id. */
	if (channel && unlikely(!channel->id))
		__sync_val_compare_and_swap(&channel->id, 0,
					    __sync_fetch_and_add(&last_channel_id, 1) + 1);
	return channel;
}

/* What one hook leaves for the next in the same call of a thread. */
struct ipc_call {
	__u64 sending_channel, sending_id; /* of a message that may get more pieces, or 0 */
	__u64 datagram_socket; /* that it reads from, */
	__u32 datagram_room; /* with room for so many bytes */
	__u32 pipe_promised; /* bytes that its write has a record of */
	__u64 pipe; /* the channel in whose writers or readers it is counted, or 0 */
	__u64 pipe_address; /* of that one */
	bool pipe_writes; /* it is among the writers */
	bool pipe_placed; /* its write has a position */
	bool has_spliced; /* its splice from a unix socket has given a record */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct ipc_call);
} ipc_calls SEC(".maps");

/* NULL if it has none yet. */
static __always_inline struct ipc_call *call_if_any(void)
{
	return bpf_task_storage_get(&ipc_calls, bpf_get_current_task_btf(), 0, 0);
}

/* It allocates, so on PREEMPT_RT it is for function hooks only. NULL if there is no memory. */
static __always_inline struct ipc_call *call_of_thread(void)
{
	return bpf_task_storage_get(&ipc_calls, bpf_get_current_task_btf(), 0,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* ipc.c. The verifier checks a global function once for any caller, so each tests its pointers. */

/* Adds the channel unless it is there. With no room, channel_find() will not find it. */
int channel_add(const struct channel_key *key, const struct etap_channel_name *about);
int channel_remove(const struct channel_key *key);
int channel_publish(struct channel *channel);
/* The current thread is the first to use this end. */
int channel_take_end(struct channel *channel, __u32 end, __u32 user);
/* Counts a send or read whose channel has no room. */
int channel_untracked(void);
/* As place_position(). */
__u64 record_position(__u32 event, struct etap_ev_position *position);

static __always_inline void channel_use(struct channel *channel, __u32 end, __u32 user)
{
	channel->used = true;
	if (unlikely(!channel->users[end & 1]))
		channel_take_end(channel, end, user);
	else if (unlikely(!channel->named))
		channel_publish(channel);
}

static __always_inline __u16 position_end(__u32 end)
{
	return end ? ETAP_POSITION_END : 0;
}

#define POLICY_BATCH 3
#define POLICY_IDLE 5
#define TASK_OF_KERNEL 0x00200000

static __always_inline __u16 thread_flags(const struct task_struct___ipc *task, const bool sends)
{
	const bool is_low = task->static_prio >= ETAP_PRIORITY_BIAS + ETAP_BACKGROUND_NICE;
	const __u32 policy = task->policy;
	__u16 flags = 0;

	if (unlikely(policy ? policy == POLICY_BATCH || policy == POLICY_IDLE : is_low))
		flags = ETAP_IPC_BACKGROUND;
	return sends && unlikely(task->flags & TASK_OF_KERNEL) ? flags | ETAP_IPC_KERNEL : flags;
}

/* A CPU counts its messages' ids below this bit. */
#define MESSAGE_ID_BITS 44

static __always_inline __u64 new_message_id(struct cpu_state *cpu)
{
	if (unlikely(!cpu->message_id))
		__sync_val_compare_and_swap(&cpu->message_id, 0,
					    (__u64)bpf_get_smp_processor_id() << MESSAGE_ID_BITS);
	return __sync_fetch_and_add(&cpu->message_id, 1) + 1;
}

/*
 * Records a position with what the current thread adds to it, and gives the time. A send with no id
 * gets one, unless sends are not recorded.
 */
static __always_inline __u64 place_position(struct cpu_state *cpu, const bool sends,
					    struct etap_ev_position *position)
{
	const __u16 event = sends ? ETAP_EV_POSITION_SEND : ETAP_EV_POSITION_READ;
	const struct task_struct___ipc *task;
	struct etap_ev_position *record;
	struct ring_write write;
	__u64 time;

	if (unlikely(!wanted(event)))
		return now_ns();
	if (sends && !position->id)
		position->id = new_message_id(cpu);
	task = (void *)bpf_get_current_task_btf();
	record = ring_reserve_on(cpu, &write, event, task->pid, sizeof(*record));
	if (unlikely(!record))
		return now_ns();
	record->channel = position->channel;
	record->id = position->id;
	record->position = position->position;
	record->bytes = position->bytes;
	record->flags = position->flags | thread_flags(task, sends);
	record->priority = task->prio - ETAP_PRIORITY_BIAS;
	record->signal = 0;
	time = write.raw->time;
	ring_commit(&write, sizeof(*record));
	return time;
}

__u64 ipc_secret;

/* For hashes that show no address of the kernel's, and at which no sender can aim. It is odd. */
static __always_inline __u64 secret(void)
{
	if (unlikely(!ipc_secret))
		__sync_val_compare_and_swap(&ipc_secret, 0,
					    (__u64)bpf_get_prandom_u32() << 32 |
						    bpf_get_prandom_u32() | 1);
	return *(volatile __u64 *)&ipc_secret;
}

static __always_inline __u64 hash_in(__u64 hash, __u64 word, __u64 key)
{
	hash = (hash ^ word) * key;
	return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15ULL;
}

#endif
