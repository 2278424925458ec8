// SPDX-License-Identifier: MIT
/* The table of states and causes: all that a printer or an export knows of them. */
#include "analysis/why/states.h"

_Static_assert(WHY_STATES <= 64, "a set of states is 64 bits");

/* Where two reasons for one wait overlap, the one that would hold it up by itself shows. */
enum priority {
	THREAD_WAITS, /* what its own timeline says */
	DISK_SERVES_OTHERS,
	NETWORK_DELAYS_IT,
	NETWORK_LOSES_IT,
	LISTENER_REFUSES_IT,
	RUNTIME_PAUSES_IT,
	KERNEL_HOLDS_IT,
	NOTHING_RUNS,
	MACHINE_STANDS_STILL,
	RECORDS_LACK,
};

#define ON_A_CPU \
	(WHY_STATE_BIT(WHY_RUNNING) | WHY_STATE_BIT(WHY_INTERRUPTED) | WHY_STATE_BIT(WHY_SPINNING))

/* The colours differ in lightness too. */
const struct why_cause_row why_causes[WHY_CAUSES] = {
	[WHY_CPU] = { "cpu", "#2fa36b", .own_doing = true },
	[WHY_RUNQUEUE] = { "runqueue", "#e3a008", .own_doing = true },
	[WHY_QUEUED] = { "queued", "#4f9be8", .own_doing = true },
	[WHY_LOCK] = { "lock", "#e5534b", .own_doing = true },
	[WHY_TIMER] = { "timer", "#9a7be0", .own_doing = true },
	[WHY_DISK] = { "disk", "#b5793f", .own_doing = true },
	[WHY_FAULT] = { "fault", "#e07bb5", .own_doing = true },
	[WHY_IRQ] = { "irq", "#e8792b", .own_doing = true },
	[WHY_REMOTE] = { "remote", "#2bb3bd" },
	[WHY_UNKNOWN] = { "unknown", "#8b949e" },
	[WHY_QUOTA] = { "quota", "#8a6d00" },
	[WHY_MEMORY] = { "memory", "#a8327f" },
	[WHY_NETWORK] = { "network", "#14707a" },
	[WHY_BACKLOG] = { "backlog", "#2a56b8" },
	[WHY_GC] = { "gc", "#9cc43c" },
	[WHY_FROZEN] = { "frozen", "#a5d8f3" },
	[WHY_STEAL] = { "steal", "#5b4a8a" },
};

/* clang-format off */
const struct why_state_row why_states[WHY_STATES] = {
	[WHY_RUNNING] = {
		.name = "running",
		.cause = WHY_CPU,
		.phrase = "running[, hottest in %f]",
		.deed = "was on the CPU[, hottest in %f]",
		.next = "[the code of %f, and its callers: etap why --request %r|where the CPU time went: etap record --sample 999, then etap why]",
	},
	[WHY_INTERRUPTED] = {
		.name = "interrupted",
		.cause = WHY_IRQ,
		.phrase = "interrupted[ by %d]",
		.next = "/proc/interrupts, and which CPUs take them",
	},
	[WHY_SPINNING] = {
		.name = "spinning",
		.cause = WHY_LOCK,
		.phrase = "spinning on a kernel lock",
		.next = "which lock: etap locks",
	},
	[WHY_RUNNABLE] = {
		.name = "runnable",
		.cause = WHY_RUNQUEUE,
		.phrase = "runnable, [behind %o|waiting for a CPU][, which ran %d]",
		.blame = WHY_BLAME_OTHER,
		.next = "[the CPU weight and affinity of %o, or more CPUs]",
	},
	[WHY_IN_TRANSIT] = {
		.name = "in_transit",
		.cause = WHY_QUEUED,
		.phrase = "sent, not yet read",
	},
	[WHY_BUSY] = {
		.name = "busy",
		.cause = WHY_QUEUED,
		.phrase = "busy",
		.next = "why that other work takes so long, or more workers beside it",
	},
	[WHY_IN_POOL] = {
		.name = "in_pool",
		.cause = WHY_QUEUED,
		.phrase = "waiting for a pooled connection[, kept busy by %o]",
		.followed = true,
		.next = "the size of the pool, and how long its users keep their places",
	},
	[WHY_WAITING] = {
		.name = "waiting",
		.cause = WHY_UNKNOWN,
		.phrase = "blocked; woken by [%m from ][%o|???]",
		.followed = true,
	},
	[WHY_ON_CHILD] = {
		.name = "on_child",
		.cause = WHY_UNKNOWN,
		.phrase = "waiting for its child[ %o]",
		.followed = true,
	},
	[WHY_LOCKED_OUT] = {
		.name = "locked_out",
		.cause = WHY_LOCK,
		.phrase = "waiting for a [%d|lock][ held by %o][ (waiters ahead: %n)]",
		.followed = true,
		.blame = WHY_BLAME_OTHER,
		.absorbs = WHY_CAUSE_BIT(WHY_UNKNOWN),
		.next = "[why %o keeps the lock so long|who holds the lock: etap locks, or lslocks for a file's]",
	},
	[WHY_ON_TIMER] = {
		.name = "on_timer",
		.cause = WHY_TIMER,
		.phrase = "asleep on a timer",
		.deed = "slept [in %w|on a timer]",
		.next = "[whether that %d was a sleep, or a wait for something that never came]",
	},
	[WHY_TIMED_OUT] = {
		.name = "timed_out",
		.cause = WHY_UNKNOWN,
		.phrase = "waiting[ %d] until a timeout",
		.next = "[what it waits for, when it happens again: %t/stack and %t/syscall]",
	},
	[WHY_ON_DISK] = {
		.name = "on_disk",
		.cause = WHY_DISK,
		.phrase = "waiting for disk[ %d]",
		.next = "the disk's latency and users: etap stat -e block",
	},
	[WHY_BEHIND_ON_DISK] = {
		.name = "behind_on_disk",
		.cause = WHY_DISK,
		.phrase = "waiting for disk[ %d][, kept busy by %o]",
		.blame = WHY_BLAME_OTHER,
		.priority = DISK_SERVES_OTHERS,
		.covers = WHY_STATE_BIT(WHY_ON_DISK) | WHY_STATE_BIT(WHY_ON_FAULT),
		.next = "[the I/O of %o: limit it with io.max or ionice, or move it to another disk]",
	},
	[WHY_DIRTY_THROTTLED] = {
		.name = "dirty_throttled",
		.cause = WHY_DISK,
		.phrase = "throttled for writing faster than [%d|the disk] can take it",
		.priority = KERNEL_HOLDS_IT,
		.next = "Dirty in /proc/meminfo, vm.dirty_ratio, and who else writes",
	},
	[WHY_ON_FAULT] = {
		.name = "on_fault",
		.cause = WHY_FAULT,
		.phrase = "waiting for a page[ from %d] (major fault)",
		.next = "whether its files fit in the page cache",
	},
	[WHY_ON_DEVICE] = {
		.name = "on_device",
		.cause = WHY_IRQ,
		.phrase = "waiting for an interrupt[ from %d]",
	},
	[WHY_ON_NETWORK] = {
		.name = "on_network",
		.cause = WHY_REMOTE,
		.phrase = "waiting for [%d|the network]",
		.next = "[a recording on %d]",
	},
	[WHY_ON_THE_WIRE] = {
		.name = "on_the_wire",
		.cause = WHY_NETWORK,
		.phrase = "on its way through the network[ to %d]",
		.priority = NETWORK_DELAYS_IT,
		.next = "the path's delay and queues: ss -ti, tc -s qdisc; for 40 ms, TCP_NODELAY",
	},
	[WHY_BETWEEN_HOSTS] = {
		.name = "between_hosts",
		.cause = WHY_NETWORK,
		.phrase = "on the wire[ between %h and %d], there and back",
		.next = "the path's delay and queues: ss -ti, tc -s qdisc; for 40 ms, TCP_NODELAY",
	},
	[WHY_NOT_COVERED] = {
		.name = "not_covered",
		.cause = WHY_REMOTE,
		.phrase = "waiting for [%d|another machine], whose records do not cover that",
		.next = "[a recording on %d that spans the whole request]",
	},
	[WHY_RETRANSMITTING] = {
		.name = "retransmitting",
		.cause = WHY_NETWORK,
		.phrase = "waiting for TCP to resend a lost packet[ from %h][ to %d]",
		.priority = NETWORK_LOSES_IT,
		.next = "where packets are dropped: nstat, ip -s link, the firewall",
	},
	[WHY_WINDOW_FULL] = {
		.name = "window_full",
		.cause = WHY_NETWORK,
		.phrase = "waiting for [%d|the peer] to make room in a full window",
		.priority = NETWORK_LOSES_IT,
		.next = "how fast the peer reads, and the sockets' buffers: ss -tim",
	},
	[WHY_NO_REPLY] = {
		.name = "no_reply",
		.cause = WHY_NETWORK,
		.phrase = "waiting for a reply[ from %d] that never came",
		.next = "whether [%d|the peer] is up and can be reached",
	},
	[WHY_BACKLOG_FULL] = {
		.name = "backlog_full",
		.cause = WHY_BACKLOG,
		.phrase = "held up by the full listen queue[ of %d]",
		.priority = LISTENER_REFUSES_IT,
		.next = "the listener's backlog (ss -lnt) and net.core.somaxconn, and why it accepts so slowly",
	},
	[WHY_THROTTLED] = {
		.name = "throttled",
		.cause = WHY_QUOTA,
		.phrase = "throttled by [%d|a CPU quota]",
		.priority = KERNEL_HOLDS_IT,
		.covers = WHY_STATE_BIT(WHY_RUNNABLE),
		.next = "[%c/cpu.max, the limit to raise, and cpu.stat beside it|the CPU limits of its cgroup and those above, and their cpu.stat]",
	},
	[WHY_SHORT_OF_MEMORY] = {
		.name = "short_of_memory",
		.cause = WHY_MEMORY,
		.phrase = "stalled for memory[: %d]",
		.priority = KERNEL_HOLDS_IT,
		.covers = ~WHY_STATE_BIT(WHY_RUNNABLE),
		.next = "[that limit in %c, and memory.events beside it|free memory and swap (vmstat 1), and /proc/pressure/memory]",
	},
	[WHY_COLLECTING] = {
		.name = "collecting",
		.cause = WHY_GC,
		.phrase = "paused for [%d|garbage collection][ by %o]",
		.priority = RUNTIME_PAUSES_IT,
		.covers = ~WHY_STATE_BIT(WHY_RUNNABLE),
		.absorbs = WHY_CAUSE_BIT(WHY_CPU) | WHY_CAUSE_BIT(WHY_TIMER) | WHY_CAUSE_BIT(WHY_LOCK) |
			   WHY_CAUSE_BIT(WHY_UNKNOWN),
		.followed = true,
		.next = "the collector's log, and the size of the heap",
	},
	[WHY_IN_FREEZER] = {
		.name = "in_freezer",
		.cause = WHY_FROZEN,
		.phrase = "frozen[ until %o thawed its cgroup]",
		.names_other = true,
		.priority = NOTHING_RUNS,
		.next = "who froze its cgroup or one above, as pausing a container does",
	},
	[WHY_STOPPED] = {
		.name = "stopped",
		.cause = WHY_FROZEN,
		.phrase = "stopped by [%d|a signal or a debugger][ until %o let it go on]",
		.names_other = true,
		.priority = NOTHING_RUNS,
		.next = "who stops it: job control, a debugger or a CPU limiter",
	},
	[WHY_STOLEN] = {
		.name = "stolen",
		.cause = WHY_STEAL,
		.phrase = "held up by the hypervisor, which did not run its CPU",
		.priority = NOTHING_RUNS,
		.covers = ON_A_CPU | WHY_STATE_BIT(WHY_RUNNABLE),
		.next = "the host's load, and the column st of vmstat",
	},
	[WHY_GUEST_PAUSED] = {
		.name = "guest_paused",
		.cause = WHY_STEAL,
		.phrase = "held up while the whole machine stood still",
		.priority = MACHINE_STANDS_STILL,
		.next = "whether the host paused, migrated or starved this guest",
	},
	[WHY_UNBORN] = {
		.name = "unborn",
		.cause = WHY_UNKNOWN,
		.phrase = "yet to be started[ by %o]",
		.followed = true,
	},
	[WHY_SERVER_UNSEEN] = {
		.name = "server_unseen",
		.cause = WHY_UNKNOWN,
		.phrase = "waiting for a server that the recording does not show",
		.next = "a recording of the whole machine, without --pid or --only-command",
	},
	[WHY_UNREAD] = {
		.name = "unread",
		.cause = WHY_UNKNOWN,
		.phrase = "lying unread[ at %d]: no server took it up",
		.next = "who listens there (ss -lnp), and what it is stuck on (/proc/PID/stack)",
	},
	[WHY_SET_ASIDE] = {
		.name = "set_aside",
		.cause = WHY_UNKNOWN,
		.phrase = "holding the request back while it served others",
	},
	[WHY_SUSPENDED] = {
		.name = "suspended",
		.cause = WHY_UNKNOWN,
		.phrase = "suspended[, waiting for %o]",
	},
	[WHY_UNTRACKED] = {
		.name = "untracked",
		.cause = WHY_UNKNOWN,
		.phrase = "running or suspended[, until finished by %o]",
	},
	[WHY_ASLEEP] = {
		.name = "asleep",
		.cause = WHY_UNKNOWN,
		.phrase = "asleep[ %d]; nothing shows what for",
		.next = "[what it waits for, while it does: %t/stack and %t/syscall]",
	},
	[WHY_LOST] = {
		.name = "lost",
		.cause = WHY_UNKNOWN,
		.phrase = "unknown: records were lost",
		.priority = RECORDS_LACK,
		.next = "a new recording, made with a larger --buffer-size",
	},
	[WHY_UNSEEN] = {
		.name = "unseen",
		.cause = WHY_UNKNOWN,
		.phrase = "unknown: no records cover it",
	},
	[WHY_OTHERS] = {
		.name = "others",
		.cause = WHY_UNKNOWN,
		.phrase = "many shorter steps",
	},
};
/* clang-format on */
