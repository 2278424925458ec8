// SPDX-License-Identifier: MIT
/* Adds verdicts, windows and counts to the store, and keeps it within its age and size. */
#include "watch/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>

#include "trace/clock.h"
#include "util/alloc.h"
#include "util/memory_file.h"

#define STORE_NAME "requests"
#define APPLICATION_ID 0x45545251 /* "ETRQ" */
#define FORMAT 1 /* raised only by a change that older readers would misread */
#define MAX_WINDOWS 1000
/* A window is written only if this much stays free. */
#define SPARE_BYTES (4UL << 20)

static const char schema[] =
	"CREATE TABLE requests(id INTEGER PRIMARY KEY AUTOINCREMENT, start, end, rank, window,"
	" verdict BLOB);"
	"CREATE INDEX requests_by_end ON requests(end);"
	"CREATE TABLE windows(id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, end, latency, bytes);"
	"CREATE TABLE counts(start, end, services BLOB);"
	"CREATE INDEX counts_by_end ON counts(end);";

struct verdict_line *verdict_line_of(const struct verdict *verdict)
{
	struct verdict_line *line;
	struct out text;

	out_memory(&text);
	verdict_write(&text, verdict);
	line = xmalloc(sizeof(*line) + out_size(&text));
	*line = (struct verdict_line){ .number = verdict->request.number,
				       .latency = verdict_latency(verdict),
				       .time = verdict->time,
				       .rank = verdict->rank,
				       .provisional = verdict->request.provisional,
				       .size = out_size(&text) };
	memcpy(line->text, text.data, line->size);
	out_close(&text);
	return line;
}

bool store_exists(const char *dir)
{
	char *path = database_path(dir, STORE_NAME, "");
	const bool exists = !access(path, F_OK);

	free(path);
	return exists;
}

void store_open(struct epoch *file, const char *dir, enum epoch_mode mode,
		struct database_error *error)
{
	char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
				APPLICATION_ID, FORMAT);

	epoch_connect(file, database_path(dir, STORE_NAME, ""), mode, error);
	/* It has an effect only on an empty file, which then shrinks as its rows go. */
	if (mode == EPOCH_CREATE && !epoch_number(file, "PRAGMA page_count"))
		epoch_run(file, "PRAGMA auto_vacuum = FULL");
	epoch_run(file, mode == EPOCH_READ ? "BEGIN" : "BEGIN IMMEDIATE");
	if (mode == EPOCH_CREATE && !epoch_number(file, "SELECT count(*) FROM sqlite_schema")) {
		epoch_run(file, schema);
		epoch_run(file, marks);
	}
	if (epoch_number(file, "PRAGMA application_id") != APPLICATION_ID)
		epoch_fail(file, DATABASE_DAMAGED, "the file is damaged");
	if (epoch_number(file, "PRAGMA user_version") > FORMAT)
		epoch_fail(file, DATABASE_FAILED, "a later version of ETAP wrote it");
	free(marks);
}

static int open_windows(const char *dir)
{
	char *path = xasprintf("%s/" STORE_WINDOWS, dir);
	const int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	free(path);
	return folder;
}

static bool is_window(const struct dirent *entry)
{
	const char *dot = strrchr(entry->d_name, '.');

	return !strncmp(entry->d_name, "why-", 4) && dot && !strcmp(dot, ".etap");
}

uint64_t store_bytes(const char *dir)
{
	char *path = database_path(dir, STORE_NAME, "");
	const int folder = open_windows(dir);
	DIR *windows = folder < 0 ? NULL : fdopendir(folder);
	struct stat status;
	uint64_t bytes = stat(path, &status) ? 0 : (uint64_t)status.st_size;

	for (const struct dirent *entry; windows && (entry = readdir(windows));)
		if (is_window(entry) && !fstatat(folder, entry->d_name, &status, 0))
			bytes += (uint64_t)status.st_size;
	if (windows)
		closedir(windows);
	free(path);
	return bytes;
}

/* What can still be read of it is the user's, so it is renamed and not removed. */
static void put_aside(const char *dir, struct database_error *error)
{
	char *path = database_path(dir, STORE_NAME, ""), *journal = xasprintf("%s-journal", path);
	char *aside = xasprintf("%s.damaged", path);

	unlink(journal);
	if (!rename(path, aside))
		snprintf(error->text, sizeof(error->text), "%s is damaged, and is now %s", path,
			 basename(aside));
	free(path);
	free(journal);
	free(aside);
}

enum database_status store_next_number(const char *dir, uint64_t *number,
				       struct database_error *error)
{
	enum database_status status;
	struct epoch file;

	*number = 1;
	error->text[0] = '\0';
	if (!store_exists(dir))
		return DATABASE_OK;
	store_open(&file, dir, EPOCH_READ, error);
	*number += (uint64_t)epoch_number(
		&file, "SELECT seq FROM sqlite_sequence WHERE name = 'requests'");
	status = epoch_close(&file);
	if (status != DATABASE_DAMAGED)
		return status;
	put_aside(dir, error);
	return DATABASE_OK;
}

static void run_with(struct epoch *file, const char *sql, const int64_t *values, int count)
{
	sqlite3_stmt *statement = epoch_prepare(file, sql);

	epoch_bind(statement, values, count);
	epoch_step(file, statement);
	sqlite3_finalize(statement);
}

/* Runs @insert with @values, and then the packed text. */
static void insert_packed(struct epoch *file, sqlite3_stmt *insert, const int64_t *values,
			  int count, const char *text, size_t size)
{
	const size_t room = ZSTD_compressBound(size);
	char *packed = xmalloc(room);

	epoch_bind(insert, values, count);
	sqlite3_bind_blob64(insert, count + 1, packed, ZSTD_compress(packed, room, text, size, 1),
			    free);
	epoch_step(file, insert);
}

static bool write_window(int folder, const char *name, int window, uint64_t bytes)
{
	struct statvfs disk;
	bool written;
	int fd;

	if (fstatvfs(folder, &disk) || disk.f_bavail * disk.f_frsize < bytes + SPARE_BYTES)
		return false;
	fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0640);
	written = fd >= 0 && !memory_file_copy(window, fd) && !fdatasync(fd);
	if (fd >= 0)
		close(fd);
	return written;
}

/* Returns its id, or 0 if it is not kept. */
static int64_t add_window(struct epoch *file, int folder, const struct store_entry *entry,
			  uint64_t max_bytes)
{
	const struct verdict_line *worst = NULL;
	char stamp[32] = "", name[80];
	sqlite3_stmt *insert;
	struct stat status;

	for (size_t i = 0; i < entry->count; i++)
		if (entry->lines[i]->in_window &&
		    (!worst || entry->lines[i]->latency > worst->latency))
			worst = entry->lines[i];
	if (!worst || fstat(entry->window, &status) || (uint64_t)status.st_size > max_bytes)
		return 0;
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S",
		 gmtime_r(&(time_t){ worst->time / (int64_t)NS_PER_S }, &(struct tm){ 0 }));
	snprintf(name, sizeof(name), "why-%s-%lld.etap", stamp,
		 1 + (long long)epoch_number(
			     file, "SELECT seq FROM sqlite_sequence WHERE name = 'windows'"));
	if (file->status || !write_window(folder, name, entry->window, (uint64_t)status.st_size))
		return 0;
	insert = epoch_prepare(file,
			       "INSERT INTO windows(end, latency, bytes, name) VALUES(?, ?, ?, ?)");
	epoch_bind(insert,
		   (int64_t[]){ worst->time + (int64_t)worst->latency, (int64_t)worst->latency,
				status.st_size },
		   3);
	sqlite3_bind_text(insert, 4, name, -1, SQLITE_STATIC);
	epoch_step(file, insert);
	sqlite3_finalize(insert);
	return sqlite3_last_insert_rowid(file->db);
}

static void add_entry(struct epoch *file, int folder, const struct store_entry *entry,
		      uint64_t max_bytes)
{
	const int64_t window = add_window(file, folder, entry, max_bytes);
	sqlite3_stmt *insert = epoch_prepare(
		file,
		"INSERT INTO requests(id, start, end, rank, window, verdict)"
		" VALUES(?1, ?2, ?3, ?4, max(?5, 0), ?6) ON CONFLICT(id) DO UPDATE SET"
		" start = ?2, end = ?3, rank = ?4, window = iif(?5 < 0, window, ?5), verdict = ?6");

	for (size_t i = 0; i < entry->count; i++) {
		const struct verdict_line *line = entry->lines[i];
		/* One that has only learnt when it ended stays in the window that it had. */
		const int64_t values[] = { (int64_t)line->number, line->time,
					   line->time + (int64_t)line->latency, line->rank,
					   line->in_window ? window : -1 };

		insert_packed(file, insert, values, ARRAY_SIZE(values), line->text, line->size);
	}
	sqlite3_finalize(insert);
	for (size_t i = 0; i < entry->nr_withdrawn; i++)
		run_with(file, "DELETE FROM requests WHERE id = ?",
			 (int64_t[]){ (int64_t)entry->withdrawn[i] }, 1);
}

static void add_counts(struct epoch *file, const struct store_counts *counts)
{
	sqlite3_stmt *insert = epoch_prepare(file, "INSERT INTO counts VALUES(?, ?, ?)");
	struct out text;

	out_memory(&text);
	overview_write(&text, &(struct overview){ .services = counts->services,
						  .nr_services = (uint32_t)counts->count });
	insert_packed(file, insert, (int64_t[]){ counts->start, counts->end }, 2, text.data,
		      out_size(&text));
	sqlite3_finalize(insert);
	out_close(&text);
}

static bool is_too_large(struct epoch *file, uint64_t max_bytes)
{
	const int64_t pages = epoch_number(file, "PRAGMA page_count") -
			      epoch_number(file, "PRAGMA freelist_count");

	return (uint64_t)(pages * epoch_number(file, "PRAGMA page_size")) > max_bytes;
}

/* Each step takes the oldest tenth of its rows. The slowest verdict of each like goes last. */
static void shrink(struct epoch *file, uint64_t max_bytes)
{
	static const char *const steps[] = {
		"DELETE FROM requests WHERE id IN (SELECT id FROM requests WHERE rank > 0 ORDER BY id"
		" LIMIT (SELECT count(*) / 10 + 1 FROM requests))",
		"DELETE FROM counts WHERE rowid IN (SELECT rowid FROM counts ORDER BY rowid"
		" LIMIT (SELECT count(*) / 10 + 1 FROM counts));"
		"DELETE FROM requests WHERE id IN (SELECT id FROM requests ORDER BY id"
		" LIMIT (SELECT count(*) / 10 + 1 FROM requests))",
	};

	for (size_t step = 0; step < ARRAY_SIZE(steps) && is_too_large(file, max_bytes);) {
		const int before = sqlite3_total_changes(file->db);

		epoch_run(file, steps[step]);
		step += sqlite3_total_changes(file->db) == before;
	}
}

/* The windows of the slowest requests stay, as far as they fit. */
static void expire(struct epoch *file, const struct store_batch *batch)
{
	run_with(file, "DELETE FROM requests WHERE end < ?", &batch->oldest, 1);
	run_with(file, "DELETE FROM counts WHERE end < ?", &batch->oldest, 1);
	shrink(file, batch->max_bytes / 2);
	run_with(file,
		 "DELETE FROM windows WHERE end < ?1 OR id IN (SELECT id FROM (SELECT id,"
		 " sum(bytes) OVER worse AS total, count(*) OVER worse AS place FROM windows"
		 " WHERE end >= ?1 WINDOW worse AS (ORDER BY latency DESC, id DESC))"
		 " WHERE total > ?2 OR place > ?3)",
		 (int64_t[]){ batch->oldest, (int64_t)(batch->max_bytes / 2), MAX_WINDOWS }, 3);
}

/* Also those that a killed daemon had written, and had not yet entered. */
static void remove_unlisted_windows(const char *dir)
{
	const int folder = open_windows(dir);
	DIR *windows = folder < 0 ? NULL : fdopendir(folder);
	struct database_error error;
	struct intern listed = { 0 };
	sqlite3_stmt *names;
	struct epoch file;

	if (!windows)
		return;
	store_open(&file, dir, EPOCH_READ, &error);
	names = epoch_prepare(&file, "SELECT name FROM windows WHERE name NOT NULL");
	while (epoch_step(&file, names))
		profile_intern(&listed, sqlite3_column_text(names, 0),
			       strlen((const char *)sqlite3_column_text(names, 0)));
	sqlite3_finalize(names);
	if (!epoch_close(&file)) {
		for (const struct dirent *entry; (entry = readdir(windows));)
			if (is_window(entry) &&
			    !intern_find(&listed, entry->d_name, strlen(entry->d_name)))
				unlinkat(folder, entry->d_name, 0);
	}
	intern_free(&listed);
	closedir(windows);
}

enum database_status store_save(const char *dir, const struct store_batch *batch,
				struct database_error *error)
{
	char *path = xasprintf("%s/" STORE_WINDOWS, dir);
	enum database_status status;
	struct epoch file;
	int folder;

	mkdir(path, 0750);
	free(path);
	folder = open_windows(dir);
	store_open(&file, dir, EPOCH_CREATE, error);
	for (size_t i = 0; i < batch->nr_entries; i++)
		add_entry(&file, folder, &batch->entries[i], batch->max_bytes / 2);
	if (batch->counts && batch->counts->count)
		add_counts(&file, batch->counts);
	expire(&file, batch);
	status = epoch_close(&file);
	if (status == DATABASE_DAMAGED)
		put_aside(dir, error);
	else
		remove_unlisted_windows(dir);
	if (folder >= 0)
		close(folder);
	return status;
}
