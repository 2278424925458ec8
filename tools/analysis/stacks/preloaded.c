// SPDX-License-Identifier: MIT
/* Recognises libetap-preload's events by their names and fields. */
#include <stdlib.h>

#include "analysis/stacks/preloaded.h"
#include "util/alloc.h"

static const struct known {
	const char *name; /* from the dot on, if several subsystems have it */
	enum preloaded_kind kind;
	unsigned int numbers;
	const char *fields[PRELOADED_MAX_FIELDS];
} known[] = {
	{ "heap.malloc", PRELOADED_MALLOC, 3, { "ptr", "bytes", "stack" } },
	{ "heap.free", PRELOADED_FREE, 1, { "ptr" } },
	{ "heap.realloc", PRELOADED_REALLOC, 1, { "ptr" } },
	{ "heap.kept", PRELOADED_KEPT, 1, { "ptr" } },
	{ "heap.exit", PRELOADED_EXIT, 1, { "cleaned" } },
	{ "heap.lost", PRELOADED_LOST, 2, { "ptr", "kind" } },
	{ "heap.checked", PRELOADED_CHECKED, 1, { "blocks" } },
	{ "heap.unseen", PRELOADED_UNSEEN, 1, { "surely" } },
	{ ".start", PRELOADED_START, 1, { "bypassed" } },
	{ ".sandboxed", PRELOADED_SANDBOXED, 1, { "strict" } },
	{ ".stack", PRELOADED_STACK, 3, { "stack", "space", "cut", "frames" } },
	{ ".image",
	  PRELOADED_IMAGE,
	  5,
	  { "space", "start", "size", "offset", "bias", "path", "build_id" } },
	{ ".source", PRELOADED_SOURCE, 2, { "source", "line", "function", "file", "image" } },
	{ "pthread.wait", PRELOADED_WAIT, 3, { "lock", "kind", "stack" } },
	{ "pthread.waited", PRELOADED_WAITED, 2, { "lock", "error" } },
	{ "pthread.lock", PRELOADED_LOCK, 3, { "lock", "kind", "stack" } },
	{ "pthread.unlock", PRELOADED_UNLOCK, 1, { "lock" } },
	{ "pthread.futex", PRELOADED_FUTEX, 2, { "lock", "stack" } },
	{ "futex.blocked",
	  PRELOADED_BLOCKED,
	  7,
	  { "address", "value", "kind", "bitset", "timed", "holder", "stack" } },
	{ "futex.unblocked", PRELOADED_UNBLOCKED, 1, { "address" } },
	{ "futex.stuck", PRELOADED_STUCK, 1, { "address" } },
};

static bool fits(const struct known *row, const struct trace_event *event, struct preloaded *layout)
{
	if (strcmp(row->name, row->name[0] == '.' ? strchr(event->name, '.') : event->name) != 0)
		return false;
	for (unsigned int i = 0; i < PRELOADED_MAX_FIELDS && row->fields[i]; i++) {
		const struct trace_field *field = trace_field_find(event, row->fields[i]);

		if (!field || (i < row->numbers) != (field->type == ETAP_TYPE_UNSIGNED ||
						     field->type == ETAP_TYPE_SIGNED))
			return false;
		layout->fields[i] = field;
	}
	layout->kind = row->kind;
	return true;
}

const struct preloaded *preloaded_learn(struct preloaded_table *table,
					const struct trace_event *event)
{
	struct preloaded *layout = xcalloc(1, sizeof(*layout));

	GROW(table->by_index, table->capacity, event->index + 1);
	table->by_index[event->index] = layout;
	if (strncmp(event->name, "heap.", 5) == 0 || strncmp(event->name, "pthread.", 8) == 0 ||
	    strncmp(event->name, "futex.", 6) == 0)
		for (size_t i = 0; i < ARRAY_SIZE(known) && !fits(&known[i], event, layout); i++)
			;
	return layout;
}

void preloaded_free(struct preloaded_table *table)
{
	for (size_t i = 0; i < table->capacity; i++)
		free(table->by_index[i]);
	free(table->by_index);
}
