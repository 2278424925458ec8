// SPDX-License-Identifier: MIT
/* Finds the tracepoints that a pattern names. */
#include <fnmatch.h>
#include <stdlib.h>
#include <tracefs.h>
#include <unistd.h>

#include "capture/tracepoints/internal.h"
#include "util/cli.h"

int tracefs_check(const char *option)
{
	if (geteuid())
		return cli_error("%s needs root", option);
	tep_set_loglevel(TEP_LOG_NONE);
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (!tracefs_tracing_dir())
		return cli_error("%s needs tracefs, which cannot be mounted at /sys/kernel/tracing",
				 option);
	return 0;
}

struct tracepoint *tracepoints_add(struct tracepoints *points, const char *system, const char *name)
{
	struct tracepoint *point;

	for (point = points->all; point < points->all + points->count; point++)
		if (!strcmp(point->system, system) && !strcmp(point->name, name))
			return point;
	if (points->count == MAX_TRACEPOINTS) {
		cli_error("at most %d tracepoints can be recorded at once, and a kprobe takes two",
			  MAX_TRACEPOINTS);
		return NULL;
	}
	GROW(points->all, points->capacity, points->count + 1);
	point = &points->all[points->count++];
	point->system = xstrdup(system);
	point->name = xstrdup(name);
	point->title = xasprintf("%.*s.%s", ETAP_SUBSYSTEM_NAME_SIZE - 1, system, name);
	return point;
}

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_CASEFOLD);
}

/* Returns how many match, or -1. */
static int select_in(struct tracepoints *points, const char *system, const char *pattern)
{
	char **names = tracefs_system_events(NULL, system);
	struct cli_suggestion suggestion = { .typed = pattern };
	int count = 0;

	for (char **name = names; name && *name && count >= 0; name++) {
		struct tracepoint *point;

		cli_suggest(&suggestion, *name);
		if (!matches(pattern, *name))
			continue;
		point = tracepoints_add(points, system, *name);
		count = point ? count + 1 : -1;
		if (point && !strpbrk(pattern, "*?["))
			point->named_in_full = true;
	}
	if (!count && suggestion.best)
		cli_note("did you mean %s:%s?", system, suggestion.best);
	tracefs_list_free(names);
	return count;
}

int tracepoints_select(struct tracepoints *points, const char *pattern)
{
	/* As perf, as ETAP's events, and as tracefs write it. */
	const size_t length = strcspn(pattern, ":./");
	char *wanted = xstrndup(pattern, length), **systems = tracefs_event_systems(NULL);
	const char *names = pattern[length] ? pattern + length + 1 : "*";
	bool has_system = false;
	int count = 0;

	for (char **system = systems; system && *system && count >= 0; system++) {
		int more;

		/* Those of "ftrace" are the function tracer's records, and no tracepoints. */
		if (!matches(wanted, *system) || !strcmp(*system, "ftrace"))
			continue;
		has_system = true;
		more = select_in(points, *system, names);
		count = more < 0 ? -1 : count + more;
	}
	if (!count)
		cli_error("no tracepoint matches '%s'; %s%s/available_events lists them", pattern,
			  has_system ? "" : "is its module loaded? ", tracefs_tracing_dir());
	tracefs_list_free(systems);
	free(wanted);
	return count <= 0;
}
