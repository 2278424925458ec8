/* SPDX-License-Identifier: MIT */
/* Names places, and gives a live trace each frame once, as a name whose key is the frame's number. */
#ifndef ETAP_CAPTURE_STACKS_FRAMES_H
#define ETAP_CAPTURE_STACKS_FRAMES_H

#include "profile/records.h"
#include "util/out.h"

struct frame_names {
	struct trace *trace;
	uint16_t kind; /* of the names */
	bool libc_lines; /* its debug data is the slowest to unpack, and nearly every stack has it */
	struct profile profile; /* holds no stacks */
	struct intern places; /* -> the number of its chain */
	struct intern chains; /* the frames of one place */
	uint32_t written;
	struct out data;
};

void frame_names_start(struct frame_names *names, struct trace *trace, uint16_t kind,
		       bool libc_lines);
/* How well @place will be named. */
enum sym_detail frame_names_detail(const struct frame_names *names, struct sym_place place);
/* Appends the frames of @places, which are innermost first, to @stack. */
void frame_names_push(struct frame_names *names, struct profile_stack *stack,
		      const struct sym_place *places, size_t count);
/* Appends a frame from the kernel's own words for it, "vfs_read+0x1c [module]"; or from NULL. */
void frame_names_push_kernel(struct frame_names *names, struct profile_stack *stack,
			     const char *symbol);
/* Lets go of the images of @cache, if it has many open. */
void frame_names_trim(struct frame_names *names, struct sym_cache *cache);
void frame_names_free(struct frame_names *names);

#endif
