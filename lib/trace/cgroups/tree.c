// SPDX-License-Identifier: MIT
/* Builds cgroups, with their paths and owners, from a trace's names. */
#include <stdio.h>
#include <stdlib.h>

#include <etap/cgroup.h>

#include "trace/cgroup.h"
#include "trace/cgroups/path.h"
#include "trace/internal.h"

/* Real trees are under ten deep. A bad file may hold a ring of parents. */
#define MAX_DEPTH 64
/* These bound what a bad file can make of a few names. */
#define MAX_CGROUPS (1U << 20)
#define MAX_PATH 4096
/* Shorter runs of hex digits, such as "db" and "cafe", are more likely names. */
#define MIN_ID_PREFIX 6

struct node {
	struct trace_cgroup cgroup;
	char *owner; /* a copy of its NAME_CGROUP_OWNER */
	bool may_have_owner;
	char texts[];
};

/* A cgroup's id is never reused, so any name of it holds for all time. */
static const struct trace_name *latest_name(const struct names *names, uint32_t kind, uint64_t id)
{
	const struct name_history *history = names_history(names, kind, id);

	return history && history->count ? &history->entries[history->count - 1]->name : NULL;
}

/* Copies @text to *@room, and moves that on. An empty text gives NULL. */
static const char *keep(char **room, const char *text)
{
	char *copy = *room;

	*room = stpcpy(copy, text) + 1;
	return *text ? copy : NULL;
}

static struct node *new_node(uint64_t id, const struct trace_cgroup *parent, const char *path)
{
	struct cgroup_origin origin;
	struct node *node;
	char *room;

	cgroup_path_parse(path, &origin);
	node = calloc(1, sizeof(*node) + strlen(path) + strlen(origin.container) +
				 strlen(origin.container_id) + strlen(origin.unit) + 4);
	if (!node)
		return NULL;
	room = node->texts;
	node->cgroup.id = id;
	node->cgroup.parent = parent;
	node->cgroup.path = keep(&room, path);
	node->cgroup.container = keep(&room, origin.container);
	node->cgroup.container_id = keep(&room, origin.container_id);
	node->cgroup.unit = keep(&room, origin.unit);
	node->may_have_owner = origin.container_id[0] || origin.pod_uid[0];
	return node;
}

/* @parent is known already, unless the cgroup is the root. */
static struct node *add_node(struct names *names, uint64_t id, const struct etap_cgroup_name *name,
			     const struct node *parent)
{
	const struct trace_name *tail = latest_name(names, ETAP_NAME_CGROUP_TAIL, id);
	const char *above = parent && parent->cgroup.parent ? parent->cgroup.path : "";
	struct map_slot *slot;
	char path[MAX_PATH];
	struct node *node;
	const int length =
		snprintf(path, sizeof(path), "%s/%.*s%.*s", above, (int)sizeof(name->name),
			 name->name, ETAP_NAME_DATA_SIZE, tail ? (const char *)tail->data : "");

	if (length >= MAX_PATH || names->cgroups.count >= MAX_CGROUPS)
		return NULL;
	node = new_node(id, parent ? &parent->cgroup : NULL, path);
	slot = node ? map_insert(&names->cgroups, id) : NULL;
	if (!slot) {
		free(node);
		return NULL;
	}
	slot->pointer = node;
	return node;
}

/* Climbs to a cgroup that is known, or to the root, and adds those on the way back down. */
static struct node *find_node(struct names *names, uint64_t id)
{
	const struct trace_name *chain[MAX_DEPTH];
	struct node *node = map_get(&names->cgroups, id);
	unsigned int depth = 0;

	for (; id && !node; depth++) {
		const struct trace_name *name = latest_name(names, ETAP_NAME_CGROUP, id);

		if (!name || depth == MAX_DEPTH)
			return NULL;
		chain[depth] = name;
		id = ((const struct etap_cgroup_name *)name->data)->parent;
		node = map_get(&names->cgroups, id);
	}
	while (depth--) {
		node = add_node(names, chain[depth]->key, chain[depth]->data, node);
		if (!node)
			return NULL;
	}
	return node;
}

static void take_owner(const struct names *names, struct node *node)
{
	const char **texts[] = { &node->cgroup.container, &node->cgroup.pod,
				 &node->cgroup.pod_namespace };
	const size_t count = sizeof(texts) / sizeof(texts[0]);
	const struct trace_name *name = latest_name(names, NAME_CGROUP_OWNER, node->cgroup.id);
	const char *text;

	/* Room for NULs that a bad file left out. */
	node->owner = name ? calloc(1, name->size + count) : NULL;
	if (!node->owner)
		return;
	text = memcpy(node->owner, name->data, name->size);
	for (size_t i = 0; i < count; i++, text += strlen(text) + 1) {
		if (*text)
			*texts[i] = text;
	}
}

const struct trace_cgroup *trace_cgroup(struct trace *trace, uint64_t id)
{
	struct node *node = find_node(&trace->names, id);

	for (struct node *at = node; at && at->may_have_owner;
	     at = (struct node *)at->cgroup.parent) {
		if (!at->owner)
			take_owner(&trace->names, at);
	}
	return node ? &node->cgroup : NULL;
}

bool trace_cgroup_within(struct trace *trace, uint64_t id, uint64_t ancestor)
{
	const struct node *node = find_node(&trace->names, id);
	const struct trace_cgroup *cgroup = node ? &node->cgroup : NULL;

	while (cgroup && cgroup->id != ancestor)
		cgroup = cgroup->parent;
	return cgroup || (id && id == ancestor);
}

const char *trace_cgroup_label(const struct trace_cgroup *cgroup)
{
	return cgroup->container ?: cgroup->pod ?: cgroup->unit ?: cgroup->path;
}

static bool is_same(const char *known, const char *name)
{
	return known && !strcasecmp(known, name);
}

/* What follows @start in @text; NULL if it starts otherwise. */
static const char *after(const char *text, const char *start)
{
	return text && start && !strncasecmp(text, start, strlen(start)) ? text + strlen(start) :
									   NULL;
}

bool trace_cgroup_is_called(const struct trace_cgroup *cgroup, const char *name)
{
	const char *rest = after(name, cgroup->pod_namespace);

	if (is_same(cgroup->container, name) || is_same(cgroup->pod, name))
		return true;
	if (rest && *rest == '/' && is_same(cgroup->pod, rest + 1))
		return true;
	if (is_same(cgroup->unit, name) || is_same(after(cgroup->unit, name), ".service"))
		return true;
	return strlen(name) >= MIN_ID_PREFIX && after(cgroup->container_id, name);
}

void names_forget_cgroups(struct names *names)
{
	map_for_each(slot, &names->cgroups) {
		struct node *node = slot->pointer;

		free(node->owner);
		free(node);
	}
	map_free(&names->cgroups);
}
