// SPDX-License-Identifier: MIT
/* The text form of a request's path, and of the tables that follow it. */
#include <stdlib.h>

#include "util/alloc.h"
#include "util/losses.h"
#include "print/why/marks.h"
#include "print/why/notes.h"
#include "print/why/print.h"
#include "print/why/stacks.h"
#include "print/why/words.h"

/* Steps under this share of the latency fold, once a path has more than a few. */
#define FOLD_SHARE 200
#define FEW_STEPS 8
#define MAX_ROWS 8
#define MAX_INDENT 10
/* A longer operation gets a line of its own. */
#define HEADING_OPERATION 100

struct unit {
	const char *name;
	uint64_t ns;
};

struct path {
	struct out *out;
	struct out scratch;
	const struct why_request *request;
	struct unit unit;
	uint64_t least;
	size_t width; /* of the column of threads */
};

static struct unit unit_for(uint64_t ns)
{
	if (ns >= 10000000000)
		return (struct unit){ "s", 1000000000 };
	return ns >= 2000000 ? (struct unit){ "ms", 1000000 } : (struct unit){ "us", 1000 };
}

static void amount(struct out *out, uint64_t ns, struct unit unit, int width)
{
	out_fixed(out, (ns + unit.ns / 20) / (unit.ns / 10), 1, width);
}

/* Writes what @scratch holds, padded to @width, and empties it. */
static void column(struct out *out, struct out *scratch, size_t width)
{
	size_t used = text_width(out_string(scratch));

	out_bytes(out, scratch->data, out_size(scratch));
	out_repeat(out, ' ', used < width ? width - used : 0);
	out_reset(scratch);
}

static size_t widen(size_t width, struct out *scratch)
{
	size_t used = text_width(out_string(scratch));

	out_reset(scratch);
	return used > width ? used : width;
}

/* The index of the step after @at and all that are below it. */
static size_t next_sibling(const struct why_request *request, size_t at)
{
	unsigned int depth = request->steps[at].depth;

	while (++at < request->nr_steps && request->steps[at].depth > depth)
		continue;
	return at;
}

static void begin_row(struct path *path, unsigned int depth, uint64_t ns)
{
	size_t indent = 2UL * (depth < MAX_INDENT ? depth : MAX_INDENT);

	if (!depth) {
		amount(path->out, ns, path->unit, 8);
		out_str(path->out, "  ");
		column(path->out, &path->scratch, path->width + 2);
		return;
	}
	out_repeat(path->out, ' ', 8 + indent);
	amount(path->out, ns, path->unit, 7);
	out_repeat(path->out, ' ', path->width - 5);
}

static void print_folded(struct path *path, unsigned int depth, uint64_t ns, unsigned int count)
{
	if (!count || (depth && ns < path->least))
		return;
	begin_row(path, depth, ns);
	out_printf(path->out, "%u shorter step%s\n", count, count == 1 ? "" : "s");
}

/* Whether @step is not of the thread, or the host, that the row above has named for it. */
static bool is_elsewhere(const struct why_step *step, const struct why_step *parent)
{
	const struct why_who *named = parent->other.key ? &parent->other : &parent->who;

	if (step->who.key)
		return step->who.key != named->key;
	return why_peer_host(step) || (step->who.host && step->who.host != named->host);
}

/* NOLINTNEXTLINE(misc-no-recursion): the analysis bounds the depth */
static void print_steps(struct path *path, size_t at, size_t end, const struct why_step *parent)
{
	const struct why_step *steps = path->request->steps;
	unsigned int depth = steps[at].depth, nr_folded = 0;
	struct out *out = path->out;
	uint64_t folded = 0;

	for (size_t next; at < end; at = next) {
		struct why_step step = steps[at];
		bool opens;

		next = next_sibling(path->request, at);
		if (step.ns < path->least && step.state != WHY_LOST &&
		    (depth || nr_folded || (next < end && steps[next].ns < path->least))) {
			folded += step.ns;
			nr_folded++;
			continue;
		}
		print_folded(path, depth, folded, nr_folded);
		folded = nr_folded = 0;
		if (!depth)
			words_where(&path->scratch, &step);
		begin_row(path, depth, step.ns);
		if (parent && is_elsewhere(&step, parent)) {
			words_where(out, &step);
			out_str(out, ": ");
		}
		if (parent && parent->state == WHY_BUSY)
			step.client.key = step.request = 0;
		words_what(out, &step);
		opens = next > at + 1 && steps[at + 1].ns >= path->least;
		if (step.state == WHY_ON_CHILD)
			words_arguments(out, &step.other);
		out_str(out, !opens ? "\n" : step.state == WHY_BUSY ? ":\n" : ", which was\n");
		if (opens)
			print_steps(path, at + 1, next, &steps[at]);
	}
	print_folded(path, depth, folded, nr_folded);
}

static void print_next(struct out *out, const struct why_request *request)
{
	struct out next;

	out_memory(&next);
	words_next(&next, request);
	if (out_size(&next))
		out_printf(out, "Look at %s.\n", out_string(&next));
	out_close(&next);
}

static void print_heading(struct out *out, const struct why_request *request, uint64_t usual,
			  struct unit unit)
{
	out_printf(out, "Request %llu  ", (unsigned long long)request->number);
	if (request->operation.text)
		marks_operation(out, request->operation.text, HEADING_OPERATION);
	else
		words_title(out, request);
	out_str(out, why_latency_is_lower_bound(request) ? "    at least " : "    ");
	amount(out, request->latency, unit, 0);
	out_printf(out, " %s", unit.name);
	if (usual)
		out_printf(out, ", usually %s", DURATION(usual));
	out_char(out, '\n');
	if (request->operation.text) {
		words_title(out, request);
		out_char(out, '\n');
	}
	words_verdict(out, request);
	out_char(out, '\n');
	stacks_in_brief(out, request);
	if (request->culprit.who.arguments) {
		words_who(out, &request->culprit.who);
		out_str(out, " was run as");
		words_arguments(out, &request->culprit.who);
		out_char(out, '\n');
	}
	print_next(out, request);
	if (request->operation.text && strlen(request->operation.text) > HEADING_OPERATION) {
		out_str(out, "In full: ");
		out_text(out, request->operation.text);
		out_char(out, '\n');
	}
	if (request->text_size) {
		out_str(out, "It began with ");
		out_quoted_n(out, request->text, request->text_size);
		out_char(out, '\n');
	}
	if (request->parent)
		out_printf(out, "It was made for request %llu%s.\n",
			   (unsigned long long)request->parent,
			   request->parent_guessed ? " (a guess)" : "");
	marks_in_full(out, request);
	if (request->sampled)
		out_str(out, "It has too many steps to count, so their lengths are estimates.\n");
}

void print_request(struct out *out, const struct why_request *request, uint64_t usual, bool whole)
{
	struct path path = {
		.out = out, .request = request, .unit = unit_for(request->latency), .width = 12
	};

	if (!whole)
		path.least = request->nr_steps <= FEW_STEPS ? path.unit.ns / 20 :
							      request->latency / FOLD_SHARE;
	out_memory(&path.scratch);
	for (size_t at = 0; at < request->nr_steps; at = next_sibling(request, at)) {
		words_where(&path.scratch, &request->steps[at]);
		path.width = widen(path.width, &path.scratch);
	}
	print_heading(out, request, usual, path.unit);
	out_printf(out, "\n%8s  %-*s  what\n", path.unit.name, (int)path.width, "where");
	print_steps(&path, 0, request->nr_steps, NULL);
	notes_in_full(out, request, whole);
	if (whole)
		stacks_in_full(out, request);
	out_close(&path.scratch);
}

void print_doubts(struct out *out, const struct why_request *request,
		  const struct trace_losses *losses)
{
	out_printf(out, "%s, %u link%s guessed.", LOSSES(losses), request->guesses,
		   request->guesses == 1 ? "" : "s");
}

static void title_and_marks(struct out *out, const struct why_request *request)
{
	words_title(out, request);
	marks_operation_after(out, request->operation.text);
	marks_in_brief(out, ", ", request);
}

void print_slowest(struct out *out, const struct why_summary *summary, uint64_t least)
{
	struct out scratch;
	size_t width = 0;

	out_memory(&scratch);
	for (size_t i = 0; i < summary->nr_slowest && summary->slowest[i]->latency >= least; i++) {
		title_and_marks(&scratch, summary->slowest[i]);
		width = widen(width, &scratch);
	}
	out_printf(out, "\nThe slowest of %s requests\n%8s %9s  %-*s  culprit\n",
		   COUNT(summary->latency.count), "request", "latency", (int)width, "what");
	for (size_t i = 0; i < summary->nr_slowest && summary->slowest[i]->latency >= least; i++) {
		const struct why_request *request = summary->slowest[i];

		out_u64_pad(out, request->number, 8);
		out_duration(out, request->latency, 10);
		out_str(out, why_latency_is_lower_bound(request) ? "+ " : "  ");
		title_and_marks(&scratch, request);
		column(out, &scratch, width + 2);
		words_culprit(out, &request->culprit);
		out_str(out, request->culprit.guess ? " (guess)\n" : "\n");
	}
	out_close(&scratch);
}

/* The causes that make up at least a twentieth of what slow requests take more. */
static void print_excess(struct out *out, const struct why_group *group)
{
	uint64_t more[WHY_CAUSES], total = 0;
	const char *lead = ": ";

	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		more[cause] = group->slow[cause] > group->usual[cause] ?
				      group->slow[cause] - group->usual[cause] :
				      0;
		total += more[cause];
	}
	out_printf(out, "%10s%s over %d times the median, each with more", "",
		   COUNT(group->nr_slow), WHY_SLOW_FACTOR);
	for (;; lead = ", ") {
		int most = 0;

		for (int cause = 1; cause < WHY_CAUSES; cause++)
			most = more[cause] > more[most] ? cause : most;
		if (more[most] <= total / 20)
			break;
		out_printf(out, "%s%s +%s", lead, why_cause_name(most), DURATION(more[most]));
		more[most] = 0;
	}
	out_char(out, '\n');
}

static void print_tally(struct out *out, uint64_t count, const char *what)
{
	if (count)
		out_printf(out, "; %s %s", COUNT(count), what);
}

static void print_more(struct out *out, size_t count)
{
	if (count > MAX_ROWS)
		out_printf(out, "%10sand %s more\n", "", COUNT(count - MAX_ROWS));
}

void print_summary(struct out *out, const struct why_summary *summary)
{
	out_printf(out, "\nAll requests\n%8s %9s %9s %9s %9s  kind\n", "count", "p50", "p90", "p99",
		   "max");
	for (size_t i = 0; i < summary->nr_groups && i < MAX_ROWS; i++) {
		const struct why_group *group = summary->groups[i];

		out_str_pad(out, COUNT(group->latency.count), 8);
		out_duration(out, histogram_percentile(&group->latency, 50), 10);
		out_duration(out, histogram_percentile(&group->latency, 90), 10);
		out_duration(out, histogram_percentile(&group->latency, 99), 10);
		out_duration(out, group->latency.max, 10);
		out_str(out, "  ");
		words_group(out, group);
		marks_operation_after(out, group->operation);
		print_tally(out, group->failed, "failed");
		print_tally(out, group->unanswered, "unanswered");
		print_tally(out, group->abandoned, "abandoned");
		print_tally(out, group->streams, "with a stream");
		print_tally(out, group->multiplexed, "multiplexed");
		out_char(out, '\n');
		if (group->nr_slow)
			print_excess(out, group);
	}
	print_more(out, summary->nr_groups);
	out_printf(out, "\nCulprits of the %s %s request%s\n%8s %9s %9s  culprit\n",
		   COUNT(summary->nr_slow),
		   summary->any_slow && summary->nr_slow < WHY_SLOW_LIMIT ? "slow" : "slowest",
		   summary->nr_slow == 1 ? "" : "s", "victims", "time", "worst");
	for (size_t i = 0; i < summary->nr_blames && i < MAX_ROWS; i++) {
		const struct why_blame *blame = &summary->blames[i];

		out_str_pad(out, COUNT(blame->victims), 8);
		out_duration(out, blame->culprit.ns, 10);
		out_u64_pad(out, blame->worst, 10);
		out_str(out, "  ");
		words_culprit(out, &blame->culprit);
		out_char(out, '\n');
	}
	print_more(out, summary->nr_blames);
}
