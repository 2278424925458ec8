/* SPDX-License-Identifier: MIT */
/*
 * What the analysis remembers: a timeline for each thread and CPU, and the jobs that threads work
 * for. Things name each other by ids, so any of them may be forgotten without harm.
 */
#ifndef ETAP_ANALYSIS_WHY_MODEL_H
#define ETAP_ANALYSIS_WHY_MODEL_H

#include <etap/hooks.h>
#include <etap/ipc.h>
#include <etap/stall.h>

#include "analysis/spans.h"
#include "analysis/why/job.h"
#include "analysis/why/overlays.h"
#include "util/xtable.h"
#include "trace/cgroup.h"
#include "trace/clock.h"

/* Interrupts and spinning get a segment only once they have taken this much from a thread. */
#define CARVE_GRAIN (100 * NS_PER_US)

/* Walks may visit this many segments for each record, which keeps the whole run linear. */
#define CREDIT_PER_RECORD 4
#define MAX_CREDIT 4000000

/* How a segment in which the thread is awake began. */
#define SEGMENT_READ 0x1 /* it read its job's request */
#define SEGMENT_RESULT 0x2 /* it read the reply to exchange @via, which @other sent at @sent */
#define SEGMENT_ADOPTED 0x4 /* it took its job over from @other, who let go at @sent */
#define SEGMENT_REPLIED 0x8 /* it sent a reply */
#define SEGMENT_MARKS 0xf
/* What is known of a sleep. If a reply ended it, @via and @sent are set as for SEGMENT_RESULT. */
#define SEGMENT_SLEEP 0x10
#define SEGMENT_LISTENING 0x20 /* in poll() or the like, so any request could have woken it */
#define SEGMENT_IN_NANOSLEEP 0x40
#define SEGMENT_BY_NETWORK 0x80
#define SEGMENT_BY_SIGNAL 0x100
#define SEGMENT_WAKER_CONFIRMED 0x200 /* a message has shown what ended it */
#define SEGMENT_GUESS 0x400
/* Of a wait for a CPU: the thread was taken off it, and had not slept. */
#define SEGMENT_PREEMPTED 0x800
/* A timer ended the sleep, or something else that it was not for, such as a signal. */
#define SEGMENT_TIMED_OUT 0x1000
#define SEGMENT_RETRIED 0x2000 /* the sleep is several on one subject, all but the last timed out */
#define SEGMENT_WOKEN_BEFORE 0x4000 /* on a condition on which others have woken the thread */
#define SEGMENT_LIKE_A_LOCK 0x8000 /* on a condition whose word had a value that locks use */

/* What a sleep was for. A timer that ends it is its cause only if that was time. */
enum subject {
	SUBJECT_UNKNOWN,
	SUBJECT_TIME,
	SUBJECT_POLL, /* any of several descriptors, or time */
	SUBJECT_FUTEX, /* a mutex, or a runtime's own parking */
	SUBJECT_CONDITION, /* a futex as glibc uses it for conditions and semaphores; or time */
	SUBJECT_FILE_LOCK,
	SUBJECT_RECEIVE,
	SUBJECT_SEND,
	SUBJECT_KERNEL, /* no signal could end it, so the program did not ask for it */
};

/* A stretch of a thread's life, up to the start of the next. */
struct segment {
	uint64_t start;
	union {
		uint64_t sent;
		uint64_t lock; /* of a wait for a futex or a lock: which */
		uint64_t
			call; /* of a wait for another machine: the job whose reply ended it, or 0 */
	};
	uint32_t job; /* that it worked for, or 0 */
	uint32_t via;
	uint32_t other; /* a thread */
	uint32_t detail; /* a text */
	uint16_t cpu;
	uint16_t span; /* an app's event; or below those, 1 + an index of the works */
	uint16_t flags;
	uint8_t state; /* enum why_state */
	uint8_t subject; /* enum subject */
};

/* A thread that got a CPU, or a site of stacks.h. */
struct moment {
	uint64_t time;
	uint32_t id;
};

struct moments {
	struct moment *at;
	size_t count, capacity;
};

struct wake {
	uint32_t other, detail;
	uint16_t flags;
	uint8_t state; /* enum why_state; WHY_RUNNING for none */
};

/* The lock or futex that a thread is about to wait for. */
struct wanted_lock {
	uint64_t id; /* 0 for none */
	uint64_t refused; /* when it was only tried, and found taken; or 0 */
	uint32_t kind; /* a text; 0 if it need not be a lock */
	uint32_t holder; /* a thread, or 0 */
	uint8_t subject; /* enum subject */
	bool like_a_lock; /* as SEGMENT_LIKE_A_LOCK */
};

/* A thread's latest reclaim of memory. */
struct reclaim {
	uint64_t start, end; /* the end is 0 while it lasts */
	uint32_t why; /* a text */
};

/* The signals by which Go's monitor has asked a thread to yield, at one tick after the other. */
struct preemptions {
	uint64_t since, tick;
	uint32_t count;
};

#define MAX_NESTING 6

/* An interrupt or timer callback that is open on a thread. */
struct nesting {
	struct wake wake; /* what a wake-up from here means */
	uint16_t opened_by; /* an event */
	bool stolen; /* its time is not the thread's own */
};

struct why_thread {
	uint32_t id;
	uint64_t serial, born;
	uint64_t forked,
		exited; /* when its process began, and when it ended itself; 0 if not seen */
	uint32_t parent_pid;
	struct why_who who;
	char old_comm[20];
	uint64_t renamed;
	uint64_t old_cgroup,
		moved; /* where it was before it was first seen in who.cgroup, and when */
	struct segment *segments; /* never empty, but for a CPU's idle thread */
	size_t count, capacity;
	size_t asked; /* the segment that was last looked up */
	struct moments samples;
	uint64_t touched;

	uint32_t job; /* that it works for now */
	uint32_t voucher_job; /* of the voucher that it has adopted */
	uint32_t span_job;
	uint32_t borrowed; /* the job of a voucher that came one way, over @borrowed_from */
	uint64_t borrowed_from;
	uint32_t errand; /* the exchange for which a server started it, or one of its ancestors */
	uint64_t served; /* the connection of its latest request */
	uint32_t open_jobs; /* read and not yet answered */
	struct caller caller;
	uint16_t span;

	struct wake early; /* came before the thread had left its CPU */
	uint32_t woke; /* the thread that it last woke */
	struct wanted_lock lock;
	uint32_t named_holder; /* by the kernel, when its latest sleep began */
	uint64_t woken_on; /* the condition on which another thread last woke it */
	struct reclaim reclaim;
	uint32_t parks; /* a text: the quota that is about to take it off its CPU */
	struct preemptions preemptions;
	uint32_t disk;
	uint64_t stolen; /* by interrupts, and not yet in a segment */
	uint32_t completed_on; /* a text: the disk whose request last finished on this thread */
	uint64_t left_interrupt;
	struct nesting nesting[MAX_NESTING];
	uint8_t depth;

	bool idle, kernel, dead;
	bool covered; /* the recording has all of its scheduling */
	bool shared; /* it serves more than one connection */
	bool read_request, read_push; /* since it last slept */
	bool acted; /* since it last slept: it sent or read a message, or woke a thread */
	bool visiting;
};

/* When a CPU, or any, last showed life, and the latest long time in which it showed none. */
struct silence {
	uint64_t heard, start, end;
};

struct cpu {
	struct why_thread idle;
	struct why_thread *current; /* only a hint */
	struct moments runs;
	struct silence silence;
	uint64_t blind_until; /* the end of its latest gap */
};

struct gap {
	uint64_t start, end;
};

struct why {
	struct trace *trace;
	const struct trace_meta *meta;
	struct why_options options;
	struct why_counts counts;
	uint64_t begin, now;
	bool started, partial, command_began;
	bool scheduled; /* the recording has switches */

	struct map threads, threads_by_key;
	struct cpu **cpus;
	size_t nr_cpus;
	uint32_t last_thread;

	struct map jobs, vouchers;
	struct connections connections;
	uint32_t last_job;
	uint64_t last_number;

	/* Those of all CPUs, in order and apart. */
	struct gap *gaps;
	size_t nr_gaps, gaps_capacity;
	uint64_t blind_until; /* the end of the latest */
	uint64_t all_blind_until; /* likewise, of those that may concern any CPU */

	struct overlays overlays;
	struct detectors *detectors;
	struct spans spans;
	struct intern texts;
	struct intern works; /* the functions of kernel workers */
	struct tree *tree;
	struct why_stacks *stacks;
	int64_t credit; /* segments that walks may still visit one by one */
	size_t grown, kept; /* bytes of history: added since the last sweep, and left by it */
	uint64_t swept, hurried, slowest;
};

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* A carried record is its thread's or channel's latest, and says nothing of the time before it. */
static inline bool why_is_resuming(const struct why *why)
{
	return why->meta->resuming;
}

/* why.c */
uint32_t why_text_id(struct why *why, const char *text, size_t size);
const char *why_text(const struct why *why, uint32_t id);

/* NULL unless a segment's @span stands for a kernel worker's function. */
static inline const char *why_work(const struct why *why, uint16_t span)
{
	return span && span < ETAP_FIRST_APP_EVENT ? intern_key(&why->works, span) : NULL;
}

/* "@limit of cgroup PATH". The text remembers the cgroup, which may be 0, for why_limit_cgroup(). */
uint32_t why_limit_text(struct why *why, const char *limit, uint64_t cgroup);
uint64_t why_limit_cgroup(const struct why *why, const char *text);
#define WHY_LITERAL(why, literal) why_text_id(why, literal, sizeof(literal) - 1)

static inline struct job *why_job(const struct why *why, uint32_t id)
{
	return id ? map_get(&why->jobs, id) : NULL;
}

/* threads.c */
static inline struct why_thread *why_thread(const struct why *why, uint32_t id)
{
	return map_get(&why->threads, id);
}

static inline struct segment *last_segment(const struct why_thread *thread)
{
	return &thread->segments[thread->count - 1];
}

static inline uint64_t segment_end(const struct why_thread *thread, const struct segment *segment)
{
	return segment == last_segment(thread) ? UINT64_MAX : segment[1].start;
}

static inline bool is_asleep(const struct segment *segment)
{
	return segment->flags & SEGMENT_SLEEP;
}

static inline bool is_unrecorded(const struct segment *segment)
{
	return segment->state == WHY_LOST || segment->state == WHY_UNSEEN;
}

struct cpu *why_cpu(struct why *why, uint32_t number);
struct why_thread *why_thread_by_key(struct why *why, uint32_t key);
struct why_thread *why_thread_of(struct why *why, const struct trace_record *record);
/* The id of the cgroup that it was in at @time; 0 if not known. */
uint64_t why_thread_cgroup(const struct why *why, const struct why_thread *thread, uint64_t time);
struct why_who why_thread_who(const struct why *why, uint32_t id, uint64_t time);
/* Starts a segment now. The pointer, like any other into the timeline, lasts until the next one. */
struct segment *why_enter(struct why *why, struct why_thread *thread, enum why_state state);
struct segment *why_enter_at(struct why *why, struct why_thread *thread, enum why_state state,
			     uint64_t start);
/* The same, to change the job or to leave a mark while the thread runs on. */
struct segment *why_mark(struct why *why, struct why_thread *thread, uint32_t job,
			 unsigned int mark);
/* Says that the last @ns of a running thread went to something other than its own code. */
void why_carve(struct why *why, struct why_thread *thread, enum why_state state, uint32_t detail,
	       uint64_t ns);
/* An interrupt or a timer's callback begins on the thread. */
void why_nesting_open(struct why_thread *thread, struct nesting nesting);
/* The innermost one that @opened_by began ends. Returns it, or NULL if none was open. */
const struct nesting *why_nesting_close(struct why_thread *thread, uint16_t opened_by);
/* The sleep that the thread has just come out of, or NULL. */
struct segment *why_last_sleep(const struct why_thread *thread);
/* The last one that starts before @time, or else the first. */
struct segment *why_segment_before(struct why_thread *thread, uint64_t time);
void why_moment_add(struct why *why, struct moments *moments, uint32_t id);
/* How many are before @time. */
size_t why_moments_before(const struct moments *moments, uint64_t time);
void why_thread_free(void *thread);

/* gaps.c */
void why_gap_add(struct why *why, const struct trace_record *record);
bool why_cpu_is_whole_since(struct why *why, uint32_t cpu, uint64_t time);
/* Puts the gaps so far into its timeline. After them it is WHY_UNSEEN, until its next record. */
void why_thread_catch_up(struct why *why, struct why_thread *thread);
/* These two take gaps out of the timeline again, where the record shows that they hid nothing. */
void why_gap_note_waking(struct why *why, struct why_thread *thread, uint32_t last_cpu);
void why_gap_note_arrival(struct why *why, struct why_thread *thread, uint32_t cpu);

/* causes/irq.c: what a wake-up means that says its source. */
struct wake why_wake_by_source(struct why *why, const struct why_thread *thread,
			       const struct etap_ev_waking *waking);

/* sched.c */
void why_feed_scheduler(struct why *why, struct why_thread *thread,
			const struct trace_record *record);
/* Takes a sched.asleep. */
void why_feed_sleeper(struct why *why, const struct trace_record *record);

/* path.c */
void why_explain(struct why *why, const struct job *job, struct why_request *request);

#endif
