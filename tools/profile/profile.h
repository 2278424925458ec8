/* SPDX-License-Identifier: MIT */
/*
 * A profile in memory: named call stacks, each with a count of samples. A zeroed profile is empty.
 * Strings, images, frames and stacks are numbered from 1; string 0 is "". All texts are untrusted.
 */
#ifndef ETAP_PROFILE_H
#define ETAP_PROFILE_H

#include <stdbool.h>

#include "trace/intern.h"
#include "trace/loss.h"
#include "trace/symbols/symbols.h"
#include "util/word_list.h"

#define PROFILE_MAX_FRAMES 2048 /* of one stack, inlined calls included */

#define PROFILE_IMAGE_KERNEL 1u

struct profile_image {
	uint32_t path, build_id, key; /* strings */
	uint32_t flags;
};

#define PROFILE_FRAME_INLINED 1u /* into the frame before it */
#define PROFILE_FRAME_UNNAMED 2u /* its function is "IMAGE+0xOFFSET" or "[unknown]" */
/* The function at that offset holds the place. Without this, code after that function may. */
#define PROFILE_FRAME_WITHIN 4u

struct profile_frame {
	uint32_t image; /* never 0 */
	uint32_t function, file; /* strings */
	uint32_t line, flags;
};

#define PROFILE_STACK_CUT SYM_STACK_CUT
#define PROFILE_STACK_GUESSED SYM_STACK_GUESSED
#define PROFILE_STACK_LEAF_ONLY 4u /* callers were not asked for */
#define PROFILE_STACK_SERVED 8u /* the label came with a message */
#define PROFILE_STACK_LABEL_GUESSED 16u
#define PROFILE_STACK_TIME_ESTIMATED 32u /* its period was in cycles, whose length varies */

#define PROFILE_STACK_STRINGS 5

struct profile_stack {
	uint32_t hz;
	uint32_t pid; /* 0 if it is not known */
	uint32_t tid; /* likewise; a database keeps only the thread's name */
	uint32_t depth; /* at least 1 */
	union {
		struct {
			uint32_t process, label, cgroup, container, thread;
		};
		uint32_t strings[PROFILE_STACK_STRINGS];
	};
	uint32_t label_uid; /* of the user who set the label */
	uint32_t flags;
	uint32_t frames[PROFILE_MAX_FRAMES]; /* outermost first; a stored stack has only @depth */
};

struct profile {
	struct intern strings, images, frames, stacks;
	uint64_t samples, lost;
	struct trace_losses other_losses; /* what else its recording lacks */
	uint64_t without_pid; /* samples that a filter's pid may have had */
	bool in_bytes; /* its counts are bytes of memory, not samples */
	int64_t start, end; /* nanoseconds since 1970; 0 if not known */
};

/* Members that are NULL or 0 let every stack pass. */
struct profile_filter {
	const char *label;
	const uint32_t *label_uid;
	/* A stack must fit one of each list that is not empty. */
	struct words processes, containers;
	struct words cgroups; /* with those below them */
	const uint32_t *pids;
	unsigned int nr_pids;
};

/* intern_add() that cannot fail. */
uint32_t profile_intern(struct intern *table, const void *key, size_t size);
uint32_t profile_add_string(struct profile *profile, const char *text);
uint32_t profile_add_image(struct profile *profile, const struct profile_image *image);
uint32_t profile_add_frame(struct profile *profile, const struct profile_frame *frame);
void profile_add_stack(struct profile *profile, const struct profile_stack *stack, uint64_t count);
/* The image of a place, which may be NULL. */
uint32_t profile_add_image_of(struct profile *profile, const struct sym_image *image);
/* Names a place. Fills @frames, outermost first, and returns how many. */
size_t profile_add_place(struct profile *profile, struct sym_place place, enum sym_detail detail,
			 uint32_t frames[SYM_MAX_INLINED]);
/* Appends the frames of a place; inlined ones are left out if @places_left would not fit. */
void profile_push(struct profile_stack *stack, const uint32_t *frames, size_t count,
		  size_t places_left);
bool profile_wants(const struct profile_filter *filter, const struct profile *profile,
		   const struct profile_stack *stack);
/* Widens the stretch of time that the profile covers. */
void profile_cover(struct profile *profile, int64_t start, int64_t end);
void profile_free(struct profile *profile);

static inline size_t profile_stack_size(const struct profile_stack *stack)
{
	return offsetof(struct profile_stack, frames) + stack->depth * sizeof(*stack->frames);
}

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return id ? intern_key(&profile->strings, id) : "";
}

static inline const struct profile_image *profile_image(const struct profile *profile, uint32_t id)
{
	return intern_key(&profile->images, id);
}

static inline const struct profile_frame *profile_frame(const struct profile *profile, uint32_t id)
{
	return intern_key(&profile->frames, id);
}

static inline const struct profile_stack *profile_stack(const struct profile *profile, uint32_t id)
{
	return intern_key(&profile->stacks, id);
}

static inline uint64_t profile_count(const struct profile *profile, uint32_t stack)
{
	return *intern_value(&profile->stacks, stack);
}

/* The innermost frame that is a real call: its function is the one that was running. */
static inline const struct profile_frame *profile_running(const struct profile *profile,
							  const struct profile_stack *stack)
{
	uint32_t at = stack->depth - 1;

	while (at && profile_frame(profile, stack->frames[at])->flags & PROFILE_FRAME_INLINED)
		at--;
	return profile_frame(profile, stack->frames[at]);
}

/* The CPU time that a stack's samples stand for, in nanoseconds. */
static inline double profile_time(const struct profile *profile, uint32_t stack)
{
	return (double)profile_count(profile, stack) * 1e9 / profile_stack(profile, stack)->hz;
}

#endif
