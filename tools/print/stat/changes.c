// SPDX-License-Identifier: MIT
/* The table and JSON lines of etap stat --baseline, and the words of --fail. */
#include "print/stat/changes.h"

#include <math.h>

#include "util/json.h"
#include "util/alloc.h"

#define COLUMN 11

static const enum stat_metric shown[] = { STAT_COUNT, STAT_MEAN, STAT_P50,
					  STAT_P90,   STAT_P99,	 STAT_MAX };

static void print_figure(struct out *out, const struct stat_row *row, enum stat_metric metric,
			 int width)
{
	long double value;

	if (!stat_metric_of(row, metric, &value))
		out_str_pad(out, "-", width);
	else
		stat_print_amount(out, metric < STAT_TOTAL ? STAT_NUMBER : row->unit, value, width);
}

/* False if there is none to give: a run lacks the figure, or it has risen from 0. */
static bool change_of(const struct stat_pair *pair, enum stat_metric metric, double *percent)
{
	long double old, new;

	if (!stat_metric_of(pair->old, metric, &old) || !stat_metric_of(pair->new, metric, &new))
		return false;
	*percent = old ? (double)((new - old) / fabsl(old) * 100) : 0;
	return old || !new;
}

static void print_name(struct out *out, const struct stat_row *row)
{
	out_text(out, row->event->name);
	if (row->object) {
		out_str(out, "  ");
		out_text(out, row->object);
	}
}

static void print_run(struct out *out, const char *title, const struct stat_row *row)
{
	out_printf(out, "  %-6s", title);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		print_figure(out, row, shown[i], COLUMN);
	if (row && row->incomplete)
		out_printf(out, "  (and %s incomplete)", COUNT(row->incomplete));
	out_char(out, '\n');
}

static void print_pair(struct out *out, const struct stat_pair *pair)
{
	print_name(out, stat_either(pair));
	out_char(out, '\n');
	print_run(out, "old", pair->old);
	print_run(out, "new", pair->new);
	if (!pair->old || !pair->new)
		return;
	out_str(out, "  change");
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++) {
		double percent;

		if (!change_of(pair, shown[i], &percent))
			out_str_pad(out, "-", COLUMN);
		else if (!percent)
			out_str_pad(out, "none", COLUMN);
		else
			out_printf(out, "%+*.1f%%", COLUMN - 1, percent);
	}
	out_char(out, '\n');
}

/* The programs' own events come first, as a run of the whole machine has many others. */
static bool is_own(const struct stat_pair *pair)
{
	return stat_either(pair)->event->id >= ETAP_FIRST_APP_EVENT;
}

static void print_some(struct out *out, const struct stat_pairs *pairs, bool own, size_t top)
{
	const struct trace_event *event = NULL;
	size_t rank = 0;

	for (const struct stat_pair *pair = pairs->all; pair < pairs->all + pairs->count; pair++) {
		if (is_own(pair) != own)
			continue;
		rank = stat_either(pair)->event == event ? rank + 1 : 0;
		event = stat_either(pair)->event;
		if (rank < top)
			print_pair(out, pair);
		else if (rank == top)
			out_str(out, "  (and more; see --top)\n");
	}
}

void stat_print_changes(struct out *out, const struct stat_pairs *pairs,
			const struct stat_view *old, const struct stat_view *new)
{
	out_repeat(out, ' ', 8);
	for (size_t i = 0; i < ARRAY_SIZE(shown); i++)
		out_str_pad(out, stat_metric_names[shown[i]], COLUMN);
	out_char(out, '\n');
	print_some(out, pairs, true, new->top);
	print_some(out, pairs, false, new->top);
	out_printf(out, "old: %s, %s; new: %s, %s\n", DURATION(old->to - old->from),
		   LOSSES_BRIEFLY(&old->losses), DURATION(new->to - new->from),
		   LOSSES_BRIEFLY(&new->losses));
}

static void json_run(struct json *json, const char *key, const struct stat_row *row,
		     const struct stat_view *view)
{
	if (!json_known(json, key, row))
		return;
	json_object(json, key);
	for (enum stat_metric metric = 0; metric < STAT_METRICS; metric++) {
		long double value = 0;
		const bool known = stat_metric_of(row, metric, &value);

		stat_json_number(json, stat_metric_names[metric], known, value);
	}
	json_losses(json, &view->losses);
	json_end_object(json);
}

void stat_print_changes_json(struct out *out, const struct stat_pairs *pairs,
			     const struct stat_view *old, const struct stat_view *new)
{
	struct json *const json = &(struct json){ .out = out };

	for (const struct stat_pair *pair = pairs->all; pair < pairs->all + pairs->count; pair++) {
		json_object(json, NULL);
		json_text(json, "event", stat_either(pair)->event->name);
		json_text(json, "object", stat_either(pair)->object);
		json_text(json, "unit", stat_unit_name(stat_either(pair)->unit));
		json_run(json, "old", pair->old, old);
		json_run(json, "new", pair->new, new);
		json_object(json, "change_percent");
		for (enum stat_metric metric = 0; metric < STAT_METRICS; metric++) {
			double percent = 0;

			if (json_known(json, stat_metric_names[metric],
				       change_of(pair, metric, &percent)))
				json_rounded(json, stat_metric_names[metric], percent, 2);
		}
		json_end_object(json);
		json_end_object(json);
		json_end_line(json);
	}
}

void stat_print_verdict(struct out *out, const struct stat_rule *rule, const struct stat_pair *pair,
			const struct stat_verdict *verdict)
{
	static const char *const troubles[] = {
		[STAT_NOT_IN_OLD] = " is not in the baseline",
		[STAT_NOT_IN_NEW] = " is in the baseline only",
		[STAT_WITHOUT_VALUES] = " has no values, only a count",
	};
	static const char *const units[] = {
		[STAT_NANOSECONDS] = " is a time, so the limit needs a unit such as ms",
		[STAT_BYTES] = " is a size, so the limit must be a number or like 4kB",
		[STAT_NUMBER] = " is a plain number, so the limit can have no unit",
	};
	double percent;

	print_name(out, stat_either(pair));
	if (verdict->outcome == STAT_OTHER_UNIT) {
		out_str(out, units[pair->new->unit]);
		return;
	}
	if (verdict->outcome != STAT_HOLDS) {
		out_str(out, troubles[verdict->outcome]);
		return;
	}
	out_printf(out, ": %s ", stat_metric_names[rule->metric]);
	if (rule->is_change) {
		out_str(out, "went from ");
		print_figure(out, pair->old, rule->metric, 0);
	}
	out_str(out, rule->is_change ? " to " : "is ");
	print_figure(out, pair->new, rule->metric, 0);
	if (rule->is_change && change_of(pair, rule->metric, &percent))
		out_printf(out, ", %+.1f%%", percent);
}
