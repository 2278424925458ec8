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
#include "watch/history_join.h"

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

static int check_folder(const char *dir)
{
	struct stat status;

	if (!stat(dir, &status) && !S_ISDIR(status.st_mode))
		return cli_error("%s is not a folder; for a recording, leave out --db", dir);
	if (access(dir, R_OK | X_OK) && errno == EACCES)
		return cli_error("%s: permission denied; run as root or join the group etap", dir);
	if (!store_exists(dir))
		return cli_error("there are no requests in %s; start `etapd --over auto`, name a "
				 "database with --db, or name a recording",
				 dir);
	return 0;
}

/* @failed is the store that did, or NULL. */
static int finish(struct history *history, const struct store_query *failed)
{
	for (unsigned int i = 0; i < history->nr_stores; i++) {
		struct store_query *store = &history->stores[i];

		if (store->unreadable)
			cli_warn("%s verdicts are damaged, and were left out",
				 COUNT(store->unreadable));
		store->unreadable = 0;
	}
	return failed ? cli_error("%s", failed->error.text) : 0;
}

static int add_store(struct history *history, const char *given)
{
	const char *dir = find_database(given);

	for (unsigned int i = 0; i < history->nr_stores; i++)
		if (database_is_same(history->stores[i].dir, dir))
			cli_usage("%s is given twice", dir);
	history->stores[history->nr_stores++] = (struct store_query){ .dir = dir,
								      .since = history->since,
								      .until = history->until };
	return check_folder(dir);
}

int history_open(struct history *history, struct words databases,
		 const struct verdict_filter *filter)
{
	const struct source *options = filter->tasks;
	int status = 0;

	*history = (struct history){ .filter = filter,
				     .since = moment_wall(&options->first),
				     .until = moment_wall(&options->last) };
	if (history->until && history->since > history->until)
		cli_usage("the start, %s, is later than the end, %s", options->first.text,
			  options->last.text);
	if (databases.count > MAX_MACHINES)
		cli_usage("give at most %d databases", MAX_MACHINES);
	privacy_note_input(NULL);
	history->stores = xcalloc(databases.count + 1, sizeof(*history->stores));
	if (!databases.count)
		return add_store(history, NULL);
	for (unsigned int i = 0; i < databases.count && !status; i++)
		status = add_store(history, databases.list[i]);
	return status || databases.count == 1 ? status : finish(history, history_join(history));
}

struct reading {
	struct history *history;
	void (*verdict)(void *context, const struct verdict *verdict);
	void (*counts)(void *context, int64_t start, int64_t end,
		       const struct service_counts *counts);
	void *context;
	unsigned int store; /* whose counts are read */
};

static void take_if(const struct reading *reading, const struct verdict *verdict, bool passes)
{
	struct history *history = reading->history;

	if (!passes) {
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

static void take_verdict(void *context, const struct verdict *verdict)
{
	const struct reading *reading = context;

	take_if(reading, verdict, verdict_passes(verdict, reading->history->filter));
}

/* A server's view of a call is left to that call, unless it also stands for others like it. */
static void take_joined(void *context, const struct machines_entry *entry,
			const struct verdict *verdict)
{
	const struct reading *reading = context;

	if (!entry->is_servers_view || verdict->alike)
		take_if(reading, verdict,
			entry->chosen || verdict_passes(verdict, reading->history->filter));
}

int history_read(struct history *history,
		 void (*visit)(void *context, const struct verdict *verdict), void *context)
{
	struct reading reading = { .history = history, .verdict = visit, .context = context };
	struct store_query *store = history->stores, *failed = NULL;
	uint64_t *numbers;
	size_t count;

	if (history->machines) {
		numbers = history_joined_list(history, &count);
		failed = history_joined_read(history, numbers, count, take_joined, &reading);
	} else if (store_list(store, &numbers, &count) ||
		   store_read(store, numbers, count, take_verdict, &reading)) {
		failed = store;
	}
	free(numbers);
	return finish(history, failed);
}

static void add_counts(const struct reading *reading, int64_t start, int64_t end,
		       const struct service_counts *more)
{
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

static void take_counts(void *context, int64_t start, int64_t end,
			const struct service_counts *counts)
{
	const struct reading *reading = context;
	const struct machines *machines = reading->history->machines;
	const uint64_t ahead = (uint64_t)history_clock(reading->history, reading->store);
	char *name = service_on_host(counts->name,
				     machines ? machines_host(machines, reading->store) : NULL);
	struct service_counts named = *counts;

	named.name = name;
	add_counts(reading, (int64_t)(start - ahead), (int64_t)(end - ahead), &named);
	free(name);
}

int history_read_counts(struct history *history,
			void (*visit)(void *context, int64_t start, int64_t end,
				      const struct service_counts *counts),
			void *context)
{
	struct reading reading = { .history = history, .counts = visit, .context = context };

	for (; reading.store < history->nr_stores; reading.store++)
		if (store_read_counts(&history->stores[reading.store], take_counts, &reading))
			return finish(history, &history->stores[reading.store]);
	return finish(history, NULL);
}

static void show_joined(void *context, const struct machines_entry *entry,
			const struct verdict *verdict)
{
	const struct reading *reading = context;

	(void)entry;
	reading->verdict(reading->context, verdict);
}

int history_fetch(struct history *history, const uint64_t *numbers, size_t count,
		  void (*visit)(void *context, const struct verdict *verdict), void *context)
{
	struct reading reading = { .history = history, .verdict = visit, .context = context };
	struct store_query *store = history->stores;

	if (history->machines)
		return finish(history,
			      history_joined_read(history, numbers, count, show_joined, &reading));
	return finish(history, store_read(store, numbers, count, visit, context) ? store : NULL);
}

void history_command(const struct history *history, struct out *out)
{
	out_str(out, "etap why");
	for (unsigned int i = 0; i < history->nr_stores; i++) {
		out_str(out, " --db ");
		out_shell_word(out, history->stores[i].dir);
	}
}

void history_close(struct history *history)
{
	for (unsigned int i = 0; i < history->nr_stores; i++)
		free((char *)history->stores[i].dir);
	free(history->stores);
	machines_free(history->machines);
	free(history->rows);
	incidents_free(&history->incidents);
	free(history->totals.services);
	overview_free(&history->totals);
}
