// SPDX-License-Identifier: MIT
/* Turns named stacks into the records and names of a trace, and back. */
#include "profile/records.h"

#include "trace/sampler/sampler.h"
#include "util/alloc.h"
#include "util/out.h"

#define MAX_TEXT 8192

static const struct trace_field fields[] = {
	{ .name = "function", .offset = 0, .size = 4, .type = ETAP_TYPE_STRING },
	{ .name = "stack", .offset = 4, .size = 4, .type = ETAP_TYPE_WORDS },
	{ .name = "hz", .offset = 8, .size = 4, .type = ETAP_TYPE_UNSIGNED },
	{ .name = "flags",
	  .offset = 12,
	  .size = 2,
	  .type = ETAP_TYPE_UNSIGNED,
	  .format = ETAP_FORMAT_FLAGS,
	  .labels = "cut,guessed,leaf_only,served,label_guessed,time_estimated" },
	{ .name = "lost", .offset = 14, .size = 2, .type = ETAP_TYPE_UNSIGNED },
};

const struct trace_event sample_event = {
	.name = SAMPLE_EVENT,
	.kind = ETAP_KIND_INSTANT,
	.fixed_size = sizeof(struct sample_payload),
	.nfields = ARRAY_SIZE(fields),
	.fields = fields,
	.help = "The profiler found the thread running in this function.",
};

static void put_text(struct out *out, const struct profile *profile, uint32_t string)
{
	const char *text = profile_string(profile, string);

	out_bytes(out, text, strnlen(text, MAX_TEXT));
	out_char(out, 0);
}

void sample_encode_frame(struct out *out, const struct profile *profile, uint32_t id)
{
	const struct profile_frame *frame = profile_frame(profile, id);
	const struct profile_image *image = profile_image(profile, frame->image);
	struct sample_frame head = { frame->line, (uint16_t)frame->flags, (uint16_t)image->flags };

	out_reset(out);
	out_bytes(out, &head, sizeof(head));
	put_text(out, profile, frame->function);
	put_text(out, profile, frame->file);
	put_text(out, profile, image->path);
	put_text(out, profile, image->build_id);
}

void sample_encode(struct out *out, const struct profile *profile,
		   const struct profile_stack *stack)
{
	const struct profile_frame *running = profile_running(profile, stack);
	const char *function = profile_string(profile, running->function);
	uint16_t words = (uint16_t)(stack->depth * sizeof(uint64_t));
	struct sample_payload payload = {
		.function = { sizeof(payload) + words, (uint16_t)strnlen(function, MAX_TEXT) },
		.stack = { sizeof(payload), words },
		.hz = stack->hz,
		.flags = (uint16_t)stack->flags,
	};

	out_reset(out);
	out_bytes(out, &payload, sizeof(payload));
	for (uint32_t i = 0; i < stack->depth; i++)
		out_bytes(out, &(uint64_t){ stack->frames[i] }, sizeof(uint64_t));
	out_bytes(out, function, payload.function.length);
}

bool sample_is(const struct trace_record *record)
{
	return record->id >= ETAP_MAX_EVENTS && record->size >= sizeof(struct sample_payload) &&
	       !strcmp(record->event->name, SAMPLE_EVENT);
}

/* A name's data is followed by a zero, so every text ends. */
static uint32_t take_text(struct profile *profile, const char **at, const char *end)
{
	const char *text = *at;

	if (text >= end)
		return 0;
	*at += strlen(text) + 1;
	return profile_add_string(profile, text);
}

static uint32_t decode_frame(struct profile *profile, const struct trace_name *name)
{
	struct profile_frame frame = { .flags = PROFILE_FRAME_UNNAMED };
	const struct sample_frame *head;
	struct profile_image image;
	const char *at, *end;

	if (!name || name->size <= sizeof(*head)) {
		frame.image = profile_add_image_of(profile, NULL);
		frame.function = profile_image(profile, frame.image)->path;
		return profile_add_frame(profile, &frame);
	}
	head = name->data;
	at = head->texts;
	end = (const char *)name->data + name->size;
	frame.line = head->line;
	frame.flags = head->flags;
	frame.function = take_text(profile, &at, end);
	frame.file = take_text(profile, &at, end);
	image.path = take_text(profile, &at, end);
	image.build_id = take_text(profile, &at, end);
	image.key = image.build_id;
	image.flags = head->image_flags;
	frame.image = profile_add_image(profile, &image);
	return profile_add_frame(profile, &frame);
}

uint32_t sample_reader_frame(struct sample_reader *reader, struct trace *trace, unsigned int kind,
			     uint64_t key, uint64_t time)
{
	const uint64_t both[] = { kind, key };
	uint32_t id = profile_intern(&reader->frames, both, sizeof(both));
	uint64_t *frame = intern_value(&reader->frames, id);

	if (!*frame) {
		const struct trace_name *name = trace_name(trace, kind, key, time);

		*frame = offset_namer_name(&reader->namer, reader->profile,
					   decode_frame(reader->profile, name));
	}
	return (uint32_t)*frame;
}

bool sample_read(struct sample_reader *reader, struct trace *trace,
		 const struct trace_record *record, struct profile_stack *stack)
{
	const struct sample_payload *payload = record->data;
	const struct trace_task *leader;
	struct trace_bytes keys;

	if (!sample_is(record))
		return false;
	keys = trace_slice(record, payload->stack);
	memset(stack, 0, offsetof(struct profile_stack, frames));
	stack->depth = (uint32_t)(keys.size / sizeof(uint64_t));
	if (!stack->depth || stack->depth > PROFILE_MAX_FRAMES || !payload->hz)
		return false;
	for (uint32_t i = 0; i < stack->depth; i++) {
		uint64_t key;

		memcpy(&key, (const char *)keys.data + i * sizeof(key), sizeof(key));
		stack->frames[i] =
			sample_reader_frame(reader, trace, SAMPLE_NAME_FRAME, key, record->time);
	}
	leader = trace_task(trace, record->task->process, record->time);
	if (leader->flags & (TRACE_TASK_UNKNOWN | TRACE_TASK_IDLE))
		leader = record->task;
	stack->hz = payload->hz;
	stack->pid = record->task->pid;
	stack->process = profile_add_string(reader->profile, leader->flags & TRACE_TASK_IDLE ?
								     SAMPLER_INTERRUPTS :
								     leader->comm);
	stack->flags = payload->flags;
	return true;
}

struct trace_bytes sample_function(struct sample_reader *reader, struct trace *trace,
				   const struct trace_record *record)
{
	const struct sample_payload *payload = record->data;
	const struct profile_frame *running;
	struct trace_bytes recorded;
	struct profile_stack stack;
	const char *name;

	if (!sample_is(record))
		return (struct trace_bytes){ "", 0, false };
	recorded = trace_slice(record, payload->function);
	if (!reader || !memmem(recorded.data, recorded.size, "+0x", strlen("+0x")) ||
	    !sample_read(reader, trace, record, &stack))
		return recorded;
	running = profile_running(reader->profile, &stack);
	if (running->flags & PROFILE_FRAME_UNNAMED)
		return recorded;
	name = profile_string(reader->profile, running->function);
	return (struct trace_bytes){ name, strlen(name), false };
}

void sample_add(struct sample_reader *reader, struct trace *trace,
		const struct trace_record *record)
{
	struct profile *profile = reader->profile;
	struct profile_stack stack;
	int64_t wall;

	if (!sample_read(reader, trace, record, &stack))
		return;
	wall = trace_wall_time(trace, record->time);
	profile_cover(profile, wall, wall);
	profile->lost += ((const struct sample_payload *)record->data)->lost;
	profile_add_stack(profile, &stack, 1);
}

void sample_reader_free(struct sample_reader *reader)
{
	intern_free(&reader->frames);
	offset_namer_free(&reader->namer);
}
