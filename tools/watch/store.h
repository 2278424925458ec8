/* SPDX-License-Identifier: MIT */
/*
 * What etapd remembers of requests: requests.db and the folder windows, beside the profile's epochs.
 * docs/watching.md has the format. Times are nanoseconds since 1970.
 */
#ifndef ETAP_WATCH_STORE_H
#define ETAP_WATCH_STORE_H

#include "profile/epoch.h"
#include "watch/overview.h"

#define STORE_WINDOWS "windows"

/* A verdict as a line, with what the store needs to know of it. */
struct verdict_line {
	uint64_t number, latency;
	int64_t time;
	uint32_t rank;
	bool in_window, provisional;
	size_t size;
	char text[];
};

struct verdict_line *verdict_line_of(const struct verdict *verdict);

/* One window's findings. */
struct store_entry {
	struct verdict_line **lines;
	size_t count;
	uint64_t *withdrawn;
	size_t nr_withdrawn;
	int window; /* or -1 */
};

/* What the services have added to their counts in a stretch of time. */
struct store_counts {
	int64_t start, end;
	struct service_counts *services;
	size_t count;
};

struct store_batch {
	const struct store_entry *entries;
	size_t nr_entries;
	const struct store_counts *counts; /* or NULL */
	int64_t oldest; /* what ended before this goes */
	uint64_t max_bytes;
};

/* ---- store.c ---- */

bool store_exists(const char *dir);
/* Opens requests.db, and begins a transaction. EPOCH_CREATE makes it if it is not there. */
void store_open(struct epoch *file, const char *dir, enum epoch_mode mode,
		struct database_error *error);
/* Of the file and the windows. */
uint64_t store_bytes(const char *dir);
/* The lowest number that no request has had. A damaged file is put aside, with @error saying so. */
enum database_status store_next_number(const char *dir, uint64_t *number,
				       struct database_error *error);
/* All or nothing, but a window that finds no room is left out. Puts a damaged file aside too. */
enum database_status store_save(const char *dir, const struct store_batch *batch,
				struct database_error *error);

/* ---- store_read.c. No lock is held while a visit runs, so a slow reader never holds etapd up. ---- */

struct store_query {
	const char *dir;
	int64_t since, until; /* what overlaps this is read; until 0 means no end */
	uint64_t unreadable; /* out: verdicts that were damaged */
	struct database_error error;
};

/* The numbers of the requests, in order of start; to be freed. */
enum database_status store_list(struct store_query *query, uint64_t **numbers, size_t *count);
/* Shows those of these requests that are there, in this order. */
enum database_status store_read(struct store_query *query, const uint64_t *numbers, size_t count,
				void (*visit)(void *context, const struct verdict *verdict),
				void *context);
enum database_status store_read_counts(struct store_query *query,
				       void (*visit)(void *context, int64_t start, int64_t end,
						     const struct service_counts *counts),
				       void *context);

#endif
