// SPDX-License-Identifier: MIT
/* Unwinds and names a copied stack, and writes its record. Each distinct stack is one name. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/stacks/internal.h"
#include "profile/stack_records.h"
#include "trace/kernel_symbol.h"
#include "trace/loss.h"

/* A wait's length is by the scheduler's clock, which is off from ours by far less than this share. */
#define DRIFT_SHARE 16

#ifdef __aarch64__
#define MODE_32_BIT 0x10

static void take_registers(struct sym_registers *out, const __u64 *saved)
{
	memcpy(out->value, saved, sizeof(out->value));
	out->compat = saved[STACK_MODE] & MODE_32_BIT;
}
#else
#define USER32_CS 0x23

/* By DWARF's number, each register's place in struct pt_regs. */
static void take_registers(struct sym_registers *out, const __u64 *saved)
{
	static const uint8_t long_mode[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
					     8,	 7,  6,	 3, 2,	1,  0, 16 };
	static const uint8_t compat[] = { 10, 11, 12, 5, 19, 4, 13, 14, 16 };

	out->compat = (uint16_t)saved[STACK_MODE] == USER32_CS;
	for (size_t i = 0; i < (out->compat ? sizeof(compat) : sizeof(long_mode)); i++)
		out->value[i] = out->compat ? (uint32_t)saved[compat[i]] : saved[long_mode[i]];
}
#endif

static bool read_copy(void *context, uint64_t address, void *out, size_t size)
{
	const struct stack_copy *copy = context;
	const uint64_t at = address - copy->stack_start;

	if (at > copy->stack_size || size > copy->stack_size - at)
		return false;
	memcpy(out, (const char *)(copy + 1) + at, size);
	return true;
}

/* Returns how many of the program's frames it found, and sets @flags. */
static size_t unwind(const struct kept *kept, struct sym_place places[SAMPLER_MAX_DEPTH],
		     unsigned int *flags)
{
	const struct stack_copy *copy = kept->copy;
	const void *after_stack = (const char *)(copy + 1) + copy->stack_size;
	struct sym_thread thread = { .registers.pc = copy->thread.registers[STACK_PC],
				     .read = read_copy,
				     .context = (void *)copy,
				     .time = copy->time,
				     .python = copy->runtime_size ? after_stack : NULL,
				     .python_lack = SAMPLER_PYTHON_IS_NEW };

	*flags = 0;
	/* The kernel's own workers in a process have registers, but never a place in its code. */
	if (!copy->thread.has_program || !thread.registers.pc)
		return 0;
	*flags = SYM_STACK_CUT;
	if (!kept->space)
		return 0;
	take_registers(&thread.registers, copy->thread.registers);
	return sym_unwind(kept->space->space, &thread, places, SAMPLER_MAX_DEPTH, flags);
}

void stack_writer_prepare(struct stack_writer *writer, const struct kept *kept)
{
	struct sym_place places[SAMPLER_MAX_DEPTH];
	struct sym_frame unused[SYM_MAX_INLINED];
	unsigned int flags;

	for (size_t i = kept->copy ? unwind(kept, places, &flags) : 0; i--;) {
		sym_name(places[i], frame_names_detail(&writer->frames, places[i]), unused);
		xmap_insert(&writer->prepared, (uintptr_t)places[i].image);
	}
}

static bool are_prepared(const struct stack_writer *writer, const struct sym_place *places,
			 size_t count)
{
	while (count--)
		if (places[count].image &&
		    !map_find(&writer->prepared, (uintptr_t)places[count].image))
			return false;
	return true;
}

static void add_kernel_frames(struct stack_writer *writer, const struct stack_copy *copy,
			      struct profile_stack *stack)
{
	for (uint32_t i = MIN(copy->kernel_depth, STACK_KERNEL_FRAMES); i--;) {
		/* All but the first of a running thread's are return addresses, just after their calls. */
		const uint64_t address = copy->kernel[i] - (i || copy->thread.waited);
		const struct trace_name *name = trace_symbol(writer->trace, address, copy->time);

		frame_names_push_kernel(&writer->frames, stack, name ? name->data : NULL);
	}
}

/* Each line is "[<0>] SYMBOL", innermost first. */
static void add_listed_kernel_frames(struct stack_writer *writer, const char *listing,
				     struct profile_stack *stack)
{
	const char *lines[STACK_KERNEL_FRAMES];
	char *copy = xstrdup(listing), *text = copy;
	size_t count = 0;

	for (char *line; count < ARRAY_SIZE(lines) && (line = strsep(&text, "\n"));)
		if (strchr(line, ' '))
			lines[count++] = strchr(line, ' ') + 1;
	while (count--)
		frame_names_push_kernel(&writer->frames, stack,
					strchr(lines[count], '+') ? lines[count] : NULL);
	free(copy);
}

/* Returns its number, or a negative errno. */
static int64_t store(struct stack_writer *writer, const struct profile_stack *stack)
{
	uint32_t words[1 + PROFILE_MAX_FRAMES];
	struct stack_name *stored = (void *)words;
	const uint32_t known = writer->stacks.count;
	struct trace_name name = { .kind = STACK_NAME,
				   .data = stored,
				   .size = sizeof(*stored) +
					   stack->depth * sizeof(*stack->frames) };

	stored->flags = stack->flags;
	memcpy(stored->frames, stack->frames, stack->depth * sizeof(*stack->frames));
	name.key = xintern(&writer->stacks, stored, name.size);
	if (name.key > known) {
		const int error = trace_add_name(writer->trace, &name);

		if (error)
			return error;
	}
	return (int64_t)name.key;
}

struct placing {
	unsigned int event;
	uint64_t time;
	uint32_t cpu, key;
	bool waiting;
};

static int push(struct stack_writer *writer, const struct profile_stack *stack, struct placing at)
{
	const int64_t number = stack->depth ? store(writer, stack) : 0;
	const struct stack_payload payload = { (uint32_t)number, at.waiting };

	if (number <= 0)
		return (int)number;
	return trace_push(writer->trace, at.time, at.cpu, at.key, at.event, &payload,
			  sizeof(payload));
}

/*
 * A wait's record lies early in it, so that it precedes the end of each request that the wait held up.
 * The wait may seem to have begun a quarter of the shortest wait sooner than it did. False if it does
 * not overlap @stretch.
 */
static bool place_wait(const struct stack_writer *writer, const struct stack_copy *copy,
		       struct stretch stretch, struct placing *at)
{
	const uint64_t waited = MIN(copy->thread.waited, copy->time);
	const uint64_t margin = MIN(writer->min_wait, waited) / 2 + waited / DRIFT_SHARE;
	const uint64_t began = copy->time - waited;

	*at = (struct placing){ .event = writer->wait_event,
				.time = MIN(MAX(began + margin, stretch.from), stretch.to),
				.cpu = copy->cpu,
				.key = copy->thread.key };
	return began + waited / DRIFT_SHARE <= stretch.to && copy->time >= stretch.from;
}

static bool is_within(uint64_t time, struct stretch stretch)
{
	return time >= stretch.from && time <= stretch.to;
}

static int add_copy(struct stack_writer *writer, const struct kept *kept, struct stretch stretch)
{
	const struct stack_copy *copy = kept->copy;
	struct placing at = { writer->run_event, copy->time, copy->cpu, copy->thread.key, false };
	struct sym_place places[SAMPLER_MAX_DEPTH];
	struct profile_stack stack;
	size_t count;

	if (copy->thread.waited ? !place_wait(writer, copy, stretch, &at) :
				  !is_within(copy->time, stretch))
		return 0;
	count = unwind(kept, places, &stack.flags);
	if (writer->defers && !are_prepared(writer, places, count))
		return -EAGAIN;
	stack.depth = 0;
	frame_names_push(&writer->frames, &stack, places, count);
	at.waiting = kept->kernel_text;
	if (kept->kernel_text)
		add_listed_kernel_frames(writer, kept->kernel_text, &stack);
	else
		add_kernel_frames(writer, copy, &stack);
	return push(writer, &stack, at);
}

static int add_sample(struct stack_writer *writer, const struct kept *kept)
{
	const struct trace_task *task = trace_task_by_tid(writer->trace, kept->tid, kept->time);
	struct profile_stack stack;

	if (!task)
		return 0;
	stack.depth = 0;
	stack.flags = kept->flags;
	frame_names_push(&writer->frames, &stack, kept->places, kept->depth);
	return push(writer, &stack,
		    (struct placing){ writer->run_event, kept->time, kept->cpu, task->key, false });
}

int stack_writer_add(struct stack_writer *writer, const struct kept *kept, struct stretch stretch)
{
	if (kept->copy)
		return add_copy(writer, kept, stretch);
	if (kept->depth)
		return is_within(kept->time, stretch) ? add_sample(writer, kept) : 0;
	/* A wait that was dropped after the stretch may have begun in it. */
	if (kept->time < stretch.from)
		return 0;
	return trace_note_loss(writer->trace, LOSS_STACKS,
			       MIN(MAX(kept->dropped_since, stretch.from), stretch.to), kept->time,
			       kept->dropped);
}

int stack_writer_start(struct stack_writer *writer, struct trace *trace, uint64_t min_wait)
{
	const int wait = trace_define(trace, &stack_wait_event);
	const int run = wait < 0 ? wait : trace_define(trace, &stack_run_event);

	*writer = (struct stack_writer){ .trace = trace,
					 .wait_event = (unsigned int)wait,
					 .run_event = (unsigned int)run,
					 .min_wait = min_wait };
	frame_names_start(&writer->frames, trace, STACK_NAME_FRAME, false);
	return MIN(run, 0);
}

void stack_writer_free(struct stack_writer *writer)
{
	frame_names_free(&writer->frames);
	intern_free(&writer->stacks);
	map_free(&writer->prepared);
}
