// SPDX-License-Identifier: MIT
/* Puts requests, steps and verdicts into words. */
#include "print/why/words.h"

#include <strings.h>
#include <sys/param.h>

#include "analysis/why/frames.h"
#include "print/why/notes.h"

#define SHORT_ARGUMENTS 60UL

static void text_after(struct out *out, const char *lead, const char *text)
{
	if (text) {
		out_str(out, lead);
		out_text(out, text);
	}
}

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
	text_after(out, " on ", who->host);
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

void words_title(struct out *out, const struct why_request *request)
{
	if (request->kind == WHY_COMMAND) {
		name_after(out, "command ", &request->client);
		return;
	}
	if (request->kind != WHY_EXCHANGE) {
		out_printf(out, "%s ", why_kind_name(request->kind));
		if (request->name[0])
			out_text(out, request->name);
		else
			out_hex_upper(out, request->voucher, 16);
		notes_in_brief(out, request);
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

void words_group(struct out *out, const struct why_group *group)
{
	if (group->rest) {
		out_str(out, "all other kinds");
	} else if (group->kind != WHY_EXCHANGE) {
		out_printf(out, "%s ", why_kind_name(group->kind));
		out_text(out, group->name);
		text_after(out, " on ", group->client_host);
	} else {
		out_text(out, group->client[0] ? group->client : "???");
		text_after(out, " on ", group->client_host);
		out_str(out, " -> ");
		out_text(out, group->server);
		text_after(out, " on ", group->server_host);
		out_str(out, group->server[0] ? ", " : "");
		out_text(out, group->name);
	}
}

/* Options make a compiler's line long, and the files that tell one from another come last. */
void words_arguments(struct out *out, const struct why_who *who)
{
	const char *text = who->arguments;
	bool leaves_out = false;
	size_t shown = 0;

	if (!text)
		return;
	out_str(out, "  [");
	for (const char *word = text, *end; *word; word = end + !!*end) {
		const char *slash = NULL;
		bool skips;

		end = strchrnul(word, ' ');
		skips = strlen(text) > SHORT_ARGUMENTS && word > text &&
			(*word == '-' || shown > 2 * SHORT_ARGUMENTS);
		if (!skips || !leaves_out)
			out_str(out, word > text ? " " : "");
		if (word == text)
			slash = memrchr(word, '/', end - word);
		word = slash ? slash + 1 : word;
		if (!skips)
			out_text_n(out, word, MIN((size_t)(end - word), SHORT_ARGUMENTS));
		else if (!leaves_out)
			out_str(out, "...");
		shown += skips ? 0 : end - word + 1;
		leaves_out = skips;
	}
	out_char(out, ']');
}

void words_where(struct out *out, const struct why_step *step)
{
	const bool is_outside = step->cause == WHY_REMOTE || step->cause == WHY_NETWORK;

	if (step->state == WHY_IN_TRANSIT) {
		out_str(out, "socket");
		text_after(out, " on ", step->who.host);
	} else if (step->who.key) {
		words_who(out, &step->who);
	} else if (why_peer_host(step)) {
		text_after(out, "", step->who.host);
		text_after(out, step->state == WHY_BETWEEN_HOSTS ? " <-> " : " -> ",
			   why_peer_host(step));
	} else if (is_outside) {
		text_after(out, "", step->who.host);
		out_str(out, step->who.host ? " -> network" : "network");
	} else {
		out_text(out, step->who.host ?: "-");
	}
}

/* What a phrase is about. */
struct topic {
	const struct why_step *step;
	const struct why_culprit *culprit; /* if the step is the culprit's; or NULL */
	uint64_t request; /* the number of the one that is being explained, or 0 */
};

static bool other_is_one_of_many(struct topic topic)
{
	return topic.culprit && topic.culprit->processes > 1 &&
	       topic.culprit->who.key == topic.step->other.key;
}

static bool can_fill(struct topic topic, char blank)
{
	switch (blank) {
	case 'c':
		return topic.culprit && topic.culprit->cgroup_limits;
	case 'd':
	case 'm':
		return topic.step->detail;
	case 'f':
		return topic.step->function;
	case 'h':
		return topic.step->who.host;
	case 'o':
		return topic.step->other.key;
	case 'r':
		return topic.request;
	case 'w':
		return why_stack_waiter(topic.step->stack);
	case 't':
		return topic.step->who.tid;
	default:
		return topic.step->ahead;
	}
}

static void fill(struct out *out, struct topic topic, char blank)
{
	const struct why_step *step = topic.step;

	if (blank == 'o' && other_is_one_of_many(topic)) {
		out_printf(out, "%u x ", topic.culprit->processes);
		out_text(out, topic.culprit->who.program);
		text_after(out, " on ", topic.culprit->who.host);
	} else if (blank == 'o') {
		words_who(out, &step->other);
	} else if (blank == 'c' && topic.culprit) {
		text_after(out, "/sys/fs/cgroup", topic.culprit->cgroup);
	} else if (blank == 't') {
		out_printf(out, "/proc/%u", step->who.tid);
	} else if (blank == 'n' || blank == 'r') {
		out_u64(out, blank == 'n' ? step->ahead : topic.request);
	} else if (blank == 'h') {
		text_after(out, "", step->who.host);
	} else if (blank == 'w') {
		text_after(out, "", why_stack_waiter(step->stack)->function);
	} else {
		text_after(out, "", blank == 'f' ? step->function : step->detail);
	}
	if (blank == 'm' && strncasecmp(step->detail, "sig", 3) != 0)
		out_str(out, " data");
}

/* Writes one of the phrases of the table of states, whose form states.h describes. */
static void phrase(struct out *out, const char *text, struct topic topic)
{
	for (; *text; text++) {
		if (*text == '[') {
			size_t first = strcspn(text, "|]");
			bool filled = true;

			for (size_t i = 0; i < first; i++)
				filled &= text[i] != '%' || can_fill(topic, text[i + 1]);
			text += filled ? 0 : first;
		} else if (*text == '|') {
			text += strcspn(text, "]");
		} else if (*text == '%') {
			fill(out, topic, *++text);
		} else if (*text != ']') {
			out_char(out, *text);
		}
	}
}

static void state_of(struct out *out, struct topic topic)
{
	const struct why_step *step = topic.step;

	phrase(out, why_states[step->state].phrase, topic);
	if (step->state == WHY_BUSY && !step->client.key && !step->request)
		out_str(out, " with other work");
}

void words_what(struct out *out, const struct why_step *step)
{
	state_of(out, (struct topic){ .step = step });
	text_after(out, ", in span ", step->span);
	text_after(out, ", in ", step->work);
	if (step->state == WHY_BUSY || !step->other.key) {
		client_after(out, step->state == WHY_BUSY ? " for " : ", for ", &step->client,
			     step->request);
		if (step->client.key && step->request)
			out_printf(out, " in request %llu", (unsigned long long)step->request);
	}
	if (step->guess)
		out_str(out, " (guess)");
}

/* Nothing is said of the root cgroup, nor of one that @told has named already. */
static bool has_place(const struct why_culprit *culprit, const char *told)
{
	bool in_cgroup = culprit->cgroup && strcmp(culprit->cgroup, "/") != 0 &&
			 !(told && strstr(told, culprit->cgroup));

	return culprit->container || culprit->pod || culprit->unit || in_cgroup;
}

static void place_of(struct out *out, const struct why_culprit *culprit)
{
	text_after(out, " in container ", culprit->container);
	if (culprit->pod) {
		text_after(out, culprit->container ? " of pod " : " in pod ",
			   culprit->pod_namespace);
		text_after(out, "/", culprit->pod);
	} else if (!culprit->container) {
		text_after(out, culprit->unit ? " in unit " : " in cgroup ",
			   culprit->unit ?: culprit->cgroup);
	}
}

void words_culprit(struct out *out, const struct why_culprit *culprit)
{
	if (culprit->who.key) {
		if (culprit->processes > 1)
			out_printf(out, "%u x ", culprit->processes);
		words_who(out, &culprit->who);
		if (has_place(culprit, NULL))
			place_of(out, culprit);
		out_str(out, ", ");
	}
	out_str(out, why_cause_name(culprit->cause));
	if (!culprit->who.key) {
		text_after(out,
			   culprit->cause == WHY_REMOTE || culprit->cause == WHY_NETWORK ?
				   " from " :
				   " on ",
			   culprit->who.host);
		text_after(out, " to ", culprit->peer_host);
	}
	client_after(out, ", for ", &culprit->client, culprit->request);
	text_after(out, ": ", culprit->operation);
}

/* What a step's thread did, to follow "which". */
static void deed(struct out *out, struct topic topic)
{
	const struct why_step *step = topic.step;

	if (why_states[step->state].deed) {
		phrase(out, why_states[step->state].deed, topic);
	} else {
		out_str(out, "was ");
		state_of(out, topic);
	}
	text_after(out, " in span ", step->span);
	text_after(out, " in ", step->work);
}

/* Names the first two and the last of the threads that waited for each other down to @leaf. */
static void chain(struct out *out, const struct why_step *top, const struct why_step *leaf)
{
	const struct why_step *links[3], *between = NULL;
	unsigned int depth = leaf->depth, count = 0, skipped = 0;

	for (const struct why_step *step = leaf; step-- > top;) {
		if (step->depth >= depth)
			continue;
		depth = step->depth;
		if (step->state == WHY_BUSY ||
		    (count && links[count - 1]->other.key == step->other.key))
			continue;
		if (count == 3) {
			between = links[1];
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
		out_str(out, first ? "waiting" : "waited");
		if (!count && between) {
			name_after(out, ", through ", &between->other);
			if (skipped > 1)
				out_printf(out, " and %u more", skipped - 1);
			out_char(out, ',');
		}
		out_str(out, " for ");
		if (links[count]->state == WHY_LOCKED_OUT) {
			text_after(out, "a ", links[count]->detail ?: "lock");
			out_str(out, " held by ");
		} else if (links[count]->state == WHY_IN_POOL) {
			out_str(out, "a pooled connection kept busy by ");
		}
		words_who(out, &links[count]->other);
		phrase(out, "[ (waiters ahead: %n)]", (struct topic){ .step = links[count] });
		out_str(out, ", which ");
	}
}

/* After a client's name, the place could be taken for the client's. */
static void end_with_place(struct out *out, const struct why_culprit *culprit)
{
	if (culprit->client.key || culprit->request) {
		text_after(out, "; ", culprit->who.program);
		out_str(out, " is");
	} else {
		out_char(out, ',');
	}
	place_of(out, culprit);
}

void words_verdict(struct out *out, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;
	const struct why_step *leaf = &request->steps[culprit->step], *top = leaf;
	const struct topic topic = { leaf, culprit, request->number };

	while (top->depth)
		top--;
	out_printf(out, "%u%% ",
		   (unsigned int)(100.0 * (double)culprit->ns / (double)request->latency));
	if (leaf->state == WHY_LOST || leaf->state == WHY_UNSEEN || leaf->state == WHY_OTHERS ||
	    leaf->state == WHY_IN_TRANSIT || !leaf->who.key) {
		state_of(out, topic);
	} else {
		if (leaf == top) {
			name_after(out, "in ", &leaf->who);
			out_str(out, ", which ");
		}
		chain(out, top, leaf);
		deed(out, topic);
		if (culprit->processes > 1 && !other_is_one_of_many(topic))
			out_printf(out, " (with %u more of its kind)", culprit->processes - 1);
		client_after(out, leaf->function ? ", for " : " for ", &culprit->client,
			     culprit->request);
		if (has_place(culprit, leaf->detail))
			end_with_place(out, culprit);
	}
	if (culprit->guess)
		out_str(out, " (a guess)");
	text_after(out, ": ", culprit->operation);
}

/* A sleep is no fault in itself. What matters is the lock, pool or queue that it held up. */
static const struct why_step *step_to_look_at(const struct why_step *leaf)
{
	unsigned int depth = leaf->depth;

	if (leaf->cause != WHY_TIMER && why_states[leaf->state].next)
		return leaf;
	for (const struct why_step *step = leaf; depth;) {
		if ((--step)->depth >= depth)
			continue;
		depth = step->depth;
		if (why_states[step->state].next)
			return step;
	}
	return leaf;
}

void words_next(struct out *out, const struct why_request *request)
{
	const struct why_step *leaf = &request->steps[request->culprit.step];
	const struct why_step *step = step_to_look_at(leaf);
	const size_t before = out_size(out);

	phrase(out, why_states[step->state].next ?: "",
	       (struct topic){ step, step == leaf ? &request->culprit : NULL, request->number });
	if (out_size(out) > before && step->who.key && step->cause != WHY_REMOTE)
		text_after(out, ", on ", step->who.host);
}
