// SPDX-License-Identifier: MIT
/* Lists filters as plain text, with their values as the user typed them. */
#include "export/filters.h"

#include <stdio.h>

#include "util/alloc.h"

void filters_add(struct out *words, const char *name, const char *value)
{
	if (value)
		out_printf(words, "%s%s %s", out_size(words) ? ", " : "", name, value);
}

static void add_ids(struct out *words, const char *name, const uint32_t *ids, unsigned int count)
{
	char number[16];

	for (unsigned int i = 0; i < count; i++) {
		snprintf(number, sizeof(number), "%u", ids[i]);
		filters_add(words, name, number);
	}
}

void filters_add_source(struct out *words, const struct source *source)
{
	if (source->command_only)
		filters_add(words, "the command",
			    source->command ? source->command[0] : source->program);
	add_ids(words, "pid", source->pids, source->nr_pids);
	add_ids(words, "thread", source->tids, source->nr_tids);
	for (unsigned int i = 0; i < source->comms.count; i++)
		filters_add(words, "process", source->comms.list[i]);
	for (unsigned int i = 0; i < source->cgroups.count; i++)
		filters_add(words, "cgroup", source->cgroups.list[i]);
	for (unsigned int i = 0; i < source->containers.count; i++)
		filters_add(words, "container", source->containers.list[i]);
	filters_add(words, "from", source->first.kind ? source->first.text : NULL);
	filters_add(words, "until", source->last.kind ? source->last.text : NULL);
}

char *filters_lead(struct out *words, const char *text)
{
	char *line =
		out_size(words) ? xasprintf("Only %s: %s", out_string(words), text) : xstrdup(text);

	out_close(words);
	return line;
}
