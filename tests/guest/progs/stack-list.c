// SPDX-License-Identifier: MIT
/* stack-list FILE: prints each stack record of a recording as a line of JSON, innermost frame first. */
#include <stdio.h>

#include "profile/stack_records.h"

int main(int argc, char **argv)
{
	static struct profile_stack stack;
	struct profile profile = { 0 };
	struct sample_reader reader = { .profile = &profile };
	const struct trace_record *record;
	struct trace *trace;

	if (argc != 2 || trace_open_file(&trace, argv[1]))
		return 2;
	while (trace_next(trace, &record) > 0) {
		const struct stack_payload *payload = record->data;

		if (!stack_record_kind(record))
			continue;
		if (!stack_record_read(&reader, trace, record, &stack))
			return 1;
		printf("{\"event\": \"%s\", \"pid\": %u, \"tid\": %u, \"comm\": \"%s\", \"number\": %u, "
		       "\"waiting\": %u, \"cut\": %u, \"stack\": [",
		       record->event->name, record->task->pid, record->task->tid,
		       record->task->comm, payload->stack, payload->waiting,
		       stack.flags & PROFILE_STACK_CUT);
		for (uint32_t i = stack.depth; i--;)
			printf("\"%s\"%s",
			       profile_string(&profile,
					      profile_frame(&profile, stack.frames[i])->function),
			       i ? ", " : "]}\n");
	}
	return 0;
}
