// SPDX-License-Identifier: MIT
/* The tables and JSON lines of etap stat. */
#include "print/stat/stats.h"

#include <math.h>
#include <stdio.h>

#include "util/alloc.h"
#include "util/json.h"

#define COLUMN 10
#define BAR 40
#define COUNT_COLUMNS 25 /* the width of count and rate */

static const char *const unit_names[] = {
	[STAT_NANOSECONDS] = "ns",
	[STAT_BYTES] = "bytes",
	[STAT_NUMBER] = "number",
};

const char *stat_unit_name(enum stat_unit unit)
{
	return unit_names[unit];
}

static const char *const value_titles[] = { "total", "min", "mean", "p50", "p90", "p99", "max" };

static bool has_values(const struct stat_row *row)
{
	return stat_summarise(row).known;
}

static bool has_buckets(const struct stat_row *row)
{
	return has_values(row) && !row->has_negatives;
}

static double rate(const struct stat_row *row, const struct stat_view *view)
{
	return view->to > view->from ? (double)row->count * 1e9 / (double)(view->to - view->from) :
				       0;
}

static bool is_whole(long double value)
{
	return value == floorl(value) && value >= -0x1p63L && value < 0x1p64L;
}

static void print_number(struct out *out, long double value, int width)
{
	char text[40];

	/* Four digits would turn a large mean into a power of ten. */
	if (fabsl(value) >= 1000)
		value = roundl(value);
	if (is_whole(value))
		snprintf(text, sizeof(text), "%s%s", value < 0 ? "-" : "",
			 COUNT((uint64_t)fabsl(value)));
	else
		snprintf(text, sizeof(text), "%.4Lg", value);
	out_str_pad(out, text, width);
}

void stat_print_amount(struct out *out, enum stat_unit unit, long double value, int width)
{
	const long double rounded = roundl(value);

	if (unit == STAT_NUMBER || value < 0 || !is_whole(rounded))
		print_number(out, value, width);
	else if (unit == STAT_NANOSECONDS)
		out_duration(out, (uint64_t)rounded, width);
	else
		out_bytesize(out, (uint64_t)rounded, width);
}

static void print_value(struct out *out, const struct stat_row *row, long double value)
{
	out_char(out, ' ');
	if (has_values(row))
		stat_print_amount(out, row->unit, value, COLUMN - 1);
	else
		out_str_pad(out, "-", COLUMN - 1);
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
	const struct stat_summary summary = stat_summarise(row);
	const double per_second = rate(row, view);

	out_printf(out, "%13s ", COUNT(row->count));
	if (per_second < 100)
		out_printf(out, "%11.2f", per_second);
	else
		out_printf(out, "%11s", COUNT((uint64_t)(per_second + 0.5)));
	print_value(out, row, summary.sum);
	print_value(out, row, summary.min);
	print_value(out, row, summary.mean);
	print_value(out, row, stat_percentile(row, 50));
	print_value(out, row, stat_percentile(row, 90));
	print_value(out, row, stat_percentile(row, 99));
	print_value(out, row, summary.max);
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

	out_printf(out, "%13s %11s", "count", "per second");
	for (size_t i = 0; i < ARRAY_SIZE(value_titles); i++)
		out_str_pad(out, value_titles[i], COLUMN);
	out_str(out, "  event\n");
	for (size_t i = 0; i < stats->count; i++) {
		const struct stat_row *row = stats->rows[i];

		if (row->event != stats->rows[first]->event)
			first = i;
		if (i - first < view->top) {
			print_row(out, row, view);
			for (size_t at = 0;
			     view->histogram && has_buckets(row) && at < ETAP_LINEAR_BUCKETS; at++)
				print_bar(out, row, at * stats->width, row->linear[at]);
		} else if (i + 1 == stats->count || stats->rows[i + 1]->event != row->event) {
			out_printf(out, "%*s  (%s more; see --top)\n",
				   (int)(COUNT_COLUMNS + ARRAY_SIZE(value_titles) * COLUMN), "",
				   COUNT(i + 1 - first - view->top));
		}
	}
	out_printf(out, "%s, %s\n", DURATION(view->to - view->from), LOSSES_BRIEFLY(&view->losses));
}

void stat_json_number(struct json *json, const char *key, bool known, long double value)
{
	if (!known)
		json_null(json, key);
	else if (!is_whole(value))
		json_double(json, key, (double)value);
	else if (value < 0)
		json_i64(json, key, (int64_t)value);
	else
		json_u64(json, key, (uint64_t)value);
}

static void json_values(struct json *json, const struct stats *stats, const struct stat_row *row)
{
	const struct stat_summary summary = stat_summarise(row);
	const bool known = summary.known;

	json_text(json, "unit", unit_names[row->unit]);
	stat_json_number(json, "sum", known, summary.sum);
	stat_json_number(json, "min", known, summary.min);
	stat_json_number(json, "p50", known, stat_percentile(row, 50));
	stat_json_number(json, "p90", known, stat_percentile(row, 90));
	stat_json_number(json, "p99", known, stat_percentile(row, 99));
	stat_json_number(json, "p999", known, stat_percentile(row, 99.9));
	stat_json_number(json, "max", known, summary.max);
	json_u64_or_null(json, "width", has_buckets(row), stats->width);
	stat_json_number(json, "mean", known, summary.mean);
	stat_json_number(json, "stddev", known, summary.deviation);
	if (!json_known(json, "buckets", has_buckets(row)))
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
		json_u64(json, "lost",
			 view->losses.count[LOSS_RECORDS] + view->losses.count[LOSS_UNCOUNTED]);
		json_losses(json, &view->losses);
		json_end_object(json);
		json_end_line(json);
	}
}
