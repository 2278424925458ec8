/* SPDX-License-Identifier: MIT */
/*
 * The call stacks of a stream, and their names. While records come in, a stack is known by a
 * handle, perhaps before its frames are. At the end a handle leads to a path, which is the same
 * for the same code in any process. Both count from 1; 0 is unknown.
 */
#ifndef ETAP_ANALYSIS_STACKS_H
#define ETAP_ANALYSIS_STACKS_H

#include "analysis/stacks/preloaded.h"
#include "trace/trace.h"

struct stacks;

struct stacks *stacks_new(struct trace *trace);
void stacks_free(struct stacks *stacks);

/* Takes PRELOADED_STACK, _IMAGE and _SOURCE records, and ignores others. */
void stacks_feed(struct stacks *stacks, const struct preloaded *layout,
		 const struct trace_record *record);

/* The handle of the preload library's stack @id. */
uint32_t stacks_user(struct stacks *stacks, uint64_t id);
/* That of the kernel addresses in @stack, or of @site alone if that is empty. */
uint32_t stacks_kernel(struct stacks *stacks, const struct trace_record *record, uint64_t site,
		       struct etap_slice stack);
/* That of one address in the record's process. Only a process that still runs gives it a name. */
uint32_t stacks_address(struct stacks *stacks, const struct trace_record *record, uint64_t address);
uint32_t stacks_path(const struct stacks *stacks, uint32_t handle);

/* Texts are untrusted, and last as long as the stacks do. */
struct frame {
	const char *function, *file, *image; /* each NULL if unknown */
	uint64_t offset; /* in the image; without one, the address */
	uint32_t line;
	bool inlined;
};

#define STACKS_MAX_FRAMES 192

struct frames {
	size_t count;
	bool cut; /* the outermost callers are missing */
	struct frame at[STACKS_MAX_FRAMES]; /* innermost first, and up to main at most */
};

void stacks_name(struct stacks *stacks, uint32_t path, struct frames *frames);
/* Whether it is of Python's modules threading or queue. */
bool frame_is_of_threading(const struct frame *frame);
/* The first frame that is no wrapper from a language's own library; NULL if there is none at all. */
const struct frame *frames_caller(const struct frames *frames);

/* "name" or "name+0x10" for a variable of the process that made the stack @handle, or NULL. */
const char *stacks_variable(struct stacks *stacks, uint32_t handle, uint64_t address);
/* The kernel's name for an address, or NULL. */
const char *stacks_kernel_symbol(struct stacks *stacks, uint64_t address, uint64_t time);
/* Of the files that names were wanted from, one that is gone or has changed; or NULL. */
const char *stacks_missing_file(const struct stacks *stacks);
/* Likewise one that lacked the name of a function, with its build id. */
const char *stacks_stripped_file(const struct stacks *stacks, const char **build_id);
/* Why the stacks of a Python or Java process lack its frames, in brackets; or NULL. */
const char *stacks_runtime_note(const struct stacks *stacks);

#endif
