// SPDX-License-Identifier: MIT
/* The tables and JSON lines of etap stat. */
#include "print/stat/stats.h"

#include "util/alloc.h"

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

static void json_value(struct out *out, const struct stat_row *row, const char *key, uint64_t value)
{
	out_printf(out, ",\"%s\":", key);
	if (has_values(row))
		out_u64(out, value);
	else
		out_str(out, "null");
}

static void json_values(struct out *out, const struct stats *stats, const struct stat_row *row)
{
	out_str(out, ",\"unit\":");
	out_json(out, unit_names[row->unit]);
	json_value(out, row, "sum", row->sum);
	json_value(out, row, "min", row->min);
	json_value(out, row, "p50", stat_percentile(row, 50));
	json_value(out, row, "p90", stat_percentile(row, 90));
	json_value(out, row, "p99", stat_percentile(row, 99));
	json_value(out, row, "p999", stat_percentile(row, 99.9));
	json_value(out, row, "max", row->max);
	json_value(out, row, "width", stats->width);
	if (!has_values(row)) {
		out_str(out, ",\"mean\":null,\"stddev\":null,\"buckets\":null");
		return;
	}
	out_str(out, ",\"mean\":");
	out_json_double(out, (double)row->sum / (double)row->count);
	out_str(out, ",\"stddev\":");
	out_json_double(out, stat_deviation(row));
	out_str(out, ",\"buckets\":");
	for (size_t i = 0; i < ETAP_LINEAR_BUCKETS; i++) {
		out_char(out, i ? ',' : '[');
		out_u64(out, row->linear[i]);
	}
	out_char(out, ']');
}

void stat_print_json(struct out *out, const struct stats *stats, const struct stat_view *view)
{
	for (size_t i = 0; i < stats->count; i++) {
		const struct stat_row *row = stats->rows[i];

		out_str(out, "{\"event\":");
		out_json(out, row->event->name);
		out_str(out, ",\"object\":");
		out_json(out, row->object);
		out_str(out, ",\"count\":");
		out_u64(out, row->count);
		out_str(out, ",\"per_second\":");
		out_json_double(out, rate(row, view));
		json_values(out, stats, row);
		out_printf(out, ",\"bounds\":%s,\"source\":\"%s\",\"incomplete\":",
			   row->bounds ? "true" : "false", row->total ? "totals" : "records");
		out_u64(out, row->incomplete);
		out_str(out, ",\"from\":");
		out_u64(out, view->from);
		out_str(out, ",\"to\":");
		out_u64(out, view->to);
		out_str(out, ",\"lost\":");
		out_u64(out, view->lost);
		out_str(out, "}\n");
	}
}
