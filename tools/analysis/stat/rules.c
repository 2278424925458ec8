// SPDX-License-Identifier: MIT
/* Reads the rules of a gate, and applies them. */
#include <math.h>
#include <stdlib.h>

#include <etap/pattern.h>

#include "analysis/stat/compare.h"
#include "util/alloc.h"
#include "util/parse.h"

static bool read_metric(struct stat_rule *rule, const char *word)
{
	static const char *const synonyms[] = { "sum", "median", "p99.9", "avg", NULL };
	static const enum stat_metric meanings[] = { STAT_TOTAL, STAT_P50, STAT_P999, STAT_MEAN };
	const int metric = parse_keyword(word, stat_metric_names);
	const int synonym = parse_keyword(word, synonyms);

	rule->metric = synonym >= 0 ? meanings[synonym] : (enum stat_metric)metric;
	return metric >= 0 || synonym >= 0;
}

/* "10k" is a count, and "10ms" a time; a size needs its B, as in "10kB". */
static bool read_amount(struct stat_rule *rule, char *text)
{
	uint64_t whole;
	char *end;

	rule->limit = strtold(text, &end);
	end = parse_trim(end);
	rule->in_percent = !strcmp(end, "%");
	if (*text < '.' || *text > '9')
		return false;
	if (end > text && (rule->in_percent || !*end))
		return isfinite(rule->limit);
	if (rule->metric < STAT_TOTAL || strchr("kK", text[strlen(text) - 1]))
		rule->unit = STAT_NO_VALUES;
	else
		rule->unit = strchr("bB", text[strlen(text) - 1]) ? STAT_BYTES : STAT_NANOSECONDS;
	if (rule->unit == STAT_NANOSECONDS && parse_duration(text, 0, &whole))
		rule->unit = STAT_NO_VALUES;
	if (rule->unit == STAT_BYTES && parse_size(text, &whole))
		return false;
	if (rule->unit == STAT_NO_VALUES && parse_count(text, &whole))
		return false;
	rule->limit = whole;
	return true;
}

static const char *read_limit(struct stat_rule *rule, char *text)
{
	const bool negative = *text == '-';

	rule->is_change = negative || *text == '+';
	if (!read_amount(rule, parse_trim(text + rule->is_change)))
		return "its limit must be like +20%, -10%, +5ms, 5ms, 4kB or 100";
	if (rule->in_percent && !rule->is_change)
		return "a limit in percent is a change, so write it as +20% or -20%";
	rule->limit = negative ? -rule->limit : rule->limit;
	return NULL;
}

const char *stat_rule_parse(struct stat_rule *rule, const char *text)
{
	char *copy = xstrdup(text), *sign = NULL, *colon, *object, *pattern;
	const char *complaint;

	*rule = (struct stat_rule){ .text = text };
	for (char *at = copy; *at; at++)
		sign = *at == '<' || *at == '>' ? at : sign;
	colon = sign ? memrchr(copy, ':', sign - copy) : NULL;
	if (!colon) {
		free(copy);
		return "write it as EVENT:FIGURE>LIMIT, in quotes so that the shell leaves the > alone";
	}
	rule->above = *sign == '>';
	rule->or_equal = sign[1] == '=';
	*sign = *colon = '\0';
	pattern = parse_trim(copy);
	object = *pattern && pattern[strlen(pattern) - 1] == ']' ? strchr(pattern, '[') : NULL;
	if (object) {
		rule->object = xstrdup(object + 1);
		rule->object[strlen(rule->object) - 1] = *object = '\0';
	}
	rule->pattern = xstrdup(parse_trim(pattern));
	if (!*rule->pattern)
		complaint = "it names no event";
	else if (!read_metric(rule, parse_trim(colon + 1)))
		complaint =
			"its figure must be count, incomplete, total, min, mean, p50, p90, p99, p999 or max";
	else
		complaint = read_limit(rule, parse_trim(sign + 1 + rule->or_equal));
	free(copy);
	return complaint;
}

void stat_rule_free(struct stat_rule *rule)
{
	free(rule->pattern);
	free(rule->object);
}

bool stat_rule_is_about(const struct stat_rule *rule, const struct stat_row *row)
{
	return etap_pattern_matches(rule->pattern, row->event->def) &&
	       (!rule->object || (row->object && etap_glob(rule->object, row->object)));
}

static bool holds(const struct stat_rule *rule, long double old, long double new)
{
	long double bound = rule->limit;

	if (rule->is_change)
		bound = old + (rule->in_percent ? fabsl(old) * rule->limit / 100 : rule->limit);
	if (new == bound)
		return rule->or_equal;
	return rule->above == (new > bound);
}

/* A time without its unit is refused: 5 could be meant as anything. */
static bool has_other_unit(const struct stat_rule *rule, const struct stat_row *row)
{
	if (rule->in_percent || rule->metric < STAT_TOTAL || !rule->limit)
		return false;
	return rule->unit ? rule->unit != row->unit : row->unit == STAT_NANOSECONDS;
}

struct stat_verdict stat_rule_judge(const struct stat_rule *rule, const struct stat_pair *pair)
{
	struct stat_verdict verdict = { STAT_PASSES, 0, 0 };

	if (!pair->new)
		verdict.outcome = stat_rule_passes_zero(rule) ? STAT_PASSES : STAT_NOT_IN_NEW;
	else if (rule->is_change && !pair->old)
		verdict.outcome = STAT_NOT_IN_OLD;
	else if (!stat_metric_of(pair->new, rule->metric, &verdict.new) ||
		 (rule->is_change && !stat_metric_of(pair->old, rule->metric, &verdict.old)))
		verdict.outcome = STAT_WITHOUT_VALUES;
	else if (has_other_unit(rule, pair->new))
		verdict.outcome = STAT_OTHER_UNIT;
	else if (holds(rule, verdict.old, verdict.new))
		verdict.outcome = STAT_HOLDS;
	return verdict;
}

bool stat_rule_passes_zero(const struct stat_rule *rule)
{
	return rule->metric == STAT_COUNT && !rule->is_change && !holds(rule, 0, 0);
}
