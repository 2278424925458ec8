// SPDX-License-Identifier: MIT
/* Shrinks an epoch as it ages: a stack that recurs all day is in the end stored once. */
#include <stdio.h>

#include "profile/epoch.h"
#include "profile/slice.h"

#define HOURS_KEPT_FOR (2 * DATABASE_DAY)
#define PACK_LEVEL 9
/* A merge takes some twenty times its slices' packed size in memory. Larger groups stay apart. */
#define MAX_MERGED_BYTES (16 << 20)
#define GROUP "start >= ?1 AND start < ?2 AND hz = ?3"

/* The slices that start in [@group[0], @group[1]) and have the rate @group[2] become one. */
static void merge(struct epoch *epoch, const int64_t group[3])
{
	sqlite3_stmt *rows =
		epoch_prepare(epoch, "SELECT " EPOCH_SLICE_COLUMNS " FROM slices WHERE " GROUP);
	sqlite3_stmt *removal = epoch_prepare(epoch, "DELETE FROM slices WHERE " GROUP);
	struct epoch_slice sum = { .start = INT64_MAX, .hz = group[2] }, slice;
	struct out sums[2], stacks;
	int side = 0;

	out_memory(&sums[0]);
	out_memory(&sums[1]);
	out_memory(&stacks);
	epoch_bind(rows, group, 3);
	for (; epoch_step(epoch, rows); side = !side) {
		if (!epoch_take_slice(rows, &slice, &stacks) ||
		    !slice_merge(&sums[!side], &sums[side], &stacks)) {
			epoch_fail(epoch, DATABASE_DAMAGED, "some of its samples are damaged");
			break;
		}
		sum.start = slice.start < sum.start ? slice.start : sum.start;
		sum.end = slice.end > sum.end ? slice.end : sum.end;
		sum.samples += slice.samples;
		sum.lost += slice.lost;
	}
	sqlite3_finalize(rows);
	out_close(&stacks);
	out_close(&sums[!side]);
	epoch_bind(removal, group, 3);
	epoch_step(epoch, removal);
	sqlite3_finalize(removal);
	epoch_add_slice(epoch, &sum, &sums[side], PACK_LEVEL);
	out_close(&sums[side]);
}

/* Leaves one slice for each @period whose slices all ended before @before. */
static void merge_by(struct epoch *epoch, int64_t period, int64_t before)
{
	sqlite3_stmt *find = epoch_prepare(
		epoch, "SELECT start / ?1, hz FROM slices WHERE typeof(start) = 'integer' AND"
		       " typeof(hz) = 'integer' AND start BETWEEN 1 AND ?2 GROUP BY 1, 2"
		       " HAVING count(*) > 1 AND max(end) < ?2 AND sum(length(stacks)) < ?3");
	int64_t values[] = { period, before, MAX_MERGED_BYTES };

	for (epoch_bind(find, values, 3); epoch_step(epoch, find);) {
		int64_t start = sqlite3_column_int64(find, 0) * period;
		int64_t group[] = { start, start + period, sqlite3_column_int64(find, 1) };

		sqlite3_reset(find);
		merge(epoch, group);
	}
	sqlite3_finalize(find);
}

enum database_status database_compact(const char *dir, const char *name, bool closed, int64_t now,
				      struct database_error *error)
{
	int64_t old = now - HOURS_KEPT_FOR;
	struct epoch epoch;

	epoch_open(&epoch, database_path(dir, name, ""), EPOCH_WRITE, error);
	if (closed && epoch_number(&epoch, "SELECT max(end) FROM slices") < old) {
		merge_by(&epoch, INT64_MAX, old);
		if (epoch_number(&epoch, "SELECT 1 FROM addresses"))
			epoch_run(&epoch, "DELETE FROM addresses");
	}
	merge_by(&epoch, DATABASE_HOUR, now - now % DATABASE_HOUR - DATABASE_HOUR);
	/* The open epoch will fill its free pages again. */
	if (closed && epoch_number(&epoch, "PRAGMA freelist_count"))
		epoch_run(&epoch, "COMMIT; VACUUM");
	return epoch_close(&epoch);
}
