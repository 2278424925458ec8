// SPDX-License-Identifier: MIT
/* Collects call stacks, and turns their addresses into places in files. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/stacks/state.h"
#include "trace/kernel_symbol.h"
#include "trace/limit.h"
#include "util/alloc.h"

#define MAX_SEGMENTS LIMIT(8192)
#define MAX_BUILD_ID 64
#define MAX_PATH 4096

struct stacks *stacks_new(struct trace *trace)
{
	struct stacks *stacks = xcalloc(1, sizeof(*stacks));

	stacks->trace = trace;
	stacks->nr_handles = 1;
	GROW(stacks->handles, stacks->capacity, 1);
	stacks->cache = sym_cache_new();
	if (!stacks->cache)
		out_of_memory();
	return stacks;
}

static void free_space(void *pointer)
{
	struct space *space = pointer;

	free(space->segments);
	free(space);
}

void stacks_free(struct stacks *stacks)
{
	stacks_close_kernel(stacks);
	sym_cache_free(stacks->cache);
	map_free(&stacks->user);
	map_free_with(&stacks->spaces, free_space);
	intern_free(&stacks->addresses);
	intern_free(&stacks->paths);
	intern_free(&stacks->files);
	intern_free(&stacks->texts);
	intern_free(&stacks->sources);
	map_free(&stacks->source_ids);
	free(stacks->handles);
	free(stacks);
}

const char *stacks_keep(struct stacks *stacks, const char *text)
{
	return intern_key(&stacks->texts, xintern(&stacks->texts, text, strlen(text)));
}

static uint32_t new_handle(struct stacks *stacks)
{
	GROW(stacks->handles, stacks->capacity, stacks->nr_handles + 1);
	return stacks->nr_handles++;
}

uint32_t stacks_user(struct stacks *stacks, uint64_t id)
{
	uint32_t handle = map_value(&stacks->user, id);

	if (!handle)
		xmap_insert(&stacks->user, id)->value = handle = new_handle(stacks);
	return handle;
}

uint32_t stacks_path(const struct stacks *stacks, uint32_t handle)
{
	return stacks->handles[handle].path;
}

static struct space *space_of(struct stacks *stacks, uint64_t id)
{
	return xmap_ensure(&stacks->spaces, id, sizeof(struct space));
}

/* How many segments start at or before @address. */
static size_t space_rank(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (space->segments[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct segment *space_find(const struct space *space, uint64_t address)
{
	size_t rank = space_rank(space, address);

	if (!rank || address - space->segments[rank - 1].start >= space->segments[rank - 1].size)
		return NULL;
	return &space->segments[rank - 1];
}

static uint32_t add_file(struct stacks *stacks, const char *path, size_t size, const char *build_id)
{
	char key[MAX_PATH + 2 * MAX_BUILD_ID + 2];
	int length =
		snprintf(key, sizeof(key), "%.*s%c%.*s", size < MAX_PATH ? (int)size : MAX_PATH,
			 path, 0, 2 * MAX_BUILD_ID, build_id);

	return xintern(&stacks->files, key, length);
}

static void add_image(struct stacks *stacks, const struct preloaded *layout,
		      const struct trace_record *record)
{
	struct space *space = space_of(stacks, preloaded_number(layout, record, 0));
	struct trace_bytes path = trace_field_bytes(record, layout->fields[5]);
	struct trace_bytes id = trace_field_bytes(record, layout->fields[6]);
	struct segment segment = { .start = preloaded_number(layout, record, 1),
				   .size = preloaded_number(layout, record, 2),
				   .offset = preloaded_number(layout, record, 3),
				   .bias = preloaded_number(layout, record, 4) };
	size_t rank = space_rank(space, segment.start);
	char hex[2 * MAX_BUILD_ID + 1] = "";

	if (space->count == MAX_SEGMENTS || space_find(space, segment.start))
		return;
	for (size_t i = 0; i < id.size && i < MAX_BUILD_ID; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)id.data)[i]);
	segment.file = add_file(stacks, path.data, path.size, hex);
	GROW(space->segments, space->capacity, space->count + 1);
	memmove(space->segments + rank + 1, space->segments + rank,
		(space->count++ - rank) * sizeof(segment));
	space->segments[rank] = segment;
}

static uint32_t add_text(struct stacks *stacks, const struct trace_record *record,
			 const struct trace_field *field)
{
	const struct trace_bytes text = trace_field_bytes(record, field);

	return xintern(&stacks->texts, text.data, text.size < MAX_PATH ? text.size : MAX_PATH);
}

static void add_source(struct stacks *stacks, const struct preloaded *layout,
		       const struct trace_record *record)
{
	const struct source_frame source = { add_text(stacks, record, layout->fields[2]),
					     add_text(stacks, record, layout->fields[3]),
					     add_text(stacks, record, layout->fields[4]),
					     preloaded_number(layout, record, 1) };

	if (!strcmp(intern_key(&stacks->texts, source.image), PRELOAD_NOTE))
		stacks->note = intern_key(&stacks->texts, source.function);
	else
		xmap_insert(&stacks->source_ids, preloaded_number(layout, record, 0))->value =
			xintern(&stacks->sources, &source, sizeof(source));
}

const char *stacks_runtime_note(const struct stacks *stacks)
{
	return stacks->note;
}

/* @word is a return address, or the id of a source. */
static struct place find_place(const struct stacks *stacks, const struct space *space,
			       uint64_t word)
{
	const uint32_t source = word & PRELOAD_SOURCE ? map_value(&stacks->source_ids, word) : 0;
	const uint64_t address = word - 1;
	const struct segment *segment = space_find(space, address);

	if (source)
		return (struct place){ 0, source, PLACE_SOURCE };
	if (!segment)
		return (struct place){ address, 0, PLACE_NOWHERE };
	return (struct place){ address - segment->start + segment->offset, segment->file,
			       PLACE_FILE };
}

static void add_stack(struct stacks *stacks, const struct preloaded *layout,
		      const struct trace_record *record)
{
	uint32_t number = stacks_user(stacks, preloaded_number(layout, record, 0));
	struct trace_bytes words = trace_field_bytes(record, layout->fields[3]);
	struct handle *handle = &stacks->handles[number];
	struct place path[PRELOAD_MAX_FRAMES + 1];
	size_t count = 0;

	if (handle->settled || words.size < 8)
		return;
	handle->space = space_of(stacks, preloaded_number(layout, record, 1));
	handle->settled = true;
	for (; count < words.size / 8 && count < PRELOAD_MAX_FRAMES; count++) {
		uint64_t word;

		memcpy(&word, (const char *)words.data + 8 * count, 8);
		path[count] = find_place(stacks, handle->space, word);
		handle->settled &= path[count].kind != PLACE_NOWHERE;
	}
	if (count < words.size / 8 || preloaded_number(layout, record, 2))
		path[count++] = (struct place){ .kind = PLACE_CUT };
	handle->path = xintern(&stacks->paths, path, count * sizeof(*path));
}

void stacks_feed(struct stacks *stacks, const struct preloaded *layout,
		 const struct trace_record *record)
{
	if (layout->kind == PRELOADED_IMAGE)
		add_image(stacks, layout, record);
	else if (layout->kind == PRELOADED_STACK)
		add_stack(stacks, layout, record);
	else if (layout->kind == PRELOADED_SOURCE)
		add_source(stacks, layout, record);
}

static uint32_t kernel_text(struct stacks *stacks, uint64_t address, uint64_t time)
{
	const struct trace_name *name = trace_name(stacks->trace, ETAP_NAME_SYMBOL, address, time);
	const char *text = name ? name->data : "";

	/* An address without a symbol is named by its digits. */
	return *text && strncmp(text, "0x", 2) != 0 ? xintern(&stacks->texts, text, strlen(text)) :
						      0;
}

const char *stacks_kernel_symbol(struct stacks *stacks, uint64_t address, uint64_t time)
{
	uint32_t text;

	/* A trace names code by itself, but data only when asked. */
	trace_symbol(stacks->trace, address, time);
	text = kernel_text(stacks, address, time);
	return text ? intern_key(&stacks->texts, text) : NULL;
}

static uint32_t handle_for(struct stacks *stacks, const struct place *path, size_t count)
{
	uint32_t handle = new_handle(stacks);

	stacks->handles[handle].path = xintern(&stacks->paths, path, count * sizeof(*path));
	return handle;
}

uint32_t stacks_kernel(struct stacks *stacks, const struct trace_record *record, uint64_t site,
		       struct etap_slice stack)
{
	struct trace_bytes words = trace_slice(record, stack);
	size_t count = words.size / 8 < PRELOAD_MAX_FRAMES ? words.size / 8 : PRELOAD_MAX_FRAMES;
	uint64_t key[PRELOAD_MAX_FRAMES + 1] = { 0, site }, *handle;
	struct place path[PRELOAD_MAX_FRAMES];

	memcpy(key + 1, words.data, 8 * count);
	if (!count && !site)
		return 0;
	count = count ?: 1;
	/* Another module may come to lie at the same address. */
	key[0] = kernel_text(stacks, key[1], record->time);
	handle = intern_value(&stacks->addresses, xintern(&stacks->addresses, key, 8 * count + 8));
	if (*handle)
		return *handle;
	for (size_t i = 0; i < count; i++)
		path[i] = (struct place){ key[i + 1], kernel_text(stacks, key[i + 1], record->time),
					  PLACE_KERNEL };
	return *handle = handle_for(stacks, path, count);
}

static struct place find_live(struct stacks *stacks, pid_t pid, uint64_t address)
{
	struct sym_space *space = sym_space_new(stacks->cache, pid);
	struct place place = { address, 0, PLACE_NOWHERE };
	struct sym_place found = { 0 };

	if (space && !sym_space_load(space))
		found = sym_space_find(space, address);
	if (found.image && sym_image_path(found.image)[0] == '/') {
		const char *path = sym_image_path(found.image);

		place = (struct place){ found.offset,
					add_file(stacks, path, strlen(path),
						 sym_image_build_id(found.image)),
					PLACE_FILE };
		*intern_value(&stacks->files, place.name) = (uintptr_t)found.image;
	}
	if (space)
		sym_space_free(space);
	return place;
}

uint32_t stacks_address(struct stacks *stacks, const struct trace_record *record, uint64_t address)
{
	const uint64_t key[] = { ~(uint64_t)record->task->process, address };
	struct place place = { address, 0, PLACE_NOWHERE };
	uint64_t *handle;

	handle = intern_value(&stacks->addresses, xintern(&stacks->addresses, key, sizeof(key)));
	if (*handle || !address)
		return *handle;
	if (trace_meta(stacks->trace)->live && record->task->pid)
		place = find_live(stacks, record->task->pid, address - 1);
	return *handle = handle_for(stacks, &place, 1);
}
