// SPDX-License-Identifier: MIT
/* Finds the database, and reads its verdicts through a filter. */
#include "watch/history.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "profile/control.h"
#include "util/cli.h"
#include "util/privacy.h"

#define STATUS_SECONDS 3
#define STORE_SECONDS 30

static char *find_database(const char *given)
{
	static struct control_message reply;
	const int error = control_ask_usual("status", STATUS_SECONDS, &reply);
	const char *running = error ? "" : control_value(&reply, "database");
	char *dir = given || *running ? xstrdup(given ?: running) : control_own_database();

	if (!given && !*running && (!dir || !store_exists(dir))) {
		free(dir);
		dir = xstrdup(CONTROL_SYSTEM_DATABASE);
	}
	if (!database_is_same(dir, running) || access(dir, R_OK))
		return dir;
	if (!strcmp(control_value(&reply, "watching"), "no") && store_exists(dir))
		cli_warn("etapd is not watching now: %s", control_value(&reply, "why_not"));
	if (control_ask_usual("store", STORE_SECONDS, &reply))
		cli_warn("etapd does not answer, so its latest requests may be missing");
	else if (strcmp(reply.words[0], "ok") != 0)
		cli_warn("the latest requests are missing: %s", reply.words[1]);
	return dir;
}

int history_open(struct history *history, const char *database, const struct verdict_filter *filter)
{
	const struct source *options = filter->tasks;
	struct stat status;

	*history = (struct history){ .filter = filter };
	history->query.since = moment_wall(&options->first);
	history->query.until = moment_wall(&options->last);
	if (history->query.until && history->query.since > history->query.until)
		cli_usage("the start, %s, is later than the end, %s", options->first.text,
			  options->last.text);
	history->query.dir = history->dir = find_database(database);
	privacy_note_input(NULL);
	if (!stat(history->dir, &status) && !S_ISDIR(status.st_mode))
		return cli_error("%s is not a folder; for a recording, leave out --db",
				 history->dir);
	if (access(history->dir, R_OK | X_OK) && errno == EACCES)
		return cli_error("%s: permission denied; run as root or join the group etap",
				 history->dir);
	if (!store_exists(history->dir))
		return cli_error("there are no requests in %s; start `etapd --over auto`, name a "
				 "database with --db, or name a recording",
				 history->dir);
	return 0;
}

static int finish(struct history *history, enum database_status status)
{
	if (history->query.unreadable)
		cli_warn("%s verdicts are damaged, and were left out",
			 COUNT(history->query.unreadable));
	history->query.unreadable = 0;
	return status ? cli_error("%s", history->query.error.text) : 0;
}

struct reading {
	struct history *history;
	void (*verdict)(void *context, const struct verdict *verdict);
	void (*counts)(void *context, int64_t start, int64_t end,
		       const struct service_counts *counts);
	void *context;
};

static void take_verdict(void *context, const struct verdict *verdict)
{
	const struct reading *reading = context;
	struct history *history = reading->history;

	if (!verdict_passes(verdict, history->filter)) {
		history->left_out++;
		return;
	}
	GROW(history->rows, history->capacity, history->count + 1);
	history->rows[history->count++] =
		(struct history_row){ verdict->request.number, verdict_latency(verdict),
				      incidents_add(&history->incidents, verdict) };
	if (reading->verdict)
		reading->verdict(reading->context, verdict);
}

int history_read(struct history *history,
		 void (*visit)(void *context, const struct verdict *verdict), void *context)
{
	struct reading reading = { .history = history, .verdict = visit, .context = context };
	uint64_t *numbers;
	size_t count;
	enum database_status status = store_list(&history->query, &numbers, &count);

	status = status ?: store_read(&history->query, numbers, count, take_verdict, &reading);
	free(numbers);
	return finish(history, status);
}

static void take_counts(void *context, int64_t start, int64_t end,
			const struct service_counts *more)
{
	const struct reading *reading = context;
	struct history *history = reading->history;
	struct overview *totals = &history->totals;
	uint32_t i = 0;

	while (i < totals->nr_services && !service_is(&totals->services[i], more))
		i++;
	if (i == totals->nr_services) {
		GROW(totals->services, history->totals_capacity, i + 1);
		totals->services[totals->nr_services++] = *more;
		totals->services[i].name = owned_add(&totals->owned, xstrdup(more->name));
	} else {
		service_add(&totals->services[i], more);
	}
	if (!history->counted_from || start < history->counted_from)
		history->counted_from = start;
	if (end > history->counted_to)
		history->counted_to = end;
	if (reading->counts)
		reading->counts(reading->context, start, end, more);
}

int history_read_counts(struct history *history,
			void (*visit)(void *context, int64_t start, int64_t end,
				      const struct service_counts *counts),
			void *context)
{
	struct reading reading = { .history = history, .counts = visit, .context = context };

	return finish(history, store_read_counts(&history->query, take_counts, &reading));
}

int history_fetch(struct history *history, const uint64_t *numbers, size_t count,
		  void (*visit)(void *context, const struct verdict *verdict), void *context)
{
	return finish(history, store_read(&history->query, numbers, count, visit, context));
}

void history_close(struct history *history)
{
	free(history->dir);
	free(history->rows);
	incidents_free(&history->incidents);
	free(history->totals.services);
	overview_free(&history->totals);
}
