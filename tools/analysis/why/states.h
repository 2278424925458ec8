/* SPDX-License-Identifier: MIT */
/* The states that a thread or a message can be in, and the causes that they count as. */
#ifndef ETAP_ANALYSIS_WHY_STATES_H
#define ETAP_ANALYSIS_WHY_STATES_H

#include <stdbool.h>
#include <stdint.h>

enum why_cause {
	WHY_CPU,
	WHY_RUNQUEUE,
	WHY_QUEUED,
	WHY_LOCK,
	WHY_TIMER,
	WHY_DISK,
	WHY_FAULT,
	WHY_IRQ,
	WHY_REMOTE,
	WHY_UNKNOWN,
	WHY_QUOTA,
	WHY_MEMORY,
	WHY_NETWORK,
	WHY_BACKLOG,
	WHY_GC,
	WHY_FROZEN,
	WHY_STEAL,
	WHY_CAUSES
};

/* What a step's thread was doing. The steps below one say what its @other was doing meanwhile. */
enum why_state {
	WHY_RUNNING,
	WHY_INTERRUPTED, /* detail: the interrupt */
	WHY_SPINNING, /* on a kernel lock */
	WHY_RUNNABLE, /* behind @other, if that is known; detail: its function, if a kernel worker */
	WHY_IN_TRANSIT, /* sent, and its reader not yet woken */
	WHY_BUSY, /* with something else; the steps below are the same thread's */
	WHY_IN_POOL, /* until @other gave back a pooled connection or worker */
	WHY_WAITING, /* until @other woke it; detail: the signal or the kind of channel */
	WHY_ON_CHILD, /* from the start of the process of @other to its end, which it needed */
	WHY_LOCKED_OUT, /* by @other; detail: the kind of lock */
	WHY_ON_TIMER, /* detail: the call, if that could have been waiting for something else */
	WHY_TIMED_OUT, /* waiting for something that never came; detail: how, as in "to receive" */
	WHY_ON_DISK, /* detail: the disk */
	WHY_BEHIND_ON_DISK, /* while it served @other; detail: the disk */
	WHY_DIRTY_THROTTLED, /* detail: the disk */
	WHY_ON_FAULT,
	WHY_ON_DEVICE, /* detail: the interrupt that woke it */
	WHY_ON_NETWORK, /* detail: the peer's address */
	WHY_ON_THE_WIRE, /* sent, and not yet arrived */
	WHY_BETWEEN_HOSTS, /* both ways, between the hosts of its thread and of @other */
	WHY_NOT_COVERED, /* by the records of the host that it waited for; detail: that host */
	WHY_RETRANSMITTING,
	WHY_WINDOW_FULL,
	WHY_NO_REPLY, /* detail: the peer's address */
	WHY_BACKLOG_FULL, /* detail: the listener's address */
	WHY_THROTTLED, /* detail: the limit and its cgroup */
	WHY_SHORT_OF_MEMORY, /* detail: the limit and its cgroup, or the kind of stall */
	WHY_COLLECTING, /* until @other ended a collector's pause; detail: the runtime */
	WHY_IN_FREEZER, /* until @other thawed it */
	WHY_STOPPED, /* until @other let it go on; detail: by what */
	WHY_STOLEN, /* its virtual CPU did not run */
	WHY_GUEST_PAUSED, /* none of them did */
	WHY_UNBORN, /* @other had yet to start it */
	WHY_SERVER_UNSEEN,
	WHY_UNREAD, /* by any server; detail: the address */
	WHY_SET_ASIDE, /* the server went on with other requests, and nothing shows why */
	WHY_SUSPENDED, /* a span with a handle, until @other took it up */
	WHY_UNTRACKED, /* one that does not tell when it runs; @other finished it */
	WHY_ASLEEP, /* nothing shows what for; detail: where, as in "in poll" */
	WHY_LOST, /* records were lost */
	WHY_UNSEEN, /* not in the recording, or no longer remembered */
	WHY_OTHERS, /* the sum of steps too many to list */
	WHY_STATES
};

/* Who is the culprit of a step that has none below it. */
enum why_blamed {
	WHY_BLAME_THREAD, /* the step's own, if it has one */
	WHY_BLAME_OTHER, /* the one in its way; if there is none, its own */
};

struct why_cause_row {
	const char *name;
	const char *colour; /* in the report */
	/* A server that spends time so for one client makes the others queue, and is no victim. */
	bool own_doing;
};

/*
 * A phrase is text with blanks: %d is the step's detail, %m the same as a message ("tcp data"), %o
 * its other thread, %f its hottest function, %w the function that asked for its wait, %n the waiters
 * ahead, %h its host, %r its request's number, %t its thread's folder in /proc, and %c the folder of the cgroup
 * whose limit it was. "[A|B]" is A if all of its blanks can be filled, and else B, which may be left
 * out.
 */
struct why_state_row {
	const char *name; /* in JSON */
	const char *phrase; /* to follow "was" */
	const char *deed; /* to follow "which", if "was" and the phrase would not do */
	const char *next; /* what to look at if it is the culprit's state, or NULL */
	enum why_cause cause;
	enum why_blamed blame;
	/* An overlay shows over states of a lower priority, and of those only over @covers, if set. */
	uint64_t covers;
	uint8_t priority;
	/* The causes that, anywhere below this state, count as its own, with its other thread to blame. */
	uint32_t absorbs;
	bool names_other; /* though it neither blames nor follows it */
	bool followed; /* the walk goes on into the other thread */
};

#define WHY_STATE_BIT(state) (1ULL << (state))
#define WHY_CAUSE_BIT(cause) (1U << (cause))

extern const struct why_cause_row why_causes[WHY_CAUSES];
extern const struct why_state_row why_states[WHY_STATES];

static inline const char *why_cause_name(enum why_cause cause)
{
	return why_causes[cause].name;
}

#endif
