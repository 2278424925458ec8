/* SPDX-License-Identifier: MIT */
/* Decodes libetap-preload's records. Any app may define such events, so each layout is checked. */
#ifndef ETAP_ANALYSIS_STACKS_PRELOADED_H
#define ETAP_ANALYSIS_STACKS_PRELOADED_H

#include "preload/wire.h"
#include "trace/record.h"

/* Each with its fields, in the order of a struct preloaded's. */
enum preloaded_kind {
	PRELOADED_OTHER,
	PRELOADED_MALLOC, /* ptr, bytes, stack */
	PRELOADED_FREE, /* ptr */
	PRELOADED_REALLOC, /* ptr */
	PRELOADED_KEPT, /* ptr */
	PRELOADED_START, /* bypassed */
	PRELOADED_SANDBOXED, /* strict */
	PRELOADED_EXIT, /* cleaned */
	PRELOADED_LOST, /* ptr, kind */
	PRELOADED_CHECKED, /* blocks */
	PRELOADED_UNSEEN, /* surely */
	PRELOADED_STACK, /* stack, space, cut, frames */
	PRELOADED_IMAGE, /* space, start, size, offset, bias, path, build_id */
	PRELOADED_SOURCE, /* source, line, function, file, image */
	/* Those of locks alone come last. */
	PRELOADED_WAIT, /* lock, kind, stack */
	PRELOADED_WAITED, /* lock, error */
	PRELOADED_LOCK, /* lock, kind, stack */
	PRELOADED_UNLOCK, /* lock */
	PRELOADED_FUTEX, /* lock, stack */
	/* The tool itself adds these, of threads that it finds waiting for a futex. */
	PRELOADED_BLOCKED, /* address, value, kind, bitset, timed, holder, stack */
	PRELOADED_UNBLOCKED, /* address */
	PRELOADED_STUCK, /* address */
};

#define PRELOADED_MAX_FIELDS 7

struct preloaded {
	enum preloaded_kind kind;
	const struct trace_field *fields[PRELOADED_MAX_FIELDS];
};

/* Zeroed, it is ready. */
struct preloaded_table {
	struct preloaded **by_index;
	size_t capacity;
};

const struct preloaded *preloaded_learn(struct preloaded_table *table,
					const struct trace_event *event);
void preloaded_free(struct preloaded_table *table);

/* Never NULL. */
static inline const struct preloaded *preloaded_of(struct preloaded_table *table,
						   const struct trace_event *event)
{
	if (event->index < table->capacity && table->by_index[event->index])
		return table->by_index[event->index];
	return preloaded_learn(table, event);
}

static inline uint64_t preloaded_number(const struct preloaded *layout,
					const struct trace_record *record, unsigned int field)
{
	return trace_field_u64(record, layout->fields[field]);
}

#endif
