// SPDX-License-Identifier: MIT
/* Keeps the latest copies of stacks, each with its process's mappings, until somebody wants them. */
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/stacks/internal.h"
#include "trace/offload.h"
#include "util/descriptors.h"

#define MAX_KEPT_BYTES (64UL << 20)

struct kept *kept_free(struct kept *kept)
{
	struct kept *next = kept->next;

	for (uint32_t i = 0; i < kept->depth; i++)
		sym_image_put(kept->places[i].image);
	shared_space_put(kept->space);
	free(kept->kernel_text);
	free(kept->copy);
	free(kept);
	return next;
}

void stacks_drop_oldest(struct stacks *stacks)
{
	stacks->bytes -= stacks->oldest->bytes;
	stacks->oldest = kept_free(stacks->oldest);
	if (!stacks->oldest)
		stacks->end = &stacks->oldest;
}

void stacks_append(struct stacks *stacks, struct kept *kept)
{
	while (stacks->oldest && stacks->bytes > MAX_KEPT_BYTES) {
		stacks->evicted += stacks->oldest->dropped ?: 1;
		stacks->evicted_to = stacks->oldest->time;
		stacks_drop_oldest(stacks);
	}
	for (*stacks->end = kept; kept; kept = kept->next) {
		stacks->bytes += kept->bytes;
		stacks->end = &kept->next;
	}
}

static struct kept *append(struct stacks *stacks, uint64_t time, size_t places, size_t more_bytes)
{
	const size_t size = sizeof(struct kept) + places * sizeof(struct sym_place);
	struct kept *kept = xcalloc(1, size);

	kept->time = time;
	kept->bytes = size + more_bytes;
	stacks_append(stacks, kept);
	return kept;
}

/* By vector moves. At this size memcpy() takes a string instruction, which goes byte by byte. */
static void *duplicate(const void *bytes, size_t size)
{
	const size_t step = 256;
	char *copy = xmalloc(size);
	size_t done = 0;

	for (; done + step <= size; done += step)
		memcpy(copy + done, (const char *)bytes + done, step);
	memcpy(copy + done, (const char *)bytes + done, size - done);
	return copy;
}

static void take_copy(void *context, const struct stack_copy *copy, size_t size)
{
	struct stacks *stacks = context;
	const struct heap_item item = { .key = copy->time,
					.tie = size,
					.value = duplicate(copy, size) };

	if (!heap_push(&stacks->fresh, item))
		out_of_memory();
}

static void take_change(void *context, const struct perf_event_header *record)
{
	spaces_queue(&((struct stacks *)context)->spaces, record);
}

static void count_drops(struct stacks *stacks, uint64_t now)
{
	const uint64_t dropped = taps_dropped(stacks->taps);

	if (dropped > stacks->dropped) {
		struct kept *kept = append(stacks, now, 0, 0);

		kept->dropped = dropped - stacks->dropped;
		kept->dropped_since = stacks->counted_at;
		stacks->dropped = dropped;
	}
	stacks->counted_at = now;
}

static bool is_old(const struct stacks *stacks, uint64_t time, uint64_t now)
{
	return time < now && now - time > stacks->options.keep;
}

/* A mapping is recorded before its code runs. So with copies read first, none lacks its mappings. */
void stacks_upkeep(struct stacks *stacks)
{
	const uint64_t now = monotonic_ns();

	while (stacks->oldest && is_old(stacks, stacks->oldest->time, now))
		stacks_drop_oldest(stacks);
	if (is_old(stacks, stacks->evicted_to, now))
		stacks->evicted = 0;
	taps_read_copies(stacks->taps);
	taps_read_changes(stacks->taps);
	while (stacks->fresh.count) {
		const struct heap_item item = heap_pop(&stacks->fresh);
		struct kept *kept = append(stacks, item.key, 0, item.tie);

		spaces_advance(&stacks->spaces, item.key);
		kept->copy = item.value;
		kept->space = spaces_get(&stacks->spaces, &kept->copy->thread);
	}
	spaces_advance(&stacks->spaces, now);
	spaces_tend(&stacks->spaces, now);
	count_drops(stacks, now);
}

void stacks_keep_sample(struct stacks *stacks, const struct sample *sample)
{
	struct kept *kept;

	if (!sample->tid)
		return;
	kept = append(stacks, sample->time, sample->depth, 0);
	kept->tid = sample->tid;
	kept->cpu = sample->cpu;
	kept->flags = sample->flags;
	kept->depth = sample->depth;
	for (size_t i = 0; i < sample->depth; i++) {
		kept->places[i] = sample->places[i];
		if (sample->places[i].image)
			sym_image_get(sample->places[i].image);
	}
}

static uint64_t within_bounds(uint64_t min_wait)
{
	return min_wait ? MAX(min_wait, STACKS_SHORTEST_WAIT) : STACKS_USUAL_WAIT;
}

int stacks_set_min_wait(struct stacks *stacks, uint64_t ns)
{
	stacks->options.min_wait = within_bounds(ns);
	return taps_set_min_wait(stacks->taps, stacks->options.min_wait);
}

int stacks_open(struct stacks **result, const struct stacks_options *options)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));
	const struct taps_readers readers = { stacks, take_copy, take_change };
	int error;

	stacks->options = *options;
	stacks->options.min_wait = within_bounds(options->min_wait);
	stacks->owner = getpid();
	stacks->end = &stacks->oldest;
	stacks->counted_at = monotonic_ns();
	/* Each image is an open file, which may lie on a file system that hangs. */
	allow_all_descriptors();
	offload_enable();
	error = taps_open(&stacks->taps, &stacks->options, &readers);
	if (error) {
		free(stacks);
		return error;
	}
	spaces_start(&stacks->spaces, options->cache, stacks->taps);
	*result = stacks;
	return 0;
}

void stacks_close(struct stacks *stacks)
{
	if (!stacks)
		return;
	taps_close(stacks->taps);
	while (stacks->oldest)
		stacks_drop_oldest(stacks);
	spaces_free(&stacks->spaces);
	heap_free(&stacks->fresh);
	free(stacks);
}
