// SPDX-License-Identifier: MIT
/* Defines the records of stacks, and reads them. */
#include "profile/stack_records.h"

#include "util/alloc.h"

static const struct trace_field fields[] = {
	{ .name = "stack", .offset = 0, .size = 4, .type = ETAP_TYPE_UNSIGNED },
	{ .name = "waiting",
	  .offset = 4,
	  .size = 4,
	  .type = ETAP_TYPE_UNSIGNED,
	  .format = ETAP_FORMAT_BOOL },
};

const struct trace_event stack_wait_event = {
	.name = STACK_WAIT_EVENT,
	.kind = ETAP_KIND_INSTANT,
	.fixed_size = sizeof(struct stack_payload),
	.nfields = ARRAY_SIZE(fields),
	.fields = fields,
	.help = "The thread is in a long wait, with the call stack of this number.",
};

const struct trace_event stack_run_event = {
	.name = STACK_RUN_EVENT,
	.kind = ETAP_KIND_INSTANT,
	.fixed_size = sizeof(struct stack_payload),
	.nfields = 1,
	.fields = fields,
	.help = "The thread is in a long run, with the call stack of this number.",
};

enum stack_record stack_record_kind(const struct trace_record *record)
{
	if (record->id < ETAP_MAX_EVENTS || record->size < sizeof(struct stack_payload))
		return STACK_OF_NOTHING;
	if (!strcmp(record->event->name, STACK_WAIT_EVENT))
		return STACK_OF_WAIT;
	return strcmp(record->event->name, STACK_RUN_EVENT) ? STACK_OF_NOTHING : STACK_OF_RUN;
}

bool stack_record_read(struct sample_reader *reader, struct trace *trace,
		       const struct trace_record *record, struct profile_stack *stack)
{
	const struct stack_payload *payload = record->data;
	const struct trace_name *name = trace_name(trace, STACK_NAME, payload->stack, record->time);
	const struct stack_name *stored;

	if (!name || name->size < sizeof(*stored) + sizeof(*stored->frames))
		return false;
	stored = name->data;
	memset(stack, 0, offsetof(struct profile_stack, frames));
	stack->flags = stored->flags;
	stack->depth = (name->size - sizeof(*stored)) / sizeof(*stored->frames);
	if (stack->depth > PROFILE_MAX_FRAMES)
		return false;
	for (uint32_t i = 0; i < stack->depth; i++)
		stack->frames[i] = sample_reader_frame(reader, trace, STACK_NAME_FRAME,
						       stored->frames[i], record->time);
	return true;
}

bool stack_image_is_libc(const char *path)
{
	static const char *const prefixes[] = { "libc.so",  "libc-2.", "libpthread", "ld-2.",
						"ld-linux", "ld-musl", "[vdso" };
	const char *file = basename(path);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(file, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}
