// SPDX-License-Identifier: MIT
/*
 * Builds one tree of a request's own steps and of those that its servers had for its calls. As the walk
 * does, each function accounts for exactly the time that it is given, latest first.
 */
#include <stdlib.h>

#include "analysis/why/machines/model.h"
#include "analysis/why/tree.h"
#include "analysis/why/walk.h"
#include "trace/limit.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH and MAX_HOPS bound it */

/* One request looks into no more of its servers' requests, but for those that are not small. */
#define MAX_VISITS LIMIT(10000)
#define SMALL_SHARE 100

struct graft {
	struct machines *machines;
	struct why_request *request;
	struct intern model_keys;
	struct why_step *models; /* by the ids of those; the first is blank */
	size_t models_capacity;
	struct map lost; /* by a request's number: the records that were lost while it was open */
	unsigned int visits, hops;
};

/* A request whose steps are being added. */
struct hop {
	struct graft *graft;
	const struct kept *kept;
	const struct why_request *request;
	const struct why_step *on_behalf; /* or NULL: a wait that was for another's request */
};

/* Some time of a step, leg or request, counted from its start, and where it goes in the tree. */
struct stretch {
	uint64_t from, to;
	uint64_t ns; /* that it stands for */
	uint32_t parent;
	uint16_t depth;
	bool guess;
};

static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over)
{
	return over ? (uint64_t)((unsigned __int128)value * times / over) : 0;
}

/* The part of @whole that lies between @start and @end, counted from @start. Its ns may be 0. */
static struct stretch part_of(struct stretch whole, uint64_t start, uint64_t end)
{
	const uint64_t from = earlier(later(start, whole.from), whole.to);
	const uint64_t to = later(earlier(end, whole.to), from), length = whole.to - whole.from;
	struct stretch part = whole;

	part.ns = scaled(to - whole.from, whole.ns, length) -
		  scaled(from - whole.from, whole.ns, length);
	part.from = from - start;
	part.to = to - start;
	return part;
}

/* What tells steps apart. Compared as bytes: it has no padding. */
struct model_key {
	uint64_t threads[3];
	const void *texts[8];
};

static uint32_t model_of(struct graft *graft, const struct why_step *step)
{
	const struct model_key key = {
		{ step->who.key, step->other.key, step->client.key },
		{ step->who.host, step->other.host, step->operation, step->detail, step->span,
		  step->work, step->function, step->stack },
	};
	const uint32_t known = graft->model_keys.count;
	const uint32_t id = xintern(&graft->model_keys, &key, sizeof(key));

	if (id > known) {
		GROW(graft->models, graft->models_capacity, id + 1);
		graft->models[id] = *step;
	}
	return id;
}

/* "For" names the client at the top of the chain, on whichever machine that is. */
static void name_client(const struct hop *hop, struct why_step *step)
{
	const struct kept *outermost = machines_outermost(hop->graft->machines, step->request);

	if (outermost && outermost->entry.number != step->request) {
		step->client = *outermost->client;
		step->request = outermost->entry.number;
		step->operation = step->operation ? outermost->side.operation ?: step->operation : NULL;
	} else if (hop->on_behalf && !step->request && !step->client.key) {
		step->client = hop->on_behalf->client;
		step->request = hop->on_behalf->request;
		step->operation = hop->on_behalf->operation;
	}
}

/* Returns the node, or TREE_TOP if nothing may go below it. */
static uint32_t add_plain(const struct hop *hop, struct why_step step, struct stretch stretch)
{
	struct graft *graft = hop->graft;
	struct tree *tree = graft->machines->tree;
	const bool is_small = stretch.ns <= graft->request->latency / SMALL_SHARE;
	uint32_t node;

	if (!stretch.ns)
		return TREE_TOP;
	name_client(hop, &step);
	node = why_tree_add(tree, stretch.parent,
			    &(struct step_key){ .thread = model_of(graft, &step),
						.state = step.state,
						.guess = step.guess || (stretch.guess && !is_small) },
			    stretch.ns, 0, step.request);
	why_tree_note_line(tree, node, step.ahead);
	return node;
}

static void add_request(const struct hop *hop, struct stretch stretch);

/* Returns false if it may not be looked into. @wait is the client's step. */
static bool add_server(const struct hop *hop, const struct why_step *wait, const struct leg *leg,
		       struct stretch stretch)
{
	struct graft *graft = hop->graft;
	const bool is_small = stretch.ns <= graft->request->latency / SMALL_SHARE;
	struct hop server = { .graft = graft, .kept = leg->served };
	struct why_step client = *wait;
	struct why_request *request;
	uint64_t start;

	if (leg->served->visiting || graft->hops == MAX_HOPS ||
	    (graft->visits >= MAX_VISITS && is_small))
		return false;
	name_client(hop, &client);
	server.on_behalf = client.request || client.client.key ? &client : NULL;
	server.request = request = machines_unpack(graft->machines, leg->served);
	start = request->crossing.asked - request->start + leg->skipped;
	stretch.from += start;
	stretch.to += start;
	graft->request->sampled |= request->sampled && !is_small;
	if (request->lost)
		xmap_insert(&graft->lost, request->number)->value = request->lost;
	graft->visits++;
	graft->hops++;
	leg->served->visiting = true;
	add_request(&server, stretch);
	leg->served->visiting = false;
	graft->hops--;
	free(request);
	return true;
}

/* In place of @wait: a step in @state on the way from one host to another. */
static struct why_step between(const struct why_step *wait, enum why_state state, const char *from,
			       const char *to)
{
	return (struct why_step){ .state = state,
				  .who.host = from,
				  .other.host = to,
				  .detail = to,
				  .client = wait->client,
				  .request = wait->request,
				  .operation = wait->operation };
}

/* The client's own view, with the server's host in place of its address. */
static struct why_step as_client_saw(const struct why_step *wait, const char *server)
{
	struct why_step step = *wait;

	step.state = step.state == WHY_ON_NETWORK ? WHY_NOT_COVERED : step.state;
	step.other.host = step.who.key ? NULL : server;
	step.detail = server;
	return step;
}

/* A client sends again what a full listen queue has dropped, and only the server knows why. */
static struct why_step as_refused(struct machines *machines, const struct kept *served,
				  struct why_step resending)
{
	struct why_request *request = machines_unpack(machines, served);

	for (uint32_t i = 0; i < request->nr_steps; i++)
		if (!request->steps[i].depth && request->steps[i].state == WHY_BACKLOG_FULL)
			resending = request->steps[i];
	free(request);
	return resending;
}

static void add_leg(const struct hop *hop, const struct why_step *wait, const struct kept *served,
		    const struct leg *leg, struct stretch stretch)
{
	struct machines *machines = hop->graft->machines;
	const char *client = hop->request->host, *server = machines->all[served->side.machine].host;
	struct why_step step = as_client_saw(wait, server);

	stretch.guess |= leg->guess;
	if (!stretch.ns || (leg->kind == LEG_SERVER && add_server(hop, wait, leg, stretch)))
		return;
	if (leg->kind == LEG_WIRE)
		step = between(wait, WHY_BETWEEN_HOSTS, client, server);
	else if (leg->kind == LEG_REQUEST_LOST)
		step = as_refused(machines, served, between(wait, WHY_RETRANSMITTING, client, server));
	else if (leg->kind == LEG_REPLY_LOST)
		step = between(wait, WHY_RETRANSMITTING, server, client);
	add_plain(hop, step, stretch);
}

/* @stretch is by the client's clock. The wait began before the send if the client had to connect. */
static void add_joined(const struct hop *hop, const struct why_step *wait,
		       const struct why_crossing *times, const struct side *call,
		       struct kept *served, struct stretch stretch)
{
	struct machines *machines = hop->graft->machines;
	const struct stretch connecting = part_of(stretch, 0, times->asked);
	struct why_step before = as_client_saw(wait, machines->all[served->side.machine].host);
	uint64_t end = times->asked + side_length(call);
	struct passage passage;

	machines_lay_out(machines, call, served, &passage);
	add_leg(hop, wait, served,
		&(struct leg){ .kind = passage.has_wire ? LEG_WIRE : LEG_UNCOVERED },
		part_of(stretch, end, UINT64_MAX));
	for (const struct leg *leg = passage.legs + passage.count; leg-- > passage.legs;
	     end -= leg->ns)
		add_leg(hop, wait, served, leg, part_of(stretch, end - leg->ns, end));
	if (connecting.ns && wait->state == WHY_RETRANSMITTING)
		before = as_refused(machines, served, before);
	add_plain(hop, wait->cause == WHY_REMOTE ? *wait : before, connecting);
}

/* A thread's own wait stays a step, as it does for a server nearby. Returns what lies below it. */
static struct stretch below_thread(const struct hop *hop, struct why_step *wait,
				   const struct kept *served, struct stretch stretch)
{
	struct why_step blocked = *wait;

	blocked.state = WHY_WAITING;
	blocked.other = *served->server;
	blocked.detail = machines_text(hop->graft->machines,
				       served->side.crossing.datagram ? "udp" : "tcp");
	stretch.parent = add_plain(hop, blocked, stretch);
	stretch.depth++;
	stretch.guess = false;
	stretch.ns = stretch.parent == TREE_TOP ? 0 : stretch.ns;
	wait->who = (struct why_who){ .host = wait->who.host };
	wait->stack = NULL;
	return stretch;
}

/* @stretch counts in the time that the wait stands for. */
static void add_wait(const struct hop *hop, const struct why_step *step,
		     const struct why_remote_wait *wait, struct stretch stretch)
{
	struct machines *machines = hop->graft->machines;
	struct side call = machines_side(&wait->call, hop->kept->side.machine, hop->kept->to_wall);
	struct why_step outside = *step;
	struct match match;
	const char *server;
	bool guess;

	if (!stretch.ns)
		return;
	call.name = wait->name;
	call.operation = wait->operation;
	match = machines_match(machines, &call);
	if (match.served) {
		stretch.guess |= match.guess || wait->guess;
		stretch.from = wait->from + scaled(stretch.from, wait->to - wait->from, wait->ns);
		stretch.to = later(wait->from + scaled(stretch.to, wait->to - wait->from, wait->ns),
				   stretch.from + 1);
		if (step->who.key)
			stretch = below_thread(hop, &outside, match.served, stretch);
		add_joined(hop, &outside, &wait->call, &call, match.served, stretch);
		return;
	}
	server = machines_host_called(machines, &call, &guess);
	stretch.guess |= server && guess;
	add_plain(hop, server ? as_client_saw(step, server) : *step, stretch);
}

static const struct why_remote_wait *first_wait_of(const struct why_request *request, uint32_t step)
{
	size_t low = 0, high = request->nr_remote_waits;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (request->remote_waits[middle].step < step)
			low = middle + 1;
		else
			high = middle;
	}
	return low < request->nr_remote_waits ? &request->remote_waits[low] : NULL;
}

/* The waits of a step lie end to end at its end. Returns how much of it is left before them. */
static uint64_t add_waits(const struct hop *hop, uint32_t index, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step *step = &request->steps[index];
	uint64_t end = step->ns;

	for (const struct why_remote_wait *wait = first_wait_of(request, index);
	     wait && wait < request->remote_waits + request->nr_remote_waits &&
	     wait->step == index && wait->ns <= end;
	     end -= wait++->ns)
		add_wait(hop, step, wait, part_of(stretch, end - wait->ns, end));
	return end;
}

/* A server that the request itself woke was not waiting for its client: the request was, for it. */
static struct why_step as_part_of_path(const struct why_request *request, uint32_t index)
{
	struct why_step step = request->steps[index];

	if (!index && request->crossing.serves && step.state == WHY_ON_NETWORK &&
	    step.detail == request->peer) {
		step.state = WHY_IN_TRANSIT;
		step.detail = NULL;
	}
	return step;
}

/* The steps below one have lengths but no places, so each gets its share of any part of it. */
static void add_step(const struct hop *hop, uint32_t index, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step *step = &request->steps[index];
	struct stretch below;
	uint64_t start = 0;

	if (!stretch.ns)
		return;
	stretch = part_of(stretch, 0, add_waits(hop, index, stretch));
	below = (struct stretch){ .to = step->ns,
				  .ns = stretch.ns,
				  .parent = add_plain(hop, as_part_of_path(request, index), stretch),
				  .depth = stretch.depth + 1 };
	if (below.parent == TREE_TOP || below.depth >= MAX_DEPTH)
		return;
	for (uint32_t i = index + 1; i < request->nr_steps && request->steps[i].depth > step->depth;
	     i++) {
		const uint64_t ns = earlier(request->steps[i].ns, step->ns - start);

		if (request->steps[i].depth > step->depth + 1)
			continue;
		stretch = part_of(below, start, start + ns);
		add_step(hop, i, stretch);
		start += ns;
	}
}

static void add_request(const struct hop *hop, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step unseen = { .state = WHY_UNSEEN, .who.host = request->host };
	uint64_t end = request->latency;

	add_plain(hop, unseen, part_of(stretch, end, UINT64_MAX));
	for (uint32_t i = request->nr_steps; i--;) {
		const uint64_t ns = earlier(request->steps[i].ns, end);

		if (request->steps[i].depth)
			continue;
		add_step(hop, i, part_of(stretch, end - ns, end));
		end -= ns;
	}
	add_plain(hop, unseen, part_of(stretch, 0, end));
}

/* NOLINTEND(misc-no-recursion) */

static void build(const struct hop *hop, bool coarse)
{
	const uint64_t latency = hop->request->latency;

	hop->graft->visits = 0;
	why_tree_start(hop->graft->machines->tree, latency, coarse);
	add_request(hop, (struct stretch){ .to = latency, .ns = latency, .parent = TREE_TOP });
}

static void graft_servers(const struct hop *hop)
{
	struct graft *graft = hop->graft;
	struct why_request *request = graft->request;
	struct tree *tree = graft->machines->tree;

	GROW(graft->models, graft->models_capacity, 1);
	graft->models[0] = (struct why_step){ 0 };
	build(hop, false);
	if (why_tree_is_long(tree))
		build(hop, true);
	for (uint32_t i = 0; i < request->nr_steps; i++)
		request->guesses -= request->guesses && request->steps[i].guess;
	why_tree_finish_like(tree, graft->models, request);
	request->remote_waits = NULL;
	request->nr_remote_waits = 0;
	map_for_each(slot, &graft->lost)
		request->lost += slot->value;
	map_free(&graft->lost);
	intern_free(&graft->model_keys);
	free(graft->models);
}

void machines_graft(struct machines *machines, struct kept *kept, struct why_request *request)
{
	struct graft graft = { .machines = machines, .request = request };
	const struct hop hop = { .graft = &graft, .kept = kept, .request = request };

	if (request->nr_remote_waits) {
		kept->visiting = true;
		graft_servers(&hop);
		kept->visiting = false;
		return;
	}
	for (uint32_t i = 0; i < request->nr_steps; i++)
		name_client(&hop, &request->steps[i]);
}
