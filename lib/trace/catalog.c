// SPDX-License-Identifier: MIT
/* Defines built-in events from their rows in the catalog, where no module describes them. */
#include <errno.h>
#include <stdio.h>

#include <etap/catalog.h>
#include <etap/pattern.h>

#include "trace/catalog.h"

int trace_define_builtin(struct trace *trace, unsigned int id)
{
	const struct etap_catalog_event *row = etap_catalog_find(id);
	struct trace_field fields[ETAP_MAX_FIELDS];
	char name[ETAP_PATTERN_SIZE];

	if (!row || !row->name[0])
		return -ENOENT;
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
	snprintf(name, sizeof(name), "%s.%s", row->subsystem, row->name);
	return trace_define(trace, &(struct trace_event){ .id = row->id,
							  .name = name,
							  .fixed_size = row->fixed_size,
							  .nfields = row->nfields,
							  .fields = fields,
							  .help = row->help });
}
