/* SPDX-License-Identifier: MIT */
/* What the frequent hooks share with their loader, lib/trace/producers/frequent. */
#ifndef ETAP_BPF_FREQUENT_WIRE_H
#define ETAP_BPF_FREQUENT_WIRE_H

#include <etap/cgroup.h>
#include <etap/layout.h>
#include <etap/rules.h>
#include <etap/tables.h>

/* In place of an event's id in HOOK(): programs that are attached for some other reason. */
enum frequent_part {
	PART_NAMES = ETAP_EV_USER_PROBE + 1, /* of threads and cgroups; always attached */
	PART_LIST_THREADS, /* names all that exist */
	PART_SYSCALLS, /* for every syscall.NAME */
	PART_SYMBOLS, /* finds the kernel's symbols */
	PART_WATCH, /* times exchanges */
	PARTS_END = PART_NAMES + 16
};

/*
 * A program cannot hold off interrupts or preemption. So each CPU has several buffers, its lanes,
 * and a program writes to the first that no other is in the middle of. Each lane then has one
 * writer at a time, and is a monitored buffer as uapi/etap/layout.h has it.
 */
#define LANES 4

/* As a lane's state, it leaves room for no record. */
#define LANE_TAKEN (ETAP_BLOCK_SIZE * 2)

/* The rows of the map "ring_blocks" are blocks. A lane has one for its struct etap_ring, then the rest. */
struct lane {
	__u64 state; /* that of the open block, or LANE_TAKEN */
	__u64 pinned_from; /* the reader's: no block from this one on may be overwritten */
	__u32 open_row;
	__u32 ring_row;
	__u64 reserved;
};

/* A hard or a soft interrupt that is running. */
struct interrupt {
	__u64 task; /* that it runs on, or 0. On PREEMPT_RT, another may come between start and end. */
	__u64 since; /* 0 if its time is the thread's own */
	__u32 source; /* enum etap_wake_source */
	__u32 source_after_timer;
};

/* The latest piece that was sent by TCP. A local peer mostly gets it before the call returns. */
struct latest_send {
	__u64 time;
	__u32 end, bytes;
};

/* The map "ring_cpus" has one for each CPU. Its size is a power of two, to be indexed by a shift. */
struct cpu_state {
	struct lane lanes[LANES];
	struct interrupt soft, hard;
	__u64 handler, outermost; /* the addresses of their names, or a vector's key */
	__u64 tail_task; /* on which the latest interrupt left soft ones to run at its end */
	__u64 unreported_ns, pulsed;
	__u32 tail; /* those soft interrupts */
	__u32 open_handlers; /* one may run those of other lines */
	struct latest_send latest_send;
	__u64 message_id; /* the latest */
} __attribute__((aligned(256)));

/* PROC_PID_INIT_INO, which the kernel fixes. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* The section, and so the map, that holds the one struct frequent_shared. */
#define FREQUENT_SHARED ".data.shared"

struct frequent_shared {
	__u8 on[PARTS_END]; /* by an event's id, or by a part */
	__u16 compat_calls[ETAP_CALL_NUMBERS]; /* the events of 32-bit system calls */
	__u64 lost_names;
	__u32 pid_namespace; /* the inode of the reader's */
	__u32 wakes_reader; /* when another quarter of a buffer has filled */
	__u32 page_size;
};

/* In the ring buffer "name_ring". The name's data follows. */
struct name_record {
	__u64 key;
	__u64 time; /* from which it holds, or at which it ends */
	__u16 kind;
	__u16 size;
	__u32 ends; /* the key's latest name ends, and there is no data */
};

enum thread_news {
	THREAD_LISTED,
	THREAD_BORN,
	THREAD_RENAMED, /* in an exec, one that was no leader also has a new id */
	THREAD_MOVED,
	PROCESS_MOVED, /* all of the thread's process has moved to its cgroup */
};

/*
 * The data of a name_record of a thread, whose key is the task's address. The reader makes the
 * thread's name of it, and gives it a serial.
 */
struct thread_record {
	struct etap_thread_in_cgroup name;
	__u32 key;
	__u32 news; /* enum thread_news */
};

/* What the program "name_symbol" is called with. */
struct symbol_question {
	__u64 address;
	__u64 text[32]; /* as printk's %pS has it */
};

#endif
