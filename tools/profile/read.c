// SPDX-License-Identifier: MIT
/* Reads the slices of an epoch into a profile, which may already hold other epochs. */
#include <stdlib.h>

#include "trace/cgroups/path.h"
#include "util/alloc.h"
#include "profile/epoch.h"
#include "profile/slice.h"
#include "profile/unsaved.h"

struct reading {
	const struct profile *from;
	struct profile *to;
	const struct profile_filter *filter;
	uint32_t *frames; /* their numbers in @to, or 0 */
};

static uint32_t copy_string(const struct reading *reading, uint32_t id)
{
	return profile_add_string(reading->to, profile_string(reading->from, id));
}

static uint32_t copy_frame(const struct reading *reading, uint32_t id)
{
	struct profile_frame frame = *profile_frame(reading->from, id);
	struct profile_image image = *profile_image(reading->from, frame.image);

	image.path = copy_string(reading, image.path);
	image.build_id = copy_string(reading, image.build_id);
	image.key = copy_string(reading, image.key);
	frame.image = profile_add_image(reading->to, &image);
	frame.function = copy_string(reading, frame.function);
	frame.file = copy_string(reading, frame.file);
	return profile_add_frame(reading->to, &frame);
}

static bool is_sound(const struct profile *tables, const struct out *stacks, int64_t samples)
{
	struct slice_reader reader;
	uint64_t sum = 0;
	int state;

	slice_start(&reader, stacks);
	while ((state = slice_next(&reader)) > 0) {
		const struct profile_stack *stack = &reader.stack;

		for (size_t i = 0; i < PROFILE_STACK_STRINGS; i++)
			if (stack->strings[i] > tables->strings.count)
				return false;
		for (uint32_t i = 0; i < stack->depth; i++)
			if (!stack->frames[i] || stack->frames[i] > tables->frames.count)
				return false;
		sum += reader.count;
	}
	return !state && sum == (uint64_t)samples;
}

/* The first release dropped pids as it merged slices. Names in brackets are of no process. */
static bool may_have_wanted_pid(const struct reading *reading, const struct profile_stack *stack)
{
	struct profile_filter any_pid;

	if (!reading->filter || !reading->filter->nr_pids || stack->pid ||
	    *profile_string(reading->from, stack->process) == '[')
		return false;
	any_pid = *reading->filter;
	any_pid.nr_pids = 0;
	return profile_wants(&any_pid, reading->from, stack);
}

/* A container whose name was not found goes by the start of its id, as in a recording. */
static uint32_t name_by_id(struct profile *profile, uint32_t cgroup)
{
	struct cgroup_origin origin;

	cgroup_path_parse(profile_string(profile, cgroup), &origin);
	return profile_add_string(profile, origin.container);
}

static void add_stacks(const struct reading *reading, const struct out *stacks, uint32_t hz)
{
	struct slice_reader reader;
	struct profile_stack stack;

	slice_start(&reader, stacks);
	while (slice_next(&reader) > 0) {
		if (may_have_wanted_pid(reading, &reader.stack))
			reading->to->without_pid += reader.count;
		if (!profile_wants(reading->filter, reading->from, &reader.stack))
			continue;
		memcpy(&stack, &reader.stack, profile_stack_size(&reader.stack));
		stack.hz = hz;
		for (size_t i = 0; i < PROFILE_STACK_STRINGS; i++)
			stack.strings[i] = copy_string(reading, stack.strings[i]);
		if (!stack.container)
			stack.container = name_by_id(reading->to, stack.cgroup);
		for (uint32_t i = 0; i < stack.depth; i++) {
			uint32_t *known = &reading->frames[stack.frames[i]];

			if (!*known)
				*known = copy_frame(reading, stack.frames[i]);
			stack.frames[i] = *known;
		}
		profile_add_stack(reading->to, &stack, reader.count);
	}
}

/* What a daemon still held when it ended is lost. */
static void add_unsaved(struct epoch *epoch, const char *dir, const char *name,
			const int64_t window[2], struct profile *profile)
{
	struct unsaved_batch batches[UNSAVED_BATCHES];
	uint64_t last_saved;

	if (!unsaved_read(dir, name, batches))
		return;
	last_saved = (uint64_t)epoch_number(epoch, "SELECT value FROM meta WHERE key = 'batch'");
	for (const struct unsaved_batch *at = batches; at < batches + UNSAVED_BATCHES; at++) {
		const bool in_window = at->end > window[0] && at->start < window[1];

		if (at->serial > last_saved && at->samples && in_window) {
			profile->lost += at->samples;
			profile_cover(profile, at->start, at->end);
		}
	}
}

enum database_status database_read(const char *dir, const char *name,
				   const struct database_query *query, struct profile *profile,
				   struct database_error *error)
{
	int64_t window[] = { query->since, query->until ? query->until : INT64_MAX };
	struct epoch epoch;
	struct reading reading = { &epoch.tables, profile, query->filter, NULL };
	struct epoch_slice slice;
	bool spoilt = false;
	sqlite3_stmt *rows;
	struct out stacks;

	epoch_open(&epoch, database_path(dir, name, ""), EPOCH_READ, error);
	rows = epoch_prepare(&epoch, "SELECT " EPOCH_SLICE_COLUMNS
				     " FROM slices WHERE end > ? AND start < ?");
	epoch_bind(rows, window, 2);
	out_memory(&stacks);
	while (epoch_step(&epoch, rows)) {
		if (!reading.frames) {
			epoch_load_tables(&epoch);
			reading.frames = xcalloc(epoch.frames + 1UL, sizeof(*reading.frames));
		}
		if (epoch.status || !epoch_take_slice(rows, &slice, &stacks) ||
		    !is_sound(&epoch.tables, &stacks, slice.samples)) {
			spoilt = true;
			continue;
		}
		add_stacks(&reading, &stacks, (uint32_t)slice.hz);
		profile_cover(profile, slice.start, slice.end);
		profile->lost += (uint64_t)slice.lost;
	}
	add_unsaved(&epoch, dir, name, window, profile);
	if (spoilt)
		epoch_fail(&epoch, DATABASE_DAMAGED, "some of its samples are damaged");
	sqlite3_finalize(rows);
	out_close(&stacks);
	free(reading.frames);
	return epoch_close(&epoch);
}
