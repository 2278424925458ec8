// SPDX-License-Identifier: MIT
/* Opens an epoch's file, and reads and writes its tables. */
#include "profile/epoch.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "util/alloc.h"
#include "profile/slice.h"

#define APPLICATION_ID 0x45544150 /* "ETAP" */
#define FORMAT 3 /* raised only by a change that older readers would misread */
#define BUSY_MS 20000
#define TEXT_OF(number) TEXT_OF_(number)
#define TEXT_OF_(number) #number

static const char schema[] =
	"CREATE TABLE meta(key TEXT PRIMARY KEY, value) WITHOUT ROWID;"
	"CREATE TABLE strings(id INTEGER PRIMARY KEY, text TEXT);"
	"CREATE TABLE images(id INTEGER PRIMARY KEY, path, build_id, key, flags);"
	"CREATE TABLE frames(id INTEGER PRIMARY KEY, image, function, file, line, flags);"
	"CREATE TABLE addresses(image, offset, frames BLOB, PRIMARY KEY(image, offset))"
	" WITHOUT ROWID;"
	"CREATE TABLE slices(id INTEGER PRIMARY KEY, start, end, hz, samples, lost, encoding,"
	" stacks BLOB);"
	"PRAGMA application_id = " TEXT_OF(APPLICATION_ID) ";"
							   "PRAGMA user_version = " TEXT_OF(FORMAT);

void epoch_fail(struct epoch *epoch, enum database_status status, const char *why)
{
	if (epoch->status)
		return;
	epoch->status = status;
	snprintf(epoch->error->text, sizeof(epoch->error->text), "%s: %s", epoch->path, why);
}

static void check(struct epoch *epoch, int code)
{
	int system = epoch->db ? sqlite3_system_errno(epoch->db) : 0;

	switch (code & 0xff) {
	case SQLITE_OK:
	case SQLITE_ROW:
	case SQLITE_DONE:
		break;
	case SQLITE_ERROR:
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_CONSTRAINT:
	case SQLITE_TOOBIG:
		epoch_fail(epoch, DATABASE_DAMAGED, "the file is damaged");
		break;
	case SQLITE_FULL:
		epoch_fail(epoch, DATABASE_FAILED, "the disk is full");
		break;
	case SQLITE_CANTOPEN:
	case SQLITE_IOERR:
		epoch_fail(epoch,
			   access(epoch->path, F_OK) && errno == ENOENT ? DATABASE_DAMAGED :
									  DATABASE_FAILED,
			   system ? strerror(system) : sqlite3_errstr(code));
		break;
	default:
		epoch_fail(epoch, DATABASE_FAILED, sqlite3_errstr(code));
	}
}

void epoch_run(struct epoch *epoch, const char *sql)
{
	if (!epoch->status)
		check(epoch, sqlite3_exec(epoch->db, sql, NULL, NULL, NULL));
}

sqlite3_stmt *epoch_prepare(struct epoch *epoch, const char *sql)
{
	sqlite3_stmt *statement = NULL;

	if (!epoch->status)
		check(epoch, sqlite3_prepare_v2(epoch->db, sql, -1, &statement, NULL));
	return statement;
}

void epoch_bind(sqlite3_stmt *statement, const int64_t *values, int count)
{
	sqlite3_reset(statement);
	for (int i = 0; statement && i < count; i++)
		sqlite3_bind_int64(statement, i + 1, values[i]);
}

bool epoch_step(struct epoch *epoch, sqlite3_stmt *statement)
{
	int code = epoch->status ? SQLITE_DONE : sqlite3_step(statement);

	check(epoch, code);
	return code == SQLITE_ROW;
}

int64_t epoch_number(struct epoch *epoch, const char *sql)
{
	sqlite3_stmt *query = epoch_prepare(epoch, sql);
	int64_t number = epoch_step(epoch, query) ? sqlite3_column_int64(query, 0) : 0;

	sqlite3_finalize(query);
	return number;
}

void epoch_set(struct epoch *epoch, const char *key, int64_t value)
{
	sqlite3_stmt *insert = epoch_prepare(epoch, "REPLACE INTO meta(value, key) VALUES(?, ?)");

	epoch_bind(insert, &value, 1);
	sqlite3_bind_text(insert, 2, key, -1, SQLITE_STATIC);
	epoch_step(epoch, insert);
	sqlite3_finalize(insert);
}

void epoch_connect(struct epoch *epoch, char *path, enum epoch_mode mode,
		   struct database_error *error)
{
	/* A reader asks to write too: if it may, it rolls back what a killed writer left. */
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
		    (mode == EPOCH_CREATE ? SQLITE_OPEN_CREATE : 0);

	*epoch = (struct epoch){ .path = path, .error = error };
	check(epoch, sqlite3_open_v2(path, &epoch->db, flags, NULL));
	if (epoch->status)
		return;
	sqlite3_busy_timeout(epoch->db, BUSY_MS);
	/* The file may come from anywhere, and must bring no code of its own. */
	sqlite3_db_config(epoch->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(epoch->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(epoch->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	/* Under systemd no folder for temporary files can be written. */
	epoch_run(epoch, "PRAGMA synchronous = EXTRA; PRAGMA cell_size_check = ON;"
			 "PRAGMA temp_store = MEMORY");
}

void epoch_open(struct epoch *epoch, char *path, enum epoch_mode mode, struct database_error *error)
{
	epoch_connect(epoch, path, mode, error);
	if (epoch->status)
		return;
	epoch_run(epoch, mode == EPOCH_READ ? "BEGIN" : "BEGIN IMMEDIATE");
	if (mode == EPOCH_CREATE)
		epoch_run(epoch, schema);
	if (epoch_number(epoch, "PRAGMA application_id") != APPLICATION_ID)
		epoch_fail(epoch, DATABASE_DAMAGED, "the file is empty or not a profile");
	if (epoch_number(epoch, "PRAGMA user_version") > FORMAT)
		epoch_fail(epoch, DATABASE_DAMAGED, "written by a later ETAP; upgrade to read it");
}

enum database_status epoch_close(struct epoch *epoch)
{
	if (!epoch->status && !sqlite3_get_autocommit(epoch->db))
		epoch_run(epoch, "COMMIT");
	sqlite3_close(epoch->db);
	profile_free(&epoch->tables);
	free(epoch->path);
	return epoch->status;
}

/* SQLite would not notice a changed byte, and that would put a wrong name on samples. */
static int64_t checksum(const struct profile *tables)
{
	const struct intern *parts[] = { &tables->strings, &tables->images, &tables->frames };
	uLong sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		for (uint32_t id = 1; id <= parts[i]->count; id++)
			sum = crc32(sum, intern_key(parts[i], id),
				    (uInt)intern_size(parts[i], id) + 1);
	return (int64_t)sum;
}

static uint32_t column(struct epoch *epoch, sqlite3_stmt *row, int index, uint32_t min,
		       uint32_t max)
{
	int64_t value = sqlite3_column_int64(row, index);

	if (value < min || value > max)
		epoch_fail(epoch, DATABASE_DAMAGED, "its table of names is damaged");
	return (uint32_t)value;
}

static uint32_t load_string(struct epoch *epoch, sqlite3_stmt *row)
{
	return profile_add_string(&epoch->tables, (const char *)sqlite3_column_text(row, 1));
}

static uint32_t load_image(struct epoch *epoch, sqlite3_stmt *row)
{
	struct profile_image image = { column(epoch, row, 1, 0, epoch->strings),
				       column(epoch, row, 2, 0, epoch->strings),
				       column(epoch, row, 3, 0, epoch->strings),
				       column(epoch, row, 4, 0, UINT32_MAX) };

	return profile_add_image(&epoch->tables, &image);
}

static uint32_t load_frame(struct epoch *epoch, sqlite3_stmt *row)
{
	struct profile_frame frame = { column(epoch, row, 1, 1, epoch->images),
				       column(epoch, row, 2, 0, epoch->strings),
				       column(epoch, row, 3, 0, epoch->strings),
				       column(epoch, row, 4, 0, UINT32_MAX),
				       column(epoch, row, 5, 0, UINT32_MAX) };

	return profile_add_frame(&epoch->tables, &frame);
}

/* Rows are distinct and numbered without gaps, so each gets its own number again. */
static uint32_t load_table(struct epoch *epoch, const char *sql,
			   uint32_t (*load)(struct epoch *epoch, sqlite3_stmt *row))
{
	sqlite3_stmt *rows = epoch_prepare(epoch, sql);
	uint32_t count = 0;

	while (epoch_step(epoch, rows)) {
		uint32_t id = load(epoch, rows);

		count++;
		column(epoch, rows, 0, id > count ? id : count, id < count ? id : count);
	}
	sqlite3_finalize(rows);
	return count;
}

void epoch_load_tables(struct epoch *epoch)
{
	epoch->strings = load_table(epoch, "SELECT id, text FROM strings ORDER BY id", load_string);
	epoch->images = load_table(
		epoch, "SELECT id, path, build_id, key, flags FROM images ORDER BY id", load_image);
	epoch->frames = load_table(
		epoch, "SELECT id, image, function, file, line, flags FROM frames ORDER BY id",
		load_frame);
	if (epoch_number(epoch, "SELECT value FROM meta WHERE key = 'checksum'") !=
	    checksum(&epoch->tables))
		epoch_fail(epoch, DATABASE_DAMAGED, "its table of names is damaged");
}

static void store_table(struct epoch *epoch, const char *sql, const struct intern *table,
			uint32_t stored)
{
	sqlite3_stmt *insert = epoch_prepare(epoch, sql);

	for (uint32_t id = stored + 1; !epoch->status && id <= table->count; id++) {
		const uint32_t *words = intern_key(table, id);

		epoch_bind(insert, &(int64_t){ id }, 1);
		if (table == &epoch->tables.strings)
			sqlite3_bind_text(insert, 2, intern_key(table, id), -1, SQLITE_STATIC);
		else
			for (size_t i = 0; i < intern_size(table, id) / sizeof(*words); i++)
				sqlite3_bind_int64(insert, (int)i + 2, words[i]);
		epoch_step(epoch, insert);
	}
	sqlite3_finalize(insert);
}

void epoch_store_tables(struct epoch *epoch)
{
	const struct profile *tables = &epoch->tables;

	store_table(epoch, "INSERT INTO strings(id, text) VALUES(?, ?)", &tables->strings,
		    epoch->strings);
	store_table(epoch,
		    "INSERT INTO images(id, path, build_id, key, flags) VALUES(?, ?, ?, ?, ?)",
		    &tables->images, epoch->images);
	store_table(epoch,
		    "INSERT INTO frames(id, image, function, file, line, flags)"
		    " VALUES(?, ?, ?, ?, ?, ?)",
		    &tables->frames, epoch->frames);
	epoch_set(epoch, "checksum", checksum(tables));
}

bool epoch_take_slice(sqlite3_stmt *row, struct epoch_slice *slice, struct out *stacks)
{
	const void *packed = sqlite3_column_blob(row, 6);

	*slice = (struct epoch_slice){ sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
				       sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
				       sqlite3_column_int64(row, 4), sqlite3_column_int64(row, 5) };
	if (slice->encoding < SLICE_FIRST_ENCODING || slice->encoding > SLICE_ENCODING)
		return false;
	return packed && slice->start > 0 && slice->end >= slice->start && slice->hz > 0 &&
	       slice->hz <= UINT32_MAX && (uint64_t)(slice->samples | slice->lost) < 1ULL << 48 &&
	       slice_unpack(stacks, packed, (size_t)sqlite3_column_bytes(row, 6)) &&
	       (slice->encoding == SLICE_ENCODING ||
		slice_upgrade(stacks, (unsigned int)slice->encoding));
}

void epoch_add_slice(struct epoch *epoch, const struct epoch_slice *slice, const struct out *stacks,
		     int level)
{
	int64_t values[] = { slice->start,   slice->end,  slice->hz,
			     slice->samples, slice->lost, SLICE_ENCODING };
	sqlite3_stmt *insert = epoch_prepare(epoch, "INSERT INTO slices(" EPOCH_SLICE_COLUMNS
						    ") VALUES(?, ?, ?, ?, ?, ?, ?)");
	struct out packed;

	out_memory(&packed);
	slice_pack(&packed, stacks, level);
	epoch_bind(insert, values, ARRAY_SIZE(values));
	sqlite3_bind_blob64(insert, 7, packed.data, out_size(&packed), SQLITE_STATIC);
	epoch_step(epoch, insert);
	sqlite3_finalize(insert);
	out_close(&packed);
	if (epoch_number(epoch, "PRAGMA user_version") < FORMAT)
		epoch_run(epoch, "PRAGMA user_version = " TEXT_OF(FORMAT));
}
