// SPDX-License-Identifier: MIT
/* etap list: the events that the module or a recording knows, with their state and fields. */
#include <errno.h>
#include <stdlib.h>

#include <etap/control.h>
#include <etap/pattern.h>

#include "util/options.h"
#include "util/out.h"
#include "capture/source/source.h"
#include "util/json.h"

#define MAX_NAME_WIDTH 32

static const struct cli_help help[] = {
	TEXT("Usage: etap list [OPTION]... [PATTERN]...\n"
	     "Lists events, with their state and fields. Without a PATTERN, a large subsystem of the\n"
	     "kernel takes one line. An app's events appear once it has run.\n"
	     "\n"),
	TAKES_AS(VERBOSE, "every event, with its description and its fields' types"),
	TAKES(ON),
	TAKES(INPUT),
	TAKES_AS(JSON, "one JSON object per event"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap list\n"
	     "  etap list -v sched 'syscall.open*'\n"),
	{},
};

struct row {
	const struct trace_event *event;
	unsigned int status;
};

struct listing {
	struct out out;
	struct row *rows;
	size_t count;
	char **patterns;
	unsigned int nr_patterns;
	bool json, verbose, only_on;
	int width;
};

static const char *type_name(const struct trace_field *field)
{
	static const char *const formats[] = {
		NULL,	 "hex",	   "bool",    "thread", "enum",
		"flags", "symbol", "voucher", "name",	"nanoseconds"
	};
	static const char *const types[] = { "",       "unsigned", "signed", "float",
					     "string", "string",   "bytes",  "list" };

	if (field->type <= ETAP_TYPE_SIGNED && field->format && field->format < ARRAY_SIZE(formats))
		return formats[field->format];
	return types[field->type];
}

static const char *state_name(const struct row *row)
{
	if (row->event->unavailable)
		return "unavailable";
	if (row->status & ETAP_MONITORED)
		return row->status & ETAP_STATUS_ALL_THREADS ||
				       row->event->id >= ETAP_FIRST_APP_EVENT ?
			       "on" :
			       "flagged";
	return row->status & ETAP_CUMULATIVE ? "totals" : "off";
}

static void print_json(struct out *out, const struct row *row)
{
	static const char *const kinds[] = { "instant", "span", "counter" };
	const struct trace_event *event = row->event;
	struct json *const json = &(struct json){ .out = out };

	json_object(json, NULL);
	json_text(json, "event", event->name);
	json_u64(json, "id", event->id);
	json_text(json, "kind", event->kind < ARRAY_SIZE(kinds) ? kinds[event->kind] : kinds[0]);
	json_text(json, "state", state_name(row));
	json_text(json, "reason", event->unavailable ? trace_obstacle_text(event) : NULL);
	json_bool(json, "totals", row->status & ETAP_CUMULATIVE);
	json_text(json, "help", event->help);
	json_array(json, "fields");
	for (unsigned int i = 0; i < event->nfields; i++) {
		json_object(json, NULL);
		json_text(json, "name", event->fields[i].name);
		json_text(json, "type", type_name(&event->fields[i]));
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	json_end_line(json);
}

static void print_text(struct listing *listing, const struct row *row)
{
	const struct trace_event *event = row->event;
	struct out *out = &listing->out;

	out_text_pad(out, event->name, -listing->width);
	out_printf(out, "  %-11s", state_name(row));
	if (event->unavailable)
		out_printf(out, " (%s)", trace_obstacle_text(event));
	if (listing->verbose) {
		out_char(out, ' ');
		out_text(out, event->help ?: "");
	}
	for (unsigned int i = 0; i < event->nfields; i++) {
		const struct trace_field *field = &event->fields[i];

		out_str(out, listing->verbose ? "\n    " : " ");
		out_text_pad(out, field->name, listing->verbose ? 4 - listing->width : 0);
		if (!listing->verbose)
			continue;
		out_printf(out, "  %s%s", type_name(field), field->labels ? ": " : "");
		out_text(out, field->labels ?: "");
	}
	out_char(out, '\n');
}

/* Returns how many rows from @first on were summed up in one line. */
static size_t print_summary(struct listing *listing, const struct row *first)
{
	const struct row *end = first;
	size_t on = 0;
	char *name;

	if (listing->verbose || listing->nr_patterns || first->event->id >= ETAP_FIRST_APP_EVENT)
		return 0;
	for (; end < listing->rows + listing->count &&
	       !strcmp(end->event->subsystem, first->event->subsystem);
	     end++)
		on += end->status != 0;
	if (end - first < 64)
		return 0;
	name = xasprintf("%s.*", first->event->subsystem);
	out_text_pad(&listing->out, name, -listing->width);
	out_printf(&listing->out, "  %-11s (%td events; name the subsystem to see them)\n",
		   on ? (first + on == end ? "on" : "partly on") : "off", end - first);
	free(name);
	return end - first;
}

static int by_name(const void *a, const void *b)
{
	const struct trace_event *left = ((const struct row *)a)->event;
	const struct trace_event *right = ((const struct row *)b)->event;

	return strcmp(left->name, right->name) ?: left->id - right->id;
}

static void collect(struct listing *listing, const struct trace *trace)
{
	const struct etap_control *control = trace_control(trace);
	uint8_t *statuses = xcalloc(UINT16_MAX + 1, 1);

	for (unsigned int i = 0; control && i < etap_control_event_count(control); i++)
		statuses[etap_control_event(control, i)->id] =
			etap_control_event(control, i)->status;
	listing->rows = xcalloc(trace_event_count(trace) + 1, sizeof(*listing->rows));
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		struct row row = { trace_event_at(trace, i), 0 };
		bool wanted = !listing->nr_patterns;
		int width = text_width(row.event->name);

		if (control)
			row.status = statuses[row.event->id];
		else if (row.event->on)
			row.status = ETAP_MONITORED | ETAP_STATUS_ALL_THREADS;
		for (unsigned int p = 0; p < listing->nr_patterns && !wanted; p++)
			wanted = etap_pattern_matches(listing->patterns[p], row.event->def);
		if (!wanted || (listing->only_on && !row.status))
			continue;
		listing->rows[listing->count++] = row;
		if (width > listing->width && width <= MAX_NAME_WIDTH)
			listing->width = width;
	}
	qsort(listing->rows, listing->count, sizeof(*listing->rows), by_name);
	free(statuses);
}

static int print_rows(struct listing *listing)
{
	out_stdout(&listing->out);
	if (!listing->json && listing->count)
		out_printf(&listing->out, "%-*s  %-11s %s\n", listing->width, "EVENT", "STATE",
			   listing->verbose ? "DESCRIPTION" : "FIELDS");
	for (size_t i = 0; i < listing->count;) {
		size_t summed = listing->json ? 0 : print_summary(listing, &listing->rows[i]);

		if (listing->json)
			print_json(&listing->out, &listing->rows[i]);
		else if (!summed)
			print_text(listing, &listing->rows[i]);
		i += summed ?: 1;
	}
	return out_close(&listing->out);
}

static int list_main(int argc, char **argv)
{
	struct source source = { .live = TRACE_LIVE_SNAPSHOT, .quiet = true };
	struct listing listing = { .width = 16 };
	const struct trace_record *record;
	int option, status = 0;

	while ((option = cli_option(argc, argv))) {
		listing.verbose |= option == OPT_VERBOSE;
		listing.only_on |= option == OPT_ON;
		listing.json |= option == OPT_JSON;
		source.file = option == OPT_INPUT ? optarg : source.file;
	}
	while (optind < argc && !status)
		status = source_split_patterns(argv[optind++], &listing.patterns,
					       &listing.nr_patterns);
	if (!status && !source_open(&source)) {
		/* Apps define events all through a recording. */
		while (source.file && source_next(&source, &record) > 0)
			;
		collect(&listing, source.trace);
		status = print_rows(&listing);
		if (!listing.count && listing.nr_patterns && !listing.only_on)
			status = source_explain_pattern_in(source.trace, listing.patterns[0],
							   -ENOENT);
	}
	for (unsigned int i = 0; i < listing.nr_patterns; i++)
		free(listing.patterns[i]);
	free(listing.patterns);
	free(listing.rows);
	return source_close(&source) ?: status;
}

ETAP_COMMAND(list, CLI_CONTROL, "list events and their state", help, list_main);
