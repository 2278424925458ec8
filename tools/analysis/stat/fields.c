// SPDX-License-Identifier: MIT
/* Tells an event's rows apart by the value of a field, and names each after it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "analysis/stat/stats.h"
#include "util/xtable.h"

/* What every record has. A field of the same name comes first. */
enum own_field {
	OWN_COMM,
	OWN_PID,
	OWN_TID,
	OWN_CPU,
	OWN_FIELDS
};

static enum own_field own_field_named(const char *name)
{
	static const char *const names[OWN_FIELDS] = { "comm", "pid", "tid", "cpu" };
	enum own_field field = 0;

	while (field < OWN_FIELDS && strcasecmp(name, names[field]) != 0)
		field++;
	return field;
}

static const struct trace_field *field_named(const struct trace_event *event, const char *name)
{
	const struct trace_field *alike = NULL;

	for (const struct trace_field *field = event->fields;
	     field < event->fields + event->nfields; field++) {
		if (!strcmp(field->name, name))
			return field;
		if (!strcasecmp(field->name, name))
			alike = field;
	}
	return alike;
}

bool stat_event_has_field(const struct trace_event *event, const char *name)
{
	return field_named(event, name);
}

static size_t put_name(struct trace *trace, const struct trace_record *record,
		       const struct trace_field *field, char text[STAT_TEXT_SIZE])
{
	const uint64_t value = trace_field_u64(record, field);
	const struct trace_name *name;

	if (field->format == ETAP_FORMAT_SYMBOL)
		return strlen(stat_symbol(trace, value, record->time, text));
	if (field->format == ETAP_FORMAT_THREAD)
		return snprintf(text, STAT_TEXT_SIZE, "%s",
				trace_task(trace, value, record->time)->comm);
	name = trace_name(trace, field->name_kind, value, record->time);
	snprintf(text, STAT_TEXT_SIZE, "%s", name ? (const char *)name->data : "???");
	return strlen(text);
}

static size_t put_number(struct trace *trace, const struct trace_record *record,
			 const struct trace_field *field, char text[STAT_TEXT_SIZE])
{
	const uint64_t value = trace_field_u64(record, field);
	struct trace_bytes label;

	switch (field->format) {
	case ETAP_FORMAT_SYMBOL:
	case ETAP_FORMAT_THREAD:
	case ETAP_FORMAT_NAME:
		return put_name(trace, record, field, text);
	case ETAP_FORMAT_BOOL:
		return snprintf(text, STAT_TEXT_SIZE, "%s", value ? "true" : "false");
	case ETAP_FORMAT_HEX:
	case ETAP_FORMAT_FLAGS:
	case ETAP_FORMAT_VOUCHER:
		return snprintf(text, STAT_TEXT_SIZE, "0x%" PRIx64, value);
	default:
		label = trace_field_label(field, value);
		if (field->format == ETAP_FORMAT_ENUM && label.size && label.size < STAT_TEXT_SIZE)
			return snprintf(text, STAT_TEXT_SIZE, "%.*s", (int)label.size,
					(const char *)label.data);
		if (field->type == ETAP_TYPE_SIGNED)
			return snprintf(text, STAT_TEXT_SIZE, "%" PRId64, (int64_t)value);
		return snprintf(text, STAT_TEXT_SIZE, "%" PRIu64, value);
	}
}

size_t stat_field_text(struct trace *trace, const struct trace_record *record,
		       const struct trace_field *field, char text[STAT_TEXT_SIZE])
{
	const struct trace_bytes bytes = trace_field_bytes(record, field);
	size_t size = 0;

	switch (field->type) {
	case ETAP_TYPE_UNSIGNED:
	case ETAP_TYPE_SIGNED:
		return put_number(trace, record, field, text);
	case ETAP_TYPE_FLOAT:
		return snprintf(text, STAT_TEXT_SIZE, "%.15g", trace_field_f64(record, field));
	case ETAP_TYPE_CHARS:
	case ETAP_TYPE_STRING:
		size = strnlen(bytes.data,
			       bytes.size < STAT_TEXT_SIZE ? bytes.size : STAT_TEXT_SIZE - 1);
		memcpy(text, bytes.data, size);
		return size;
	default:
		for (; size / 2 < bytes.size && size + 2 < STAT_TEXT_SIZE; size += 2)
			snprintf(text + size, 3, "%02x", ((const uint8_t *)bytes.data)[size / 2]);
		return size;
	}
}

static size_t put_own(const struct trace_record *record, enum own_field field,
		      char text[STAT_TEXT_SIZE])
{
	if (field == OWN_COMM)
		return snprintf(text, STAT_TEXT_SIZE, "%s", record->task->comm);
	if (field == OWN_CPU)
		return snprintf(text, STAT_TEXT_SIZE, "%u", record->cpu);
	return snprintf(text, STAT_TEXT_SIZE, "%u",
			field == OWN_PID ? record->task->pid : record->task->tid);
}

struct stat_key stat_key_by_field(struct stats *stats, const struct trace_record *record)
{
	_Static_assert(STAT_TEXT_SIZE >= STAT_SYMBOL_SIZE, "a symbol must fit");
	const struct trace_field *field = field_named(record->event, stats->by_field);
	const enum own_field own = field ? OWN_FIELDS : own_field_named(stats->by_field);
	struct stat_key key = { .event = record->id };
	char text[STAT_TEXT_SIZE];
	size_t size;

	if (!field && own == OWN_FIELDS)
		return key;
	stats->field_was_found = true;
	size = field ? stat_field_text(stats->trace, record, field, text) :
		       put_own(record, own, text);
	key.object = stats->values.count < STATS_MAX_ROWS ? xintern(&stats->values, text, size) :
							    intern_find(&stats->values, text, size);
	key.others = !key.object;
	return key;
}

char *stat_field_name(const struct stats *stats, const struct stat_key *key)
{
	if (key->others)
		return xstrdup("(others)");
	return key->object ? xasprintf("%s=%s", stats->by_field,
				       (const char *)intern_key(&stats->values, key->object)) :
			     NULL;
}
