// SPDX-License-Identifier: MIT
/* Profile samples, with their stacks, frames and images interned as the profile numbers them. */
#include <stdlib.h>

#include "util/parse.h"
#include "util/symbols.h"
#include "export/perfetto/perfetto.h"
#include "trace/limit.h"

/* Stacks are forgotten when they take this much; one that comes again gets a new number. */
#define MAX_STACK_BYTES LIMIT(16 << 20)

static void intern_text(struct out *out, enum interned table, uint32_t iid, const char *text)
{
	size_t mark = proto_begin(out, table);

	proto_uint(out, INTERNED_IID, iid);
	proto_text(out, INTERNED_TEXT, text);
	proto_end(out, mark);
}

static void intern_build_id(struct out *out, uint32_t iid, const char *hex)
{
	size_t mark = proto_begin(out, INTERNED_BUILD_ID), bytes;

	proto_uint(out, INTERNED_IID, iid);
	bytes = proto_begin(out, INTERNED_TEXT);
	for (; hex[0] && hex[1]; hex += 2)
		out_char(out, (char)strtoul((char[]){ hex[0], hex[1], 0 }, NULL, 16));
	proto_end(out, bytes);
	proto_end(out, mark);
}

static void intern_image(struct out *out, const struct profile *profile, uint32_t id)
{
	const struct profile_image *image = profile_image(profile, id);
	const char *path = profile_string(profile, image->path);
	size_t mark;

	/* A reader puts a slash before each part of a path. */
	intern_text(out, INTERNED_PATH, id, path + (*path == '/'));
	intern_build_id(out, id, profile_string(profile, image->build_id));
	mark = proto_begin(out, INTERNED_MAPPING);
	proto_uint(out, INTERNED_IID, id);
	proto_uint(out, MAPPING_BUILD_ID, id);
	proto_uint(out, MAPPING_PATH, id);
	proto_end(out, mark);
}

static void intern_frame(struct out *out, const struct profile *profile, uint32_t id)
{
	const struct profile_frame *frame = profile_frame(profile, id);
	size_t mark;

	intern_text(out, INTERNED_FUNCTION, id, profile_string(profile, frame->function));
	mark = proto_begin(out, INTERNED_FRAME);
	proto_uint(out, INTERNED_IID, id);
	proto_uint(out, FRAME_FUNCTION, id);
	proto_uint(out, FRAME_MAPPING, frame->image);
	proto_end(out, mark);
}

static uint64_t intern_stack(struct perfetto *perfetto, const struct profile_stack *stack)
{
	struct out *out = &perfetto->interned;
	uint32_t known, id;
	size_t mark;

	while (perfetto->images_written < perfetto->profile.images.count)
		intern_image(out, &perfetto->profile, ++perfetto->images_written);
	while (perfetto->frames_written < perfetto->profile.frames.count)
		intern_frame(out, &perfetto->profile, ++perfetto->frames_written);
	if (perfetto->stacks.bytes > MAX_STACK_BYTES) {
		perfetto->stacks_before += perfetto->stacks.count;
		intern_free(&perfetto->stacks);
	}
	known = perfetto->stacks.count;
	id = xintern(&perfetto->stacks, stack->frames, stack->depth * sizeof(*stack->frames));
	if (id > known) {
		mark = proto_begin(out, INTERNED_STACK);
		proto_uint(out, INTERNED_IID, perfetto->stacks_before + id);
		for (uint32_t depth = 0; depth < stack->depth; depth++)
			proto_uint(out, STACK_FRAME, stack->frames[depth]);
		proto_end(out, mark);
	}
	return perfetto->stacks_before + id;
}

/* The hint at the end needs only the running function, so the profile keeps no more. */
static void count_unnamed(struct perfetto *perfetto, const struct profile_stack *whole)
{
	struct profile_stack stack = { .hz = whole->hz, .depth = 1 };

	stack.frames[0] = whole->frames[whole->depth - 1];
	profile_add_stack(&perfetto->profile, &stack, 1);
}

bool samples_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct profile *profile = &perfetto->profile;
	struct profile_stack stack;
	struct map_slot *sampled;
	struct out *out;
	size_t mark;
	bool kernel;

	if (record->id < ETAP_MAX_EVENTS || !sample_is(record))
		return false;
	if (!scope_has(perfetto->scope, record) ||
	    !sample_read(&perfetto->samples, perfetto->trace, record, &stack))
		return true;
	kernel = profile_image(profile, profile_running(profile, &stack)->image)->flags &
		 PROFILE_IMAGE_KERNEL;
	if (profile_running(profile, &stack)->flags & PROFILE_FRAME_UNNAMED)
		count_unnamed(perfetto, &stack);
	sampled = xmap_insert(&perfetto->sampled, record->cpu);
	sampled->value += NS_PER_S / (stack.hz ?: 1);
	track_of_record(perfetto, record);
	out = packet_begin(perfetto, record->time);
	mark = proto_begin(out, PACKET_SAMPLE);
	proto_uint(out, SAMPLE_CPU, record->cpu);
	proto_uint(out, SAMPLE_PID, export_pid(record->task));
	proto_uint(out, SAMPLE_TID, export_tid(record->task));
	proto_uint(out, SAMPLE_STACK, intern_stack(perfetto, &stack));
	proto_uint(out, SAMPLE_MODE, kernel ? MODE_KERNEL : MODE_USER);
	proto_uint(out, SAMPLE_CPU_TIME, sampled->value);
	proto_end(out, mark);
	packet_end(perfetto);
	return true;
}

void samples_finish(struct perfetto *perfetto)
{
	symbols_note_hint(profile_names_hint(&perfetto->profile));
	sample_reader_free(&perfetto->samples);
	profile_free(&perfetto->profile);
	intern_free(&perfetto->stacks);
	map_free(&perfetto->sampled);
}
