// SPDX-License-Identifier: MIT
/* Prints a ranking of locks. */
#include <inttypes.h>

#include "print/stacks/frames.h"
#include "print/locks/locks.h"

#define DETAILED_ROWS 5
#define SHARES 3
#define JSON_SHARES 100

static struct frames frames;

static void print_name(struct out *out, const struct lock_row *row)
{
	if (row->name)
		out_text(out, row->name);
	else
		out_printf(out, "0x%" PRIx64, row->address);
	if (row->comm) {
		out_str(out, " in ");
		out_text(out, row->comm);
		out_printf(out, " (%u)", row->pid);
	}
}

static void print_line(struct out *out, const struct lock_row *row, size_t rank)
{
	out_u64_pad(out, rank, 3);
	out_duration(out, row->waited, 10);
	out_str_pad(out, COUNT(row->waits), 10);
	out_duration(out, row->longest_wait, 10);
	out_str_pad(out, row->holds ? DURATION(row->held) : "-", 10);
	out_printf(out, "  %-18s ", row->kind);
	print_name(out, row);
	if (row->unfinished && !row->idle)
		out_str(out, "  STILL WAITING");
	out_char(out, '\n');
}

static void print_thread(struct out *out, const struct lock_share *share)
{
	out_text(out, share->thread.comm);
	out_printf(out, " (%u)", share->thread.tid);
	if (share->threads > 1)
		out_printf(out, " and %u more", share->threads - 1);
}

static void print_share(struct out *out, const struct lock_report *report,
			const struct lock_share *share, bool holder, const struct lock_view *view)
{
	stacks_name(report->stacks, share->path, &frames);
	out_duration(out, share->ns, 13);
	out_str(out, "  ");
	if (frames.count || !holder) {
		out_frame(out, frames_caller(&frames));
		out_str(out, ": ");
	}
	print_thread(out, share);
	if (share->longest)
		out_printf(out, ", %s %s%s, longest %s", COUNT(share->count),
			   holder ? "hold" : "wait", share->count == 1 ? "" : "s",
			   DURATION(share->longest));
	out_char(out, '\n');
	if (view->stacks && frames.count > 1)
		out_frames(out, &frames, "                 ", SIZE_MAX);
}

static void print_shares(struct out *out, const struct lock_report *report,
			 const struct lock_row *row, bool holders, const struct lock_view *view)
{
	const struct lock_share *shares = holders ? row->holders : row->sites;
	const size_t count = holders ? row->nr_holders : row->nr_sites;
	uint64_t rest = 0;

	for (size_t i = 0; i < count; i++) {
		if (i < SHARES)
			print_share(out, report, &shares[i], holders, view);
		else
			rest += shares[i].ns;
	}
	if (count > SHARES) {
		out_duration(out, rest, 13);
		out_printf(out, "  %zu more\n", count - SHARES);
	}
}

static void print_detail(struct out *out, const struct lock_report *report,
			 const struct lock_row *row, size_t rank, const struct lock_view *view)
{
	out_printf(out, "\n%zu. %s ", rank, row->kind);
	print_name(out, row);
	out_printf(out, "\n   Waits: %s, median %s, 99%% within %s", COUNT(row->waits),
		   DURATION(row->median_wait), DURATION(row->p99_wait));
	if (row->failed)
		out_printf(out, "; %s gave up", COUNT(row->failed));
	if (row->begun_before)
		out_printf(out, "; %s began before the capture", COUNT(row->begun_before));
	if (row->unfinished)
		out_printf(out, "; %s never ended", COUNT(row->unfinished));
	if (row->holds)
		out_printf(out, "\n   Holds: %s, mean %s, longest %s", COUNT(row->holds),
			   DURATION(row->held / row->holds), DURATION(row->longest_hold));
	out_str(out, "\n   Waited at:\n");
	print_shares(out, report, row, false, view);
	if (row->nr_holders)
		out_str(out, row->holders_at_start ? "   Held, as those waits began, by:\n" :
						     "   Held meanwhile by:\n");
	print_shares(out, report, row, true, view);
}

static void print_deadlocks(struct out *out, const struct lock_report *report)
{
	const struct deadlock_link *first = report->links;

	for (size_t i = 0; i < report->nr_links; i++) {
		const struct deadlock_link *link = &report->links[i];
		const struct lock_thread *holder = link->is_last ? &first->thread : &link[1].thread;

		out_str(out, link == first ? "DEADLOCK:\n  " : "  ");
		out_text(out, link->thread.comm);
		out_printf(out, " (%u) waits for ", link->thread.tid);
		print_name(out, link->lock);
		out_str(out, ", held by ");
		out_text(out, holder->comm);
		out_printf(out, " (%u)\n%s", holder->tid, link->is_last ? "\n" : "");
		if (link->is_last)
			first = link + 1;
	}
}

static void print_stuck_processes(struct out *out, const struct lock_report *report)
{
	struct map printed = { 0 };

	for (const struct lock_row *row = report->rows; row < report->rows + report->nr_rows;
	     row++) {
		if (!row->stuck || map_find(&printed, row->pid))
			continue;
		xmap_insert(&printed, row->pid);
		out_str(out, "STUCK: every thread of ");
		out_text(out, row->comm);
		out_printf(out, " (%u) waited with no timeout, so only a signal could wake it.\n\n",
			   row->pid);
	}
	map_free(&printed);
}

static bool is_shown(const struct lock_row *row, const struct lock_view *view)
{
	return view->all || !row->idle;
}

void print_locks(struct out *out, const struct lock_report *report, const struct lock_view *view)
{
	const struct lock_row *const end = report->rows + report->nr_rows;
	const size_t detailed =
		view->stacks || view->top < DETAILED_ROWS ? view->top : DETAILED_ROWS;
	uint64_t rest = 0;
	size_t rank = 0, idle = 0;

	print_deadlocks(out, report);
	print_stuck_processes(out, report);
	for (const struct lock_row *row = report->rows; row < end; row++) {
		if (!is_shown(row, view)) {
			idle++;
			continue;
		}
		if (!rank++)
			out_str(out,
				"  #    WAITED     WAITS   LONGEST      HELD  KIND               LOCK\n");
		if (rank <= view->top)
			print_line(out, row, rank);
		else
			rest += row->waited;
	}
	if (!rank)
		out_str(out, idle ? "No thread waited for anything that looks like a lock.\n" :
				    "No thread waited for a lock.\n");
	if (rank > view->top) {
		out_duration(out, rest, 13);
		out_printf(out, " for %s more\n", COUNT(rank - view->top));
	}
	if (idle)
		out_printf(
			out,
			"Left out as idle: %s (conditions, and futexes that look like them); --all shows them.\n",
			COUNT(idle));
	if (trace_losses_any(&view->losses))
		out_printf(out, "The figures are lower bounds: %s.\n", LOSSES(&view->losses));
	rank = 0;
	for (const struct lock_row *row = report->rows; row < end && rank < detailed; row++) {
		if (is_shown(row, view))
			print_detail(out, report, row, ++rank, view);
	}
}

static void print_shares_json(struct json *json, const struct lock_report *report, const char *key,
			      const struct lock_share *shares, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count && i < JSON_SHARES; i++) {
		stacks_name(report->stacks, shares[i].path, &frames);
		json_object(json, NULL);
		json_text(json, "comm", shares[i].thread.comm);
		json_u64(json, "pid", shares[i].thread.pid);
		json_u64(json, "tid", shares[i].thread.tid);
		json_u64(json, "threads", shares[i].threads);
		json_u64(json, "count", shares[i].count);
		json_u64(json, "waited_ns", shares[i].ns);
		json_u64(json, "longest_ns", shares[i].longest);
		frame_json(json, "caller", frames_caller(&frames));
		frames_json(json, &frames);
		json_end_object(json);
	}
	json_end_array(json);
}

void print_locks_json(struct out *out, const struct lock_report *report,
		      const struct lock_view *view)
{
	struct json *const json = &(struct json){ .out = out };
	size_t rank = 0;

	for (size_t i = 0; i < report->nr_rows && rank < view->top; i++) {
		const struct lock_row *row = &report->rows[i];

		if (!is_shown(row, view))
			continue;
		json_object(json, NULL);
		json_u64(json, "rank", ++rank);
		json_text(json, "kind", row->kind);
		json_address(json, "address", row->address);
		json_text(json, "name", row->name);
		json_text(json, "comm", row->comm);
		json_u64(json, "pid", row->pid);
		json_u64(json, "waits", row->waits);
		json_u64(json, "waited_ns", row->waited);
		json_u64(json, "longest_wait_ns", row->longest_wait);
		json_u64(json, "p50_wait_ns", row->median_wait);
		json_u64(json, "p99_wait_ns", row->p99_wait);
		json_u64(json, "failed", row->failed);
		json_u64(json, "unfinished", row->unfinished);
		json_u64(json, "begun_before", row->begun_before);
		json_bool(json, "deadlock", row->deadlocked);
		json_bool(json, "stuck", row->stuck);
		json_u64(json, "holds", row->holds);
		json_u64(json, "held_ns", row->held);
		json_u64(json, "longest_hold_ns", row->longest_hold);
		json_u64(json, "lost", view->losses.count[LOSS_RECORDS]);
		json_losses(json, &view->losses);
		json_bool(json, "idle", row->idle);
		json_bool(json, "holders_at_start", row->holders_at_start);
		print_shares_json(json, report, "sites", row->sites, row->nr_sites);
		print_shares_json(json, report, "holders", row->holders, row->nr_holders);
		json_end_object(json);
		json_end_line(json);
	}
}
