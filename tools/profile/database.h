/* SPDX-License-Identifier: MIT */
/* The profile database: a folder that holds one SQLite file for each epoch. */
#ifndef ETAP_PROFILE_DATABASE_H
#define ETAP_PROFILE_DATABASE_H

#include "profile/profile.h"

#define EPOCH_NAME_SIZE 24
#define DATABASE_ALWAYS_KEPT 3
#define DATABASE_HOUR 3600000000000LL
#define DATABASE_DAY (24 * DATABASE_HOUR)

enum database_status {
	DATABASE_OK,
	DATABASE_FAILED, /* it may work later: the disk is full, or the file is locked */
	DATABASE_DAMAGED, /* missing, spoilt, or of a later format */
};

struct database_error {
	char text[512];
};

struct epoch_entry {
	char name[EPOCH_NAME_SIZE];
	int64_t start; /* of the minute in its name; times are nanoseconds since 1970 */
	unsigned int number; /* within that minute, from 1 */
	unsigned int rank; /* its line in the folder's order, from 1; 0 if it has none */
	uint64_t bytes;
};

/* ---- folder.c ---- */

/* In the order in which they were started; free() the list. Returns how many, or -errno. */
int database_list(const char *dir, struct epoch_entry **epochs);
char *database_path(const char *dir, const char *name, const char *suffix);
/* Whether two paths lead to one folder. */
bool database_is_same(const char *dir, const char *other);
enum database_status database_new_epoch(const char *dir, int64_t now, char name[EPOCH_NAME_SIZE],
					struct database_error *error);
/* Removes epochs that ended before @oldest, and more while the rest exceed @max_bytes. */
void database_expire(const char *dir, const char *current, int64_t oldest, uint64_t max_bytes);

/* ---- read.c ---- */

struct database_query {
	int64_t since, until; /* slices that overlap this are read; until 0 means no end */
	const struct profile_filter *filter; /* or NULL */
};

/* Adds an epoch's samples to @profile. After damage, it has added the slices that were whole. */
enum database_status database_read(const char *dir, const char *name,
				   const struct database_query *query, struct profile *profile,
				   struct database_error *error);

/* ---- save.c ---- */

/* Samples not yet saved. The frames of its stacks are numbers of places. */
struct batch {
	struct profile profile;
	struct intern images; /* pointers, held */
	struct intern places; /* struct sym_place */
	uint32_t hz;
	uint64_t serial; /* rises from batch to batch; an epoch takes each only once */
};

/* @places are innermost first. Fill in @stack but for its frames. */
void batch_add(struct batch *batch, struct profile_stack *stack, const struct sym_place *places,
	       size_t count);
size_t batch_bytes(const struct batch *batch);
void batch_free(struct batch *batch);

/* Called before each image is read, and with NULL afterwards. Returns how much to read of it. */
typedef enum sym_detail batch_image_fn(void *context, struct sym_image *image);

/* Names the batch's places and stores it, all or nothing. It is on disk when this succeeds. */
enum database_status database_save(const char *dir, const char *name, const struct batch *batch,
				   batch_image_fn *before_image, void *context,
				   struct database_error *error);

/* ---- compact.c ---- */

/* Merges an epoch's older slices. Pass @closed for any epoch but the one being written. */
enum database_status database_compact(const char *dir, const char *name, bool closed, int64_t now,
				      struct database_error *error);

#endif
