/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The one list of built-in events and their fields, which the module and the tools both compile.
 * It is no stable interface: programs read the event table, or a recording's definitions.
 */
#ifndef ETAP_UAPI_CATALOG_H
#define ETAP_UAPI_CATALOG_H

#include <etap/cgroup.h>
#include <etap/events.h>
#include <etap/hooks.h>
#include <etap/ipc.h>
#include <etap/names.h>
#include <etap/position.h>
#include <etap/network.h>
#include <etap/stall.h>
#include <etap/watch.h>

struct etap_catalog_field {
	const char *name;
	const char *labels; /* "first,second,..." or NULL */
	__u16 offset;
	__u16 size;
	__u16 name_kind;
	__u8 type;
	__u8 format;
};

struct etap_catalog_event {
	const char *subsystem;
	const char *name;
	const char *help;
	const struct etap_catalog_field *fields; /* in the order in which they are shown */
	__u16 nfields;
	__u16 fixed_size;
	__u16 id;
};

#define EVENT(its_id, its_subsystem, its_name, its_help) \
	.id = ETAP_EV_##its_id, .subsystem = (its_subsystem), .name = (its_name), .help = (its_help)

/* Each field is of the struct etap_ev_PAYLOAD. */
#define FIELDS(payload, ...)                                                    \
	.fixed_size = sizeof(struct etap_ev_##payload),                         \
	.nfields = sizeof((const struct etap_catalog_field[]){ __VA_ARGS__ }) / \
		   sizeof(struct etap_catalog_field),                           \
	.fields = ((const struct etap_catalog_field[]){ __VA_ARGS__ })

#define FIELD_AS(its_name, payload, member, its_type, its_format, ...)                        \
	{                                                                                     \
		.name = (its_name),                                                           \
		.offset = __builtin_offsetof(struct etap_ev_##payload, member),               \
		.size = sizeof(((struct etap_ev_##payload *)0)->member),                      \
		.type = ETAP_TYPE_##its_type, .format = ETAP_FORMAT_##its_format, __VA_ARGS__ \
	}
#define FIELD(payload, member, ...) FIELD_AS(#member, payload, member, __VA_ARGS__)

#define NUMBER(payload, member) FIELD(payload, member, UNSIGNED, PLAIN)
#define HEX(payload, member) FIELD(payload, member, UNSIGNED, HEX)
#define BOOL(payload, member) FIELD(payload, member, UNSIGNED, BOOL)
#define TIME(payload, member) FIELD(payload, member, UNSIGNED, NANOSECONDS)
#define SYMBOL(payload, member) FIELD(payload, member, UNSIGNED, SYMBOL)
#define THREAD(payload, member) FIELD(payload, member, UNSIGNED, THREAD)
/* For a member in which 0 is not the idle thread. */
#define THREAD_OR_NONE(payload, member) FIELD(payload, member, UNSIGNED, THREAD, .labels = "none")
#define ENUM(payload, member, texts) FIELD(payload, member, UNSIGNED, ENUM, .labels = (texts))
#define FLAGS(payload, member, texts) FIELD(payload, member, UNSIGNED, FLAGS, .labels = (texts))
#define NAME(payload, member, kind) \
	FIELD(payload, member, UNSIGNED, NAME, .name_kind = ETAP_NAME_##kind)

/* What several events share. */
#define MESSAGE_FIELDS                                                                          \
	FIELDS(message, NUMBER(message, id), NUMBER(message, bytes), NUMBER(message, channel),  \
	       NUMBER(message, end), FIELD(message, voucher, UNSIGNED, VOUCHER),                \
	       FLAGS(message, flags,                                                            \
		     "guess,oneway,importance,refused,kernel,reply,part,same_read,background"), \
	       NUMBER(message, signal), THREAD(message, target),                                \
	       FIELD(message, payload, BYTES, PLAIN), NUMBER(message, offset),                  \
	       NUMBER(message, arrived))
#define POSITION_FIELDS                                                                        \
	FIELDS(position, NUMBER(position, channel), NUMBER(position, id),                      \
	       NUMBER(position, position), NUMBER(position, bytes),                            \
	       FLAGS(position, flags,                                                          \
		     "guess,oneway,importance,refused,kernel,reply,part,same_read,background," \
		     "end1,in_buffer,numbered,tcp,arrival_seen,carried,whole"),                \
	       FIELD(position, priority, SIGNED, PLAIN), NUMBER(position, signal))
#define TCP_FIELDS                                                                 \
	FIELDS(tcp, NUMBER(tcp, port), NUMBER(tcp, peer_port), NUMBER(tcp, first), \
	       NUMBER(tcp, end), BOOL(tcp, syn))
#define STATE(payload, member) \
	ENUM(payload, member, "runnable,sleeping,blocked,iowait,idle,stopped,dead")
#define WAIT(payload) ENUM(payload, wait, "other,poll,sleep,file_lock,receive,send,memory,frozen")
#define ADOPTION(payload) FLAGS(payload, flags, "borrowed,guess,earlier")
#define INTERRUPT(payload) FIELD(payload, irq, SIGNED, PLAIN), NAME(payload, name, IRQ)
#define HANDLER(payload, member, none) \
	FIELD(payload, member, UNSIGNED, NAME, .name_kind = ETAP_NAME_IRQ, .labels = (none))
#define VECTOR(payload) \
	ENUM(payload, vector, "hi,timer,net_tx,net_rx,block,irq_poll,tasklet,sched,hrtimer,rcu")
#define BLOCK_FIELDS                                                                     \
	FIELDS(block, FIELD(block, disk, CHARS, PLAIN),                                  \
	       ENUM(block, op, "read,write,flush,discard,other"), NUMBER(block, sector), \
	       NUMBER(block, bytes), THREAD_OR_NONE(block, owner), TIME(block, ns),      \
	       BOOL(block, failed), HEX(block, device))
#define ALLOCATION                                                  \
	HEX(alloc, ptr), SYMBOL(alloc, site), NUMBER(alloc, bytes), \
		FIELD(alloc, stack, WORDS, SYMBOL)
#define LOCK_KIND(payload)                                                                       \
	ENUM(payload, kind,                                                                      \
	     "mutex,rwsem_read,rwsem_write,rtmutex,semaphore,percpu_rwsem,spinlock,rwlock_read," \
	     "rwlock_write,futex,futex_pi")
#define LOCK_FIELDS(...) \
	FIELDS(lock, HEX(lock, lock), LOCK_KIND(lock), SYMBOL(lock, site), __VA_ARGS__)
#define FUTEX_WAIT_FIELDS                                                                \
	HEX(futex, address), LOCK_KIND(futex), NUMBER(futex, value), BOOL(futex, timed), \
		BOOL(futex, bitset), HEX(futex, ip), THREAD_OR_NONE(futex, holder)
#define OBJECT_FIELDS                                                                                \
	FIELDS(object,                                                                               \
	       ENUM(object, kind,                                                                    \
		    "thread,mutex,semaphore,futex,event,mailbox,message_queue,timer,shared_memory"), \
	       HEX(object, object), NUMBER(object, scope))
#define ARGUMENT(n) FIELD_AS("arg" #n, syscall, args[n], UNSIGNED, HEX)
#define QUOTA_FIELDS                                                                    \
	FIELDS(quota, NUMBER(quota, cgroup), NUMBER(quota, cpu), TIME(quota, quota_ns), \
	       TIME(quota, period_ns))

static const struct etap_catalog_event etap_catalog[] = {
	{ EVENT(LOST, "etap", "lost", "Records are missing here. Always on."),
	  FIELDS(lost, NUMBER(lost, count), NUMBER(lost, until)) },
	{ EVENT(CORRUPT, "etap", "corrupt",
		"A thread overwrote its staging page, whose records were thrown away. Always on."),
	  FIELDS(corrupt, NUMBER(corrupt, bytes)) },
	{ EVENT(USER_PROBE, "user", "probe", "An app called etap_probe()."),
	  FIELDS(probe, FIELD(probe, id, SIGNED, PLAIN), FIELD(probe, data, BYTES, PLAIN)) },

	{ EVENT(SCHED_SWITCH, "sched", "switch", "The thread leaves the CPU to the next one."),
	  FIELDS(switch, THREAD(switch, next), STATE(switch, prev_state), NUMBER(switch, prev_prio),
		 NUMBER(switch, next_prio), WAIT(switch)) },
	{ EVENT(SCHED_WAKING, "sched", "waking", "The thread, or an interrupt, wakes the target."),
	  FIELDS(waking, THREAD(waking, target), ENUM(waking, by, "task,irq,softirq"),
		 NUMBER(waking, prio), NUMBER(waking, last_cpu),
		 ENUM(waking, source, "untold,handler,softirq,timer,disk,network,own_packets"),
		 HANDLER(waking, handler, "none")) },
	{ EVENT(SCHED_ASLEEP, "sched", "asleep", "The target sleeps, as a watcher's window opens."),
	  FIELDS(asleep, THREAD(asleep, target), STATE(asleep, state), WAIT(asleep)) },
	{ EVENT(SCHED_IDLE, "sched", "idle", "A CPU has no work, and is about to halt.") },

	{ EVENT(TASK_FORK, "task", "fork", "The thread makes a process or a thread."),
	  FIELDS(fork, THREAD(fork, child), BOOL(fork, thread)) },
	{ EVENT(TASK_EXEC, "task", "exec", "The thread has loaded a new program."),
	  FIELDS(exec, FIELD(exec, path, STRING, PLAIN), THREAD(exec, old)) },
	{ EVENT(TASK_EXIT, "task", "exit",
		"The thread ends; if it is the last, so does its process."),
	  FIELDS(exit, NUMBER(exit, status), NUMBER(exit, signal), BOOL(exit, last)) },
	{ EVENT(TASK_RENAME, "task", "rename", "The thread gives the target a new name."),
	  FIELDS(rename, THREAD(rename, target), FIELD(rename, name, CHARS, PLAIN)) },

	{ EVENT(IPC_SEND, "ipc", "send", "A thread sends on a pipe, socket or queue, or signals."),
	  MESSAGE_FIELDS },
	{ EVENT(IPC_RECV, "ipc", "recv", "A thread takes bytes of the message with this id."),
	  MESSAGE_FIELDS },
	{ EVENT(IPC_UNSENT, "ipc", "unsent", "A send to a message queue failed after all."),
	  FIELDS(unsent, NUMBER(unsent, id)) },
	{ EVENT(IPC_ADOPT, "ipc", "adopt", "A thread now works for this voucher, or for none."),
	  FIELDS(adopt, FIELD(adopt, voucher, UNSIGNED, VOUCHER), ADOPTION(adopt)) },
	{ EVENT(IPC_LABEL, "ipc", "label", "A thread now works for this profiler label, or none."),
	  FIELDS(label, NUMBER(label, label), NUMBER(label, uid), ADOPTION(label)) },
	{ EVENT(IPC_IMPDELV, "ipc", "impdelv", "A message arrives from a sender of higher rank."),
	  FIELDS(impdelv, NUMBER(impdelv, id), THREAD(impdelv, donor), NUMBER(impdelv, donor_prio),
		 NUMBER(impdelv, prio)) },
	{ EVENT(IPC_IMPORTANCE, "ipc", "importance",
		"A process has this many important messages unanswered."),
	  FIELDS(importance, THREAD(importance, process), NUMBER(importance, count)) },
	{ EVENT(IPC_BOOST, "ipc", "boost", "A thread's priority is lent, given back or set."),
	  FIELDS(boost, THREAD(boost, target), THREAD(boost, donor),
		 FIELD(boost, old_prio, SIGNED, PLAIN), FIELD(boost, prio, SIGNED, PLAIN),
		 ENUM(boost, cause, "inherited,set")) },
	{ EVENT(IPC_BACKGROUND, "ipc", "background", "A thread enters or leaves the background."),
	  FIELDS(background, THREAD(background, target), BOOL(background, on)) },
	{ EVENT(IPC_ARRIVE, "ipc", "arrive",
		"TCP bytes that were remote or delayed can now be read."),
	  FIELDS(arrive, NUMBER(arrive, channel), NUMBER(arrive, end), NUMBER(arrive, offset),
		 NUMBER(arrive, bytes)) },
	{ EVENT(IPC_SOCKET, "ipc", "socket", "One end of a connection begins, or ends."),
	  FIELDS(socket,
		 ENUM(socket, change,
		      "connect,established,failed,accept,shutdown,close,peer_finished,reset"),
		 NUMBER(socket, channel), NUMBER(socket, end), NUMBER(socket, port),
		 NUMBER(socket, peer_port),
		 FIELD_AS("client_first", socket, first[0], UNSIGNED, PLAIN),
		 FIELD_AS("server_first", socket, first[1], UNSIGNED, PLAIN)) },
	{ EVENT(IPC_LOST, "ipc", "lost",
		"Messages are missing, or will not pair. On with any other."),
	  FIELDS(ipc_lost, NUMBER(ipc_lost, count), ENUM(ipc_lost, cause, "untracked,forgotten")) },

	{ EVENT(POSITION_SEND, "position", "send", "Where a send lies; readers show an ipc.send."),
	  POSITION_FIELDS },
	{ EVENT(POSITION_READ, "position", "read", "Where a read lies; readers show ipc.recv."),
	  POSITION_FIELDS },

	{ EVENT(IRQ_ENTER, "irq", "enter", "An interrupt's handler begins."),
	  FIELDS(irq, INTERRUPT(irq)) },
	{ EVENT(IRQ_EXIT, "irq", "exit", "An interrupt's handler has ended."),
	  FIELDS(irq_exit, INTERRUPT(irq_exit), TIME(irq_exit, ns)) },
	{ EVENT(IRQ_SOFT_ENTER, "irq", "soft_enter", "A soft interrupt begins."),
	  FIELDS(softirq, VECTOR(softirq)) },
	{ EVENT(IRQ_SOFT_EXIT, "irq", "soft_exit", "A soft interrupt has ended."),
	  FIELDS(softirq_exit, VECTOR(softirq_exit), TIME(softirq_exit, ns)) },
	{ EVENT(IRQ_TAKEN, "irq", "taken", "Interrupts have taken this much more from threads."),
	  FIELDS(irq_taken, TIME(irq_taken, ns), HANDLER(irq_taken, name, "softirq")) },
	{ EVENT(IRQ_PULSE, "irq", "pulse", "The CPU takes an interrupt; said once in 8 ms.") },

	{ EVENT(TIMER_TIMEOUT, "timer", "timeout", "A timer has expired, and its callback begins."),
	  FIELDS(timeout, SYMBOL(timeout, function), HEX(timeout, timer)) },
	{ EVENT(TIMER_DONE, "timer", "done", "A timer's callback has ended."),
	  FIELDS(timer_done, SYMBOL(timer_done, function), TIME(timer_done, ns)) },

	{ EVENT(WORK_RUN, "work", "run", "A kernel worker starts on a piece of work."),
	  FIELDS(work, SYMBOL(work, function)) },

	{ EVENT(BLOCK_ISSUE, "block", "issue",
		"A request goes to a disk's driver, after ns in the queue."),
	  BLOCK_FIELDS },
	{ EVENT(BLOCK_COMPLETE, "block", "complete",
		"A disk has finished a request, ns after its issue."),
	  BLOCK_FIELDS },

	{ EVENT(MEM_FAULT, "mem", "fault",
		"A major page fault has ended: the thread had to wait for the page."),
	  FIELDS(fault, HEX(fault, address), TIME(fault, ns), BOOL(fault, swap)) },
	{ EVENT(MEM_MALLOC, "mem", "malloc", "kmalloc() or one of its kin has given memory."),
	  FIELDS(alloc, ALLOCATION) },
	{ EVENT(MEM_FREE, "mem", "free", "Memory goes back by kfree()."),
	  FIELDS(free, HEX(free, ptr), SYMBOL(free, site)) },
	{ EVENT(MEM_POOL_ALLOC, "mem", "pool_alloc", "A slab cache has given an object."),
	  FIELDS(alloc, NAME(alloc, pool, POOL), ALLOCATION) },
	{ EVENT(MEM_POOL_FREE, "mem", "pool_free", "An object goes back to its slab cache."),
	  FIELDS(free, NAME(free, pool, POOL), HEX(free, ptr), SYMBOL(free, site)) },

	{ EVENT(LOCK_WAIT, "lock", "wait",
		"A thread finds a kernel lock taken, and begins to wait."),
	  LOCK_FIELDS(THREAD_OR_NONE(lock, holder), FIELD(lock, stack, WORDS, SYMBOL)) },
	{ EVENT(LOCK_WAITED, "lock", "waited",
		"A wait for a kernel lock that can sleep has ended."),
	  LOCK_FIELDS(TIME(lock, ns), THREAD_OR_NONE(lock, holder), THREAD_OR_NONE(lock, waker),
		      BOOL(lock, failed)) },
	{ EVENT(LOCK_SPUN, "lock", "spun", "A wait for a kernel lock that spins has ended."),
	  LOCK_FIELDS(TIME(lock, ns), FIELD(lock, stack, WORDS, SYMBOL)) },
	{ EVENT(LOCK_HELD, "lock", "held",
		"A thread unlocks a kernel mutex that it has held for ns."),
	  LOCK_FIELDS(TIME(lock, ns)) },

	{ EVENT(FUTEX_WAIT, "futex", "wait", "A thread queues on a futex."),
	  FIELDS(futex, FUTEX_WAIT_FIELDS) },
	{ EVENT(FUTEX_WAITED, "futex", "waited", "A wait on a futex has ended."),
	  FIELDS(futex, FUTEX_WAIT_FIELDS, THREAD_OR_NONE(futex, waker), TIME(futex, ns)) },

	{ EVENT(OBJECT_ATTACH, "object", "attach",
		"A thread, a program's timer, an eventfd or an IPC object is made."),
	  OBJECT_FIELDS },
	{ EVENT(OBJECT_DETACH, "object", "detach",
		"A thread, a program's timer, an eventfd or an IPC object ends."),
	  OBJECT_FIELDS },
	{ EVENT(OBJECT_TRYTAKE, "object", "trytake",
		"A thread tries to lock an object, or to receive from it."),
	  OBJECT_FIELDS },
	{ EVENT(OBJECT_TAKE, "object", "take",
		"An object was locked or received from, or a timer starts."),
	  OBJECT_FIELDS },
	{ EVENT(OBJECT_PUT, "object", "put", "An object is released or sent to, or a timer stops."),
	  OBJECT_FIELDS },

	{ EVENT(STACK_MEMORY, "stack", "memory",
		"Has no records: while it is on, kernel allocations carry their stacks.") },
	{ EVENT(STACK_LOCKS, "stack", "locks",
		"Has no records: while it is on, lock.wait and lock.spun carry kernel stacks.") },

	{ EVENT(QUOTA_STOP, "quota", "stop",
		"A cgroup has used up its CPU quota, and stops on a CPU."),
	  QUOTA_FIELDS },
	{ EVENT(QUOTA_RESUME, "quota", "resume", "A cgroup that its quota had stopped goes on."),
	  QUOTA_FIELDS },
	{ EVENT(QUOTA_PARK, "quota", "park",
		"The thread leaves the CPU, as its cgroup has stopped. Since Linux 6.18.") },

	{ EVENT(STALL_THAW, "stall", "thaw",
		"The thread lets the target run again, which was frozen or stopped."),
	  FIELDS(thaw, THREAD(thaw, target), ENUM(thaw, from, "freezer,stopped,traced")) },
	{ EVENT(STALL_STEAL, "stall", "steal",
		"The hypervisor did not run this CPU, by its own count or a late timer."),
	  FIELDS(steal, TIME(steal, ns), ENUM(steal, evidence, "counted,late_timer")) },
	{ EVENT(STALL_FILE_LOCK, "stall", "file_lock",
		"The thread asked for a file lock that another process has."),
	  FIELDS(file_lock, THREAD_OR_NONE(file_lock, holder), BOOL(file_lock, waits),
		 NUMBER(file_lock, inode), HEX(file_lock, device)) },
	{ EVENT(STALL_FILE_UNLOCK, "stall", "file_unlock",
		"The thread gives up a file lock that another waits for."),
	  FIELDS(file_unlock, THREAD(file_unlock, waiter), NUMBER(file_unlock, inode),
		 HEX(file_unlock, device)) },
	{ EVENT(EXEC_ARGUMENTS, "exec", "arguments",
		"What the thread's new program was started with."),
	  FIELDS(arguments, FIELD(arguments, text, STRING, PLAIN)) },
	{ EVENT(STALL_RECLAIM, "stall", "reclaim",
		"The thread has to free memory before it can go on."),
	  FIELDS(reclaim, ENUM(reclaim, reason, "machine,compaction,high,max,cgroup"),
		 NUMBER(reclaim, cgroup)) },
	{ EVENT(STALL_RECLAIMED, "stall", "reclaimed", "The thread has finished freeing memory.") },

	{ EVENT(NET_RETRANSMIT, "net", "retransmit", "TCP sends a segment again."), TCP_FIELDS },
	{ EVENT(NET_FULL, "net", "full", "The thread finds no room to send on a TCP connection."),
	  TCP_FIELDS },
	{ EVENT(NET_OVERFLOW, "net", "overflow",
		"A listener turns a connection away, as its queue is full."),
	  FIELDS(overflow, NUMBER(overflow, port), NUMBER(overflow, peer_port),
		 NUMBER(overflow, first), NUMBER(overflow, backlog)) },

	/* This row stands for every system call. The producer gives each its own id and name. */
	{ EVENT(FIRST_SYSCALL, "syscall", "", "A system call returns."),
	  FIELDS(syscall, FIELD(syscall, ret, SIGNED, PLAIN), TIME(syscall, ns), ARGUMENT(0),
		 ARGUMENT(1), ARGUMENT(2), ARGUMENT(3), ARGUMENT(4), ARGUMENT(5),
		 BOOL(syscall, compat)) },
};

/* Gives a null pointer for an id that has no row. */
static inline const struct etap_catalog_event *etap_catalog_find(unsigned int id)
{
	unsigned int row;

	if (id >= ETAP_EV_FIRST_SYSCALL && id <= ETAP_EV_LAST_SYSCALL)
		id = ETAP_EV_FIRST_SYSCALL;
	for (row = 0; row < sizeof(etap_catalog) / sizeof(etap_catalog[0]); row++)
		if (etap_catalog[row].id == id)
			return &etap_catalog[row];
	return (void *)0;
}

#endif
