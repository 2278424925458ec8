// SPDX-License-Identifier: MIT
/* Reads the baseline of etap stat, and applies the rules of --fail. */
#include "stat_gate.h"

#include <stdlib.h>

#include <etap/pattern.h>

#include "util/cli.h"

void gate_add_rule(struct gate *gate, const char *text)
{
	const char *complaint;

	gate->rules = xreallocarray(gate->rules, gate->nr_rules + 1, sizeof(*gate->rules));
	complaint = stat_rule_parse(&gate->rules[gate->nr_rules++], text);
	if (complaint)
		cli_usage("--fail cannot take '%s': %s", text, complaint);
}

int gate_read_baseline(struct gate *gate, const struct source *source, const struct stats *stats)
{
	const struct trace_record *record;
	const struct trace_meta *meta;
	int step;

	for (size_t i = 0; i < gate->nr_rules && !gate->baseline; i++) {
		if (gate->rules[i].is_change)
			cli_usage("'%s' is about a change, so it needs --baseline FILE",
				  gate->rules[i].text);
	}
	if (!gate->baseline)
		return 0;
	gate->source = source_for_baseline(source, gate->baseline);
	if (source_open(&gate->source))
		return gate->source.status;
	gate->stats = (struct stats){ .trace = gate->source.trace,
				      .by_object = stats->by_object,
				      .by_field = stats->by_field,
				      .width = ETAP_DEFAULT_WIDTH };
	while ((step = source_next(&gate->source, &record)) > 0)
		stats_feed(&gate->stats, record);
	meta = trace_meta(gate->source.trace);
	gate->view = (struct stat_view){
		.from = gate->source.from > meta->start ? gate->source.from : meta->start,
		.to = gate->source.to < meta->end ? gate->source.to : meta->end,
		.losses = trace_losses(gate->source.trace),
	};
	gate->view.to = gate->view.to > gate->view.from ? gate->view.to : gate->view.from;
	stats_finish(&gate->stats, gate->view.to);
	stats_sort(&gate->stats);
	return step < 0 ? gate->source.status : 0;
}

static void check_losses(struct gate *gate, const char *run, const struct stat_view *view)
{
	if (!trace_losses_any(&view->losses))
		return;
	cli_error("FAIL: %s is not whole, so no rule can be trusted: %s", run,
		  LOSSES(&view->losses));
	gate->failed = true;
}

/* Whether a record of such an event would have been counted, had there been one. */
static bool was_watched(const struct source *source, const char *pattern)
{
	for (unsigned int i = 0; i < trace_event_count(source->trace); i++) {
		const struct trace_event *event = trace_event_at(source->trace, i);

		if (event->on && !event->unavailable && etap_pattern_matches(pattern, event->def) &&
		    source_includes(source, event->def))
			return !source_filters_miss(source);
	}
	return false;
}

static void explain_no_row(const struct stat_rule *rule, const struct stat_pairs *pairs)
{
	struct cli_suggestion suggestion = { .typed = rule->pattern };

	for (size_t i = 0; i < pairs->count; i++)
		cli_suggest(&suggestion, stat_either(&pairs->all[i])->event->name);
	if (suggestion.best && !rule->object)
		cli_error("FAIL %s: no row matches; did you mean '%s'?", rule->text,
			  suggestion.best);
	else
		cli_error("FAIL %s: no row matches", rule->text);
}

static bool passes(const struct stat_rule *rule, const struct stat_pairs *pairs,
		   const struct source *source)
{
	bool matched = false, known = !rule->object, failed = false;
	struct out words;

	out_memory(&words);
	for (const struct stat_pair *pair = pairs->all; pair < pairs->all + pairs->count; pair++) {
		struct stat_verdict verdict;

		if (!stat_rule_is_about(rule, stat_either(pair)))
			continue;
		matched |= !!pair->new;
		known = true;
		verdict = stat_rule_judge(rule, pair);
		if (verdict.outcome == STAT_PASSES)
			continue;
		stat_print_verdict(&words, rule, pair, &verdict);
		failed = cli_error("FAIL %s: %s", rule->text, out_string(&words));
		out_reset(&words);
	}
	out_close(&words);
	if (failed || matched)
		return !failed;
	if (known && stat_rule_passes_zero(rule) && was_watched(source, rule->pattern))
		return true;
	explain_no_row(rule, pairs);
	return false;
}

void gate_judge(struct gate *gate, const struct source *source, const struct stats *stats,
		const struct stat_view *view)
{
	struct stat_pairs pairs;

	if (!gate->nr_rules)
		return;
	check_losses(gate, "the baseline", &gate->view);
	check_losses(gate, gate->baseline ? "the new run" : "the run", view);
	pairs = stat_pair_up(gate->baseline ? &gate->stats : NULL, stats);
	for (size_t i = 0; i < gate->nr_rules; i++)
		gate->failed |= !passes(&gate->rules[i], &pairs, source);
	if (!gate->failed)
		cli_note("%zu rule%s passed", gate->nr_rules, gate->nr_rules == 1 ? "" : "s");
	free(pairs.all);
}

void gate_free(struct gate *gate)
{
	while (gate->nr_rules)
		stat_rule_free(&gate->rules[--gate->nr_rules]);
	free(gate->rules);
	stats_free(&gate->stats);
	if (gate->source.file)
		source_close(&gate->source);
}
