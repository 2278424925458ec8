// SPDX-License-Identifier: MIT
/* Queues findings, and has a child store them. A disk that is slow or full so holds nothing up. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon.h"
#include "util/worker.h"

#define MAX_LINE_BYTES (8UL << 20)
#define MAX_WINDOW_BYTES (32UL << 20)
#define MAX_WINDOWS 64
#define COUNTS_EVERY (60 * NS_PER_S)
#define EXPIRE_EVERY (3600 * NS_PER_S)
#define RETRY_AFTER (5 * NS_PER_S)
#define JOB_SECONDS 120
/* At the daemon's end. */
#define LAST_JOB_MS 20000

struct keeper_report {
	enum database_status status;
	struct database_error error;
	uint64_t bytes;
};

static uint64_t size_of(int fd)
{
	struct stat status;

	return fd < 0 || fstat(fd, &status) ? 0 : (uint64_t)status.st_size;
}

static void drop_window(struct keeper *keeper, struct store_entry *entry)
{
	keeper->window_bytes -= size_of(entry->window);
	if (entry->window >= 0)
		close(entry->window);
	entry->window = -1;
}

static void remove_entries(struct keeper *keeper, size_t first, size_t count)
{
	for (struct store_entry *at = keeper->entries + first; at < keeper->entries + first + count;
	     at++) {
		drop_window(keeper, at);
		for (size_t i = 0; i < at->count; i++) {
			keeper->line_bytes -= at->lines[i]->size;
			free(at->lines[i]);
		}
		free(at->lines);
		free(at->withdrawn);
	}
	keeper->count -= count;
	if (count)
		memmove(keeper->entries + first, keeper->entries + first + count,
			(keeper->count - first) * sizeof(*keeper->entries));
}

void keeper_add(struct keeper *keeper, const struct findings *findings)
{
	const size_t withdrawn = findings->nr_withdrawn * sizeof(*findings->withdrawn);
	const bool keeps_window = findings->window >= 0 && !findings->provisional &&
				  keeper->window_bytes < MAX_WINDOW_BYTES &&
				  keeper->count < MAX_WINDOWS;
	struct store_entry entry = {
		.lines = xcalloc(findings->count + 1, sizeof(struct verdict_line *)),
		.count = findings->count,
		.withdrawn = withdrawn ?
				     memcpy(xmalloc(withdrawn), findings->withdrawn, withdrawn) :
				     NULL,
		.nr_withdrawn = findings->nr_withdrawn,
		.window = keeps_window ? fcntl(findings->window, F_DUPFD_CLOEXEC, 0) : -1,
	};

	for (size_t i = 0; i < entry.count; i++) {
		entry.lines[i] = verdict_line_of(findings->verdicts[i]);
		entry.lines[i]->in_window = findings->window >= 0;
		keeper->line_bytes += entry.lines[i]->size;
	}
	keeper->window_bytes += size_of(entry.window);
	GROW(keeper->entries, keeper->capacity, keeper->count + 1);
	keeper->entries[keeper->count++] = entry;
	while (keeper->line_bytes > MAX_LINE_BYTES && keeper->count > keeper->in_hand + 1) {
		keeper->unsaved += keeper->entries[keeper->in_hand].count;
		remove_entries(keeper, keeper->in_hand, 1);
	}
}

/* What was added to each service since the store's last counts. */
static struct store_counts new_counts(struct keeper *keeper)
{
	struct store_counts counts = { .start = keeper->counted_at, .end = keeper->counting_at };

	counts.services = xcalloc(keeper->counting.nr_services + 1, sizeof(*counts.services));
	for (uint32_t i = 0; i < keeper->counting.nr_services; i++) {
		struct service_counts *more = &counts.services[counts.count];

		*more = service_since(&keeper->counting.services[i], &keeper->counted);
		counts.count += more->explained || buckets_count(more->buckets);
	}
	/* The clock was set back. */
	if (counts.start > counts.end)
		counts.start = counts.end - (int64_t)COUNTS_EVERY;
	return counts;
}

/* The epochs' rule keeps a few however old they seem, so a clock that leaps ahead empties nothing. */
static int64_t oldest_kept(const struct settings *settings)
{
	const int64_t now = wall_ns();
	int64_t oldest = settings->keep < (uint64_t)now ? now - (int64_t)settings->keep : 0;
	struct epoch_entry *epochs;
	const int count = database_list(settings->database, &epochs);

	for (int i = 0; i < count; i++)
		if (epochs[i].start < oldest)
			oldest = epochs[i].start;
	free(epochs);
	return oldest;
}

static _Noreturn void be_child(struct daemon *daemon, bool with_counts)
{
	struct keeper *keeper = &daemon->watching.keeper;
	const struct store_counts counts = new_counts(keeper);
	const struct store_batch batch = { .entries = keeper->entries,
					   .nr_entries = keeper->count,
					   .counts = with_counts ? &counts : NULL,
					   .oldest = oldest_kept(&daemon->settings),
					   .max_bytes = daemon->settings.max_bytes / 2 };
	struct keeper_report report = { 0 };

	daemon_leave_to_child(daemon);
	report.status = store_save(daemon->settings.database, &batch, &report.error);
	report.bytes = store_bytes(daemon->settings.database);
	worker_exit(keeper->done, &report, sizeof(report));
}

static void start_job(struct daemon *daemon, bool with_counts)
{
	struct watching *watching = &daemon->watching;
	struct keeper *keeper = &watching->keeper;
	const uint64_t now = monotonic_ns();

	overview_free(&keeper->counting);
	keeper->counting_at = with_counts ? wall_ns() : 0;
	if (with_counts && watching->watcher)
		watcher_overview(watching->watcher, &keeper->counting);
	if (with_counts)
		keeper->counts_at = now + (watching->watcher ? COUNTS_EVERY : EXPIRE_EVERY);
	keeper->child = worker_fork(&keeper->done, JOB_SECONDS);
	if (!keeper->child)
		be_child(daemon, with_counts);
	if (keeper->child > 0) {
		keeper->in_hand = keeper->count;
		keeper->jobs++;
	} else {
		keeper->child = 0;
		keeper->retry_at = now + RETRY_AFTER;
	}
}

static void end_job(struct daemon *daemon)
{
	struct keeper *keeper = &daemon->watching.keeper;
	struct keeper_report report;

	if (!worker_collect(keeper->child, keeper->done, &report, sizeof(report)))
		report = (struct keeper_report){ DATABASE_FAILED,
						 { "the process that stores was killed" },
						 keeper->bytes };
	keeper->child = 0;
	keeper->bytes = report.bytes;
	if (report.status && strcmp(keeper->failure, report.error.text) != 0)
		daemon_log("cannot store verdicts, and will try again: %s", report.error.text);
	snprintf(keeper->failure, sizeof(keeper->failure), "%s",
		 report.status ? report.error.text : "");
	if (report.status) {
		keeper->retry_at = monotonic_ns() + RETRY_AFTER;
	} else {
		remove_entries(keeper, 0, keeper->in_hand);
	}
	keeper->in_hand = 0;
	if (!report.status && keeper->counting_at) {
		overview_free(&keeper->counted);
		keeper->counted = keeper->counting;
		keeper->counting = (struct overview){ 0 };
		keeper->counted_at = keeper->counting_at;
	}
	clients_stored(daemon, keeper->jobs, report.status ? keeper->failure : NULL);
}

void keeper_work(struct daemon *daemon, bool child_ended)
{
	struct keeper *keeper = &daemon->watching.keeper;
	const uint64_t now = monotonic_ns();
	bool is_awaited, counts_are_due;

	if (child_ended && keeper->child)
		end_job(daemon);
	if (keeper->child)
		return;
	is_awaited = clients_await_store(daemon, keeper->jobs + 1);
	counts_are_due = is_awaited || now >= keeper->counts_at;
	if (!is_awaited && (now < keeper->retry_at || !(keeper->count || counts_are_due)))
		return;
	if (daemon->watching.watcher || store_exists(daemon->settings.database)) {
		start_job(daemon, counts_are_due);
	} else {
		keeper->counts_at = now + EXPIRE_EVERY;
		clients_stored(daemon, ++keeper->jobs, NULL);
	}
}

static void await_job(struct daemon *daemon)
{
	struct keeper *keeper = &daemon->watching.keeper;

	if (!keeper->child)
		return;
	if (poll(&(struct pollfd){ .fd = keeper->done, .events = POLLIN }, 1, LAST_JOB_MS) <= 0)
		kill(keeper->child, SIGKILL);
	end_job(daemon);
}

void keeper_finish(struct daemon *daemon)
{
	struct keeper *keeper = &daemon->watching.keeper;
	uint64_t unsaved = keeper->unsaved;

	await_job(daemon);
	if (daemon->watching.watcher)
		start_job(daemon, true);
	await_job(daemon);
	for (size_t i = 0; i < keeper->count; i++)
		unsaved += keeper->entries[i].count;
	if (unsaved)
		daemon_log("ending with %s verdicts that could not be stored", COUNT(unsaved));
	remove_entries(keeper, 0, keeper->count);
}
