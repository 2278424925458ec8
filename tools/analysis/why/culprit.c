// SPDX-License-Identifier: MIT
/* Shares a request's latency out among those who finally spent it, and finds who spent most. */
#include "analysis/why/culprit.h"

#include <stdlib.h>

#include "analysis/why/operations.h"

/* The time of one step that has none below it. */
struct share {
	const struct why_who *who;
	const struct why_step *leaf;
	const struct why_step *step; /* that names it: the leaf, or one above that absorbs it */
	const struct why_step *top;
	uint64_t client; /* as client_of() gives it */
	uint8_t cause; /* enum why_cause */
	bool guess;
};

/* What a step hands down to those below it. */
struct above {
	const struct why_step *top, *parent;
	const struct why_step *holder, *collector; /* the nearest lock, and the outermost pause */
	const struct why_step *whole; /* a lock that is to be blamed for all below it, or NULL */
	bool in_whole, guess;
};

static bool absorbs(const struct why_step *step, const struct why_step *leaf)
{
	if (!step->other.key || leaf->state == WHY_LOST)
		return false;
	return why_states[step->state].absorbs & WHY_CAUSE_BIT(leaf->cause);
}

/* A collector's threads that wait for each other's CPUs are still only collecting. */
static bool is_part_of_pause(const struct why_step *pause, const struct why_step *leaf)
{
	bool among_themselves = leaf->state == WHY_RUNNABLE && leaf->other.pid == pause->other.pid;

	return among_themselves || absorbs(pause, leaf);
}

/* Its process, on whichever host. Of a client that is not known, only its request tells it apart. */
static uint64_t client_of(const struct why_step *step)
{
	const char *host = step->client.host;

	if (!step->client.key)
		return step->request << 32;
	return step->client.pid | (host ? intern_hash(host, strlen(host)) << 32 : 0);
}

/*
 * Time on a CPU is named by how it hurt: as the lock that was held or the queue that stood still
 * meanwhile. Whatever a server did for another client counts as the queue.
 */
static struct share share_of(const struct why_step *leaf, const struct above *above)
{
	struct share share = { .who = &leaf->who,
			       .leaf = leaf,
			       .step = leaf,
			       .top = above->top,
			       .client = client_of(leaf),
			       .cause = leaf->cause,
			       .guess = above->guess };
	enum why_state parent = above->parent ? above->parent->state : WHY_STATES;
	bool blames_other = why_states[leaf->state].blame == WHY_BLAME_OTHER && leaf->other.key;

	if (above->whole && above->in_whole && leaf->state != WHY_LOST)
		share.step = above->whole;
	else if (above->collector && is_part_of_pause(above->collector, leaf))
		share.step = above->collector;
	else if (above->holder && absorbs(above->holder, leaf))
		share.step = above->holder;
	if (share.step != leaf || blames_other) {
		share.who = &share.step->other;
		share.cause = why_states[share.step->state].cause;
		if (share.step->state != WHY_LOCKED_OUT || leaf->who.key != share.who->key)
			share.client = 0;
	} else if (parent == WHY_BUSY && why_causes[leaf->cause].own_doing) {
		share.cause = WHY_QUEUED;
	} else if (parent == WHY_LOCKED_OUT && leaf->state == WHY_RUNNING) {
		share.cause = WHY_LOCK;
	}
	return share;
}

/* Adds the shares of @step and of all below it, and returns the step after those. */
/* NOLINTNEXTLINE(misc-no-recursion): the walk bounds the depth */
static const struct why_step *collect(struct shares *shares, const struct why_step *step,
				      const struct why_step *end, struct above above)
{
	const struct why_step *next = step + 1;

	above.guess |= step->guess;
	if (next == end || next->depth <= step->depth) {
		shares->at[shares->count++] = share_of(step, &above);
		return next;
	}
	above.parent = step;
	above.in_whole |= step == above.whole;
	if (step->state == WHY_LOCKED_OUT)
		above.holder = step;
	if (step->state == WHY_COLLECTING && !above.collector)
		above.collector = step;
	while (next < end && next->depth > step->depth)
		next = collect(shares, next, end, above);
	return next;
}

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Either may be NULL, and as a rule both are. */
static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

/* Like processes in one cgroup are one spender, unless their arguments differ. So is each link. */
static int compare_spenders(const struct share *a, const struct share *b)
{
	return compare(a->cause, b->cause)					     ?:
		       compare_texts(a->who->host, b->who->host)		     ?:
		       compare_texts(why_peer_host(a->step), why_peer_host(b->step)) ?:
		       compare(a->who->cgroup, b->who->cgroup)			     ?:
		       strcmp(a->who->program, b->who->program)			     ?:
		       compare_texts(a->who->arguments, b->who->arguments);
}

static int by_spender_and_client(const void *a, const void *b)
{
	const struct share *left = a, *right = b;

	return compare_spenders(left, right)		    ?:
		       compare(left->client, right->client) ?:
		       compare((uintptr_t)left->leaf, (uintptr_t)right->leaf);
}

static int by_pid(const void *a, const void *b)
{
	const struct share *left = a, *right = b;

	return compare(left->who->pid, right->who->pid);
}

/* The shares of one spender. */
struct group {
	struct share *first, *end;
	const struct share *longest; /* of those for the client that had most */
	uint64_t ns, for_client, guessed;
};

static struct group group_at(struct share *first, const struct share *end)
{
	struct group group = { .first = first, .end = first, .longest = first };
	const struct share *longest = first;
	uint64_t for_client = 0;

	for (; group.end < end && !compare_spenders(first, group.end); group.end++) {
		const struct share *share = group.end;

		if (share->client != longest->client)
			for_client = 0;
		if (!for_client || share->leaf->ns > longest->leaf->ns)
			longest = share;
		group.ns += share->leaf->ns;
		group.guessed += share->guess ? share->leaf->ns : 0;
		for_client += share->leaf->ns;
		if (for_client > group.for_client) {
			group.for_client = for_client;
			group.longest = longest;
		}
	}
	return group;
}

static uint32_t count_processes(const struct group *group)
{
	uint32_t count = 1;

	qsort(group->first, group->end - group->first, sizeof(struct share), by_pid);
	for (const struct share *share = group->first + 1; share < group->end; share++)
		count += share->who->pid != share[-1].who->pid;
	return count;
}

/* It is said to have worked for a client only if one had at least half of its time. */
static void name_culprit(const struct group *group, struct why_request *request)
{
	const struct share share = *group->longest;
	/* Whom a thread happened to be serving has no part in its being stopped. */
	const bool is_imposed = share.cause == WHY_FROZEN || share.cause == WHY_STEAL;
	bool for_one = !is_imposed && group->for_client >= group->ns / 2 &&
		       (share.client || share.who == &share.leaf->who);

	request->culprit = (struct why_culprit){
		.who = *share.who,
		.client = for_one ? share.leaf->client : (struct why_who){ 0 },
		.request = for_one ? share.leaf->request : 0,
		.operation = for_one ? share.leaf->operation : NULL,
		.peer_host = why_peer_host(share.step),
		.ns = group->ns,
		.step = share.step - request->steps,
		.cause = share.cause,
		.through = share.top->cause,
		.guess = group->guessed > group->ns / 2,
	};
	request->culprit.processes = share.who->key ? count_processes(group) : 0;
}

void why_place_culprit(struct why_culprit *culprit, const struct trace_cgroup *own)
{
	if (!own)
		return;
	culprit->cgroup = own->path;
	culprit->container = own->container;
	culprit->pod = own->pod;
	culprit->pod_namespace = own->pod_namespace;
	culprit->unit = own->unit;
}

/* A limit may be that of a parent, as a pod's is, while the container is the thread's own. */
static void place_culprit(const struct why *why, struct why_request *request)
{
	struct why_culprit *culprit = &request->culprit;
	uint64_t limited = why_limit_cgroup(why, request->steps[culprit->step].detail);
	const struct trace_cgroup *blamed = limited ? trace_cgroup(why->trace, limited) : NULL;

	why_place_culprit(culprit, trace_cgroup(why->trace, culprit->who.cgroup));
	if (limited)
		culprit->cgroup = blamed ? blamed->path : NULL;
	culprit->cgroup_limits = blamed;
}

/* Sets the request's causes, and returns the spender with most. */
static struct group share_out(struct shares *shares, struct why_request *request,
			      const struct why_step *whole)
{
	const struct why_step *end = request->steps + request->nr_steps;
	struct group most;

	shares->count = 0;
	memset(request->by_cause, 0, sizeof(request->by_cause));
	for (const struct why_step *top = request->steps; top < end;)
		top = collect(shares, top, end, (struct above){ .top = top, .whole = whole });
	qsort(shares->at, shares->count, sizeof(*shares->at), by_spender_and_client);
	most = group_at(shares->at, shares->at + shares->count);
	for (struct share *share = shares->at; share < shares->at + shares->count;) {
		struct group group = group_at(share, shares->at + shares->count);

		request->by_cause[share->cause] += group.ns;
		if (group.ns > most.ns)
			most = group;
		share = group.end;
	}
	return most;
}

static const struct why_step *longest_lock(const struct why_request *request)
{
	const struct why_step *longest = NULL;

	for (const struct why_step *step = request->steps;
	     step < request->steps + request->nr_steps; step++) {
		bool has_holder = step->state == WHY_LOCKED_OUT && step->other.key;

		if (has_holder && (!longest || step->ns > longest->ns))
			longest = step;
	}
	return longest;
}

void why_name_culprit(struct shares *shares, struct why_request *request)
{
	const struct why_step *lock = longest_lock(request);
	struct group most;

	GROW(shares->at, shares->capacity, request->nr_steps);
	most = share_out(shares, request, NULL);
	/* Where a holder did many things, and none for half of the wait, the fault is in the holding. */
	if (lock && most.ns < lock->ns / 2)
		most = share_out(shares, request, lock);
	name_culprit(&most, request);
}

void why_find_culprit(struct shares *shares, const struct why *why, struct why_request *request)
{
	if (!request->nr_steps)
		return;
	for (uint32_t i = 0; i < request->nr_steps; i++)
		request->steps[i].operation = why_operation_of(why, request->steps[i].request);
	why_name_culprit(shares, request);
	place_culprit(why, request);
}
