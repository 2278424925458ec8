/* SPDX-License-Identifier: MIT */
/* One open epoch file. After a failure every call does nothing, so only epoch_close() is checked. */
#ifndef ETAP_PROFILE_EPOCH_H
#define ETAP_PROFILE_EPOCH_H

#include <sqlite3.h>

#include "util/out.h"
#include "profile/database.h"

struct epoch {
	sqlite3 *db;
	char *path;
	enum database_status status;
	struct database_error *error;
	struct profile tables; /* its strings, images and frames, under their stored numbers */
	uint32_t strings, images, frames; /* how many of each are stored */
};

struct epoch_slice {
	int64_t start, end, hz, samples, lost;
	int64_t encoding; /* as it was stored */
};

enum epoch_mode {
	EPOCH_READ,
	EPOCH_WRITE,
	EPOCH_CREATE
};

/* Takes over @path, and opens any file of the database. */
void epoch_connect(struct epoch *epoch, char *path, enum epoch_mode mode,
		   struct database_error *error);
/* The same for an epoch, whose transaction it begins. */
void epoch_open(struct epoch *epoch, char *path, enum epoch_mode mode,
		struct database_error *error);
/* Commits, unless something has failed. */
enum database_status epoch_close(struct epoch *epoch);
void epoch_fail(struct epoch *epoch, enum database_status status, const char *why);

void epoch_run(struct epoch *epoch, const char *sql);
sqlite3_stmt *epoch_prepare(struct epoch *epoch, const char *sql);
/* Resets the statement, and gives its first @count parameters these values. */
void epoch_bind(sqlite3_stmt *statement, const int64_t *values, int count);
/* Returns whether there is a row. */
bool epoch_step(struct epoch *epoch, sqlite3_stmt *statement);
/* The first column of the first row, or 0. */
int64_t epoch_number(struct epoch *epoch, const char *sql);
void epoch_set(struct epoch *epoch, const char *key, int64_t value);

void epoch_load_tables(struct epoch *epoch);
/* Stores what was added to @epoch->tables since. */
void epoch_store_tables(struct epoch *epoch);

/* The columns that epoch_take_slice() expects. */
#define EPOCH_SLICE_COLUMNS "start, end, hz, samples, lost, encoding, stacks"
/* False if the row is spoilt or in an unknown encoding. */
bool epoch_take_slice(sqlite3_stmt *row, struct epoch_slice *slice, struct out *stacks);
void epoch_add_slice(struct epoch *epoch, const struct epoch_slice *slice, const struct out *stacks,
		     int level);

#endif
