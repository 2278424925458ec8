// SPDX-License-Identifier: MIT
/* Finds the rule for a service, and reads thresholds and budgets as people type them. */
#include "watch/rules.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/parse.h"

#define LONGEST_THRESHOLD (3600 * NS_PER_S)

struct watch_rules watch_default_rules(void)
{
	const uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

	return (struct watch_rules){ .over = OVER_OFF,
				     .floor = 50 * NS_PER_MS,
				     .factor = 4,
				     .budget = 0.05,
				     .max_buffers = memory / 64 };
}

void watch_add_rule(struct watch_rules *rules, const char *pattern, uint64_t over)
{
	GROW(rules->rules, rules->capacity, rules->count + 1);
	rules->rules[rules->count++] = (struct service_rule){ xstrdup(pattern), over };
}

static bool matches(const char *pattern, const char *text)
{
	return *text && !fnmatch(pattern, text, FNM_CASEFOLD);
}

static bool matches_address(const char *pattern, const char *address)
{
	const char *place = strchr(address, ' '), *port = strrchr(address, ':');

	return matches(pattern, address) || (place && matches(pattern, place + 1)) ||
	       (port && (matches(pattern, port) || matches(pattern, port + 1)));
}

/* A unit also goes by its name without ".service". */
static bool matches_name(const char *pattern, const char *name)
{
	char *as_unit = xasprintf("%s.service", pattern);
	const bool fits = matches(pattern, name) || matches(as_unit, name);

	free(as_unit);
	return fits;
}

/* A pattern is a name, an address, or both with a blank between them. */
static bool rule_fits(const char *pattern, const char *name, const char *program,
		      const char *address)
{
	char *owner = xstrdup(pattern), *place = strchr(owner, ' ');
	bool fits = matches_name(pattern, name) || matches(pattern, program) ||
		    matches_address(pattern, address);

	if (place && !fits) {
		*place++ = '\0';
		fits = (matches_name(owner, name) || matches(owner, program)) &&
		       matches_address(parse_trim(place), address);
	}
	free(owner);
	return fits;
}

bool watch_is_own_program(const char *program)
{
	return !strcmp(program, "etapd") || !strcmp(program, "etapd-publish");
}

uint64_t watch_rule_for(const struct watch_rules *rules, const char *name, const char *program,
			const char *address)
{
	if (watch_is_own_program(program))
		return OVER_OFF;
	for (size_t i = rules->count; i--;)
		if (rule_fits(rules->rules[i].pattern, name, program, address))
			return rules->rules[i].over;
	return rules->over;
}

bool watch_is_on(const struct watch_rules *rules)
{
	bool on = rules->over != OVER_OFF;

	for (size_t i = 0; i < rules->count; i++)
		on |= rules->rules[i].over != OVER_OFF;
	return on;
}

uint64_t cli_threshold(const char *option, const char *text)
{
	static const char *const words[] = { "auto", "off", NULL };
	const int word = parse_keyword(text, words);
	uint64_t ns;

	if (word >= 0)
		return word ? OVER_OFF : OVER_AUTO;
	if (parse_duration(text, 0, &ns) || ns > LONGEST_THRESHOLD)
		cli_usage("%s takes auto, off, or a time of up to 1h such as 100ms, not '%s'",
			  option, text);
	return ns ?: 1;
}

double cli_budget(const char *option, const char *text)
{
	char *end;
	const double percent = strtod(text, &end);
	char *unit = xstrdup(end);
	const bool is_percentage = !strcmp(parse_trim(unit), "%");

	free(unit);
	if (!is_percentage || !(percent >= 0.1 && percent <= 100))
		cli_usage("%s takes a share of one CPU, from 0.1%% to 100%%, not '%s'", option,
			  text);
	return percent / 100;
}
