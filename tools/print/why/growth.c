// SPDX-License-Identifier: MIT
/* What has changed in each kind of request between two runs, as text and as JSON. */
#include <stdlib.h>

#include "print/why/marks.h"
#include "print/why/print.h"
#include "print/why/words.h"
#include "util/json.h"
#include "util/losses.h"
#include "util/alloc.h"

#define COLUMN 10
/* A cause or a step is shown if it has changed by this share of the mean latency. */
#define NOTABLE_SHARE 200
#define MAX_STEPS_SHOWN 6

static const double percents[] = { 50, 90, 99 };

static int64_t growth_of(const struct why_kind_sum *kind)
{
	return why_kind_growth(kind, kind->latency[WHY_OLD].sum, kind->latency[WHY_NEW].sum);
}

static bool is_notable(const struct why_kind_sum *kind, int64_t growth)
{
	return (uint64_t)llabs(growth) >
	       why_kind_mean(kind, WHY_OLD, kind->latency[WHY_OLD].sum) / NOTABLE_SHARE;
}

static void print_signed(struct out *out, int64_t ns, int width)
{
	char text[FORMAT_SIZE + 1] = { ns < 0 ? '-' : '+' };

	format_duration(text + 1, llabs(ns));
	out_str_pad(out, text, width);
}

static void print_step(struct out *out, const struct why_step *step)
{
	if (step->who.key) {
		words_where(out, step);
		out_str(out, ": ");
	}
	words_what(out, step);
	words_arguments(out, &step->who);
}

static int64_t cause_growth(const struct why_kind_sum *kind, int cause)
{
	return why_kind_growth(kind, kind->by_cause[WHY_OLD][cause],
			       kind->by_cause[WHY_NEW][cause]);
}

static int64_t step_growth(const struct why_kind_sum *kind, const struct why_step_sum *step)
{
	return why_kind_growth(kind, step->ns[WHY_OLD], step->ns[WHY_NEW]);
}

/* The one that has changed most in the way that the latency has. */
static int main_cause(const struct why_kind_sum *kind)
{
	const int sign = growth_of(kind) < 0 ? -1 : 1;
	int most = 0;

	for (int cause = 1; cause < WHY_CAUSES; cause++)
		most = sign * cause_growth(kind, cause) > sign * cause_growth(kind, most) ? cause :
											    most;
	return most;
}

static const struct why_step_sum *main_step(const struct why_kind_sum *kind)
{
	return &kind->steps[growth_of(kind) < 0 ? kind->nr_steps - 1 : 0];
}

static void print_verdict(struct out *out, const struct why_kind_sum *kind)
{
	const int64_t growth = growth_of(kind);

	if (!is_notable(kind, growth)) {
		out_str(out, "The mean is as before.\n");
		return;
	}
	out_printf(out, "%.1f%% %s on average, most of all by %s (",
		   100.0 * (double)llabs(growth) /
			   (double)(why_kind_mean(kind, WHY_OLD, kind->latency[WHY_OLD].sum) ?: 1),
		   growth > 0 ? "slower" : "faster", why_cause_name(main_cause(kind)));
	print_signed(out, cause_growth(kind, main_cause(kind)), 0);
	out_str(out, "), and in the step ");
	print_step(out, &main_step(kind)->example);
	out_char(out, '\n');
}

static void begin_row(struct out *out, uint64_t old, uint64_t new)
{
	out_duration(out, old, COLUMN);
	out_duration(out, new, COLUMN);
	print_signed(out, (int64_t)(new - old), COLUMN);
	out_str(out, "  ");
}

static void begin_mean_row(struct out *out, const struct why_kind_sum *kind, uint64_t old,
			   uint64_t new)
{
	begin_row(out, why_kind_mean(kind, WHY_OLD, old), why_kind_mean(kind, WHY_NEW, new));
}

static void print_table(struct out *out, const struct why_kind_sum *kind)
{
	const struct histogram *latency = kind->latency;

	out_printf(out, "%*s%*s%*s\n", COLUMN, "old", COLUMN, "new", COLUMN, "change");
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++) {
		begin_row(out, histogram_percentile(&latency[WHY_OLD], percents[i]),
			  histogram_percentile(&latency[WHY_NEW], percents[i]));
		out_printf(out, "p%.0f\n", percents[i]);
	}
	begin_mean_row(out, kind, latency[WHY_OLD].sum, latency[WHY_NEW].sum);
	out_str(out, "mean\n");
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		if (!is_notable(kind, cause_growth(kind, cause)))
			continue;
		begin_mean_row(out, kind, kind->by_cause[WHY_OLD][cause],
			       kind->by_cause[WHY_NEW][cause]);
		out_printf(out, "cause %s\n", why_cause_name(cause));
	}
	for (size_t i = 0; i < kind->nr_steps; i++) {
		const struct why_step_sum *step = &kind->steps[i];
		const bool is_at_an_end =
			i < MAX_STEPS_SHOWN || i + MAX_STEPS_SHOWN >= kind->nr_steps;

		if (!is_at_an_end || !is_notable(kind, step_growth(kind, step)))
			continue;
		begin_mean_row(out, kind, step->ns[WHY_OLD], step->ns[WHY_NEW]);
		out_str(out, "step  ");
		print_step(out, &step->example);
		out_char(out, '\n');
	}
}

void print_growth(struct out *out, const struct why_growth *growth,
		  const struct trace_losses losses[WHY_RUNS])
{
	for (size_t i = 0; i < growth->nr_kinds; i++) {
		const struct why_kind_sum *kind = growth->kinds[i];

		words_group(out, &kind->names);
		marks_operation_after(out, kind->names.operation);
		out_printf(out, "    %s before, %s now\n", COUNT(kind->latency[WHY_OLD].count),
			   COUNT(kind->latency[WHY_NEW].count));
		if (why_kind_is_in_both(kind)) {
			print_verdict(out, kind);
			print_table(out, kind);
		}
		out_char(out, '\n');
	}
	out_printf(out, "Old: %s. New: %s.\n", LOSSES(&losses[WHY_OLD]), LOSSES(&losses[WHY_NEW]));
}

static void json_run(struct json *json, const char *key, const struct why_kind_sum *kind,
		     enum why_run run, const struct trace_losses *losses)
{
	const struct histogram *latency = &kind->latency[run];

	if (!json_known(json, key, latency->count))
		return;
	json_object(json, key);
	json_u64(json, "count", latency->count);
	json_u64(json, "mean_ns", why_kind_mean(kind, run, latency->sum));
	json_u64(json, "p50_ns", histogram_percentile(latency, 50));
	json_u64(json, "p90_ns", histogram_percentile(latency, 90));
	json_u64(json, "p99_ns", histogram_percentile(latency, 99));
	json_object(json, "causes");
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		json_u64(json, why_cause_name(cause),
			 why_kind_mean(kind, run, kind->by_cause[run][cause]));
	json_end_object(json);
	json_losses(json, losses);
	json_end_object(json);
}

static void json_step(struct json *json, const struct why_kind_sum *kind,
		      const struct why_step_sum *sum)
{
	const struct why_step *step = &sum->example;

	json_object(json, NULL);
	json_text(json, "program", step->who.key ? step->who.comm : NULL);
	json_text(json, "arguments", step->who.arguments);
	json_text(json, "cause", why_cause_name(step->cause));
	json_text(json, "state", why_states[step->state].name);
	json_text(json, "other", step->other.key ? step->other.comm : NULL);
	json_text(json, "detail", step->detail);
	json_text(json, "span", step->span);
	json_text(json, "work", step->work);
	json_bool(json, "guess", step->guess);
	json_u64(json, "old_ns", why_kind_mean(kind, WHY_OLD, sum->ns[WHY_OLD]));
	json_u64(json, "new_ns", why_kind_mean(kind, WHY_NEW, sum->ns[WHY_NEW]));
	json_end_object(json);
}

void print_growth_json(struct out *out, const struct why_growth *growth,
		       const struct trace_losses losses[WHY_RUNS])
{
	struct json *const json = &(struct json){ .out = out };

	for (size_t i = 0; i < growth->nr_kinds; i++) {
		const struct why_kind_sum *kind = growth->kinds[i];
		const bool changed = why_kind_is_in_both(kind) && is_notable(kind, growth_of(kind));

		json_object(json, NULL);
		json_text(json, "kind", why_kind_name(kind->names.kind));
		json_text(json, "name", kind->names.name);
		json_text(json, "client", kind->names.client[0] ? kind->names.client : NULL);
		json_text(json, "server", kind->names.server[0] ? kind->names.server : NULL);
		json_text(json, "operation", kind->names.operation);
		json_run(json, "old", kind, WHY_OLD, &losses[WHY_OLD]);
		json_run(json, "new", kind, WHY_NEW, &losses[WHY_NEW]);
		json_text(json, "cause", changed ? why_cause_name(main_cause(kind)) : NULL);
		json_array(json, "steps");
		for (size_t at = 0; at < kind->nr_steps; at++)
			json_step(json, kind, &kind->steps[at]);
		json_end_array(json);
		json_end_object(json);
		json_end_line(json);
	}
}
