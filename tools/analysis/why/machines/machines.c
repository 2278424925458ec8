// SPDX-License-Identifier: MIT
/* The entry points: names machines, pairs each call with its server's view, and explains requests. */
#include <stdlib.h>

#include "analysis/why/machines/model.h"
#include "analysis/why/tree.h"

struct machines *machines_new(unsigned int count)
{
	struct machines *machines = xcalloc(1, sizeof(*machines));

	machines->all = xcalloc(count, sizeof(*machines->all));
	machines->count = count;
	for (unsigned int i = 0; i < count; i++)
		machines->all[i].group = i;
	for (machines->radix = 10; machines->radix <= count;)
		machines->radix *= 10;
	machines->tree = why_tree_new();
	machines->packer = ZSTD_createCCtx();
	machines->unpacker = ZSTD_createDCtx();
	if (!machines->packer || !machines->unpacker)
		out_of_memory();
	return machines;
}

const char *machines_name(struct machines *machines, unsigned int machine, const char *host,
			  const char *label)
{
	struct intern *hosts = &machines->hosts;
	const char *name = host && *host && !intern_find(hosts, host, strlen(host)) ? host : label;

	return machines->all[machine].host = intern_key(hosts, xintern(hosts, name, strlen(name)));
}

unsigned int machines_count(const struct machines *machines)
{
	return machines->count;
}

const char *machines_host(const struct machines *machines, unsigned int machine)
{
	return machines->all[machine].host;
}

static bool is_call(const struct kept *kept)
{
	return kept->peer && kept->client->key;
}

static void claim(struct machines *machines, struct kept *call)
{
	struct kept *served = machines_match(machines, &call->side).served;

	if (served)
		served->claims++;
}

static void unclaim(struct machines *machines, struct kept *kept)
{
	(void)machines;
	kept->claims = 0;
}

static void compare_clocks(struct machines *machines, struct kept *call)
{
	const struct match match = machines_match(machines, &call->side);
	struct passage passage;

	if (!match.served || match.guess)
		return;
	machines_lay_out(machines, &call->side, match.served, &passage);
	if (passage.has_wire)
		machines_compare_clocks(machines, &call->side, &match.served->side, passage.wire);
}

static void take_view(struct kept *call, struct kept *served)
{
	served->caller = served->caller ?: call;
	served->entry.is_servers_view = true;
	call->entry.chosen |= served->entry.chosen;
}

static void pair_up(struct machines *machines, struct kept *call)
{
	struct kept *served = machines_match(machines, &call->side).served;
	struct passage passage;

	if (!served)
		return;
	machines_note_address(machines, &call->side, served);
	machines_lay_out(machines, &call->side, served, &passage);
	take_view(call, served);
	for (unsigned int i = 0; i < passage.count; i++)
		if (passage.legs[i].served)
			take_view(call, passage.legs[i].served);
}

static void count_call(struct machines *machines, struct kept *call)
{
	if (is_call(call))
		machines_count_call(machines, call);
}

static void align(struct machines *machines, struct kept *kept)
{
	kept->entry.time -= machines->all[kept->entry.machine].ahead;
}

static void for_all(struct machines *machines,
		    void (*visit)(struct machines *machines, struct kept *kept))
{
	for (size_t i = 0; i < machines->nr_kept; i++)
		visit(machines, machines->kept[i]);
}

static int by_time(const void *left, const void *right)
{
	const struct machines_entry *a = &(*(struct kept *const *)left)->entry;
	const struct machines_entry *b = &(*(struct kept *const *)right)->entry;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* The joins that need no clock come first, and show the clocks by which datagrams are told apart. */
void machines_join(struct machines *machines)
{
	machines_index(machines);
	for_all(machines, claim);
	for_all(machines, compare_clocks);
	machines_set_clocks(machines);
	for_all(machines, align);
	if (machines->nr_kept)
		qsort(machines->kept, machines->nr_kept, sizeof(struct kept *), by_time);
	machines_index(machines);
	for_all(machines, unclaim);
	for_all(machines, claim);
	for_all(machines, pair_up);
	for_all(machines, count_call);
	machines_sort_links(machines);
}

size_t machines_size(const struct machines *machines)
{
	return machines->nr_kept;
}

const struct machines_entry *machines_entry(const struct machines *machines, size_t index)
{
	return &machines->kept[index]->entry;
}

const struct machines_entry *machines_find(const struct machines *machines, uint64_t number)
{
	const struct kept *kept = machines_kept(machines, number);

	return kept ? &kept->entry : NULL;
}

const struct kept *machines_outermost(const struct machines *machines, uint64_t number)
{
	const struct kept *kept = machines_kept(machines, number);

	for (unsigned int i = 0; kept && kept->caller && i < MAX_HOPS; i++)
		kept = machines_kept(machines, kept->caller->origin) ?: kept->caller;
	return kept;
}

static void go_outermost(const struct machines *machines, uint64_t *number)
{
	const struct kept *outermost = machines_outermost(machines, *number);

	*number = outermost ? outermost->entry.number : *number;
}

static void name_other_end(struct machines *machines, const struct kept *kept,
			   struct why_request *request)
{
	const struct match match = machines_match(machines, &kept->side);
	struct passage passage;

	if (kept->caller)
		request->client = *kept->caller->client;
	if (!match.served)
		return;
	machines_lay_out(machines, &kept->side, match.served, &passage);
	request->server = *match.served->server;
	request->join = (struct why_join){ .request = match.served->entry.number,
					   .wire = passage.wire,
					   .has_wire = passage.has_wire,
					   .guess = match.guess };
	/* Often only one end can read what they say to each other. */
	if (!request->operation.text && match.served->side.operation && !match.guess) {
		struct why_request *served = machines_unpack(machines, match.served);

		request->operation = served->operation;
		free(served);
	}
}

struct why_request *machines_explain(struct machines *machines, const struct machines_entry *entry)
{
	struct kept *kept = machines_kept(machines, entry->number);
	struct why_request *request = machines_unpack(machines, kept);
	const struct kept *parent = machines_kept(machines, request->parent);

	free(machines->explained);
	machines->explained = request;
	if (parent && parent->caller)
		request->parent = parent->caller->entry.number;
	go_outermost(machines, &request->origin);
	go_outermost(machines, &request->root);
	name_other_end(machines, kept, request);
	machines_graft(machines, kept, request);
	why_name_culprit(&machines->shares, request);
	machines_place_culprit(machines, request);
	return request;
}

void machines_free(struct machines *machines)
{
	if (!machines)
		return;
	for (size_t i = 0; i < machines->nr_kept; i++) {
		free(machines->kept[i]->packed);
		free(machines->kept[i]);
	}
	for (size_t i = 0; i < machines->nr_links; i++)
		histogram_free(&machines->links[i].wire);
	map_free(&machines->by_number);
	map_free(&machines->thread_keys);
	intern_free(&machines->hosts);
	intern_free(&machines->texts);
	intern_free(&machines->blocks);
	intern_free(&machines->cgroups);
	intern_free(&machines->limits);
	intern_free(&machines->by_stream);
	intern_free(&machines->addresses);
	ZSTD_freeCCtx(machines->packer);
	ZSTD_freeDCtx(machines->unpacker);
	why_tree_free(machines->tree);
	free(machines->shares.at);
	free(machines->explained);
	free(machines->links);
	free(machines->streams);
	free(machines->datagrams);
	free(machines->kept);
	free(machines->all);
	free(machines);
}
