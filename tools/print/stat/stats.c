// SPDX-License-Identifier: MIT
/* The tables and JSON lines of etap stat. */
#include "print/stat/stats.h"

#include "util/alloc.h"
#include "util/json.h"

#define COLUMN 10
#define BAR 40

static const char *const unit_names[] = {
	[STAT_NANOSECONDS] = "ns",
	[STAT_BYTES] = "bytes",
	[STAT_NUMBER] = "number",
};

static bool has_values(const struct stat_row *row)
{
	return row->unit && row->count;
}

static double rate(const struct stat_row *row, const struct stat_view *view)
{
	return view->to > view->from ? (double)row->count * 1e9 / (double)(view->to - view->from) :
				       0;
}

static void print_value(struct out *out, const struct stat_row *row, uint64_t value)
{
	out_char(out, ' ');
	if (!has_values(row))
		out_str_pad(out, "-", COLUMN - 1);
	else if (row->unit == STAT_NANOSECONDS)
		out_duration(out, value, COLUMN - 1);
	else if (row->unit == STAT_BYTES)
		out_bytesize(out, value, COLUMN - 1);
	else
		out_str_pad(out, COUNT(value), COLUMN - 1);
}

static void print_bar(struct out *out, const struct stat_row *row, uint64_t from, uint64_t count)
{
	out_str(out, "      from");
	print_value(out, row, from);
	out_printf(out, " %13s%s", COUNT(count), count ? "  " : "");
	out_repeat(out, '#',
		   count ? 1 + (size_t)((BAR - 1.0) * (double)count / (double)row->count) : 0);
	out_char(out, '\n');
}

static void print_row(struct out *out, const struct stat_row *row, const struct stat_view *view)
{
	const double per_second = rate(row, view);

	out_printf(out, "%13s ", COUNT(row->count));
	if (per_second < 100)
		out_printf(out, "%11.2f", per_second);
	else
		out_printf(out, "%11s", COUNT((uint64_t)(per_second + 0.5)));
	print_value(out, row, row->sum);
	print_value(out, row, stat_percentile(row, 50));
	print_value(out, row, stat_percentile(row, 90));
	print_value(out, row, stat_percentile(row, 99));
	print_value(out, row, row->max);
	out_str(out, has_values(row) && row->bounds ? "~ " : "  ");
	out_text(out, row->event->name);
	if (row->object) {
		out_str(out, "  ");
		out_text(out, row->object);
	}
	if (row->incomplete)
		out_printf(out, "  (and %s incomplete)", COUNT(row->incomplete));
	out_char(out, '\n');
}

void stat_print_table(struct out *out, const struct stats *stats, const struct stat_view *view)
{
	size_t first = 0; /* of the rows of this event */

	out_printf(out, "%13s %11s%*s%*s%*s%*s%*s  %s\n", "count", "per second", COLUMN, "total",
		   COLUMN, "p50", COLUMN, "p90", COLUMN, "p99", COLUMN, "max", "event");
	for (size_t i = 0; i < stats->count; i++) {
		const struct stat_row *row = stats->rows[i];

		if (row->event != stats->rows[first]->event)
			first = i;
		if (i - first < view->top) {
			print_row(out, row, view);
			for (size_t at = 0;
			     view->histogram && has_values(row) && at < ETAP_LINEAR_BUCKETS; at++)
				print_bar(out, row, at * stats->width, row->linear[at]);
		} else if (i + 1 == stats->count || stats->rows[i + 1]->event != row->event) {
			out_printf(out, "%77s(%s more; see --top)\n", "",
				   COUNT(i + 1 - first - view->top));
		}
	}
	out_printf(out, "%s, %s lost\n", DURATION(view->to - view->from), COUNT(view->lost));
}

static void json_values(struct json *json, const struct stats *stats, const struct stat_row *row)
{
	const bool known = has_values(row);

	json_text(json, "unit", unit_names[row->unit]);
	json_u64_or_null(json, "sum", known, row->sum);
	json_u64_or_null(json, "min", known, row->min);
	json_u64_or_null(json, "p50", known, stat_percentile(row, 50));
	json_u64_or_null(json, "p90", known, stat_percentile(row, 90));
	json_u64_or_null(json, "p99", known, stat_percentile(row, 99));
	json_u64_or_null(json, "p999", known, stat_percentile(row, 99.9));
	json_u64_or_null(json, "max", known, row->max);
	json_u64_or_null(json, "width", known, stats->width);
	if (json_known(json, "mean", known))
		json_double(json, "mean", (double)row->sum / (double)row->count);
	if (json_known(json, "stddev", known))
		json_double(json, "stddev", stat_deviation(row));
	if (!json_known(json, "buckets", known))
		return;
	json_array(json, "buckets");
	for (size_t i = 0; i < ETAP_LINEAR_BUCKETS; i++)
		json_u64(json, NULL, row->linear[i]);
	json_end_array(json);
}

void stat_print_json(struct out *out, const struct stats *stats, const struct stat_view *view)
{
	struct json *const json = &(struct json){ .out = out };

	for (size_t i = 0; i < stats->count; i++) {
		const struct stat_row *row = stats->rows[i];

		json_object(json, NULL);
		json_text(json, "event", row->event->name);
		json_text(json, "object", row->object);
		json_u64(json, "count", row->count);
		json_double(json, "per_second", rate(row, view));
		json_values(json, stats, row);
		json_bool(json, "bounds", row->bounds);
		json_text(json, "source", row->total ? "totals" : "records");
		json_u64(json, "incomplete", row->incomplete);
		json_u64(json, "from", view->from);
		json_u64(json, "to", view->to);
		json_u64(json, "lost", view->lost);
		json_end_object(json);
		json_end_line(json);
	}
}
