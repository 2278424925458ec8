/* SPDX-License-Identifier: MIT */
/* What the files that take stacks share. */
#ifndef ETAP_CAPTURE_STACKS_INTERNAL_H
#define ETAP_CAPTURE_STACKS_INTERNAL_H

#include <dirent.h>

#include "bpf/stacks/wire.h"
#include "capture/stacks/frames.h"
#include "capture/stacks/stacks.h"
#include "cpython/frames.h"
#include "trace/heap.h"
#include "util/xtable.h"

/* ---- taps.c: the BPF programs and perf events ---- */

struct perf_event_header;
struct taps;

struct taps_readers {
	void *context;
	void (*copy)(void *context, const struct stack_copy *copy, size_t size);
	/* Of a fork, an exec, an exit or a mapping. NULL says that some were missed. */
	void (*change)(void *context, const struct perf_event_header *record);
};

int taps_open(struct taps **taps, const struct stacks_options *options,
	      const struct taps_readers *readers);
void taps_close(struct taps *taps);
int taps_set_min_wait(struct taps *taps, uint64_t ns);
/* From now on the stacks of @pid come with Python's frames, or with NULL without. 0 or -errno. */
int taps_set_python(struct taps *taps, pid_t pid, const struct cpython_process *process);
/* Readable when the ring of copies is filling, until the second call. */
int taps_fd(const struct taps *taps);
void taps_take_wakeup(const struct taps *taps);
void taps_read_copies(struct taps *taps);
void taps_read_changes(struct taps *taps);
/* Since it was opened. */
uint64_t taps_dropped(const struct taps *taps);
/* The threads in a long wait, to be freed. */
struct stack_thread *taps_list_waiting(const struct taps *taps, size_t *count);

/* ---- spaces.c: what each process had mapped at each moment ---- */

/* A process's mappings. They do not change while a copied stack refers to them. */
struct shared_space {
	unsigned int references;
	struct sym_space *space;
};

struct spaces {
	struct sym_cache *cache;
	struct taps *taps;
	struct map processes; /* by pid */
	struct heap changes; /* by time, those not yet applied */
	struct map execs; /* pid -> how many of those are its fork or an exec */
	struct map pythons; /* pid -> the address of the interpreter that the taps were told of */
	uint64_t arrivals, swept_at;
	bool missed;
	DIR *unvisited; /* /proc, until each process in it has been read */
};

void spaces_start(struct spaces *spaces, struct sym_cache *cache, struct taps *taps);
/* As taps_readers.change. */
void spaces_queue(struct spaces *spaces, const struct perf_event_header *record);
/* Applies the queued changes up to @time. */
void spaces_advance(struct spaces *spaces, uint64_t time);
/* The thread's as of that time, with a reference; NULL if it is not known. */
struct shared_space *spaces_get(struct spaces *spaces, const struct stack_thread *thread);
/* A new space with what the process has mapped now, for a thread that is waiting. */
struct shared_space *spaces_read_present(const struct spaces *spaces,
					 const struct stack_thread *thread);
struct shared_space *shared_space_new(struct sym_space *space);
void shared_space_put(struct shared_space *shared);
/* Reads some more of the processes that are older than the capture, and forgets ended ones. */
void spaces_tend(struct spaces *spaces, uint64_t now);
void spaces_free(struct spaces *spaces);

/* ---- stacks.c ---- */

/* One of @copy, @depth and @dropped is set. */
struct kept {
	struct kept *next;
	uint64_t time;
	size_t bytes;
	struct stack_copy *copy;
	struct shared_space *space; /* of the copy, or NULL */
	char *kernel_text; /* if the copy's thread was still waiting, its /proc/PID/stack */
	uint64_t dropped, dropped_since;
	uint32_t tid, cpu, flags, depth; /* of a sample */
	struct sym_place places[];
};

struct stacks {
	struct stacks_options options;
	pid_t owner;
	struct taps *taps;
	struct spaces spaces;
	struct heap fresh; /* by time: copies that have yet to be given their space */
	struct kept *oldest, **end; /* roughly in order of time */
	size_t bytes;
	uint64_t dropped, counted_at; /* as of the latest upkeep */
	uint64_t evicted,
		evicted_to; /* how many went early for want of room, and the latest's time */
};

/* Frees it, and returns the next. */
struct kept *kept_free(struct kept *kept);
void stacks_drop_oldest(struct stacks *stacks);
/* Takes over @kept, and those that follow it. */
void stacks_append(struct stacks *stacks, struct kept *kept);

/* ---- writer.c ---- */

/* Serves one trace. Zero it. */
struct stack_writer {
	struct trace *trace;
	unsigned int wait_event, run_event;
	uint64_t min_wait;
	struct frame_names frames;
	struct intern stacks;
	bool defers; /* it leaves images to stack_writer_prepare() */
	struct map prepared; /* by address: the images that this has read */
};

/* The stretch in which a record may be placed. */
struct stretch {
	uint64_t from, to;
};

int stack_writer_start(struct stack_writer *writer, struct trace *trace, uint64_t min_wait);
/* Writes nothing for what lies outside @stretch. -EAGAIN: it defers, and an image is yet to be read. */
int stack_writer_add(struct stack_writer *writer, const struct kept *kept, struct stretch stretch);
/* Reads the symbols that @kept needs. It leaves the trace alone, so another thread may call it. */
void stack_writer_prepare(struct stack_writer *writer, const struct kept *kept);
void stack_writer_free(struct stack_writer *writer);

/* ---- waiting.c ---- */

struct waiting_choice {
	struct stacks_window window;
	uint64_t min_wait;
	bool with_earlier; /* also those that were waiting before the window, and are not named */
	struct map
		*written; /* or NULL: key -> the switches of the wait that has its record already */
};

/*
 * Returns a list of the threads that are waiting now, for kept_free(). Adds to @left_out those in the
 * window that were too many.
 */
struct kept *waiting_read(struct stacks *stacks, const struct waiting_choice *choice,
			  uint64_t *left_out);

#endif
