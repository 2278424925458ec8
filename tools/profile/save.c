// SPDX-License-Identifier: MIT
/* Adds up samples by place, and later names the places and stores the lot as one slice. */
#include <stdlib.h>

#include "util/alloc.h"
#include "profile/epoch.h"
#include "profile/slice.h"

#define PACK_LEVEL 3

void batch_add(struct batch *batch, struct profile_stack *stack, const struct sym_place *places,
	       size_t count)
{
	stack->depth = (uint32_t)count;
	for (size_t i = 0; i < count; i++) {
		uint32_t known = batch->places.count, images = batch->images.count;
		uint32_t id = profile_intern(&batch->places, &places[i], sizeof(*places));

		stack->frames[count - 1 - i] = id;
		if (id <= known)
			continue;
		*intern_value(&batch->places, id) =
			profile_intern(&batch->images, &places[i].image, sizeof(void *));
		if (batch->images.count > images && places[i].image)
			sym_image_get(places[i].image);
	}
	profile_add_stack(&batch->profile, stack, 1);
}

size_t batch_bytes(const struct batch *batch)
{
	return batch->profile.stacks.bytes + batch->profile.strings.bytes + batch->places.bytes;
}

void batch_free(struct batch *batch)
{
	for (uint32_t id = 1; id <= batch->images.count; id++)
		sym_image_put(*(struct sym_image *const *)intern_key(&batch->images, id));
	intern_free(&batch->images);
	intern_free(&batch->places);
	profile_free(&batch->profile);
}

struct saving {
	struct epoch epoch;
	const struct batch *batch;
	sqlite3_stmt *find, *insert;
	struct intern chains; /* the frames of one place */
	uint32_t *chain_of; /* by place */
};

/* An address that the epoch knows needs no second look at debug data, which is slow to load. */
static size_t recall(struct saving *saving, const int64_t key[2], uint32_t frames[SYM_MAX_INLINED])
{
	size_t count;

	epoch_bind(saving->find, key, 2);
	if (!epoch_step(&saving->epoch, saving->find))
		return 0;
	count = (size_t)sqlite3_column_bytes(saving->find, 0) / sizeof(*frames);
	if (!count || count > SYM_MAX_INLINED)
		return 0;
	memcpy(frames, sqlite3_column_blob(saving->find, 0), count * sizeof(*frames));
	for (size_t i = 0; i < count; i++)
		if (!frames[i] || frames[i] > saving->epoch.tables.frames.count ||
		    profile_frame(&saving->epoch.tables, frames[i])->image != key[0])
			return 0;
	return count;
}

static void name_place(struct saving *saving, uint32_t id, uint32_t image, enum sym_detail detail)
{
	const struct sym_place *place = intern_key(&saving->batch->places, id);
	int64_t key[] = { image, (int64_t)place->offset };
	struct profile *tables = &saving->epoch.tables;
	uint32_t frames[SYM_MAX_INLINED];
	size_t count = recall(saving, key, frames);

	if (!count) {
		count = profile_add_place(tables, *place, detail, frames);
		/* Another copy of the image, or a debug file, may yet give it a name. */
		if (!saving->epoch.status &&
		    !(profile_frame(tables, frames[0])->flags & PROFILE_FRAME_UNNAMED)) {
			epoch_bind(saving->insert, key, 2);
			sqlite3_bind_blob(saving->insert, 3, frames, (int)(count * sizeof(*frames)),
					  SQLITE_STATIC);
			epoch_step(&saving->epoch, saving->insert);
		}
	}
	saving->chain_of[id] = profile_intern(&saving->chains, frames, count * sizeof(*frames));
}

/* One image at a time, so that only one's debug data is in memory. */
static void name_places(struct saving *saving, batch_image_fn *before_image, void *context)
{
	const struct batch *batch = saving->batch;
	uint32_t *first = xcalloc(batch->images.count + 1UL, sizeof(*first));
	uint32_t *next = xcalloc(batch->places.count + 1UL, sizeof(*next));

	for (uint32_t id = batch->places.count; id; id--) {
		next[id] = first[*intern_value(&batch->places, id)];
		first[*intern_value(&batch->places, id)] = id;
	}
	for (uint32_t i = 1; !saving->epoch.status && i <= batch->images.count; i++) {
		struct sym_image *image = *(struct sym_image *const *)intern_key(&batch->images, i);
		enum sym_detail detail = before_image ? before_image(context, image) : SYM_LINES;
		uint32_t stored = profile_add_image_of(&saving->epoch.tables, image);

		for (uint32_t id = first[i]; id; id = next[id])
			name_place(saving, id, stored, detail);
		if (image)
			sym_image_unload(image);
	}
	if (before_image)
		before_image(context, NULL);
	free(first);
	free(next);
}

static void name_stack(struct saving *saving, uint32_t id)
{
	const struct profile *batch = &saving->batch->profile;
	const struct profile_stack *raw = profile_stack(batch, id);
	struct profile *tables = &saving->epoch.tables;
	struct profile_stack stack;

	memcpy(&stack, raw, offsetof(struct profile_stack, frames));
	for (size_t i = 0; i < PROFILE_STACK_STRINGS; i++)
		stack.strings[i] =
			profile_add_string(tables, profile_string(batch, raw->strings[i]));
	stack.depth = 0;
	for (uint32_t i = 0; i < raw->depth; i++) {
		uint32_t chain = saving->chain_of[raw->frames[i]];

		profile_push(&stack, intern_key(&saving->chains, chain),
			     intern_size(&saving->chains, chain) / sizeof(uint32_t),
			     raw->depth - i - 1);
	}
	profile_add_stack(tables, &stack, profile_count(batch, id));
}

static void add_slice(struct saving *saving)
{
	const struct profile *batch = &saving->batch->profile;
	struct epoch_slice slice = {
		.start = batch->start,
		.end = batch->end > batch->start ? batch->end :
						   batch->start, /* clocks are set back */
		.hz = saving->batch->hz,
		.samples = (int64_t)batch->samples,
		.lost = (int64_t)batch->lost,
	};
	struct out stacks;

	for (uint32_t id = 1; id <= batch->stacks.count; id++)
		name_stack(saving, id);
	out_memory(&stacks);
	slice_encode(&stacks, &saving->epoch.tables);
	epoch_store_tables(&saving->epoch);
	epoch_add_slice(&saving->epoch, &slice, &stacks, PACK_LEVEL);
	epoch_set(&saving->epoch, "batch", (int64_t)saving->batch->serial);
	out_close(&stacks);
}

enum database_status database_save(const char *dir, const char *name, const struct batch *batch,
				   batch_image_fn *before_image, void *context,
				   struct database_error *error)
{
	struct saving saving = { .batch = batch };
	struct epoch *epoch = &saving.epoch;

	epoch_open(epoch, database_path(dir, name, ""), EPOCH_WRITE, error);
	if (epoch_number(epoch, "SELECT value FROM meta WHERE key = 'batch'") ==
		    (int64_t)batch->serial ||
	    !(batch->profile.samples | batch->profile.lost))
		return epoch_close(epoch);
	epoch_load_tables(epoch);
	saving.find =
		epoch_prepare(epoch, "SELECT frames FROM addresses WHERE image = ? AND offset = ?");
	saving.insert = epoch_prepare(
		epoch, "REPLACE INTO addresses(image, offset, frames) VALUES(?, ?, ?)");
	saving.chain_of = xcalloc(batch->places.count + 1UL, sizeof(*saving.chain_of));
	name_places(&saving, before_image, context);
	sqlite3_finalize(saving.find);
	sqlite3_finalize(saving.insert);
	if (!epoch->status)
		add_slice(&saving);
	intern_free(&saving.chains);
	free(saving.chain_of);
	return epoch_close(epoch);
}
