// SPDX-License-Identifier: MIT
/*
 * Gives requests that were made by hand to the report's writer or to the Perfetto export.
 *
 *	made-requests page SLOWEST LISTED <SCRIPT >PAGE
 *	made-requests perfetto RECORDING OUTPUT <SCRIPT
 *
 * tests/host/export/_requests.py writes the script: lines of fields between tabs. Texts are in
 * hexadecimal, and "-" is NULL. For Perfetto, the requests follow those of the recording.
 *
 * Build: -Wl,--wrap=why_new -Wl,--wrap=why_finish
 */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/why/why.h"
#include "export/export.h"
#include "export/report/report.h"
#include "util/alloc.h"

#define MAX_STEPS 64
#define MAX_FRAMES 64

static struct report *report;
static struct why_options exporter;
static struct report_source source = { .title = "" };
static struct report_note notes[2];
static struct why_step steps[MAX_STEPS];
static uint32_t nr_steps;
static struct why_stack *stack;
static char *fields;
/* What was allocated for the next request, count or incident. */
static struct block {
	void *at;
	size_t size;
} * blocks;
static size_t nr_blocks, capacity;

static void *allocate(size_t size)
{
	GROW(blocks, capacity, nr_blocks + 1);
	blocks[nr_blocks] = (struct block){ xcalloc(1, size), size };
	return blocks[nr_blocks++].at;
}

/* The report's writer must have copied what it keeps. */
static void spoil_blocks(void)
{
	while (nr_blocks--) {
		explicit_bzero(blocks[nr_blocks].at, blocks[nr_blocks].size);
		free(blocks[nr_blocks].at);
	}
	nr_blocks = 0;
}

static uint64_t number(void)
{
	return strtoull(strsep(&fields, "\t"), NULL, 10);
}

static const char *text(void)
{
	const char *hex = strsep(&fields, "\t");
	char *bytes = allocate(strlen(hex) / 2 + 1);

	for (size_t i = 0; i < strlen(hex) / 2; i++)
		bytes[i] = (char)strtoul((char[]){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	return *hex == '-' ? NULL : bytes;
}

static uint8_t cause(void)
{
	const char *name = text();
	uint8_t found = 0;

	while (strcmp(why_cause_name(found), name) != 0)
		found++;
	return found;
}

static uint8_t state(void)
{
	const char *name = text();
	uint8_t found = 0;

	while (strcmp(why_states[found].name, name) != 0)
		found++;
	return found;
}

static struct why_who who(void)
{
	struct why_who made = { .key = number() };

	made.pid = made.tid = made.key;
	snprintf(made.comm, sizeof(made.comm), "%s", text());
	memcpy(made.program, made.comm, sizeof(made.comm));
	made.cgroup = number();
	return made;
}

static void read_frame(void)
{
	struct why_frame *frame;

	stack = stack ?: allocate(sizeof(*stack) + MAX_FRAMES * sizeof(*frame));
	frame = &stack->frames[stack->depth++];
	frame->function = text();
	frame->file = text();
	frame->line = number();
	frame->kernel = number();
}

static void read_step(void)
{
	struct why_step *step = &steps[nr_steps++];

	*step = (struct why_step){ .stack = stack };
	step->depth = number();
	step->ns = number();
	step->state = state();
	step->cause = cause();
	step->who = who();
	step->other = who();
	step->client = who();
	step->request = number();
	step->operation = text();
	stack = NULL;
}

/* The last step is the culprit's. */
static void read_request(void)
{
	const struct why_step *last = &steps[nr_steps - 1];
	struct why_request request = { .steps = steps, .nr_steps = nr_steps };
	const char *service;

	request.number = number();
	request.start = number();
	request.latency = number();
	request.client = who();
	request.server = who();
	snprintf(request.name, sizeof(request.name), "%s", text());
	service = text();
	request.operation.text = text();
	request.operation.protocol = text();
	request.operation.status = text();
	request.operation.failed = number();
	request.culprit = (struct why_culprit){ .who = last->who,
						.client = last->client,
						.request = last->request,
						.operation = last->operation,
						.ns = last->ns,
						.step = nr_steps - 1,
						.cause = last->cause };
	nr_steps = 0;
	if (report) {
		report_add(report, &request, service);
		spoil_blocks();
	} else if (exporter.wanted(exporter.context, &request)) {
		exporter.done(exporter.context, &request);
	}
}

static void read_count(void)
{
	struct report_count count = { .service = text() };

	count.start = number();
	count.end = number();
	count.least = number();
	count.most = number();
	count.count = number();
	report_add_count(report, &count);
	spoil_blocks();
}

static void read_incident(void)
{
	struct report_incident incident = { .start = number() };

	incident.end = number();
	incident.culprit = text();
	incident.victims = number();
	incident.worst = number();
	report_add_incident(report, &incident);
	spoil_blocks();
}

/* It is the last line. */
static void read_source(void)
{
	source.title = text();
	source.host = text();
	source.start = number();
	source.end = number();
	source.to_wall = (int64_t)number();
	source.began = number();
	source.only_slow = number();
	source.command = text();
	source.losses.count[LOSS_RECORDS] = number();
	notes[0].text = text();
	source.notes = notes;
}

static void read_script(void)
{
	static const struct {
		const char *word;
		void (*read)(void);
	} lines[] = {
		{ "frame", read_frame }, { "step", read_step },		{ "request", read_request },
		{ "count", read_count }, { "incident", read_incident }, { "source", read_source },
	};
	char *line = NULL;
	size_t size = 0;

	while (getline(&line, &size, stdin) > 0) {
		fields = line;
		strsep(&fields, "\t");
		for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
			if (!strcmp(line, lines[i].word))
				lines[i].read();
	}
	free(line);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
struct why *__real_why_new(struct trace *trace, const struct why_options *options);
void __real_why_finish(struct why *why);

struct why *__wrap_why_new(struct trace *trace, const struct why_options *options)
{
	exporter = *options;
	return __real_why_new(trace, options);
}

void __wrap_why_finish(struct why *why)
{
	__real_why_finish(why);
	read_script();
}
/* NOLINTEND(bugprone-reserved-identifier) */

int main(int argc, char **argv)
{
	struct out out;

	if (argc != 4)
		return 2;
	if (!strcmp(argv[1], "perfetto"))
		return export_run(&export_perfetto, &(struct export_job){ .output = argv[3] },
				  &(struct source){ .file = argv[2] });
	report = report_new(&(struct report_limits){ .slowest = strtoul(argv[2], NULL, 10),
						     .listed = strtoul(argv[3], NULL, 10) });
	read_script();
	out_stdout(&out);
	report_write(report, &source, &out);
	report_free(report);
	return out_close(&out);
}
