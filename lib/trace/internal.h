/* SPDX-License-Identifier: MIT */
/* What the parts of the trace library share: the trace itself, and the last step of delivery. */
#ifndef ETAP_TRACE_INTERNAL_H
#define ETAP_TRACE_INTERNAL_H

#include "trace/loss.h"
#include "trace/names.h"
#include "trace/trace.h"

#define TRACE_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TRACE_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define TRACE_EVENT_IDS 65536
#define TRACE_MAX_DEFINITION 65536
/* The key of records that belong to no thread. */
#define TRACE_NO_KEY UINT32_MAX

struct event_entry {
	struct trace_event event;
	bool plain; /* its records need no look from trace_screen() */
	bool hidden; /* by the filter, or as somebody else's */
	const struct trace_field *lost_samples; /* of a sample: how many were lost before it */
	bool for_pair; /* its records go to pair_screen() first */
	bool symbols; /* has fields that hold kernel addresses */
	struct trace_field fields[];
};

struct pattern_list {
	char **patterns;
	unsigned int count;
};

struct trace_filter {
	struct pattern_list events, excluded;
	uint32_t *pids, *tids;
	unsigned int nr_pids, nr_tids;
	struct pattern_list comms; /* plain names */
	struct pattern_list cgroups, containers; /* tidy paths; plain names */
	bool by_task; /* any of the filters of threads was given */
	uint64_t from, to;
	uint32_t self; /* a pid to leave out, or 0 */
	bool marks_only; /* pids select tasks, but leave no record out */
	bool only_on; /* hide events that this capture did not ask for */
};

struct trace {
	int (*next)(struct trace *trace);
	void (*close)(struct trace *trace);
	/* Live: names the kernel addresses in the current record. */
	void (*resolve)(struct trace *trace);
	struct trace_record record;
	uint64_t latest;
	struct trace_counts counts;
	struct trace_losses missed; /* those that counts has no member for */
	struct file_source *file;
	struct live_source *live;
	struct pair *pair; /* or NULL, until a record concerns it */
	bool leaves_positions;

	struct event_entry **events; /* in order of definition */
	unsigned int nr_events;
	unsigned int event_changes; /* grows when on or unavailable changes */
	size_t event_bytes;

	struct trace_filter filter;
	struct trace_meta meta;
	uint64_t done, total;
	struct names names;
	struct event_entry *by_id[TRACE_EVENT_IDS];
};

struct trace *trace_new(void);

/* Copies and checks a definition. An id that is taken keeps its event. */
int trace_add_event(struct trace *trace, unsigned int id, const void *def, size_t size);
/* The definition for @spec, to be freed; NULL with errno if it cannot be made. */
struct etap_event_def *trace_build_definition(const struct trace_event *spec);

int pattern_list_add(struct pattern_list *list, const char *pattern);
bool pattern_list_matches(const struct pattern_list *list, const struct etap_event_def *def);
void pattern_list_free(struct pattern_list *list);

/* Works out plain and hidden, after the filter or the event changed. */
void trace_classify(const struct trace *trace, struct event_entry *entry);
/* Pairs and filters. Returns whether the current record, which may now be another, is delivered. */
bool trace_screen(struct trace *trace, const struct event_entry *entry);
/* Applies the filters to the current record, and counts it. */
bool trace_filter_record(struct trace *trace, const struct event_entry *entry);
/* Call it between records, after names were added. */
void trace_settle_names(struct trace *trace);

/* Metadata as pairs of texts: see docs/formats.md. A text that is set already stays. */
void trace_meta_set(struct trace_meta *meta, const char *key, const char *value);
void trace_meta_each(const struct trace_meta *meta,
		     void (*visit)(void *context, const char *key, const char *value),
		     void *context);
void trace_meta_init(struct trace_meta *meta);
void trace_meta_describe_host(struct trace_meta *meta);
void trace_meta_free(struct trace_meta *meta);

/* Makes this the current record. Returns whether it is to be delivered. */
static inline bool trace_accept(struct trace *trace, uint64_t time, uint32_t cpu, uint32_t key,
				uint16_t id, const void *data, uint32_t size)
{
	const struct event_entry *entry = trace->by_id[id];
	struct trace_record *record = &trace->record;

	if (TRACE_UNLIKELY(!entry || size < entry->event.fixed_size)) {
		trace->counts.malformed++;
		return false;
	}
	record->time = time;
	record->event = &entry->event;
	record->data = data;
	record->size = size;
	record->cpu = cpu;
	record->id = id;
	record->flags = 0;
	record->task = names_task(&trace->names, key, time);
	if (TRACE_UNLIKELY(!entry->plain || time < trace->latest))
		return trace_screen(trace, entry);
	trace->latest = time;
	trace->counts.read++;
	return true;
}

#endif
