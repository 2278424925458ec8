/* SPDX-License-Identifier: MIT */
/*
 * One time-ordered stream of records, from the running kernel or from a recording. Functions that
 * return int give a negative errno on failure. A trace belongs to one thread.
 *
 * A record, and any task or name that was looked up, is valid until the next trace_next(). Copy
 * what you keep, or call trace_keep_names().
 */
#ifndef ETAP_TRACE_H
#define ETAP_TRACE_H

#include "trace/record.h"

struct trace;
struct etap_control;

/*
 * "-" is standard input. -ENOEXEC: not a recording. -EPROTONOSUPPORT: of a later format.
 * -ENODATA: empty, or cut within its first bytes. Later damage is counted, and is no error.
 * -E2BIG, also from trace_next(): its names and definitions are out of all proportion to its size.
 */
int trace_open_file(struct trace **trace, const char *path);
/* Takes over @fd, even on failure. */
int trace_open_fd(struct trace **trace, int fd);

#define TRACE_LIVE_OLDEST 0x1 /* start with what the buffers hold, not from now */
#define TRACE_LIVE_SNAPSHOT 0x2 /* end at the moment of opening; use with TRACE_LIVE_OLDEST */
#define TRACE_LIVE_PIN 0x4 /* have new records dropped rather than unread ones overwritten */
#define TRACE_LIVE_ALL 0x8 /* also deliver events that others turned on */
#define TRACE_LIVE_BATCH 0x10 /* nobody is watching: wake less often, deliver a second behind */
#define TRACE_LIVE_NO_MODULE 0x20 /* go without the module, and BPF in its place */
#define TRACE_LIVE_NO_SELF 0x40 /* leave out this process's records and those about it */
#define TRACE_LIVE_NO_WAIT 0x80 /* never sleep between rounds: the caller does */

/*
 * Takes the producer that trace/producers/choice.h gives. The errors are those of
 * etap_control_open(), or of frequent_producer_add(). Nothing is on until trace_enable().
 */
int trace_open_live(struct trace **trace, unsigned int flags);
/* The same with @buffer_size bytes for each CPU, if the producer is BPF, whose buffers are fixed. */
int trace_open_live_sized(struct trace **trace, unsigned int flags, uint64_t buffer_size);
/* Says that trace_enable() will be called for @pattern. BPF programs load faster all at once. */
void trace_expect(struct trace *trace, const char *pattern);
/*
 * Turns events on for all threads until the trace is closed, and has them delivered.
 * -ENOENT: the pattern can never match. -EOPNOTSUPP: this kernel cannot provide it.
 */
int trace_enable(struct trace *trace, const char *pattern);
/* Ends a live trace: trace_next() gives all up to now, then TRACE_END. Safe in a signal handler. */
void trace_stop(struct trace *trace);
/* Whether `etap off` has ended it in that way. */
bool trace_was_switched_off(const struct trace *trace);
/* Live: fetches the names that the kernel has given since the latest round, as totals may use. */
int trace_update_names(struct trace *trace);
/* Live: whether the module or BPF gives the frequent events, and the names of threads. */
bool trace_sees_threads(const struct trace *trace);
/* NULL for a file, or without the module. */
struct etap_control *trace_control(const struct trace *trace);
void trace_close(struct trace *trace);

enum trace_step {
	TRACE_END = 0,
	TRACE_RECORD = 1,
	TRACE_IDLE =
		2, /* live only: all up to (*record)->time was delivered; no other member is set */
};

/*
 * Returns an enum trace_step. Live, each round of reading ends in TRACE_IDLE: the moment to flush
 * output. The call after it sleeps, at most 25 ms (250 ms with TRACE_LIVE_BATCH).
 */
int trace_next(struct trace *trace, const struct trace_record **record);

/* etap.lost passes every filter but that of time. Names are never filtered. */
int trace_filter_event(struct trace *trace, const char *pattern); /* patterns add up */
int trace_exclude_event(struct trace *trace, const char *pattern); /* wins over the above */
/* Keeps records by the process, its threads and descendants, and switches to and wakings of them. */
int trace_filter_pid(struct trace *trace, uint32_t pid); /* pids add up */
/* Likewise, without descendants. A thread must pass each kind of filter that was given. */
int trace_filter_tid(struct trace *trace, uint32_t tid);
int trace_filter_comm(struct trace *trace, const char *comm); /* a thread's, or its process's */
/* Whether any thread that the pid filter keeps is known; with @alive, one that has not ended. */
bool trace_filter_finds(const struct trace *trace, bool alive);
/* From now on, those filters leave no record out, and only mark the tasks that pass them. */
void trace_only_mark_tasks(struct trace *trace);
int trace_mark_pid(struct trace *trace, uint32_t pid);
bool trace_task_marked(const struct trace_task *task);
/* Whether @task is marked, or there is no such filter. */
bool trace_task_passes(const struct trace *trace, const struct trace_task *task);
void trace_filter_time(struct trace *trace, uint64_t from, uint64_t to); /* both included */
/*
 * Call it before the first trace_next(). In a long recording that has an index, it leaps to a
 * checkpoint shortly before @time. The first records are then carried ones: the latest of each thread
 * and channel, with their own times, and nothing of what lay between them.
 */
void trace_skip_to(struct trace *trace, uint64_t time);

/*
 * A trace delivers the messages that it makes of positions, and not the positions. After this it
 * does the reverse, which spares a recorder the work. It does nothing where events or threads are
 * filtered, so call it after the filters.
 */
void trace_leave_positions(struct trace *trace);

/* Events appear as the stream goes on, each before its first record. NULL if unknown. */
const struct trace_event *trace_event(const struct trace *trace, unsigned int id);
const struct trace_event *trace_event_named(const struct trace *trace, const char *name);
unsigned int trace_event_count(const struct trace *trace);
const struct trace_event *trace_event_at(const struct trace *trace, unsigned int index);

/*
 * Names can be looked up for times from TRACE_NAME_MEMORY before the latest record. After
 * trace_keep_names() none is forgotten, and tasks and names stay valid until the trace is closed.
 */
#define TRACE_NAME_MEMORY 10000000000ULL
void trace_keep_names(struct trace *trace);

struct trace_name {
	uint64_t key;
	uint64_t from, until; /* until is UINT64_MAX while no end is known */
	uint16_t kind; /* enum etap_name_kind */
	uint32_t size;
	const void
		*data; /* aligned to 8, then zeros: at least one, and up to ETAP_NAME_DATA_SIZE */
};
#define TRACE_MAX_NAME_SIZE 65536

/* NULL if @key had no name at @time. */
const struct trace_name *trace_name(struct trace *trace, unsigned int kind, uint64_t key,
				    uint64_t time);
/* Never NULL: see TRACE_TASK_IDLE and TRACE_TASK_UNKNOWN. */
const struct trace_task *trace_task(struct trace *trace, uint32_t key, uint64_t time);
/* By the id that the user sees; NULL if there is none. */
const struct trace_task *trace_task_by_tid(struct trace *trace, uint32_t tid, uint64_t time);
/* Visits all names now known, in order of arrival, until @visit returns other than 0. */
int trace_each_name(struct trace *trace, int (*visit)(void *context, const struct trace_name *name),
		    void *context);

/* Texts are untrusted, never NULL, and valid until the trace is closed. */
struct trace_meta {
	const char *host, *boot_id, *kernel, *machine;
	const char *version; /* of the ETAP that recorded */
	const char *command; /* what recorded: see trace_set_command(). Never export it. */
	const char *
		producer; /* of the frequent events: "module", "bpf" or "none"; empty if not told */
	uint32_t cpus;
	bool live;
	bool partial; /* the recorder kept to some processes */
	uint64_t start;
	uint64_t end; /* final after TRACE_END; before, the time that was reached */
	uint64_t covered; /* from here on all events were on, and no CPU's had been overwritten */
	uint64_t resumed; /* the time to which trace_skip_to() has leapt, or 0 */
	bool resuming; /* the current record is a carried one */
	uint64_t command_pid; /* of the COMMAND that was run, or 0 */
};
const struct trace_meta *trace_meta(const struct trace *trace);
/*
 * @words name the tool and the program that it ran, whose process is @pid. Arguments may hold
 * secrets, so give none. Older recordings have them here.
 */
void trace_set_command(struct trace *trace, const char *words, uint32_t pid);
/* Nanoseconds since 1970, by the wall clock as it stood at @time. */
int64_t trace_wall_time(const struct trace *trace, uint64_t time);

/* trace_losses() of loss.h gives all that is missing. */
struct trace_counts {
	uint64_t read; /* records delivered, but for etap.lost */
	uint64_t filtered; /* read and left out */
	uint64_t lost; /* the sum of the etap.lost records delivered */
	uint64_t late;
	uint64_t corrupt; /* etap.corrupt records: batches that the kernel threw away */
	uint64_t malformed; /* skipped: of no known event, or shorter than their event */
	uint64_t lost_names;
	uint64_t damaged; /* stretches of the file that were skipped */
	uint64_t damaged_bytes;
	uint64_t damaged_at; /* the offset of the first */
	bool cut; /* the file ends before its closing section */
	uint64_t cut_at; /* the offset up to which it is whole */
};
const struct trace_counts *trace_counts(const struct trace *trace);
/* Bytes of a file; *total is 0 for a pipe, and both are 0 when live. */
void trace_progress(const struct trace *trace, uint64_t *done, uint64_t *total);

/*
 * These are for producers (trace/producer.h). The first returns the event's id: spec->id, or if
 * that is 0 a free one from ETAP_MAX_EVENTS up.
 */
int trace_define(struct trace *trace, const struct trace_event *spec);
int trace_push(struct trace *trace, uint64_t time, uint32_t cpu, uint32_t key, unsigned int id,
	       const void *data, size_t size);
/* @cpu is TRACE_ANY_CPU where it is not known whose records were lost. */
#define TRACE_ANY_CPU UINT32_MAX
int trace_push_lost(struct trace *trace, uint64_t time, uint64_t until, uint32_t cpu,
		    uint64_t count);
/*
 * Adds a name, or with the kind, key and from of an earlier one sets that one's end. An until of 0
 * means no end. Unless trace_sees_threads(), producers name threads themselves, by ETAP_NAME_THREAD.
 */
int trace_add_name(struct trace *trace, const struct trace_name *name);

#endif
