// SPDX-License-Identifier: MIT
/* Reads the fields of a record. */
#include "trace/record.h"

double trace_field_f64(const struct trace_record *record, const struct trace_field *field)
{
	uint64_t bits = trace_field_u64(record, field);
	double value;

	if (field->type != ETAP_TYPE_FLOAT)
		return field->type == ETAP_TYPE_SIGNED ? (double)(int64_t)bits : (double)bits;
	memcpy(&value, &bits, sizeof(value));
	return value;
}

struct trace_bytes trace_field_bytes(const struct trace_record *record,
				     const struct trace_field *field)
{
	const char *start = (const char *)record->data + field->offset;
	struct etap_slice slice;

	switch (field->type) {
	case ETAP_TYPE_CHARS:
		return (struct trace_bytes){ start, strnlen(start, field->size), false };
	case ETAP_TYPE_STRING:
	case ETAP_TYPE_BYTES:
	case ETAP_TYPE_WORDS:
		memcpy(&slice, start, sizeof(slice));
		return trace_slice(record, slice);
	default:
		return (struct trace_bytes){ "", 0, false };
	}
}

const struct trace_field *trace_field_find(const struct trace_event *event, const char *name)
{
	for (unsigned int i = 0; i < event->nfields; i++) {
		if (!strcmp(event->fields[i].name, name))
			return &event->fields[i];
	}
	return NULL;
}

struct trace_bytes trace_field_label(const struct trace_field *field, uint64_t n)
{
	const char *label = field->labels;

	for (; label && n; n--) {
		label = strchr(label, ',');
		if (label)
			label++;
	}
	if (!label)
		return (struct trace_bytes){ "", 0, false };
	return (struct trace_bytes){ label, strchrnul(label, ',') - label, false };
}

bool trace_comm_is(const char *comm, const char *name)
{
	/* The kernel keeps so many bytes of a name, and none of the program's folder. */
	const size_t kept = 15;
	const char *slash = strrchr(name, '/');

	return !strncasecmp(comm, name, kept) || (slash && !strncasecmp(comm, slash + 1, kept));
}

const char *trace_obstacle_text(const struct trace_event *event)
{
	switch (event->obstacle) {
	case TRACE_NEEDS_ROOT:
		return "needs root";
	case TRACE_NO_BTF:
		return "needs a kernel with BTF";
	case TRACE_REFUSED:
		return "the kernel refused its BPF program";
	case TRACE_NEEDS_MODULE:
		return "needs the module";
	default:
		return "the kernel lacks its hook";
	}
}
