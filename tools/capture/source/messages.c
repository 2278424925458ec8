// SPDX-License-Identifier: MIT
/* Says why a source could not be opened, and why its filters found nothing. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <etap/control.h>
#include <etap/pattern.h>

#include "util/options.h"
#include "capture/doctor/diagnose.h"
#include "util/out.h"
#include "util/parse.h"
#include "capture/source/cgroups.h"
#include "capture/source/source.h"

static bool holds_payloads(void)
{
	struct etap_control *control;
	bool holds;

	if (etap_control_open(&control))
		return false;
	holds = pairing_info(control).payload;
	etap_control_close(control);
	return holds;
}

int source_explain_module(int error)
{
	struct diagnosis diagnosis;

	if (error == -EPROTO)
		return cli_error(
			"the loaded module is of another version than this etap " ETAP_VERSION
			"; load it again: etap off; rmmod etap && modprobe etap");
	if (error == -ENOMEM)
		out_of_memory();
	if (error == -EPERM && holds_payloads())
		return cli_error("the buffers now hold payloads, which only root may read");
	diagnose_module(&diagnosis, ETAP_CONTROL_DEVICE, error);
	return cli_error("%s; %s", diagnosis.cause, diagnosis.remedy);
}

void source_hint_default_file(const struct source *source)
{
	const bool reads_files = cli_takes(OPT_FROM);

	if (reads_files && !source->command && !source->record_first &&
	    !access(SOURCE_DEFAULT_FILE, R_OK) && !source->duration)
		cli_note("to read the recording here, run: etap %s " SOURCE_DEFAULT_FILE,
			 cli_current()->name);
}

/* The program that unpacks the file, by its first bytes, or NULL. */
static const char *find_unpacker(const char *path)
{
	static const struct {
		const char *magic, *program;
	} known[] = { { "\037\213", "gzip" },
		      { "\050\265\057\375", "zstd" },
		      { "\3757zXZ", "xz" },
		      { "BZh", "bzip2" } };
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) :
					   dup(STDIN_FILENO);
	char start[8] = "";
	const bool readable = fd >= 0 && pread(fd, start, sizeof(start), 0) > 0;

	if (fd >= 0)
		close(fd);
	for (size_t i = 0; readable && i < ARRAY_SIZE(known); i++)
		if (!strncmp(start, known[i].magic, strlen(known[i].magic)))
			return known[i].program;
	return NULL;
}

int source_explain_file(const char *path, int error)
{
	const char *name = strcmp(path, "-") ? path : "standard input";
	const char *unpacker = error == -ENOEXEC ? find_unpacker(path) : NULL;

	if (unpacker)
		return cli_error(
			"%s is compressed; unpack it with `%s -d`, or give - as the file after `%s -dc FILE |`",
			name, unpacker, unpacker);
	if (error == -ENOEXEC)
		return cli_error("%s is not an ETAP recording; `etap record` makes one", name);
	if (error == -ENODATA)
		return cli_error("%s is empty, or cut within its first bytes", name);
	if (error == -EPROTONOSUPPORT)
		return cli_error("%s is in a later format than this etap " ETAP_VERSION " reads",
				 name);
	if (error == -E2BIG)
		return cli_error("%s unpacks to far more than a recording of its size can hold; "
				 "it was not made by `etap record`",
				 name);
	if (error == -ENOENT && !strcmp(path, SOURCE_DEFAULT_FILE))
		return cli_error("there is no %s here; make it with `etap record`, or name a file",
				 name);
	errno = -error;
	return cli_error("%s: %m", name);
}

/* Finds the event or subsystem that a pattern was meant to name. */
struct guess {
	struct cli_suggestion suggestion;
	char *best;
	bool certain;
};

static void offer(struct guess *guess, const struct etap_event_def *def)
{
	char *full = xasprintf("%s.%s", def->subsystem, def->name);
	char *joined = xasprintf("%s_%s", def->subsystem, def->name);
	const char *typed = guess->suggestion.typed, *dot = strchr(typed, '.');

	if (!guess->certain) {
		/* As in switch, sched_switch and sched.sched_switch. */
		guess->certain =
			!strcasecmp(typed, def->name) || !strcasecmp(dot ? dot + 1 : typed, joined);
		cli_suggest(&guess->suggestion, def->subsystem);
		cli_suggest(&guess->suggestion, full);
		if (guess->certain)
			guess->suggestion.best = full;
		if (guess->suggestion.best != guess->best) {
			free(guess->best);
			guess->best = xstrdup(guess->suggestion.best);
			guess->suggestion.best = guess->best;
		}
	}
	free(full);
	free(joined);
}

static int say_no_match(struct guess *guess)
{
	const char *pattern = guess->suggestion.typed;

	if (guess->best)
		cli_error("no event matches '%s'; did you mean '%s'?", pattern, guess->best);
	else
		cli_error("no event matches '%s'; `etap list` shows them all", pattern);
	free(guess->best);
	return 1;
}

int source_explain_pattern(struct etap_control *control, const char *pattern, int error)
{
	struct guess guess = { .suggestion.typed = pattern };

	if (error == -EOPNOTSUPP)
		return cli_error(
			"this kernel cannot provide '%s'; `etap doctor` says what it lacks",
			pattern);
	if (error == -ESHUTDOWN)
		return source_explain_module(error);
	if (error != -ENOENT) {
		errno = -error;
		return cli_error("'%s': %m", pattern);
	}
	for (unsigned int i = 0; control && i < etap_control_event_count(control); i++)
		offer(&guess, etap_control_definition(control, etap_control_event(control, i)));
	return say_no_match(&guess);
}

static bool names_app_events(const char *pattern)
{
	static const char *const subsystems[] = { "user", "heap", "pthread" };
	const size_t length = strcspn(pattern, ".");

	for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++)
		if (length == strlen(subsystems[i]) && !strncasecmp(pattern, subsystems[i], length))
			return true;
	return false;
}

int source_explain_pattern_in(const struct trace *trace, const char *pattern, int error)
{
	struct guess guess = { .suggestion.typed = pattern };

	if (error != -ENOENT || trace_control(trace) || !trace_sees_threads(trace))
		return source_explain_pattern(trace_control(trace), pattern, error);
	if (names_app_events(pattern))
		return producer_lacks(pattern);
	for (unsigned int i = 0; i < trace_event_count(trace); i++)
		offer(&guess, trace_event_at(trace, i)->def);
	return say_no_match(&guess);
}

static void warn_if_unmatched(const struct trace *trace, const char *pattern)
{
	struct guess guess = { .suggestion.typed = pattern };
	unsigned int count = trace_event_count(trace);

	if (source_is_default(pattern))
		return;
	for (unsigned int i = 0; i < count; i++) {
		if (etap_pattern_matches(pattern, trace_event_at(trace, i)->def))
			return;
	}
	for (unsigned int i = 0; i < count; i++)
		offer(&guess, trace_event_at(trace, i)->def);
	if (guess.best)
		cli_warn("no event matched '%s'; did you mean '%s'?", pattern, guess.best);
	else
		cli_warn("no event matched '%s'", pattern);
	free(guess.best);
}

void source_warn_of_filters(const struct source *source)
{
	const struct trace_meta *meta = trace_meta(source->trace);

	for (unsigned int i = 0; i < source->nr_patterns; i++)
		warn_if_unmatched(source->trace, source->patterns[i]);
	for (unsigned int i = 0; i < source->excluded.count; i++)
		warn_if_unmatched(source->trace, source->excluded.list[i]);
	source_warn_of_cgroups(source);
	if (trace_counts(source->trace)->read)
		return;
	if (source->to < meta->start || source->from > meta->end)
		cli_warn("the records run from %.6f to %.6f, outside the time asked for; "
			 "+2s counts from their start",
			 meta->start / 1e9, meta->end / 1e9);
	else if (source->keep_pids || !source_selects_tasks(source) ||
		 trace_filter_finds(source->trace, false))
		return;
	else if (source->nr_pids)
		cli_warn("no record is of process %" PRIu32, source->pids[0]);
	else if (source->nr_tids)
		cli_warn("no record is of thread %" PRIu32, source->tids[0]);
	else if (source->comms.count)
		cli_warn("no record is of a program called '%s'", source->comms.list[0]);
}
