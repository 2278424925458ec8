/* SPDX-License-Identifier: MIT */
/* Prints the frames of call stacks. */
#ifndef ETAP_PRINT_STACKS_FRAMES_H
#define ETAP_PRINT_STACKS_FRAMES_H

#include "analysis/stacks/stacks.h"
#include "util/json.h"

/* "function (file.c:12)", or as much as is known; NULL gives "???". Escaped for a terminal. */
void out_frame(struct out *out, const struct frame *frame);
/* One frame a line, at most @depth of them. */
void out_frames(struct out *out, const struct frames *frames, const char *indent, size_t depth);
/* An object, or null. */
void frame_json(struct json *json, const char *key, const struct frame *frame);
/* The members "stack" and "cut". */
void frames_json(struct json *json, const struct frames *frames);
void warn_of_missing_file(const struct stacks *stacks);

#endif
