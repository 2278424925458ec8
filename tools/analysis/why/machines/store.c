// SPDX-License-Identifier: MIT
/* Keeps each request packed, with texts, stacks and numbers that no longer need its analysis. */
#include <stdlib.h>

#include "analysis/why/machines/model.h"

/* Steps are mostly zeros and repeats, which the quickest level finds too. */
#define PACKING_LEVEL 1
/* With a machine's digits after it, a number still fits a script's 53 bits. */
#define MAX_OWN_NUMBER 900000000000ULL
/* Times are kept below this, so that their sums and differences cannot overflow. */
#define MAX_TIME (1ULL << 62)

/* Of the tables of cgroups and of limits. Compared as bytes: it has no padding. */
struct place_key {
	const char *host;
	uint64_t what; /* a cgroup's id, or the address of a limit's text */
};

struct import {
	struct machines *machines;
	uint32_t machine;
	const char *host;
	struct trace *trace;
};

const char *machines_text(struct machines *machines, const char *text)
{
	return text ? intern_key(&machines->texts, xintern(&machines->texts, text, strlen(text))) :
		      NULL;
}

static void take_text(const struct import *import, const char **text)
{
	*text = machines_text(import->machines, *text);
}

uint64_t machines_number(const struct machines *machines, unsigned int machine, uint64_t own)
{
	return own && own <= MAX_OWN_NUMBER ? own * machines->radix + machine + 1 : 0;
}

static void take_number(const struct import *import, uint64_t *number)
{
	*number = machines_number(import->machines, import->machine, *number);
}

static const struct why_stack *take_stack(const struct import *import,
					  const struct why_stack *stack)
{
	const size_t size = sizeof(*stack) + stack->depth * sizeof(*stack->frames);
	struct why_stack *copy = memcpy(xmalloc(size), stack, size);
	struct intern *blocks = &import->machines->blocks;

	for (uint32_t i = 0; i < copy->depth; i++) {
		take_text(import, &copy->frames[i].function);
		take_text(import, &copy->frames[i].file);
	}
	stack = intern_key(blocks, xintern(blocks, copy, size));
	free(copy);
	return stack;
}

/* NULL if there is none yet. */
static const void *place_at(const struct intern *table, const char *host, uint64_t what)
{
	const struct place_key key = { host, what };
	const uint32_t id = intern_find(table, &key, sizeof(key));

	return id ? *(const void **)intern_value(table, id) : NULL;
}

static void set_place(struct intern *table, const char *host, uint64_t what, const void *place)
{
	const struct place_key key = { host, what };

	*(const void **)intern_value(table, xintern(table, &key, sizeof(key))) = place;
}

static void take_cgroup(const struct import *import, uint64_t id, const struct trace_cgroup *cgroup)
{
	struct machines *machines = import->machines;
	const struct trace_cgroup copy = {
		.path = machines_text(machines, cgroup->path),
		.container = machines_text(machines, cgroup->container),
		.pod = machines_text(machines, cgroup->pod),
		.pod_namespace = machines_text(machines, cgroup->pod_namespace),
		.unit = machines_text(machines, cgroup->unit),
	};

	set_place(&machines->cgroups, import->host, id,
		  intern_key(&machines->blocks, xintern(&machines->blocks, &copy, sizeof(copy))));
}

static void take_who(const struct import *import, struct why_who *who)
{
	struct map *keys = &import->machines->thread_keys;
	const struct trace_cgroup *cgroup;
	struct map_slot *slot;

	if (!who->key)
		return;
	slot = xmap_insert(keys, (uint64_t)import->machine << 32 | who->key);
	who->key = slot->value = slot->value ?: keys->count;
	who->host = import->host;
	take_text(import, &who->arguments);
	if (!import->trace || !who->cgroup ||
	    place_at(&import->machines->cgroups, import->host, who->cgroup))
		return;
	cgroup = trace_cgroup(import->trace, who->cgroup);
	if (cgroup)
		take_cgroup(import, who->cgroup, cgroup);
}

static void take_step(const struct import *import, struct why_step *step)
{
	take_number(import, &step->request);
	take_who(import, &step->who);
	take_who(import, &step->other);
	take_who(import, &step->client);
	step->who.host = import->host;
	take_text(import, &step->operation);
	take_text(import, &step->detail);
	take_text(import, &step->span);
	take_text(import, &step->work);
	take_text(import, &step->function);
	step->stack = step->stack ? take_stack(import, step->stack) : NULL;
}

/* The culprit will be found anew. Without a trace, only it says where a thread ran. */
static void take_culprit(const struct import *import, struct why_request *request)
{
	struct machines *machines = import->machines;
	const struct why_culprit *culprit = &request->culprit;
	const struct trace_cgroup cgroup = { .path = culprit->cgroup_limits ? NULL :
									      culprit->cgroup,
					     .container = culprit->container,
					     .pod = culprit->pod,
					     .pod_namespace = culprit->pod_namespace,
					     .unit = culprit->unit };
	const struct trace_cgroup *known =
		place_at(&machines->cgroups, import->host, culprit->who.cgroup);

	if (culprit->who.cgroup && (!known || !known->path))
		take_cgroup(import, culprit->who.cgroup, &cgroup);
	if (culprit->cgroup_limits)
		set_place(&machines->limits, import->host,
			  (uintptr_t)request->steps[culprit->step].detail,
			  machines_text(machines, culprit->cgroup));
	request->culprit = (struct why_culprit){ 0 };
}

void machines_place_culprit(const struct machines *machines, struct why_request *request)
{
	struct why_culprit *culprit = &request->culprit;
	const char *detail = request->steps[culprit->step].detail;
	const char *limited =
		detail ? place_at(&machines->limits, culprit->who.host, (uintptr_t)detail) : NULL;

	why_place_culprit(culprit,
			  place_at(&machines->cgroups, culprit->who.host, culprit->who.cgroup));
	culprit->cgroup = limited ?: culprit->cgroup;
	culprit->cgroup_limits = limited;
}

static void take_request(const struct import *import, struct why_request *request)
{
	take_number(import, &request->number);
	take_number(import, &request->parent);
	take_number(import, &request->root);
	take_number(import, &request->origin);
	take_who(import, &request->client);
	take_who(import, &request->server);
	take_text(import, &request->operation.text);
	take_text(import, &request->operation.protocol);
	take_text(import, &request->operation.status);
	take_text(import, &request->peer);
	request->host = import->host;
	for (uint32_t i = 0; i < request->nr_steps; i++)
		take_step(import, &request->steps[i]);
	for (uint32_t i = 0; i < request->nr_remote_waits; i++) {
		take_text(import, &request->remote_waits[i].name);
		take_text(import, &request->remote_waits[i].operation);
	}
	take_culprit(import, request);
}

static uint64_t on_the_wall(uint64_t time, int64_t to_wall)
{
	return earlier(time + (uint64_t)to_wall, MAX_TIME);
}

struct side machines_side(const struct why_crossing *crossing, uint32_t machine, int64_t to_wall)
{
	struct side side = { .crossing = *crossing, .machine = machine };

	side.crossing.asked = on_the_wall(crossing->asked, to_wall);
	side.crossing.answered =
		later(on_the_wall(crossing->answered, to_wall), side.crossing.asked);
	side.crossing.resent = crossing->resent ? on_the_wall(crossing->resent, to_wall) : 0;
	return side;
}

static const struct why_who *kept_who(struct machines *machines, const struct why_who *who)
{
	const size_t unpadded = offsetof(struct why_who, program) + sizeof(who->program);
	struct why_who copy;

	memset(&copy, 0, sizeof(copy));
	memcpy(&copy, who, unpadded);
	return intern_key(&machines->blocks, xintern(&machines->blocks, &copy, sizeof(copy)));
}

static void pack(struct machines *machines, struct kept *kept, const struct why_request *request)
{
	const size_t size = why_request_size(request), room = ZSTD_compressBound(size);
	void *packed = xmalloc(room);
	const size_t used =
		ZSTD_compressCCtx(machines->packer, packed, room, request, size, PACKING_LEVEL);

	if (ZSTD_isError(used))
		out_of_memory();
	kept->packed = memcpy(xmalloc(used), packed, used);
	kept->packed_size = used;
	free(packed);
}

struct why_request *machines_unpack(struct machines *machines, const struct kept *kept)
{
	const size_t size = ZSTD_getFrameContentSize(kept->packed, kept->packed_size);
	struct why_request *request = xmalloc(size);

	if (ZSTD_decompressDCtx(machines->unpacker, request, size, kept->packed,
				kept->packed_size) != size)
		out_of_memory();
	why_request_moved(request);
	return request;
}

struct machines_entry *machines_add(struct machines *machines, unsigned int machine,
				    const struct why_request *original, int64_t to_wall,
				    struct trace *trace)
{
	const struct import import = { machines, machine, machines->all[machine].host, trace };
	const uint64_t number = machines_number(machines, machine, original->number);
	struct why_request *request;
	struct kept *kept;

	if (!number || !original->nr_steps || machines_kept(machines, number))
		return NULL;
	request = why_request_copy(original);
	take_request(&import, request);
	kept = xmalloc(sizeof(*kept));
	*kept = (struct kept){
		.entry = { .number = number,
			   .own_number = original->number,
			   .time = (int64_t)on_the_wall(request->start, to_wall),
			   .latency = earlier(request->latency, MAX_TIME / 2),
			   .machine = machine },
		.side = machines_side(&request->crossing, machine, to_wall),
		.to_wall = to_wall,
		.origin = request->origin,
		.client = kept_who(machines, &request->client),
		.server = kept_who(machines, &request->server),
		.peer = request->peer,
		.starts_late = request->began_earlier || request->start_unknown,
		.ends_early = !request->crossing.has_reply || request->streamed,
	};
	kept->side.name = machines_text(machines, request->name);
	kept->side.operation = request->operation.text;
	pack(machines, kept, request);
	free(request);
	GROW(machines->kept, machines->kept_capacity, machines->nr_kept + 1);
	machines->kept[machines->nr_kept++] = kept;
	xmap_insert(&machines->by_number, number)->pointer = kept;
	return &kept->entry;
}
