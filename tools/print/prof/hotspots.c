// SPDX-License-Identifier: MIT
/* Prints the tables of `etap prof`, as text or as JSON. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "util/cli.h"
#include "util/losses.h"
#include "util/parse.h"
#include "print/prof/hotspots.h"
#include "profile/label_users.h"
#include "util/json.h"

#define WIDEST_NAME 56 /* longer names push the columns after them aside */

static double percent(double part, double whole)
{
	return whole > 0 ? 100 * part / whole : 0;
}

static void print_time(struct out *out, const char *before, int64_t ns)
{
	time_t seconds = ns / (int64_t)NS_PER_S;
	struct tm date;
	char text[64];

	if (localtime_r(&seconds, &date) && strftime(text, sizeof(text), "%F %T", &date))
		out_printf(out, "%s%s", before, text);
}

void prof_describe(struct out *out, const struct profile *profile, const struct hot_table *table)
{
	double samples = (double)table->samples;

	out_printf(out, "%s sample%s, %s of CPU%s", COUNT(table->samples),
		   table->samples == 1 ? "" : "s",
		   DURATION(table->time < 1e19 ? (uint64_t)table->time : UINT64_MAX),
		   table->time_estimated ? " (estimated from cycles)" : "");
	if (profile->start) {
		print_time(out, ", ", profile->start);
		print_time(out, " to ", profile->end);
	}
	out_printf(out, "; %s lost, %.1f%% unresolved", COUNT(table->lost),
		   percent((double)table->unnamed, samples));
	if (table->leaf_only < table->samples)
		out_printf(out, ", %.1f%% of stacks cut short",
			   percent((double)table->cut, samples));
	if (table->guessed_stacks)
		out_printf(out, ", %.1f%% guessed from frame pointers",
			   percent((double)table->guessed_stacks, samples));
	if (table->leaf_only)
		out_printf(out, ", %.1f%% taken without stacks",
			   percent((double)table->leaf_only, samples));
	if (trace_losses_any(&profile->other_losses))
		out_printf(out, "; of the recording, %s", LOSSES(&profile->other_losses));
}

static void json_names(struct json *json, const struct hot_row *row)
{
	json_text(json, "symbol", row->symbol);
	json_text(json, "image", row->image);
	json_text(json, "process", row->process);
	json_text(json, "label", row->label);
	json_u64_or_null(json, "label_uid", row->label != NULL, row->label_uid);
	json_text(json, "file", row->file);
	json_u64_or_null(json, "line", row->line, row->line);
	json_u64_or_null(json, "pid", row->pid, row->pid);
	json_text(json, "thread", row->thread);
	json_u64_or_null(json, "tid", row->tid, row->tid);
	json_text(json, "container", row->container);
	json_bool(json, "inlined", row->inlined);
}

static void json_row(struct out *out, const struct hot_table *table, const struct hot_row *row,
		     double so_far)
{
	struct json *const json = &(struct json){ .out = out };

	json_object(json, NULL);
	json_names(json, row);
	json_u64(json, "samples", row->samples);
	json_rounded(json, "percent", percent(row->time, table->time), 4);
	json_rounded(json, "cumulative_percent", percent(so_far, table->time), 4);
	json_rounded(json, "cpu_ns", row->time, 0);
	json_bool(json, "cpu_estimated", table->time_estimated);
	json_u64(json, "total_samples", row->total);
	json_rounded(json, "total_percent", percent(row->total_time, table->time), 4);
	json_u64(json, "served", row->served);
	json_u64(json, "guessed", row->guessed);
	json_u64(json, "all_samples", table->samples);
	json_u64(json, "unresolved", table->unnamed);
	json_u64(json, "cut_short", table->cut);
	json_u64(json, "lost", table->lost);
	json_losses(json, &table->losses);
	json_end_object(json);
	json_end_line(json);
}

/* The first of a row's two columns of names, into @name, an out_memory(). */
static void name_row(struct out *name, const struct hot_row *row, enum hot_view view)
{
	out_reset(name);
	if (view == HOT_LINE && row->file) {
		out_text(name, basename(row->file));
		out_printf(name, ":%u", row->line);
	} else if (view == HOT_LINE) {
		out_str(name, "[no line]");
	} else if (view == HOT_LABEL) {
		out_text(name, row->label ? row->label : "[no label]");
		if (row->label_uid) {
			out_str(name, " (");
			out_text(name, LABEL_USER(row->label_uid));
			out_char(name, ')');
		}
	} else if (view == HOT_THREAD) {
		out_text(name, row->thread ? row->thread : "[not known]");
		if (row->tid)
			out_printf(name, " (%u)", row->tid);
	} else if (view == HOT_CONTAINER) {
		out_text(name, row->container ? row->container : "[no container]");
	} else if (view == HOT_PROCESS || view == HOT_PID) {
		out_text(name, row->process ? row->process : "");
	} else {
		out_text(name, row->symbol ? row->symbol : row->image ? row->image : "");
		out_str(name, row->inlined ? " (inlined)" : "");
	}
}

static const char *const headings[][2] = {
	[HOT_FUNCTION] = { "function", "image" },
	[HOT_IMAGE] = { "image", "" },
	[HOT_PROCESS] = { "process", "" },
	[HOT_PID] = { "process", "pid" },
	[HOT_THREAD] = { "thread", "process" },
	[HOT_CONTAINER] = { "container", "" },
	[HOT_LABEL] = { "label", "" },
	[HOT_LINE] = { "line", "function" },
	[HOT_CALLERS] = { "caller", "image" },
	[HOT_CALLEES] = { "callee", "image" },
};

struct names {
	struct out name;
	enum hot_view view;
	size_t width;
};

static void measure(struct names *names, const struct hot_row *row)
{
	size_t width;

	name_row(&names->name, row, names->view);
	width = text_width(out_string(&names->name));
	if (width > names->width && width <= WIDEST_NAME)
		names->width = width;
}

static void start_names(struct names *names, enum hot_view view)
{
	*names = (struct names){ .view = view, .width = strlen(headings[view][0]) };
	out_memory(&names->name);
}

static void print_heading(struct out *out, const struct names *names)
{
	const char *const *heading = headings[names->view];

	out_printf(out, "  %-*s%s\n", *heading[1] ? (int)names->width + 2 : 0, heading[0],
		   heading[1]);
}

static const char *second_name(const struct hot_row *row, enum hot_view view)
{
	if (view == HOT_LINE || view == HOT_THREAD)
		return view == HOT_LINE ? row->symbol : row->process;
	return row->image ? basename(row->image) : NULL;
}

static void print_names(struct out *out, struct names *names, const struct hot_row *row)
{
	enum hot_view view = names->view;
	const char *second = second_name(row, view);
	size_t width;

	name_row(&names->name, row, view);
	width = text_width(out_string(&names->name));
	out_printf(out, "  %s", out_string(&names->name));
	if (*headings[view][1] && (second || view == HOT_PID)) {
		out_repeat(out, ' ', 2 + (width < names->width ? names->width - width : 0));
		if (second)
			out_text(out, second);
		else
			out_printf(out, row->pid ? "%u" : "-", row->pid);
	}
	if (view == HOT_LINE && row->image) {
		out_str(out, " in ");
		out_text(out, basename(row->image));
	}
	out_char(out, '\n');
}

static void print_rest(struct out *out, size_t shown, size_t count)
{
	if (shown < count)
		out_printf(out, "... and %s more; --top 0 shows all\n", COUNT(count - shown));
}

void prof_print_table(struct out *out, const struct hot_table *table,
		      const struct prof_style *style)
{
	enum hot_view view = style->table.view;
	bool has_total = view == HOT_FUNCTION || view == HOT_IMAGE || view == HOT_LINE;
	size_t count = table->count, shown;
	struct names names;
	double so_far = 0;

	while (!style->json && !style->table.by_total && count && !table->rows[count - 1].samples)
		count--;
	shown = count < style->top ? count : style->top;
	for (size_t i = 0; style->json && i < shown; i++)
		json_row(out, table, &table->rows[i], so_far += table->rows[i].time);
	if (style->json)
		return;
	start_names(&names, view);
	for (size_t i = 0; i < shown; i++)
		measure(&names, &table->rows[i]);
	out_printf(out, "%10s %7s %7s%s", "samples", "%", "cum%",
		   has_total	     ? "  total%" :
		   view == HOT_LABEL ? "    served   guessed" :
				       "");
	print_heading(out, &names);
	for (const struct hot_row *row = table->rows; row < table->rows + shown; row++) {
		so_far += row->time;
		out_printf(out, "%10" PRIu64 " %6.2f%% %6.2f%%", row->samples,
			   percent(row->time, table->time), percent(so_far, table->time));
		if (has_total)
			out_printf(out, " %6.2f%%", percent(row->total_time, table->time));
		if (view == HOT_LABEL)
			out_printf(out, " %9" PRIu64 " %9" PRIu64, row->served, row->guessed);
		print_names(out, &names, row);
	}
	print_rest(out, shown, count);
	out_close(&names.name);
}

static void json_change(struct out *out, const struct hot_table tables[2],
			const struct hot_change *change)
{
	struct json *const json = &(struct json){ .out = out };

	json_object(json, NULL);
	json_names(json, change->row);
	json_u64(json, "samples", change->samples[1]);
	json_u64(json, "base_samples", change->samples[0]);
	json_rounded(json, "percent", 100 * change->share[1], 4);
	json_rounded(json, "base_percent", 100 * change->share[0], 4);
	json_rounded(json, "change", 100 * (change->share[1] - change->share[0]), 4);
	json_bool(json, "significant", change->significant);
	json_u64(json, "lost", tables[1].lost);
	json_u64(json, "base_lost", tables[0].lost);
	json_end_object(json);
	json_end_line(json);
}

void prof_print_changes(struct out *out, const struct hot_table tables[2],
			const struct prof_style *style)
{
	struct hot_change *changes;
	size_t count = hot_compare(tables, style->table.by_total, &changes);
	size_t shown = count < style->top ? count : style->top;
	struct names names;

	start_names(&names, style->table.view);
	for (size_t i = 0; i < shown; i++)
		measure(&names, changes[i].row);
	if (!style->json) {
		out_printf(out, "%10s %7s %10s %7s %8s  ", "A", "%", "B", "%", "change");
		print_heading(out, &names);
	}
	for (const struct hot_change *change = changes; change < changes + shown; change++) {
		if (style->json) {
			json_change(out, tables, change);
			continue;
		}
		out_printf(out, "%10" PRIu64 " %6.2f%% %10" PRIu64 " %6.2f%% %+8.2f %c",
			   change->samples[0], 100 * change->share[0], change->samples[1],
			   100 * change->share[1], 100 * (change->share[1] - change->share[0]),
			   change->significant ? '*' : ' ');
		print_names(out, &names, change->row);
	}
	if (!style->json) {
		print_rest(out, shown, count);
		out_str(out, "* beyond sampling noise\n");
	}
	out_close(&names.name);
	free(changes);
}
