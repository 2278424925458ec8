/* SPDX-License-Identifier: MIT */
/* The stacks of long waits and runs, as records of a trace. A record holds only a stack's number. */
#ifndef ETAP_PROFILE_STACK_RECORDS_H
#define ETAP_PROFILE_STACK_RECORDS_H

#include "profile/records.h"

/* Its time lies within the wait, so it is no sign that its thread was running. */
#define STACK_WAIT_EVENT "stack.wait"
#define STACK_RUN_EVENT "stack.run"

#define STACK_NAME 281 /* the kind of name that holds a struct stack_name */
#define STACK_NAME_FRAME 282 /* and the one that holds each of its frames, a struct sample_frame */

struct stack_payload {
	uint32_t stack;
	uint32_t waiting; /* of a wait: it had not ended when the stack was read */
};

struct stack_name {
	uint32_t flags; /* PROFILE_STACK_CUT and PROFILE_STACK_GUESSED */
	uint32_t frames[]; /* outermost first */
};

enum stack_record {
	STACK_OF_NOTHING,
	STACK_OF_WAIT,
	STACK_OF_RUN,
};

extern const struct trace_event stack_wait_event, stack_run_event;

enum stack_record stack_record_kind(const struct trace_record *record);
/* Sets the depth, frames and flags of @stack from such a record. False if its name is missing. */
bool stack_record_read(struct sample_reader *reader, struct trace *trace,
		       const struct trace_record *record, struct profile_stack *stack);
/* Whether the image at @path is the C library, its loader, or the kernel's part of it. */
bool stack_image_is_libc(const char *path);

#endif
