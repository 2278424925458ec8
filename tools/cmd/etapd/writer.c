// SPDX-License-Identifier: MIT
/*
 * Decides when to save, and has a child process do it. Sampling so goes on while the disk is slow,
 * debug data leaves no memory behind, and a binary that crashes libdw costs only its own names.
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon.h"
#include "util/out.h"

#define SAVE_AT_BYTES (8 << 20)
#define MAX_BYTES (2UL * SAVE_AT_BYTES) /* past this, samples are counted as lost */
#define SAVE_AT_IMAGES 1000 /* each holds a file open */
#define RETRY_AFTER (5 * NS_PER_S)
#define STEP_SECONDS 120 /* for one image, or for the database */
#define RESERVE_BYTES (1 << 20) /* several times a usual save with its journal */

struct writer_report {
	const struct sym_image *image; /* being read */
	enum database_status status;
	struct database_error error;
	bool finished; /* the child's exit may still wait for a hung file system */
};

bool writer_is_full(const struct daemon *daemon)
{
	return batch_bytes(&daemon->batch) > MAX_BYTES;
}

static void begin_batch(struct daemon *daemon, uint64_t serial, int64_t now)
{
	daemon->batch = (struct batch){ .hz = daemon->settings.sampling.hz, .serial = serial };
	daemon->batch.profile.start = now;
}

static void expire(const struct daemon *daemon)
{
	const struct settings *settings = &daemon->settings;
	const uint64_t of_requests = daemon->watching.keeper.bytes;
	int64_t now = wall_ns();

	database_expire(settings->database, daemon->epoch,
			settings->keep < (uint64_t)now ? now - (int64_t)settings->keep : 0,
			settings->max_bytes > of_requests ? settings->max_bytes - of_requests : 0);
}

static bool new_epoch(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;

	expire(daemon);
	if (database_new_epoch(daemon->settings.database, wall_ns(), daemon->epoch,
			       &writer->report->error))
		return false;
	if (!unsaved_move(&writer->unsaved, daemon->settings.database, daemon->epoch))
		daemon_log("cannot keep a count of unsaved samples in %s: %m",
			   daemon->settings.database);
	expire(daemon);
	writer->epoch_at = clock_ns(CLOCK_BOOTTIME) + daemon->settings.epoch_every;
	writer->compact_at = 0;
	return true;
}

bool writer_start(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;

	writer->report = mmap(NULL, sizeof(*writer->report), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (writer->report == MAP_FAILED)
		out_of_memory();
	daemon->started = wall_ns();
	begin_batch(daemon, 1, daemon->started);
	writer->save_at = monotonic_ns() + daemon->settings.save_every;
	if (!new_epoch(daemon))
		return !cli_error("cannot start an epoch: %s", writer->report->error.text);
	/* A disk that has too little may have given a part. */
	writer->has_reserve =
		!fallocate(daemon->lock, 0, 0, RESERVE_BYTES) || ftruncate(daemon->lock, 0);
	return true;
}

/* Returns how many samples are in memory alone. */
static uint64_t note_unsaved(struct daemon *daemon)
{
	const struct batch *sealed = &daemon->writer.sealed, *open = &daemon->batch;
	const struct unsaved_batch batches[UNSAVED_BATCHES] = {
		{ sealed->serial, sealed->profile.samples + sealed->profile.lost,
		  sealed->profile.start, sealed->profile.end },
		{ open->serial, open->profile.samples + open->profile.lost, open->profile.start,
		  wall_ns() },
	};

	unsaved_write(&daemon->writer.unsaved, batches);
	daemon->writer.note_at = monotonic_ns() + NS_PER_S;
	return batches[0].samples + batches[1].samples;
}

void writer_end(struct daemon *daemon)
{
	if (daemon->writer.failure[0])
		daemon_log("ending with %s samples unsaved; reports count them as lost",
			   COUNT(note_unsaved(daemon)));
}

static uint64_t *failures_of(struct writer *writer, const struct sym_image *image)
{
	const char *key = sym_image_key(image);

	return intern_value(&writer->troublesome,
			    profile_intern(&writer->troublesome, key, strlen(key)));
}

static enum sym_detail before_image(void *context, struct sym_image *image)
{
	struct writer *writer = context;
	uint64_t failures = image ? *failures_of(writer, image) : 0;

	writer->report->image = image;
	alarm(STEP_SECONDS);
	return failures == 0 ? SYM_LINES : failures == 1 ? SYM_FUNCTIONS : SYM_NO_NAMES;
}

static void compact_all(const struct daemon *daemon)
{
	struct epoch_entry *epochs;
	int count = database_list(daemon->settings.database, &epochs);

	for (int i = 0; i < count; i++) {
		const bool closed = strcmp(epochs[i].name, daemon->epoch) != 0;
		struct database_error error;

		alarm(STEP_SECONDS);
		if (database_compact(daemon->settings.database, epochs[i].name, closed, wall_ns(),
				     &error))
			daemon_log("cannot shrink %s", error.text);
	}
	free(epochs);
}

static _Noreturn void be_child(struct daemon *daemon, pid_t parent)
{
	struct writer *writer = &daemon->writer;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	daemon_leave_to_child(daemon);
	alarm(STEP_SECONDS);
	if (writer->compacting)
		compact_all(daemon);
	else
		writer->report->status =
			database_save(daemon->settings.database, daemon->epoch, &writer->sealed,
				      before_image, writer, &writer->report->error);
	/* Pairs with the load in child_has_ended(). */
	__atomic_store_n(&writer->report->finished, true, __ATOMIC_RELEASE);
	kill(parent, SIGCHLD);
	_exit(0);
}

static void fail(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;

	if (strcmp(writer->failure, writer->report->error.text) != 0)
		daemon_log("cannot save, and will try again: %s", writer->report->error.text);
	memcpy(writer->failure, writer->report->error.text, sizeof(writer->failure));
	writer->save_at = monotonic_ns() + RETRY_AFTER;
	writer->purpose = 0;
	writer->replaced_epoch = false;
	clients_saved(daemon, 0, writer->failure);
	expire(daemon);
	daemon->done = daemon->stop_at && writer->started_at > daemon->stop_at;
}

static void run_child(struct daemon *daemon, bool compacting)
{
	struct writer *writer = &daemon->writer;
	struct writer_report *report = writer->report;
	pid_t parent = getpid(), child;

	*report = (struct writer_report){ .status = DATABASE_FAILED,
					  .error = { "the process that saves was killed" } };
	writer->compacting = compacting;
	writer->started_at = monotonic_ns();
	child = fork();
	if (!child)
		be_child(daemon, parent);
	if (child > 0) {
		writer->child = child;
	} else if (!compacting) {
		snprintf(report->error.text, sizeof(report->error.text), "cannot fork: %m");
		fail(daemon);
	}
}

static void succeed(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;
	uint64_t serial = writer->sealed.serial;

	daemon->saved += writer->sealed.profile.samples;
	batch_free(&writer->sealed);
	malloc_trim(0);
	writer->sealed.serial = 0;
	writer->replaced_epoch = false;
	if (writer->purpose & SAVE_EPOCH && !new_epoch(daemon)) {
		fail(daemon);
		return;
	}
	expire(daemon);
	/* After a failure, what has piled up behind it is due at once. */
	writer->save_at = monotonic_ns() + (writer->failure[0] ? 0 : daemon->settings.save_every);
	writer->failure[0] = 0;
	if (writer->purpose & SAVE_QUIT) {
		unsaved_remove(&writer->unsaved);
		daemon_release(daemon);
		daemon->done = true;
	}
	clients_saved(daemon, serial, NULL);
}

static void child_ended(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;
	const struct writer_report *report = writer->report;

	if (report->status == DATABASE_OK) {
		succeed(daemon);
	} else if (report->image && ++*failures_of(writer, report->image) <= 2) {
		daemon_log("reading the symbols of %s failed; reading less of them from now on",
			   sym_image_path(report->image));
		run_child(daemon, false);
	} else if (report->status == DATABASE_DAMAGED && !writer->replaced_epoch) {
		daemon_log("%s; starting a new epoch", report->error.text);
		writer->replaced_epoch = true;
		if (new_epoch(daemon))
			run_child(daemon, false);
		else
			fail(daemon);
	} else {
		fail(daemon);
	}
}

static unsigned int purpose_due(struct daemon *daemon, uint64_t now)
{
	const struct writer *writer = &daemon->writer;
	unsigned int purpose = clients_want(daemon, 0);
	bool may_try = !writer->failure[0] || now >= writer->save_at;

	if (daemon->stop_at && daemon->read_to >= daemon->stop_at)
		purpose |= SAVE_QUIT;
	if (may_try && clock_ns(CLOCK_BOOTTIME) >= writer->epoch_at)
		purpose |= SAVE_EPOCH;
	if (may_try && (now >= writer->save_at || batch_bytes(&daemon->batch) > SAVE_AT_BYTES ||
			sym_cache_images(daemon->cache) > SAVE_AT_IMAGES))
		purpose |= SAVE_FLUSH;
	return purpose;
}

static void seal(struct daemon *daemon, unsigned int purpose)
{
	struct writer *writer = &daemon->writer;
	int64_t now = wall_ns();

	writer->sealed = daemon->batch;
	writer->sealed.profile.end = now;
	writer->purpose = purpose;
	clients_want(daemon, writer->sealed.serial);
	begin_batch(daemon, writer->sealed.serial + 1, now);
	note_unsaved(daemon);
	sym_cache_trim(daemon->cache);
}

/* Also collects earlier children, which had finished before they could exit. */
static bool child_has_ended(const struct writer *writer)
{
	bool ended = __atomic_load_n(&writer->report->finished, __ATOMIC_ACQUIRE);

	for (pid_t child; (child = waitpid(-1, NULL, WNOHANG)) > 0;)
		ended |= child == writer->child;
	return ended && writer->child;
}

void writer_work(struct daemon *daemon)
{
	struct writer *writer = &daemon->writer;
	uint64_t now = monotonic_ns();
	unsigned int purpose;

	if (daemon->stop_at && writer->has_reserve)
		writer->has_reserve = ftruncate(daemon->lock, 0);
	if (now >= writer->note_at)
		note_unsaved(daemon);
	if (child_has_ended(writer)) {
		writer->child = 0;
		if (!writer->compacting)
			child_ended(daemon);
	}
	if (writer->child || daemon->done)
		return;
	purpose = purpose_due(daemon, now);
	if (purpose & SAVE_QUIT)
		watching_end(daemon);
	if (purpose && !writer->sealed.serial)
		seal(daemon, purpose);
	if (purpose) {
		run_child(daemon, false);
	} else if (now >= writer->compact_at) {
		writer->compact_at = now + DATABASE_HOUR;
		run_child(daemon, true);
	}
}
