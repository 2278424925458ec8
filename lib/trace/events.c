// SPDX-License-Identifier: MIT
/* Checks event definitions, which may come from any file, and builds those that tools make. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/pattern.h>

#include "trace/internal.h"

#define MAX_BYTES (256UL << 20)

static bool field_is_usable(const struct etap_field_def *field, unsigned int fixed_size)
{
	if (field->offset + field->size > fixed_size)
		return false;
	switch (field->type) {
	case ETAP_TYPE_UNSIGNED:
	case ETAP_TYPE_SIGNED:
		return field->size == 1 || field->size == 2 || field->size == 4 || field->size == 8;
	case ETAP_TYPE_FLOAT:
		return field->size == sizeof(double);
	case ETAP_TYPE_CHARS:
		return true;
	case ETAP_TYPE_STRING:
	case ETAP_TYPE_BYTES:
	case ETAP_TYPE_WORDS:
		return field->size == sizeof(struct etap_slice);
	default:
		return false;
	}
}

/* The copy of a definition is followed by a NUL, so a text that starts in it has an end. */
static const char *text_at(const struct etap_event_def *def, uint32_t offset)
{
	return offset && offset < def->size ? (const char *)def + offset : NULL;
}

static void read_fields(struct event_entry *entry, struct etap_event_def *def)
{
	for (unsigned int i = 0; i < def->nfields; i++) {
		char *stored = (char *)def + def->header_size + (size_t)i * def->field_size;
		struct etap_field_def field;

		stored[ETAP_FIELD_NAME_SIZE - 1] = '\0';
		memcpy(&field, stored, sizeof(field));
		if (!field_is_usable(&field, def->fixed_size))
			continue;
		entry->fields[entry->event.nfields++] = (struct trace_field){
			.name = stored,
			.offset = field.offset,
			.size = field.size,
			.type = field.type,
			.format = field.format,
			.name_kind = field.name_kind,
			.labels = text_at(def, field.labels),
		};
		entry->symbols |= field.format == ETAP_FORMAT_SYMBOL;
	}
}

static int make_room(struct trace *trace)
{
	unsigned int count = trace->nr_events;
	struct event_entry **events;

	if (count & (count - 1))
		return 0;
	events = reallocarray(trace->events, count ? count * 2 : 1, sizeof(*events));
	if (!events)
		return -ENOMEM;
	trace->events = events;
	return 0;
}

/* A later version may make the header and the fields longer, but never shorter. */
static bool parts_fit(const struct etap_event_def *header, size_t size)
{
	const bool fields_are_whole =
		!header->nfields || header->field_size >= sizeof(struct etap_field_def);

	return header->header_size >= sizeof(*header) && fields_are_whole &&
	       header->header_size + (size_t)header->nfields * header->field_size <= size;
}

int trace_add_event(struct trace *trace, unsigned int id, const void *bytes, size_t size)
{
	struct etap_event_def header, *def;
	struct event_entry *entry;
	size_t total;
	char *name;

	if (id >= TRACE_EVENT_IDS || size < sizeof(header) || size > TRACE_MAX_DEFINITION)
		return -EINVAL;
	if (trace->by_id[id])
		return 0;
	memcpy(&header, bytes, sizeof(header));
	if (header.size != size || header.nfields > ETAP_MAX_FIELDS || !parts_fit(&header, size))
		return -EINVAL;
	total = sizeof(*entry) + header.nfields * sizeof(entry->fields[0]) + size + 1 +
		ETAP_PATTERN_SIZE;
	if (trace->event_bytes + total > MAX_BYTES)
		return -ENOSPC;
	entry = make_room(trace) ? NULL : calloc(1, total);
	if (!entry)
		return -ENOMEM;

	def = memcpy(entry->fields + header.nfields, bytes, size);
	def->subsystem[sizeof(def->subsystem) - 1] = '\0';
	def->name[sizeof(def->name) - 1] = '\0';
	name = (char *)def + size + 1;
	stpcpy(stpcpy(stpcpy(name, def->subsystem), "."), def->name);
	entry->event = (struct trace_event){
		.id = id,
		.name = name,
		.kind = def->kind,
		.fixed_size = def->fixed_size,
		.fields = entry->fields,
		.help = text_at(def, def->help),
		.subsystem = def->subsystem,
		.short_name = def->name,
		.def = def,
		.index = trace->nr_events,
	};
	read_fields(entry, def);
	if ((def->kind == ETAP_KIND_SPAN && def->fixed_size < sizeof(struct etap_ev_span)) ||
	    (def->kind == ETAP_KIND_COUNTER && !entry->event.nfields))
		entry->event.kind = ETAP_KIND_INSTANT;
	trace_classify(trace, entry);
	trace->event_bytes += total;
	trace->events[trace->nr_events++] = entry;
	trace->by_id[id] = entry;
	return 0;
}

static uint32_t append_text(struct etap_event_def *def, const char *text)
{
	uint32_t offset = def->size;

	if (!text)
		return 0;
	def->size = stpcpy((char *)def + offset, text) + 1 - (char *)def;
	return offset;
}

struct etap_event_def *trace_build_definition(const struct trace_event *spec)
{
	size_t fixed =
		sizeof(struct etap_event_def) + spec->nfields * sizeof(struct etap_field_def);
	size_t size = fixed + (spec->help ? strlen(spec->help) + 1 : 0) + 7;
	const char *dot = strchr(spec->name, '.');
	struct etap_field_def *fields;
	struct etap_event_def *def;

	for (unsigned int i = 0; i < spec->nfields; i++)
		size += spec->fields[i].labels ? strlen(spec->fields[i].labels) + 1 : 0;
	if (!dot || dot - spec->name >= ETAP_SUBSYSTEM_NAME_SIZE || size > TRACE_MAX_DEFINITION ||
	    spec->nfields > ETAP_MAX_FIELDS) {
		errno = EINVAL;
		return NULL;
	}
	def = calloc(1, size);
	if (!def)
		return NULL;
	def->size = fixed;
	def->header_size = sizeof(*def);
	def->field_size = sizeof(*fields);
	def->nfields = spec->nfields;
	def->fixed_size = spec->fixed_size;
	def->kind = spec->kind;
	def->help = append_text(def, spec->help);
	memcpy(def->subsystem, spec->name, dot - spec->name);
	snprintf(def->name, sizeof(def->name), "%s", dot + 1);
	fields = (struct etap_field_def *)(def + 1);
	for (unsigned int i = 0; i < spec->nfields; i++) {
		const struct trace_field *field = &spec->fields[i];

		snprintf(fields[i].name, sizeof(fields[i].name), "%s", field->name);
		fields[i].offset = field->offset;
		fields[i].size = field->size;
		fields[i].type = field->type;
		fields[i].format = field->format;
		fields[i].name_kind = field->name_kind;
		fields[i].labels = append_text(def, field->labels);
	}
	def->size = (def->size + 7) & ~7U;
	return def;
}

int trace_define(struct trace *trace, const struct trace_event *spec)
{
	struct etap_event_def *def = trace_build_definition(spec);
	unsigned int id = spec->id;
	int error;

	if (!def)
		return -errno;
	if (!id) {
		/* The last id marks batches in the kernel's buffers. */
		for (id = ETAP_MAX_EVENTS; id < TRACE_EVENT_IDS - 1 && trace->by_id[id];)
			id++;
	}
	error = id == TRACE_EVENT_IDS - 1 ? -ENOSPC : trace_add_event(trace, id, def, def->size);
	free(def);
	if (error)
		return error;
	trace->by_id[id]->event.on = true;
	trace_classify(trace, trace->by_id[id]);
	return id;
}

const struct trace_event *trace_event(const struct trace *trace, unsigned int id)
{
	return id < TRACE_EVENT_IDS && trace->by_id[id] ? &trace->by_id[id]->event : NULL;
}

const struct trace_event *trace_event_named(const struct trace *trace, const char *name)
{
	for (unsigned int i = 0; i < trace->nr_events; i++) {
		if (!strcmp(trace->events[i]->event.name, name))
			return &trace->events[i]->event;
	}
	return NULL;
}

unsigned int trace_event_count(const struct trace *trace)
{
	return trace->nr_events;
}

const struct trace_event *trace_event_at(const struct trace *trace, unsigned int index)
{
	return index < trace->nr_events ? &trace->events[index]->event : NULL;
}
