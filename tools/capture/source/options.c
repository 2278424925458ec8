// SPDX-License-Identifier: MIT
/* Reads the options that choose records: events, processes and times. */
#include <stdlib.h>
#include <time.h>

#include "util/cli.h"
#include "util/parse.h"
#include "capture/source/source.h"

#define DAY (86400 * NS_PER_S)

/* Event names may hold blanks, so only commas and line ends divide. */
int source_split_patterns(const char *text, char ***patterns, unsigned int *count)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	unsigned int before = *count;

	while ((word = strsep(&rest, ",\n"))) {
		char *colon;

		word = parse_trim(word);
		if (!*word)
			continue;
		/* perf and ftrace write sched:switch. */
		colon = word + strcspn(word, ".:/");
		if (*colon)
			*colon = '.';
		*patterns = xreallocarray(*patterns, *count + 1, sizeof(**patterns));
		(*patterns)[(*count)++] = xstrdup(word);
	}
	free(copy);
	if (*count > before)
		return 0;
	cli_error("an event pattern is empty; give one such as sched or 'user.*'");
	return EXIT_USAGE;
}

static int add_pids(struct source *source, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	unsigned int before = source->nr_pids;
	bool bad = false;

	while (!bad && (word = strsep(&rest, ", \t\n"))) {
		uint64_t pid = 0;

		word = parse_trim(word);
		if (!*word)
			continue;
		bad = parse_count(word, &pid) || !pid || pid > INT32_MAX;
		source->pids = xreallocarray(source->pids, source->nr_pids + 1, sizeof(uint32_t));
		source->pids[source->nr_pids++] = pid;
	}
	free(copy);
	if (!bad && source->nr_pids > before)
		return 0;
	cli_error("--pid takes process ids such as 1234 or 1234,1240, not '%s'", text);
	return EXIT_USAGE;
}

/* The moment with that time of day which is nearest to the trace's start. */
static bool parse_time_of_day(const struct trace *trace, const char *text, uint64_t *time)
{
	uint64_t start = trace ? trace_meta(trace)->start : 0, seconds = 0;
	int64_t wall = trace ? trace_wall_time(trace, start) : 0, distance;
	time_t whole = wall / (int64_t)NS_PER_S;
	struct tm date = { 0 };
	const char *rest;

	localtime_r(&whole, &date);
	rest = strptime(text, "%H:%M", &date);
	if (!rest || (*rest && (*rest != ':' || parse_duration(rest + 1, NS_PER_S, &seconds))) ||
	    seconds >= 61 * NS_PER_S)
		return false;
	date.tm_sec = 0;
	date.tm_isdst = -1;
	distance = (uint64_t)mktime(&date) * NS_PER_S + seconds - wall;
	if (distance < -(int64_t)DAY / 2)
		distance += DAY;
	*time = distance < 0 && (uint64_t)-distance > start ? 0 : start + distance;
	return true;
}

/* Without a trace, only checks the form. */
bool source_parse_time(const struct trace *trace, const char *text, uint64_t *time)
{
	char *copy = xstrdup(text), *word = parse_trim(copy);
	bool valid;

	if (strchr(word, ':')) {
		valid = parse_time_of_day(trace, word, time);
	} else {
		/* With a unit it cannot be a time that etapdump printed. */
		bool relative = word[strspn(word, "0123456789.,_")];

		valid = !parse_duration(word + (*word == '+'), NS_PER_S, time) &&
			*time <= INT64_MAX;
		if (valid && relative && trace)
			*time += trace_meta(trace)->start;
	}
	free(copy);
	return valid;
}

int source_option(struct source *source, enum source_option option, const char *argument)
{
	uint64_t time;

	switch (option) {
	case SOURCE_EVENT:
		return source_split_patterns(argument, &source->patterns, &source->nr_patterns);
	case SOURCE_PID:
		return add_pids(source, argument);
	case SOURCE_DURATION:
		source->duration = cli_duration("--duration", argument, NS_PER_S);
		if (source->duration)
			return 0;
		cli_error("--duration must be more than 0");
		return EXIT_USAGE;
	case SOURCE_FROM:
	case SOURCE_TO:
		*(option == SOURCE_FROM ? &source->from_text : &source->to_text) = argument;
		if (source_parse_time(NULL, argument, &time))
			return 0;
		cli_error("%s takes a time such as 1234.5, +200ms or 14:03:07.5, not '%s'",
			  option == SOURCE_FROM ? "--from" : "--to", argument);
		return EXIT_USAGE;
	}
	return EXIT_USAGE;
}
