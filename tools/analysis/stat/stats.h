/* SPDX-License-Identifier: MIT */
/* Counts and distributions per event, span and object, from records and from the kernel's totals. */
#ifndef ETAP_ANALYSIS_STAT_STATS_H
#define ETAP_ANALYSIS_STAT_STATS_H

#include "analysis/spans.h"
#include "analysis/stat/reals.h"
#include "util/histogram.h"
#include "trace/intern.h"
#include "trace/totals.h"
#include "trace/trace.h"
#include "trace/limit.h"

/* Past this many rows, new objects are counted as their event's others. */
#define STATS_MAX_ROWS LIMIT(200000)

enum stat_unit {
	STAT_NO_VALUES,
	STAT_NANOSECONDS,
	STAT_BYTES,
	STAT_NUMBER, /* a counter's values */
};

/* As in <etap/totals.h>. */
struct stat_key {
	uint64_t object, site;
	uint16_t event;
	uint8_t kind;
	bool others;
};

struct stat_row {
	struct stat_key key;
	const struct trace_event *event;
	char *object; /* its name, which is untrusted; NULL for a whole event */
	enum stat_unit unit;
	uint64_t count; /* of a span: the whole ones */
	uint64_t incomplete; /* spans that lack a begin or an end */
	uint64_t sum, min, max;
	long double squares;
	uint64_t linear[ETAP_LINEAR_BUCKETS];
	bool bounds; /* min and max are only bounds */
	bool has_negatives; /* which fit no linear bucket */

	/* One of the three has the values. With reals, sum to squares above are not used. */
	struct reals *reals;
	struct histogram histogram;
	struct etap_total *total;
	struct stat_row *next; /* of those whose keys hash alike */
};

/* Zero it, and set the members down to width. */
struct stats {
	struct trace *trace;
	bool by_object;
	const char *by_field; /* or NULL */
	uint64_t width; /* of the linear buckets */

	struct stat_row **rows;
	size_t count, capacity;
	uint64_t in_others; /* hits whose objects found no room */
	bool field_was_found;
	struct intern values; /* of that field */
	struct intern span_names; /* each with the first event that had it */
	struct map index;
	struct map measures;
	struct spans spans;
};

void stats_feed(struct stats *stats, const struct trace_record *record);
void stats_add_total(struct stats *stats, const struct etap_total *total, uint64_t time);
/* Counts the spans that are still open as incomplete. */
void stats_finish(struct stats *stats, uint64_t time);
/* Puts the events in order of count, and each one's objects in order of sum, then count. */
void stats_sort(struct stats *stats);
/* Forgets the rows, but not the open spans. */
void stats_restart(struct stats *stats);
void stats_free(struct stats *stats);

/* Each is a number of the row's unit, exact where that is an integer. */
struct stat_summary {
	bool known;
	long double sum, min, mean, max, deviation;
};

struct stat_summary stat_summarise(const struct stat_row *row);
long double stat_percentile(const struct stat_row *row, double percent);

/* The object that a record is about; all zero but the event if it has none. */
struct stat_key stat_key_of(const struct trace_record *record);
/* A new string, or NULL if the event has no objects. @record may be NULL. */
char *stat_object_name(struct trace *trace, const struct stat_key *key,
		       const struct trace_record *record, uint64_t time);
/* The same two for by_field. An event that lacks the field keeps one row, which has no name. */
struct stat_key stat_key_by_field(struct stats *stats, const struct trace_record *record);
char *stat_field_name(const struct stats *stats, const struct stat_key *key);
bool stat_event_has_field(const struct trace_event *event, const char *name);
/* Writes the start of any field's value as untrusted text, and returns its size. */
#define STAT_TEXT_SIZE 256
size_t stat_field_text(struct trace *trace, const struct trace_record *record,
		       const struct trace_field *field, char text[STAT_TEXT_SIZE]);
/* Writes a kernel address's name, or else its digits. Asks the module if the trace is live. */
#define STAT_SYMBOL_SIZE 256
const char *stat_symbol(struct trace *trace, uint64_t address, uint64_t time,
			char text[STAT_SYMBOL_SIZE]);

#endif
