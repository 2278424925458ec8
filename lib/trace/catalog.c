// SPDX-License-Identifier: MIT
/* Defines built-in events from their rows in the catalog, where no module describes them. */
#include <errno.h>
#include <stdio.h>

#include <etap/catalog.h>
#include <etap/pattern.h>

#include "trace/catalog.h"

static int define(struct trace *trace, const struct etap_catalog_event *row, unsigned int id,
		  const char *short_name)
{
	struct trace_field fields[ETAP_MAX_FIELDS];
	char name[ETAP_PATTERN_SIZE];

	for (unsigned int i = 0; i < row->nfields; i++) {
		const struct etap_catalog_field *field = &row->fields[i];

		fields[i] = (struct trace_field){
			.name = field->name,
			.offset = field->offset,
			.size = field->size,
			.type = field->type,
			.format = field->format,
			.name_kind = field->name_kind,
			.labels = field->labels,
		};
	}
	snprintf(name, sizeof(name), "%s.%s", row->subsystem, short_name);
	return trace_define(trace, &(struct trace_event){ .id = id,
							  .name = name,
							  .fixed_size = row->fixed_size,
							  .nfields = row->nfields,
							  .fields = fields,
							  .help = row->help });
}

int trace_define_builtin(struct trace *trace, unsigned int id)
{
	const struct etap_catalog_event *row = etap_catalog_find(id);

	return row && row->name[0] ? define(trace, row, id, row->name) : -ENOENT;
}

int trace_define_syscall(struct trace *trace, unsigned int id, const char *name)
{
	return define(trace, etap_catalog_find(ETAP_EV_FIRST_SYSCALL), id, name);
}
