// SPDX-License-Identifier: MIT
/* Prints a report of memory that was never freed. */
#include <stdio.h>
#include <stdlib.h>

#include "print/stacks/frames.h"
#include "print/leaks/leaks.h"

#define PEAK_ROWS 3
#define PROCESS_ROWS 8

static const struct {
	const char *text, *key;
} kinds[LEAK_KINDS] = {
	[LEAK_DEFINITE] = { "definitely lost", "definitely_lost" },
	[LEAK_INDIRECT] = { "indirectly lost", "indirectly_lost" },
	[LEAK_POSSIBLE] = { "possibly lost", "possibly_lost" },
	[LEAK_REACHABLE] = { "still reachable", "reachable" },
	[LEAK_UNCHECKED] = { "not checked", "unchecked" },
};

const char *leak_kind_text(enum leak_kind kind)
{
	return kinds[kind].text;
}

const char *leak_order_title(enum leak_order order)
{
	static const char *const titles[] = { "Never freed", "In use at the peak", "Allocated" };

	return titles[order];
}

/* Definitely lost blocks come first, since freeing them often frees the indirectly lost too. */
static enum leak_kind worst_kind(const struct leak_row *row)
{
	if (row->by_kind[LEAK_DEFINITE].blocks)
		return LEAK_DEFINITE;
	if (row->by_kind[LEAK_INDIRECT].blocks)
		return LEAK_INDIRECT;
	if (row->by_kind[LEAK_POSSIBLE].blocks || row->by_kind[LEAK_UNCHECKED].blocks)
		return LEAK_POSSIBLE;
	return LEAK_REACHABLE;
}

static struct amount amount_of(const struct leak_row *row, enum leak_order order)
{
	return order == BY_LEAKED ? row->leaked : order == BY_PEAK ? row->at_peak : row->allocated;
}

static int most_first(const void *one, const void *other, void *context)
{
	const enum leak_order order = *(const enum leak_order *)context;
	const struct leak_row *a = one, *b = other;
	const struct amount x = amount_of(a, order), y = amount_of(b, order);

	if (order == BY_LEAKED && worst_kind(a) != worst_kind(b))
		return worst_kind(a) > worst_kind(b) ? 1 : -1;
	if (order != BY_ALLOCATIONS && x.bytes != y.bytes)
		return x.bytes < y.bytes ? 1 : -1;
	if (x.blocks != y.blocks)
		return x.blocks < y.blocks ? 1 : -1;
	return (a->path > b->path) - (a->path < b->path);
}

static void sort(struct leak_report *report, enum leak_order order)
{
	if (report->nr_rows)
		qsort_r(report->rows, report->nr_rows, sizeof(*report->rows), most_first, &order);
}

static void print_amount(struct out *out, struct amount amount)
{
	out_printf(out, "%s byte%s", COUNT(amount.bytes), amount.bytes == 1 ? "" : "s");
	if (amount.bytes >= 1 << 20)
		out_printf(out, " (%s)", BYTESIZE(amount.bytes));
	out_printf(out, " in %s block%s", COUNT(amount.blocks), amount.blocks == 1 ? "" : "s");
}

static void print_row_kinds(struct out *out, const struct leak_row *row)
{
	const char *separator = ": ";

	for (int kind = 0;
	     kind < LEAK_KINDS && row->by_kind[LEAK_UNCHECKED].blocks < row->leaked.blocks;
	     kind++) {
		if (!row->by_kind[kind].blocks)
			continue;
		out_str(out, separator);
		if (row->by_kind[kind].blocks < row->leaked.blocks)
			out_printf(out, "%s bytes ", COUNT(row->by_kind[kind].bytes));
		out_str(out, kinds[kind].text);
		separator = ", ";
	}
}

static void print_row(struct out *out, const struct leak_report *report, const struct leak_row *row,
		      enum leak_order order, size_t depth)
{
	static struct frames frames;

	out_str(out, "\n  ");
	print_amount(out, amount_of(row, order));
	if (order != BY_ALLOCATIONS)
		out_printf(out, ", of %s allocated", COUNT(row->allocated.blocks));
	if (row->pool) {
		out_str(out, " from the cache ");
		out_text(out, row->pool);
	}
	out_str(out, " by ");
	out_text(out, row->comm);
	if (order == BY_LEAKED)
		print_row_kinds(out, row);
	out_char(out, '\n');
	stacks_name(report->stacks, row->path, &frames);
	out_frames(out, &frames, "      ", depth);
}

static void print_rows(struct out *out, struct leak_report *report, enum leak_order order,
		       size_t top, size_t depth)
{
	struct amount rest = { 0, 0 };
	size_t i;

	sort(report, order);
	for (i = 0; i < report->nr_rows; i++) {
		const struct amount amount = amount_of(&report->rows[i], order);

		if (!amount.blocks)
			break;
		if (!i)
			out_printf(out, "\n%s, by call stack:\n", leak_order_title(order));
		if (i < top) {
			print_row(out, report, &report->rows[i], order, depth);
		} else {
			rest.bytes += amount.bytes;
			rest.blocks += amount.blocks;
		}
	}
	if (rest.blocks) {
		out_str(out, "\n  ");
		print_amount(out, rest);
		out_printf(out, " from %s more stack%s\n", COUNT(i - top), i - top == 1 ? "" : "s");
	}
}

static void print_processes(struct out *out, const struct leak_report *report)
{
	static const char *const endings[] = {
		[LEAK_EXITED] = "",
		[LEAK_UNCLEANED] = "; no clean exit(), so libc's own memory is included",
		[LEAK_KILLED] = "; killed by a signal, so this is all that it was using",
		[LEAK_RUNNING] = "; still running, so it may yet free this",
	};

	if (report->nr_processes > 1 || (report->nr_processes && report->processes->ending))
		out_str(out, "\nNever freed, by process:\n");
	else
		return;
	for (size_t i = 0; i < report->nr_processes && i < PROCESS_ROWS; i++) {
		const struct leak_process *process = &report->processes[i];

		out_str(out, "  ");
		out_text(out, process->comm);
		out_printf(out, " (%u): ", process->pid);
		print_amount(out, process->leaked);
		out_printf(out, "%s\n", endings[process->ending]);
	}
	if (report->nr_processes > PROCESS_ROWS)
		out_printf(out, "  and %s more\n", COUNT(report->nr_processes - PROCESS_ROWS));
}

void print_leaks(struct out *out, struct leak_report *report, const struct leak_view *view)
{
	out_str(out, "Never freed: ");
	print_amount(out, report->leaked);
	for (int kind = 0; kind < LEAK_KINDS; kind++) {
		if (report->by_kind[LEAK_UNCHECKED].blocks == report->leaked.blocks ||
		    (kind != LEAK_DEFINITE && !report->by_kind[kind].blocks))
			continue;
		out_printf(out, "\n  %s: ", kinds[kind].text);
		print_amount(out, report->by_kind[kind]);
	}
	out_str(out, "\nPeak:        ");
	print_amount(out, report->peak);
	if (report->peak_time > view->start)
		out_printf(out, ", after %s", DURATION(report->peak_time - view->start));
	out_str(out, "\nAllocated:   ");
	print_amount(out, report->allocated);
	out_char(out, '\n');
	if (view->inexact)
		out_printf(out, "NOT EXACT:   %s, so a block may be absent or wrongly listed\n",
			   view->inexact);
	if (trace_losses_any(&view->losses))
		out_printf(out, "Missing:     %s\n", LOSSES(&view->losses));
	print_processes(out, report);
	print_rows(out, report, view->order, view->top, view->depth);
	/* A peak that is little more than the leaks would list them again. */
	if (view->order == BY_LEAKED && report->peak.bytes > report->leaked.bytes / 4 * 5 + 4)
		print_rows(out, report, BY_PEAK, view->top < PEAK_ROWS ? view->top : PEAK_ROWS,
			   view->depth);
}

static void print_amount_json(struct json *json, const char *prefix, const char *name,
			      struct amount amount)
{
	char key[48];

	snprintf(key, sizeof(key), "%s%s_bytes", prefix, name);
	json_u64(json, key, amount.bytes);
	snprintf(key, sizeof(key), "%s%s_blocks", prefix, name);
	json_u64(json, key, amount.blocks);
}

void print_leaks_json(struct out *out, struct leak_report *report, const struct leak_view *view)
{
	struct json *const json = &(struct json){ .out = out };
	static struct frames frames;

	sort(report, view->order);
	for (size_t i = 0; i < report->nr_rows && i < view->top; i++) {
		const struct leak_row *row = &report->rows[i];

		json_object(json, NULL);
		print_amount_json(json, "", "leaked", row->leaked);
		print_amount_json(json, "", "peak", row->at_peak);
		print_amount_json(json, "", "allocated", row->allocated);
		print_amount_json(json, "total_", "leaked", report->leaked);
		print_amount_json(json, "total_", "peak", report->peak);
		print_amount_json(json, "total_", "allocated", report->allocated);
		for (int kind = 0; kind < LEAK_KINDS; kind++) {
			print_amount_json(json, "", kinds[kind].key, row->by_kind[kind]);
			print_amount_json(json, "total_", kinds[kind].key, report->by_kind[kind]);
		}
		json_text(json, "comm", row->comm);
		json_text(json, "pool", row->pool);
		json_u64(json, "unseen_frees", report->unseen_frees);
		json_u64(json, "lost", view->losses.count[LOSS_RECORDS]);
		json_losses(json, &view->losses);
		json_bool(json, "exact", !view->inexact);
		stacks_name(report->stacks, row->path, &frames);
		frames_json(json, &frames);
		json_end_object(json);
		json_end_line(json);
	}
}
