// SPDX-License-Identifier: MIT
/* Counts and distributions per event, span and object, from records and from the kernel's totals. */
#include "analysis/stat/stats.h"

#include <math.h>
#include <stdlib.h>

#include "util/xtable.h"

/* Which field gives an event's values, and the event's one row when objects are not told apart. */
struct measure {
	const struct trace_field *field;
	enum stat_unit unit;
	struct stat_row *row;
	const struct trace_event *first_of_name; /* of a span */
	uint64_t count; /* of all its rows, while they are being sorted */
};

static bool is_number(const struct trace_field *field)
{
	return field->type == ETAP_TYPE_UNSIGNED || field->type == ETAP_TYPE_SIGNED ||
	       field->type == ETAP_TYPE_FLOAT;
}

static struct measure choose_measure(const struct trace_event *event)
{
	const struct trace_field *bytes = trace_field_find(event, "bytes");

	if (event->kind == ETAP_KIND_SPAN)
		return (struct measure){ .unit = STAT_NANOSECONDS };
	if (event->kind == ETAP_KIND_COUNTER && event->nfields && is_number(event->fields))
		return (struct measure){ .field = event->fields, .unit = STAT_NUMBER };
	for (size_t i = 0; i < event->nfields; i++)
		if (event->fields[i].format == ETAP_FORMAT_NANOSECONDS &&
		    is_number(&event->fields[i]))
			return (struct measure){ .field = &event->fields[i],
						 .unit = STAT_NANOSECONDS };
	if (bytes && bytes->type == ETAP_TYPE_UNSIGNED)
		return (struct measure){ .field = bytes, .unit = STAT_BYTES };
	return (struct measure){ .unit = STAT_NO_VALUES };
}

static struct measure *measure_of(struct stats *stats, const struct trace_event *event)
{
	struct measure *measure = map_get(&stats->measures, event->id);

	if (!measure) {
		measure = xmalloc(sizeof(*measure));
		*measure = choose_measure(event);
		xmap_insert(&stats->measures, event->id)->pointer = measure;
	}
	return measure;
}

static uint64_t hash_key(const struct stat_key *key)
{
	const uint64_t odd = 0x9e3779b97f4a7c15ULL;
	const uint64_t hash = (key->object * odd ^ key->object >> 32) * odd;

	return (hash ^ key->site) * odd ^ (key->event << 9 | key->kind << 1 | key->others);
}

static struct stat_row *find_row(const struct stats *stats, const struct stat_key *key)
{
	struct stat_row *row = map_get(&stats->index, hash_key(key));

	while (row && (row->key.object != key->object || row->key.site != key->site ||
		       row->key.event != key->event || row->key.kind != key->kind ||
		       row->key.others != key->others))
		row = row->next;
	return row;
}

static struct stat_row *row_of(struct stats *stats, const struct trace_event *event,
			       struct stat_key key, const struct trace_record *record,
			       uint64_t time)
{
	struct stat_row *row = find_row(stats, &key);
	struct map_slot *slot;

	if (!row && stats->count >= STATS_MAX_ROWS && (key.object || key.site)) {
		key = (struct stat_key){ .event = key.event, .others = true };
		row = find_row(stats, &key);
	}
	if (row)
		return row;
	row = xcalloc(1, sizeof(*row));
	row->key = key;
	row->event = event;
	row->unit = measure_of(stats, event)->unit;
	if (stats->by_field)
		row->object = stat_field_name(stats, &key);
	else if (stats->by_object)
		row->object = stat_object_name(stats->trace, &key, record, time);
	slot = xmap_insert(&stats->index, hash_key(&key));
	row->next = slot->pointer;
	slot->pointer = row;
	GROW(stats->rows, stats->capacity, stats->count + 1);
	stats->rows[stats->count++] = row;
	return row;
}

static struct stat_row *whole_row(struct stats *stats, const struct trace_event *event,
				  struct measure *measure)
{
	if (!measure->row)
		measure->row =
			row_of(stats, event, (struct stat_key){ .event = event->id }, NULL, 0);
	return measure->row;
}

static struct stat_row *row_by_field(struct stats *stats, const struct trace_record *record)
{
	return row_of(stats, record->event, stat_key_by_field(stats, record), record, record->time);
}

static void add_value(const struct stats *stats, struct stat_row *row, uint64_t value)
{
	const uint64_t bucket = value / stats->width;

	histogram_add(&row->histogram, value);
	row->sum = row->histogram.sum;
	row->min = row->histogram.min;
	row->max = row->histogram.max;
	row->squares += (long double)value * value;
	row->linear[bucket < ETAP_LINEAR_BUCKETS ? bucket : ETAP_LINEAR_BUCKETS - 1]++;
}

/* An app's spans of one name may differ in their fields, and so in their events. They share rows. */
static const struct trace_event *span_event(struct stats *stats, const struct trace_event *event)
{
	struct measure *measure = measure_of(stats, event);

	if (!measure->first_of_name) {
		const uint32_t name = xintern(&stats->span_names, event->name, strlen(event->name));
		uint64_t *first = intern_value(&stats->span_names, name);

		*first = *first ?: event->id;
		measure->first_of_name = trace_event(stats->trace, *first) ?: event;
	}
	return measure->first_of_name;
}

/* A whole span goes by the field of its end, or failing that of its begin. */
static struct stat_row *span_row_by_field(struct stats *stats, const struct span *span,
					  const struct trace_event *event)
{
	struct trace_record record = *stats->spans.feeding;
	struct stat_key key;

	if (span->data && !stat_event_has_field(record.event, stats->by_field)) {
		record.event = span->event;
		record.data = span->data;
		record.size = span->size;
	}
	key = stat_key_by_field(stats, &record);
	key.event = event->id;
	return row_of(stats, event, key, &record, record.time);
}

static void on_span(void *context, const struct span *span)
{
	struct stats *stats = context;
	const struct trace_event *event = span_event(stats, span->event);
	struct stat_row *row = stats->by_field && !span->flags ?
				       span_row_by_field(stats, span, event) :
				       whole_row(stats, event, measure_of(stats, event));

	if (span->flags) {
		row->incomplete++;
		return;
	}
	row->count++;
	stats->in_others += row->key.others;
	add_value(stats, row, span->end - span->begin);
}

static long double number_in(const struct trace_record *record, const struct trace_field *field)
{
	if (field->type == ETAP_TYPE_FLOAT)
		return trace_field_f64(record, field);
	if (field->type == ETAP_TYPE_SIGNED)
		return (int64_t)trace_field_u64(record, field);
	return trace_field_u64(record, field);
}

static void add_field(const struct stats *stats, struct stat_row *row,
		      const struct trace_record *record, const struct trace_field *field)
{
	long double value, bucket;

	if (field->type == ETAP_TYPE_UNSIGNED && row->unit != STAT_NUMBER) {
		add_value(stats, row, trace_field_u64(record, field));
		return;
	}
	value = number_in(record, field);
	if (!row->reals)
		row->reals = xcalloc(1, sizeof(*row->reals));
	reals_add(row->reals, value);
	row->has_negatives |= value < 0;
	bucket = value / stats->width;
	if (isfinite(value) && value >= 0)
		row->linear[bucket < ETAP_LINEAR_BUCKETS ? (size_t)bucket :
							   ETAP_LINEAR_BUCKETS - 1]++;
}

void stats_feed(struct stats *stats, const struct trace_record *record)
{
	struct measure *measure;
	struct stat_row *row;

	stats->spans.closed = on_span;
	stats->spans.context = stats;
	stats->spans.keeps_fields = stats->by_field;
	spans_feed(&stats->spans, record);
	if (record->event->kind == ETAP_KIND_SPAN || record->id == ETAP_EV_LOST)
		return;
	measure = measure_of(stats, record->event);
	if (stats->by_field)
		row = row_by_field(stats, record);
	else if (stats->by_object)
		row = row_of(stats, record->event, stat_key_of(record), record, record->time);
	else
		row = whole_row(stats, record->event, measure);
	row->count++;
	stats->in_others += row->key.others;
	if (row->unit)
		add_field(stats, row, record, measure->field);
}

void stats_add_total(struct stats *stats, const struct etap_total *total, uint64_t time)
{
	const struct trace_event *event = trace_event(stats->trace, total->event);
	struct stat_key key = { .event = total->event };
	struct stat_row *row;

	if (!event)
		return;
	if (stats->by_object)
		key = (struct stat_key){ total->object, total->site, total->event, total->kind,
					 total->flags & ETAP_TOTAL_OTHERS };
	row = row_of(stats, event, key, NULL, time);
	if ((total->flags & ETAP_TOTAL_OTHERS) || row->key.others)
		stats->in_others += total->count;
	if (!row->total)
		row->total = xcalloc(1, sizeof(*row->total));
	total_add(row->total, total);
	total = row->total;
	row->count = total->count;
	row->sum = total->sum;
	row->min = total->min;
	row->max = total->max;
	row->squares = total->squares_high * 0x1p64L + total->squares_low;
	row->bounds = total->flags & TOTAL_BOUNDS;
	memcpy(row->linear, total->linear, sizeof(row->linear));
	if (!(total->flags & ETAP_TOTAL_VALUES))
		row->unit = STAT_NO_VALUES;
}

void stats_finish(struct stats *stats, uint64_t time)
{
	spans_finish(&stats->spans, time);
}

#define LARGER_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

static int compare_rows(const void *first, const void *second, void *context)
{
	const struct stat_row *a = *(struct stat_row *const *)first;
	const struct stat_row *b = *(struct stat_row *const *)second;
	const uint64_t a_all = measure_of(context, a->event)->count;
	const uint64_t b_all = measure_of(context, b->event)->count;

	if (a->event != b->event && a_all != b_all)
		return LARGER_FIRST(a_all, b_all);
	if (a->event != b->event)
		return strcmp(a->event->name, b->event->name) ?: a->event->id - b->event->id;
	if (a->sum != b->sum)
		return LARGER_FIRST(a->sum, b->sum);
	if (a->count != b->count)
		return LARGER_FIRST(a->count, b->count);
	return strcmp(a->object ?: "", b->object ?: "");
}

void stats_sort(struct stats *stats)
{
	map_for_each(slot, &stats->measures)
		((struct measure *)slot->pointer)->count = 0;
	for (size_t i = 0; i < stats->count; i++)
		measure_of(stats, stats->rows[i]->event)->count += stats->rows[i]->count;
	if (stats->count)
		qsort_r(stats->rows, stats->count, sizeof(struct stat_row *), compare_rows, stats);
}

void stats_restart(struct stats *stats)
{
	for (size_t i = 0; i < stats->count; i++) {
		histogram_free(&stats->rows[i]->histogram);
		if (stats->rows[i]->reals)
			reals_free(stats->rows[i]->reals);
		free(stats->rows[i]->reals);
		free(stats->rows[i]->total);
		free(stats->rows[i]->object);
		free(stats->rows[i]);
	}
	stats->count = 0;
	stats->in_others = 0;
	intern_free(&stats->values);
	map_free(&stats->index);
	map_free_with(&stats->measures, free);
}

void stats_free(struct stats *stats)
{
	stats->spans.closed = NULL;
	spans_finish(&stats->spans, 0);
	stats_restart(stats);
	intern_free(&stats->span_names);
	free(stats->rows);
	stats->rows = NULL;
	stats->capacity = 0;
}

long double stat_percentile(const struct stat_row *row, double percent)
{
	if (row->reals)
		return reals_percentile(row->reals, percent);
	return row->total ? total_percentile(row->total, percent) :
			    histogram_percentile(&row->histogram, percent);
}

struct stat_summary stat_summarise(const struct stat_row *row)
{
	const struct reals *reals = row->reals;
	long double mean, variance;

	if (!row->unit || !(reals ? reals->count : row->count))
		return (struct stat_summary){ .known = false };
	if (reals)
		return (struct stat_summary){ true,	  reals->sum,
					      reals->min, reals->sum / reals->count,
					      reals->max, sqrtl(reals->squares / reals->count) };
	mean = (long double)row->sum / row->count;
	variance = row->squares / row->count - mean * mean;
	return (struct stat_summary){ true, row->sum, row->min,
				      mean, row->max, variance > 0 ? sqrtl(variance) : 0 };
}
