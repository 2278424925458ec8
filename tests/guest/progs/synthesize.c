// SPDX-License-Identifier: MIT
/* Turns the lines that tests/lib/synthetic.py writes into a recording on standard output. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "trace/writer.h"

static char *rest;

static uint64_t number(void)
{
	return strtoull(strsep(&rest, " \n"), NULL, 10);
}

/* Decodes a word of hex digits in place, and ends it with a zero. */
static char *bytes(uint32_t *size)
{
	char *word = strsep(&rest, " \n");
	uint32_t count = strlen(word) / 2;

	for (uint32_t i = 0; i < count; i++)
		word[i] = strtoul((char[]){ word[2 * i], word[2 * i + 1], 0 }, NULL, 16);
	word[count] = '\0';
	if (size)
		*size = count;
	return word;
}

static void add_event(struct trace_writer *writer)
{
	struct trace_field fields[ETAP_MAX_FIELDS] = { 0 };
	struct trace_event event = { .fields = fields };

	event.id = number();
	event.name = bytes(NULL);
	event.kind = number();
	for (; *rest; event.nfields++) {
		struct trace_field *field = &fields[event.nfields];

		field->name = bytes(NULL);
		field->offset = event.fixed_size;
		field->size = number();
		field->type = number();
		field->format = number();
		field->labels = bytes(NULL);
		event.fixed_size += field->size;
	}
	trace_writer_event(writer, &event);
}

static void add_name(struct trace_writer *writer)
{
	struct trace_name name = { .until = UINT64_MAX };

	name.kind = number();
	name.key = number();
	name.from = number();
	name.data = bytes(&name.size);
	trace_writer_name(writer, &name);
}

static void add_record(struct trace_writer *writer)
{
	uint64_t time = number(), cpu = number(), key = number(), id = number();
	uint32_t size;
	const char *payload = bytes(&size);

	trace_writer_add(writer, time, cpu, key, id, payload, size);
}

int main(void)
{
	struct trace_writer *writer;
	size_t capacity = 0;
	char *line = NULL;

	if (trace_writer_open(&writer, 1, NULL) || trace_writer_core_events(writer))
		errx(1, "cannot start the recording");
	while (getline(&line, &capacity, stdin) > 2) {
		rest = line + 2;
		if (*line == 'h')
			trace_writer_meta(writer, "host", bytes(NULL));
		else if (*line == 'b')
			trace_writer_builtin(writer, number());
		else
			(*line == 'e' ? add_event : *line == 'n' ? add_name : add_record)(writer);
	}
	free(line);
	if (trace_writer_close(writer))
		errx(1, "cannot write the recording");
	return 0;
}
