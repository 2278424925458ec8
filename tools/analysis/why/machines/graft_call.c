// SPDX-License-Identifier: MIT
/* Puts the network's time and the server's steps in the place of a wait for another machine. */
#include <stdlib.h>

#include "analysis/why/machines/graft.h"
#include "trace/limit.h"

/* One request looks into no more of its servers' requests, but for those that are not small. */
#define MAX_VISITS LIMIT(10000)

/* Returns false if it may not be looked into. @wait is the client's step. */
static bool add_server(const struct hop *hop, const struct why_step *wait, const struct leg *leg,
		       struct stretch stretch)
{
	struct graft *graft = hop->graft;
	const bool is_small = graft_is_small(graft, stretch);
	struct hop server = { .graft = graft, .kept = leg->served };
	struct why_step client = *wait;
	struct why_request *request;
	uint64_t start;

	if (leg->served->visiting || graft->hops == MAX_HOPS ||
	    (graft->visits >= MAX_VISITS && is_small))
		return false;
	graft_name_client(hop, &client);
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
	graft_request(&server, stretch);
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
		step = as_refused(machines, served,
				  between(wait, WHY_RETRANSMITTING, client, server));
	else if (leg->kind == LEG_REPLY_LOST)
		step = between(wait, WHY_RETRANSMITTING, server, client);
	graft_plain(hop, step, stretch);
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
	graft_plain(hop, wait->cause == WHY_REMOTE ? *wait : before, connecting);
}

/* A thread's own wait stays a step, as it does for a server nearby. Returns what lies below it. */
static struct stretch below_thread(const struct hop *hop, struct why_step *wait,
				   const struct kept *served, struct stretch stretch)
{
	struct why_step blocked = *wait;

	blocked.state = WHY_WAITING;
	blocked.other = *served->server;
	blocked.detail =
		machines_text(hop->graft->machines, served->side.crossing.datagram ? "udp" : "tcp");
	stretch.parent = graft_plain(hop, blocked, stretch);
	stretch.depth++;
	stretch.guess = false;
	stretch.ns = stretch.parent == TREE_TOP ? 0 : stretch.ns;
	wait->who = (struct why_who){ .host = wait->who.host };
	wait->stack = NULL;
	return stretch;
}

void graft_wait(const struct hop *hop, const struct why_step *step,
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
	graft_plain(hop, server ? as_client_saw(step, server) : *step, stretch);
}
