// SPDX-License-Identifier: MIT
/* Keeps the paths of the slowest requests, of each kind's slowest, and of a random sample. */
#include "export/report/paths.h"

#include <stdlib.h>

#include "export/report/data.h"
#include "export/report/waterfall.h"
#include "trace/limit.h"
#include "util/xtable.h"

/* A path takes about 250 bytes of the page. */
#define DEFAULT_SLOWEST LIMIT(5000)
#define RANDOM LIMIT(1000)
#define KINDS_WITH_PATH LIMIT(1000)

void paths_init(struct paths *paths, size_t slowest)
{
	*paths = (struct paths){ .slowest.limit = slowest ?: DEFAULT_SLOWEST };
	if (slowest)
		return;
	paths->random.limit = RANDOM;
	paths->nr_kinds = KINDS_WITH_PATH;
	paths->of_kind = xcalloc(paths->nr_kinds, sizeof(*paths->of_kind));
	for (size_t i = 0; i < paths->nr_kinds; i++)
		paths->of_kind[i].limit = 1;
}

static void drop_last(struct paths *paths, struct path_ranking *ranking)
{
	struct waterfall *fall = heap_pop(&ranking->heap).value;

	if (--fall->references)
		return;
	map_remove(&paths->by_number, fall->number);
	waterfall_free(fall);
}

/* Of two with one key, the earlier request stays. */
static void rank(struct paths *paths, struct path_ranking *ranking,
		 const struct why_request *request, uint64_t key)
{
	struct heap_item item = { key, ~request->number, NULL };
	struct waterfall *fall;

	if (ranking->heap.count == ranking->limit) {
		if (!ranking->limit || !heap_precedes(heap_top(&ranking->heap), &item))
			return;
		drop_last(paths, ranking);
	}
	fall = map_get(&paths->by_number, request->number);
	if (!fall) {
		fall = waterfall_new(request);
		xmap_insert(&paths->by_number, request->number)->pointer = fall;
	}
	fall->references++;
	item.value = fall;
	if (!heap_push(&ranking->heap, item))
		out_of_memory();
}

void paths_offer(struct paths *paths, const struct why_request *request, size_t kind)
{
	if (!request->nr_steps || !request->latency)
		return;
	rank(paths, &paths->slowest, request, request->latency);
	/* The golden ratio spreads consecutive numbers evenly, and alike in every run. */
	rank(paths, &paths->random, request, request->number * 0x9e3779b97f4a7c15ULL);
	if (kind < paths->nr_kinds)
		rank(paths, &paths->of_kind[kind], request, request->latency);
}

/* Paths repeat their words and stacks, so each is written once. The index 0 stands for none. */
struct path_writer {
	struct json *json;
	struct intern texts, stacks;
};

static void write_index(struct json *json, struct intern *table, const char *text)
{
	json_u64(json, NULL, text && *text ? xintern(table, text, strlen(text)) : 0);
}

static void write_bar(struct path_writer *writer, const struct waterfall_bar *bar)
{
	struct json *json = writer->json;

	json_array(json, NULL);
	json_u64(json, NULL, bar->depth);
	json_u64(json, NULL, bar->offset);
	json_u64(json, NULL, bar->ns);
	json_u64(json, NULL, bar->cause);
	write_index(json, &writer->texts, bar->text);
	json_u64(json, NULL, bar->request);
	write_index(json, &writer->texts, bar->operation);
	write_index(json, &writer->stacks, bar->stack);
	json_end_array(json);
}

static void write_path(struct path_writer *writer, const struct waterfall *fall)
{
	struct json *json = writer->json;

	json_array(json, NULL);
	json_u64(json, NULL, fall->number);
	json_u64(json, NULL, fall->parent);
	json_u64(json, NULL, fall->culprit_request);
	write_index(json, &writer->texts, fall->title);
	write_index(json, &writer->texts, fall->verdict);
	write_index(json, &writer->texts, fall->payload);
	json_array(json, NULL);
	for (const char *line = fall->remarks, *end; (end = strchr(line, '\n')); line = end + 1)
		json_u64(json, NULL, xintern(&writer->texts, line, end - line));
	json_end_array(json);
	json_array(json, NULL);
	for (size_t i = 0; i < fall->nr_bars; i++)
		write_bar(writer, &fall->bars[i]);
	json_end_array(json);
	json_end_array(json);
}

void paths_write(const struct paths *paths, struct json *json)
{
	struct path_writer writer = { .json = json };
	struct heap in_order = { 0 };

	/* A map's order differs from run to run. */
	map_for_each(slot, &paths->by_number)
		if (!heap_push(&in_order, (struct heap_item){ slot->key, 0, slot->pointer }))
			out_of_memory();
	json_array(json, "paths");
	while (in_order.count)
		write_path(&writer, heap_pop(&in_order).value);
	heap_free(&in_order);
	json_end_array(json);
	json_array(json, "texts");
	json_text(json, NULL, "");
	for (uint32_t id = 1; id <= writer.texts.count; id++)
		data_text(json, NULL, intern_key(&writer.texts, id));
	json_end_array(json);
	json_array(json, "stacks");
	out_str(json_value(json, NULL), "[]");
	for (uint32_t id = 1; id <= writer.stacks.count; id++)
		out_str(json_value(json, NULL), intern_key(&writer.stacks, id));
	json_end_array(json);
	intern_free(&writer.texts);
	intern_free(&writer.stacks);
}

void paths_free(struct paths *paths)
{
	map_for_each(slot, &paths->by_number)
		waterfall_free(slot->pointer);
	map_free(&paths->by_number);
	heap_free(&paths->slowest.heap);
	heap_free(&paths->random.heap);
	for (size_t i = 0; i < paths->nr_kinds; i++)
		heap_free(&paths->of_kind[i].heap);
	free(paths->of_kind);
}
