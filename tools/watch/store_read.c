// SPDX-License-Identifier: MIT
/* Reads verdicts and counts from the store, a few at a time. */
#include <stdlib.h>
#include <zstd.h>

#include "trace/clock.h"
#include "util/alloc.h"
#include "watch/store.h"

#define ROWS_AT_A_TIME 256
#define MAX_TEXT (64UL << 20)
/* A provisional verdict is replaced within seconds, unless its daemon was killed. */
#define STALE (60 * (int64_t)NS_PER_S)

/* A column's text, to be freed; NULL if it is damaged. */
static char *unpack(sqlite3_stmt *row, int column, size_t *size)
{
	const void *packed = sqlite3_column_blob(row, column);
	const size_t packed_size = (size_t)sqlite3_column_bytes(row, column);
	char *text;

	*size = ZSTD_getFrameContentSize(packed, packed_size);
	if (*size > MAX_TEXT)
		return NULL;
	text = xmalloc(*size + 1);
	if (ZSTD_decompress(text, *size, packed, packed_size) == *size)
		return text;
	free(text);
	return NULL;
}

enum database_status store_list(struct store_query *query, uint64_t **numbers, size_t *count)
{
	size_t capacity = 0;
	sqlite3_stmt *rows;
	struct epoch file;

	*numbers = NULL;
	*count = 0;
	store_open(&file, query->dir, EPOCH_READ, &query->error);
	rows = epoch_prepare(
		&file, "SELECT id FROM requests WHERE end >= ? AND start <= ? ORDER BY start, id");
	epoch_bind(rows, (int64_t[]){ query->since, query->until ?: INT64_MAX }, 2);
	while (epoch_step(&file, rows)) {
		GROW(*numbers, capacity, *count + 1);
		(*numbers)[(*count)++] = (uint64_t)sqlite3_column_int64(rows, 0);
	}
	sqlite3_finalize(rows);
	return epoch_close(&file);
}

static struct verdict *take_verdict(struct store_query *query, sqlite3_stmt *row)
{
	const char *window = (const char *)sqlite3_column_text(row, 1);
	size_t size;
	char *text = unpack(row, 0, &size);
	struct verdict *verdict = text ? verdict_read(text, size) : NULL;

	free(text);
	query->unreadable += !verdict;
	if (!verdict)
		return NULL;
	if (window && !strchr(window, '/'))
		verdict->saved = owned_add(
			&verdict->owned, xasprintf("%s/" STORE_WINDOWS "/%s", query->dir, window));
	if (verdict->time + (int64_t)verdict->request.latency < wall_ns() - STALE)
		verdict->request.provisional = false;
	return verdict;
}

enum database_status store_read(struct store_query *query, const uint64_t *numbers, size_t count,
				void (*visit)(void *context, const struct verdict *verdict),
				void *context)
{
	enum database_status status = DATABASE_OK;

	for (size_t next = 0; next < count && !status;) {
		struct verdict *verdicts[ROWS_AT_A_TIME];
		size_t taken = 0;
		sqlite3_stmt *row;
		struct epoch file;

		store_open(&file, query->dir, EPOCH_READ, &query->error);
		row = epoch_prepare(&file, "SELECT verdict, name FROM requests LEFT JOIN windows"
					   " ON windows.id = window WHERE requests.id = ?");
		for (; next < count && taken < ROWS_AT_A_TIME && !file.status; next++) {
			epoch_bind(row, (int64_t[]){ (int64_t)numbers[next] }, 1);
			if (epoch_step(&file, row) && (verdicts[taken] = take_verdict(query, row)))
				taken++;
		}
		sqlite3_finalize(row);
		status = epoch_close(&file);
		for (size_t i = 0; i < taken; i++) {
			visit(context, verdicts[i]);
			verdict_free(verdicts[i]);
		}
	}
	return status;
}

struct counts_row {
	int64_t start, end;
	struct overview overview;
};

/* Returns how many it took. *@after is the rowid of the last. */
static size_t take_counts(struct epoch *file, const struct store_query *query, int64_t *after,
			  struct counts_row *taken, size_t room)
{
	sqlite3_stmt *rows =
		epoch_prepare(file, "SELECT rowid, start, end, services FROM counts WHERE rowid > ?"
				    " AND +end > ? AND start <= ? ORDER BY rowid LIMIT ?");
	size_t count = 0;

	epoch_bind(rows,
		   (int64_t[]){ *after, query->since, query->until ?: INT64_MAX, (int64_t)room },
		   4);
	for (; count < room && epoch_step(file, rows); count++) {
		size_t size;
		char *text = unpack(rows, 3, &size);

		*after = sqlite3_column_int64(rows, 0);
		taken[count].start = sqlite3_column_int64(rows, 1);
		taken[count].end = sqlite3_column_int64(rows, 2);
		overview_read(&taken[count].overview, text ?: "", text ? size : 0);
		free(text);
	}
	sqlite3_finalize(rows);
	return count;
}

enum database_status store_read_counts(struct store_query *query,
				       void (*visit)(void *context, int64_t start, int64_t end,
						     const struct service_counts *counts),
				       void *context)
{
	struct counts_row rows[ROWS_AT_A_TIME / 8];
	enum database_status status;
	int64_t after = 0;
	size_t count;

	do {
		struct epoch file;

		store_open(&file, query->dir, EPOCH_READ, &query->error);
		count = take_counts(&file, query, &after, rows, ARRAY_SIZE(rows));
		status = epoch_close(&file);
		for (struct counts_row *row = rows; row < rows + count; row++) {
			for (uint32_t i = 0; i < row->overview.nr_services; i++)
				visit(context, row->start, row->end, &row->overview.services[i]);
			overview_free(&row->overview);
		}
	} while (count == ARRAY_SIZE(rows) && !status);
	return status;
}
