// SPDX-License-Identifier: MIT
/* Turns a tracepoint's format into an event's fields, and its hits into payloads. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <tracefs.h>

#include "capture/tracepoints/internal.h"
#include "util/cli.h"

#define MAX_LABELS 256

static bool is_number(const struct tep_format_field *source)
{
	return !(source->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) && source->size > 0 &&
	       source->size <= 8 && powerof2(source->size);
}

static uint8_t type_of(const struct tep_format_field *source)
{
	if (is_number(source))
		return source->flags & TEP_FIELD_IS_SIGNED ? ETAP_TYPE_SIGNED : ETAP_TYPE_UNSIGNED;
	if (strstr(source->type, "char") && !strpbrk(source->type, "*") &&
	    !strstr(source->type, "unsigned"))
		return ETAP_TYPE_STRING;
	return source->elementsize == 8 ? ETAP_TYPE_WORDS : ETAP_TYPE_BYTES;
}

static void add_field(struct tracepoint *point, const struct tep_format_field *source)
{
	struct trace_field *field = &point->fields[point->nr_fields];

	*field = (struct trace_field){ .name = source->name,
				       .offset = 8 * point->nr_fields,
				       .size = is_number(source) ? 8 : sizeof(struct etap_slice),
				       .type = type_of(source) };
	if (source->flags & TEP_FIELD_IS_POINTER)
		field->format = ETAP_FORMAT_HEX;
	else if (!strcmp(source->type, "bool"))
		field->format = ETAP_FORMAT_BOOL;
	point->sources[point->nr_fields++] = source;
}

/* The number that @arg prints as it is, or NULL. */
static struct trace_field *field_of(struct tracepoint *point, const struct tep_print_arg *arg)
{
	while (arg && arg->type == TEP_PRINT_TYPE)
		arg = arg->typecast.item;
	for (unsigned int i = 0; arg && arg->type == TEP_PRINT_FIELD && i < point->nr_fields; i++)
		if (!strcmp(point->fields[i].name, arg->field.name) && is_number(point->sources[i]))
			return &point->fields[i];
	return NULL;
}

static void set_labels(struct trace_field *field, const struct tep_print_flag_sym *symbol,
		       uint8_t format)
{
	const char *labels[MAX_LABELS] = { NULL };
	size_t count = 0, size;
	char *text = NULL;
	FILE *out;

	for (; field && symbol; symbol = symbol->next) {
		char *end;
		uint64_t value = strtoull(symbol->value ?: "?", &end, 0);

		/* An enum that the kernel has not replaced by its value is no number. */
		if (*end || !symbol->str || strchr(symbol->str, ','))
			continue;
		if (format == ETAP_FORMAT_FLAGS)
			value = value && powerof2(value) ? __builtin_ctzll(value) : MAX_LABELS;
		if (value < MAX_LABELS && !labels[value]) {
			labels[value] = symbol->str;
			count = MAX(count, value + 1);
		}
	}
	if (!count || field->labels)
		return;
	out = open_memstream(&text, &size);
	for (size_t i = 0; out && i < count; i++)
		fprintf(out, "%s%s", i ? "," : "", labels[i] ?: "");
	if (!out || fclose(out))
		out_of_memory();
	field->labels = text;
	field->format = format;
}

/* @conversion is as "x" or "pS ...". */
static void follow_printing(struct tracepoint *point, const char *conversion,
			    const struct tep_print_arg *arg)
{
	struct trace_field *field = field_of(point, arg);

	if (arg->type == TEP_PRINT_SYMBOL)
		set_labels(field_of(point, arg->symbol.field), arg->symbol.symbols,
			   ETAP_FORMAT_ENUM);
	else if (arg->type == TEP_PRINT_FLAGS)
		set_labels(field_of(point, arg->flags.field), arg->flags.flags, ETAP_FORMAT_FLAGS);
	if (!field || field->labels || !strchr("pxX", *conversion))
		return;
	field->type = ETAP_TYPE_UNSIGNED;
	field->format = *conversion == 'p' && conversion[1] && strchr("sSfF", conversion[1]) ?
				ETAP_FORMAT_SYMBOL :
				ETAP_FORMAT_HEX;
}

/* The way in which the kernel prints a number tells what it means. */
static void read_meanings(struct tracepoint *point)
{
	const struct tep_print_arg *arg = point->format->print_fmt.args;
	const char *at = point->format->print_fmt.format;

	while (at && arg && (at = strchr(at, '%'))) {
		for (at++; *at && strchr("0123456789.*-+# hlLzjt", *at); at++)
			if (*at == '*' && arg)
				arg = arg->next;
		if (!*at || !arg)
			return;
		if (*at != '%') {
			follow_printing(point, at, arg);
			arg = arg->next;
		}
		at++;
	}
}

int tracepoint_read_format(struct tracepoint *point, struct tep_handle *parser)
{
	int size;
	char *text = tracefs_event_file_read(NULL, point->system, point->name, "format", &size);

	if (!text)
		return cli_error("cannot read the format of %s:%s: %m", point->system, point->name);
	tep_parse_format(parser, &point->format, text, size, point->system);
	free(text);
	if (!point->format)
		return cli_error("the format of %s:%s is of an unknown kind", point->system,
				 point->name);
	for (const struct tep_format_field *source = point->format->format.fields; source;
	     source = source->next) {
		if (point->nr_fields == MAX_POINT_FIELDS) {
			cli_warn("%s:%s has over %d fields; those from '%s' on are left out",
				 point->system, point->name, MAX_POINT_FIELDS, source->name);
			break;
		}
		if (strncmp(source->name, "__probe_", strlen("__probe_")) != 0)
			add_field(point, source);
	}
	if (!(point->format->flags & TEP_EVENT_FL_FAILED))
		read_meanings(point);
	return 0;
}

static uint64_t number_in(const struct hit *hit, const struct tep_format_field *source,
			  bool is_signed)
{
	const unsigned int unused = 64 - 8 * source->size;
	uint64_t value = 0;

	if ((size_t)source->offset + source->size <= hit->size)
		memcpy(&value, (const char *)hit->raw + source->offset, source->size);
	return is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

static struct trace_bytes bytes_in(const struct hit *hit, const struct tep_format_field *source)
{
	size_t offset = source->offset, size = source->size;

	if (source->flags & TEP_FIELD_IS_DYNAMIC) {
		const uint32_t place = number_in(hit, source, false);

		offset = (place & 0xffff) +
			 (source->flags & TEP_FIELD_IS_RELATIVE ? offset + size : 0);
		size = place >> 16;
	} else if (!size) {
		size = hit->size;
	}
	offset = MIN(offset, hit->size);
	return (struct trace_bytes){ .data = (const char *)hit->raw + offset,
				     .size = MIN(size, hit->size - offset) };
}

size_t tracepoint_fill(const struct tracepoint *point, const struct hit *hit, char *payload,
		       size_t at)
{
	size_t size = at + 8 * (size_t)point->nr_fields;

	for (unsigned int i = 0; i < point->nr_fields; i++, at += 8) {
		const uint8_t type = point->fields[i].type;
		struct trace_bytes bytes;
		struct etap_slice slice;
		uint64_t word = 0;

		if (is_number(point->sources[i])) {
			word = number_in(hit, point->sources[i], type == ETAP_TYPE_SIGNED);
		} else {
			bytes = bytes_in(hit, point->sources[i]);
			if (type == ETAP_TYPE_STRING)
				bytes.size = strnlen(bytes.data, bytes.size);
			slice = (struct etap_slice){ size,
						     MIN(bytes.size, MAX_POINT_PAYLOAD - size) };
			memcpy(payload + size, bytes.data, slice.length);
			size += slice.length;
			if (slice.length < bytes.size)
				slice.length |= ETAP_SLICE_CUT;
			memcpy(&word, &slice, sizeof(slice));
		}
		memcpy(payload + at, &word, sizeof(word));
	}
	return size;
}

int tracepoint_define(struct trace *trace, const struct trace_event *spec)
{
	struct trace_event numbered = *spec;
	char *name = xasprintf("%.*s", ETAP_EVENT_NAME_SIZE - 8, spec->name);
	int id;

	for (unsigned int number = 2; trace_event_named(trace, name); number++) {
		free(name);
		name = xasprintf("%.*s#%u", ETAP_EVENT_NAME_SIZE - 8, spec->name, number);
	}
	numbered.name = name;
	id = trace_define(trace, &numbered);
	if (id < 0)
		cli_error("cannot define the event %s: %s", name, strerror(-id));
	free(name);
	return id;
}
