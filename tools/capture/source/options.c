// SPDX-License-Identifier: MIT
/* Reads the options that choose records: events, processes and times. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <etap/control.h>
#include <etap/pattern.h>

#include "trace/cgroups/path.h"
#include "util/options.h"
#include "util/parse.h"
#include "capture/source/source.h"

static void add_word(struct words *words, const char *word)
{
	words->list = xreallocarray(words->list, words->count + 1, sizeof(*words->list));
	words->list[words->count++] = xstrdup(word);
}

static void free_words(struct words *words)
{
	while (words->count)
		free(words->list[--words->count]);
	free(words->list);
	words->list = NULL;
}

static struct words copy_words(struct words model)
{
	struct words copy = { 0 };

	for (unsigned int i = 0; i < model.count; i++)
		add_word(&copy, model.list[i]);
	return copy;
}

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

static void add_patterns(struct source *source, const char *text)
{
	struct words given = { 0 }, wanted = { source->patterns, source->nr_patterns };

	if (source_split_patterns(text, &given.list, &given.count))
		exit(EXIT_USAGE);
	for (unsigned int i = 0; i < given.count; i++) {
		char *pattern = given.list[i];

		if (!strchr("-!", *pattern))
			add_word(&wanted, pattern);
		else if (*parse_trim(pattern + 1))
			add_word(&source->excluded, parse_trim(pattern + 1));
		else
			cli_usage("name the events to leave out, as in -e -irq");
	}
	source->patterns = wanted.list;
	source->nr_patterns = wanted.count;
	free_words(&given);
}

static bool add_ids(uint32_t **ids, unsigned int *count, const char *text)
{
	char *copy = xstrdup(text), *rest = copy, *word;
	const unsigned int before = *count;
	bool bad = false;

	while (!bad && (word = strsep(&rest, ", \t\n"))) {
		uint64_t id = 0;

		word = parse_trim(word);
		if (!*word)
			continue;
		bad = parse_count(word, &id) || !id || id > INT32_MAX;
		*ids = xreallocarray(*ids, *count + 1, sizeof(**ids));
		(*ids)[(*count)++] = id;
	}
	free(copy);
	return !bad && *count > before;
}

/* Names may hold commas and blanks, so each needs an option of its own. */
static void add_name(struct words *names, const char *text, const char *what)
{
	char *copy = xstrdup(text);
	const char *name = parse_trim(copy);

	if (!*name)
		cli_usage("%s needs %s", cli_option_name(), what);
	add_word(names, name);
	free(copy);
}

static void add_cgroup(struct words *paths, const char *text)
{
	char **last, *tidy;

	add_name(paths, text, "a cgroup's path");
	last = &paths->list[paths->count - 1];
	tidy = cgroup_path_tidy(*last);
	if (!tidy)
		out_of_memory();
	free(*last);
	*last = tidy;
}

void source_option(struct source *source, int option, const char *argument)
{
	const bool back = option == OPT_SINCE || option == OPT_UNTIL;
	const enum moment_origin origin = back ? MOMENT_BACK_FROM_NOW : MOMENT_FROM_START;

	switch (option) {
	case OPT_EVENT:
		add_patterns(source, argument);
		break;
	case OPT_PID:
		if (!add_ids(&source->pids, &source->nr_pids, argument))
			cli_usage("--pid takes process ids such as 1234 or 1234,1240, not '%s'",
				  argument);
		break;
	case OPT_TID:
		if (!add_ids(&source->tids, &source->nr_tids, argument))
			cli_usage("--tid takes thread ids such as 1234 or 1234,1240, not '%s'",
				  argument);
		break;
	case OPT_COMM:
		add_name(&source->comms, argument, "a program's name");
		break;
	case OPT_CGROUP:
		add_cgroup(&source->cgroups, argument);
		break;
	case OPT_CONTAINER:
		add_name(&source->containers, argument, "the name of a container, a pod or a unit");
		break;
	case OPT_ONLY_COMMAND:
		source->command_only = true;
		break;
	case OPT_NO_STACKS:
		source->no_stacks = true;
		break;
	case OPT_DURATION:
		source->duration = cli_duration("--duration", argument, NS_PER_S);
		if (!source->duration)
			cli_usage("--duration must be more than 0");
		break;
	case OPT_BUFFER_SIZE:
		source->buffer_size = cli_size("--buffer-size", argument, ETAP_MIN_BUFFER_SIZE,
					       ETAP_MAX_BUFFER_SIZE);
		break;
	case OPT_FROM:
	case OPT_SINCE:
		source->first = cli_moment(cli_option_name(), argument, origin);
		break;
	case OPT_TO:
	case OPT_UNTIL:
		source->last = cli_moment(cli_option_name(), argument, origin);
		break;
	default:
		cli_die("%s is listed for this command, but nothing reads it", cli_option_name());
	}
}

void source_operands(struct source *source, int count, char **operands)
{
	if (count > 1)
		cli_usage("give one recording, not also '%s'; a command goes after --",
			  operands[1]);
	if (count && source->command)
		cli_usage("give either a recording or a command, not both");
	if (count)
		source->file = operands[0];
}

static bool is_recording(const char *path)
{
	struct trace *trace = NULL;
	struct stat status;
	const bool opens =
		!stat(path, &status) && S_ISREG(status.st_mode) && !trace_open_file(&trace, path);

	trace_close(trace);
	return opens;
}

void source_default_to_file(struct source *source)
{
	if (source->file)
		return;
	/* "--" also ends the options before a recording whose name starts with a dash. */
	if (source->command && !source->command[1] && is_recording(source->command[0])) {
		source->file = source->command[0];
		source->command = NULL;
		return;
	}
	source->file = SOURCE_DEFAULT_FILE;
	source->record_first = source->command || source->duration;
}

bool source_selects_tasks(const struct source *source)
{
	return source->nr_pids || source->nr_tids || source->comms.count || source->cgroups.count ||
	       source->containers.count;
}

bool source_excludes(const struct source *source, const struct etap_event_def *def)
{
	for (unsigned int i = 0; i < source->excluded.count; i++)
		if (etap_pattern_matches(source->excluded.list[i], def))
			return true;
	return false;
}

bool source_includes(const struct source *source, const struct etap_event_def *def)
{
	bool included = !source->nr_patterns;

	for (unsigned int i = 0; i < source->nr_patterns; i++) {
		included |= etap_pattern_matches(source->patterns[i], def);
		for (size_t j = 0;
		     source_is_default(source->patterns[i]) && source_default_patterns[j]; j++)
			included |= etap_pattern_matches(source_default_patterns[j], def);
	}
	return included && !source_excludes(source, def);
}

bool source_filters_miss(const struct source *source)
{
	const struct trace_meta *meta = trace_meta(source->trace);

	return !trace_counts(source->trace)->read &&
	       (source->to < meta->start || source->from > meta->end ||
		(source_selects_tasks(source) && !trace_filter_finds(source->trace, false)));
}

static uint32_t *copy_ids(const uint32_t *ids, unsigned int count)
{
	return count ? memcpy(xcalloc(count, sizeof(*ids)), ids, count * sizeof(*ids)) : NULL;
}

struct source source_copy(const struct source *model)
{
	struct source copy = *model;

	copy.patterns = copy_words((struct words){ model->patterns, model->nr_patterns }).list;
	copy.excluded = copy_words(model->excluded);
	copy.comms = copy_words(model->comms);
	copy.cgroups = copy_words(model->cgroups);
	copy.containers = copy_words(model->containers);
	copy.pids = copy_ids(model->pids, model->nr_pids);
	copy.tids = copy_ids(model->tids, model->nr_tids);
	return copy;
}

struct source source_for_baseline(const struct source *model, const char *file)
{
	struct source copy = source_copy(model);

	if (model->nr_pids || model->nr_tids)
		cli_usage("ids differ between runs, so with --baseline choose by --comm");
	copy.file = file;
	copy.command = NULL;
	copy.record_first = copy.command_only = false;
	copy.duration = copy.buffer_size = 0;
	return copy;
}

void source_free_options(struct source *source)
{
	free_words(&(struct words){ source->patterns, source->nr_patterns });
	free_words(&source->excluded);
	free_words(&source->comms);
	free_words(&source->cgroups);
	free_words(&source->containers);
	free(source->pids);
	free(source->tids);
	source->patterns = NULL;
	source->pids = source->tids = NULL;
	source->nr_patterns = source->nr_pids = source->nr_tids = 0;
}
