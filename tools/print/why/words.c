// SPDX-License-Identifier: MIT
/* Puts requests, steps and verdicts into words. */
#include "print/why/words.h"

void words_who(struct out *out, const struct why_who *who)
{
	if (!who->key) {
		out_str(out, "???");
		return;
	}
	out_text(out, who->comm);
	if (who->pid && who->tid != who->pid)
		out_printf(out, " (%u/%u)", who->pid, who->tid);
	else if (who->pid)
		out_printf(out, " (%u)", who->pid);
}

/* Writes nothing if @who is nobody. */
static void name_after(struct out *out, const char *lead, const struct why_who *who)
{
	if (who->key) {
		out_str(out, lead);
		words_who(out, who);
	}
}

/* A client on another machine has no name, but its request has a number. */
static void client_after(struct out *out, const char *lead, const struct why_who *client,
			 uint64_t request)
{
	name_after(out, lead, client);
	if (!client->key && request)
		out_printf(out, "%srequest %llu", lead, (unsigned long long)request);
}

static void text_after(struct out *out, const char *lead, const char *text)
{
	if (text) {
		out_str(out, lead);
		out_text(out, text);
	}
}

void words_title(struct out *out, const struct why_request *request)
{
	if (request->kind != WHY_EXCHANGE) {
		out_str(out, request->kind == WHY_SPAN ? "span " : "voucher ");
		if (request->name[0])
			out_text(out, request->name);
		else
			out_hex_upper(out, request->voucher, 16);
		name_after(out, " of ", &request->client);
		return;
	}
	if (request->client.key || !request->peer)
		words_who(out, &request->client);
	else
		out_text(out, request->peer);
	name_after(out, " -> ", &request->server);
	out_str(out, request->server.key ? ", " : " -> ");
	out_text(out, request->name);
}

void words_where(struct out *out, const struct why_step *step)
{
	if (step->state == WHY_IN_TRANSIT)
		out_str(out, "socket");
	else if (step->who.key)
		words_who(out, &step->who);
	else
		out_str(out, step->state == WHY_ON_NETWORK ? "network" : "-");
}

static void woken_by(struct out *out, const struct why_step *step)
{
	out_str(out, "blocked; woken by ");
	if (step->detail) {
		out_text(out, step->detail);
		if (strncmp(step->detail, "SIG", 3) != 0 && strncmp(step->detail, "signal", 6) != 0)
			out_str(out, " data");
		out_str(out, " from ");
	}
	words_who(out, &step->other);
}

static void state_of(struct out *out, const struct why_step *step)
{
	switch ((enum why_state)step->state) {
	case WHY_RUNNING:
		out_str(out, "running");
		text_after(out, ", hottest in ", step->function);
		break;
	case WHY_INTERRUPTED:
		out_str(out, "interrupted");
		text_after(out, " by ", step->detail);
		break;
	case WHY_SPINNING:
		out_str(out, "spinning on a kernel lock");
		break;
	case WHY_RUNNABLE:
		out_str(out, step->other.key ? "runnable" : "runnable, waiting for a CPU");
		name_after(out, ", behind ", &step->other);
		break;
	case WHY_IN_TRANSIT:
		out_str(out, "sent, not yet read");
		break;
	case WHY_BUSY:
		out_str(out, step->client.key || step->request ? "busy" : "busy with other work");
		break;
	case WHY_WAITING:
		woken_by(out, step);
		break;
	case WHY_LOCKED_OUT:
		text_after(out, "waiting for a ", step->detail ?: "lock");
		name_after(out, " held by ", &step->other);
		break;
	case WHY_ON_TIMER:
		out_str(out, "asleep on a timer");
		break;
	case WHY_ON_DISK:
		out_str(out, "waiting for disk");
		text_after(out, " ", step->detail);
		break;
	case WHY_ON_FAULT:
		out_str(out, "waiting for a page");
		text_after(out, " from ", step->detail);
		out_str(out, " (major fault)");
		break;
	case WHY_ON_DEVICE:
		out_str(out, "waiting for an interrupt");
		text_after(out, " from ", step->detail);
		break;
	case WHY_ON_NETWORK:
		text_after(out, "waiting for ", step->detail ?: "the network");
		break;
	case WHY_UNBORN:
		name_after(out, "yet to be started by ", &step->other);
		break;
	case WHY_SET_ASIDE:
		out_str(out, "holding the request back while it served others");
		break;
	case WHY_ASLEEP:
		out_str(out, "asleep; nothing shows what woke it");
		break;
	case WHY_LOST:
		out_str(out, "unknown: records were lost");
		break;
	case WHY_UNSEEN:
		out_str(out, "unknown: no records cover it");
		break;
	case WHY_OTHERS:
		out_str(out, "many shorter steps");
		break;
	}
}

void words_what(struct out *out, const struct why_step *step)
{
	state_of(out, step);
	text_after(out, ", in span ", step->span);
	if (step->state == WHY_BUSY || !step->other.key) {
		client_after(out, step->state == WHY_BUSY ? " for " : ", for ", &step->client,
			     step->request);
		if (step->client.key && step->request)
			out_printf(out, " in request %llu", (unsigned long long)step->request);
	}
	if (step->guess)
		out_str(out, " (guess)");
}

void words_culprit(struct out *out, const struct why_culprit *culprit)
{
	if (culprit->who.key) {
		words_who(out, &culprit->who);
		out_str(out, ", ");
	}
	out_str(out, why_cause_name(culprit->cause));
	client_after(out, ", for ", &culprit->client, culprit->request);
}

/* What a step's thread did, to follow "which". */
static void deed(struct out *out, const struct why_step *step)
{
	if (step->state == WHY_ON_TIMER) {
		out_str(out, "slept on a timer");
	} else if (step->state == WHY_RUNNING) {
		out_str(out, "was on the CPU");
		text_after(out, ", hottest in ", step->function);
	} else {
		out_str(out, "was ");
		state_of(out, step);
	}
	text_after(out, " in span ", step->span);
}

/* Names the first two and the last of the threads that waited for each other down to @leaf. */
static void chain(struct out *out, const struct why_step *top, const struct why_step *leaf)
{
	const struct why_step *links[3];
	unsigned int depth = leaf->depth, count = 0, skipped = 0;

	for (const struct why_step *step = leaf; step-- > top;) {
		if (step->depth >= depth)
			continue;
		depth = step->depth;
		if (step->state == WHY_BUSY ||
		    (count && links[count - 1]->other.key == step->other.key))
			continue;
		if (count == 3) {
			links[1] = links[2];
			skipped++;
			count--;
		}
		links[count++] = step;
	}
	if (top->state == WHY_BUSY) {
		name_after(out, "queued at ", &top->who);
		out_str(out, ", which ");
	}
	for (bool first = top->state != WHY_BUSY; count--; first = false) {
		if (!count && skipped)
			out_printf(out, "through %u more ", skipped);
		out_str(out, first ? "waiting for " : "waited for ");
		if (links[count]->state == WHY_LOCKED_OUT) {
			text_after(out, "a ", links[count]->detail ?: "lock");
			out_str(out, " held by ");
		}
		words_who(out, &links[count]->other);
		out_str(out, ", which ");
	}
}

void words_verdict(struct out *out, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;
	const struct why_step *leaf = &request->steps[culprit->step], *top = leaf;

	while (top->depth)
		top--;
	out_printf(out, "%u%% ",
		   (unsigned int)(100.0 * (double)culprit->ns / (double)request->latency));
	if (leaf->state == WHY_LOST || leaf->state == WHY_UNSEEN || leaf->state == WHY_OTHERS ||
	    leaf->state == WHY_IN_TRANSIT || !leaf->who.key) {
		state_of(out, leaf);
	} else {
		if (leaf == top) {
			name_after(out, "in ", &leaf->who);
			out_str(out, ", which ");
		}
		chain(out, top, leaf);
		deed(out, leaf);
		client_after(out, leaf->function ? ", for " : " for ", &culprit->client,
			     culprit->request);
	}
	if (culprit->guess)
		out_str(out, " (a guess)");
}
