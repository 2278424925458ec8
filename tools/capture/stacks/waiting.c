// SPDX-License-Identifier: MIT
/* Reads the stacks of threads that have not resumed, through /proc and without stopping them. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/stacks/internal.h"
#include "trace/offload.h"

/* Most threads that were waiting before the window are merely idle, so only a few are read. */
#define MOST_EARLIER 64

enum rank {
	NAMED,
	IN_WINDOW,
	EARLIER,
};

struct reading {
	bool is_read;
	char kernel[4096];
	struct stack_copy copy;
	char stack[STACK_MAX_BYTES];
};

/* Returns how many bytes it got. */
static size_t read_file(const struct stack_thread *thread, const char *name, void *out, size_t size,
			uint64_t offset)
{
	char path[64];
	ssize_t got;
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/task/%u/%s", thread->pid, thread->tid, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	got = pread(fd, out, size, (off_t)offset);
	close(fd);
	return got > 0 ? (size_t)got : 0;
}

static uint64_t number_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static bool is_in_same_wait(const struct stack_thread *thread)
{
	char status[16384];

	status[read_file(thread, "status", status, sizeof(status) - 1, 0)] = 0;
	return !strstr(status, "\nState:\tR") &&
	       number_after(status, "\nvoluntary_ctxt_switches:") +
			       number_after(status, "\nnonvoluntary_ctxt_switches:") ==
		       thread->switches;
}

static void read_thread(void *data)
{
	struct reading *reading = data;
	struct stack_copy *copy = &reading->copy;
	const struct stack_thread *thread = &copy->thread;

	read_file(thread, "stack", reading->kernel, sizeof(reading->kernel) - 1, 0);
	copy->stack_start = thread->registers[STACK_SP];
	if (thread->has_program)
		copy->stack_size = read_file(thread, "mem", reading->stack, sizeof(reading->stack),
					     copy->stack_start);
	reading->is_read = true;
}

static struct kept *keep(struct stacks *stacks, const struct reading *reading)
{
	struct stack_copy head = reading->copy;
	struct kept *kept = xcalloc(1, sizeof(*kept));
	struct cpython_stack python;
	size_t size;
	char *end;

	if (head.thread.has_program)
		kept->space = spaces_read_present(&stacks->spaces, &head.thread);
	if (kept->space && sym_take_python(kept->space->space, head.stack_start, &python))
		head.runtime_size = (uint32_t)cpython_stack_size(&python);
	head.stack_size -= head.stack_size % sizeof(uint64_t);
	size = sizeof(head) + head.stack_size + head.runtime_size;
	kept->time = head.time;
	kept->bytes = sizeof(*kept) + size;
	kept->copy = xmalloc(size);
	end = mempcpy(mempcpy(kept->copy, &head, sizeof(head)), reading->stack, head.stack_size);
	memcpy(end, &python, head.runtime_size);
	kept->kernel_text = xstrdup(reading->kernel);
	return kept;
}

/* NULL for one that has resumed by now, which gets its stack as any other does. */
static struct kept *read_waiting(struct stacks *stacks, const struct stack_thread *thread,
				 uint64_t now)
{
	struct reading *reading = xcalloc(1, sizeof(*reading));
	struct kept *kept;

	reading->copy = (struct stack_copy){ .time = now, .thread = *thread };
	/* A process that waits for a hung file system may keep its memory locked. */
	offload_run(&(struct offload_job){ OFFLOAD_PROCESS(thread->pid), read_thread, NULL, reading,
					   sizeof(*reading) });
	kept = keep(stacks, reading);
	if (!reading->is_read || !is_in_same_wait(thread))
		kept = kept_free(kept);
	free(reading);
	return kept;
}

static enum rank rank_of(const struct stacks_window *window, const struct stack_thread *thread,
			 uint64_t now)
{
	for (size_t i = 0; i < window->nr_ids; i++)
		if (window->ids[i] == thread->tid || window->ids[i] == thread->pid)
			return NAMED;
	return thread->waited <= now - window->from ? IN_WINDOW : EARLIER;
}

static bool is_wanted(const struct waiting_choice *choice, const struct stack_thread *thread,
		      uint64_t now)
{
	const bool began_after =
		now > choice->window.to && thread->waited < now - choice->window.to;

	if (!thread->tid || thread->pid == (uint32_t)getpid() || began_after ||
	    thread->waited < choice->min_wait)
		return false;
	return !choice->written || map_value(choice->written, thread->key) != thread->switches;
}

struct kept *waiting_read(struct stacks *stacks, const struct waiting_choice *choice,
			  uint64_t *left_out)
{
	unsigned int room = choice->window.most_waiting ?: STACKS_USUAL_WAITING, earlier = 0;
	struct heap chosen = { 0 };
	size_t count;
	struct stack_thread *threads = taps_list_waiting(stacks->taps, &count);
	const uint64_t now = monotonic_ns();
	struct kept *first = NULL, **end = &first;

	for (struct stack_thread *thread = threads; thread && thread < threads + count; thread++) {
		const enum rank rank = rank_of(&choice->window, thread, now);
		const bool is_earlier = thread->waited > now - choice->window.from;
		/* In each rank, the longest waits that began in the window, and then the latest others. */
		const struct heap_item item = { 2UL * rank + is_earlier,
						is_earlier ? thread->waited : ~thread->waited,
						thread };

		if (is_wanted(choice, thread, now) && (rank != EARLIER || choice->with_earlier) &&
		    !heap_push(&chosen, item))
			out_of_memory();
	}
	while (chosen.count) {
		const struct heap_item item = heap_pop(&chosen);
		const struct stack_thread *thread = item.value;

		if (item.key / 2 == EARLIER && (!room || earlier++ == MOST_EARLIER))
			break;
		if (!room) {
			++*left_out;
			continue;
		}
		room--;
		*end = read_waiting(stacks, thread, now);
		if (*end)
			end = &(*end)->next;
		if (choice->written)
			xmap_insert(choice->written, thread->key)->value = thread->switches;
	}
	heap_free(&chosen);
	free(threads);
	return first;
}
