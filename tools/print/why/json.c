// SPDX-License-Identifier: MIT
/* A request as one line of JSON. Every key is always there, and null where it does not apply. */
#include "print/why/print.h"
#include "print/why/words.h"

/* Deeper steps are left out, as JSON readers limit nesting. */
#define MAX_JSON_DEPTH 40

static void number(struct out *out, const char *key, uint64_t value)
{
	out_str(out, key);
	out_u64(out, value);
}

static void number_or_null(struct out *out, const char *key, uint64_t value)
{
	out_str(out, key);
	if (value)
		out_u64(out, value);
	else
		out_str(out, "null");
}

static void flag(struct out *out, const char *key, bool value)
{
	out_str(out, key);
	out_str(out, value ? "true" : "false");
}

static void text(struct out *out, const char *key, const char *value)
{
	out_str(out, key);
	out_json(out, value);
}

static void who_keys(struct out *out, const struct why_who *who)
{
	number(out, "\"pid\":", who->pid);
	number(out, ",\"tid\":", who->tid);
	text(out, ",\"comm\":", who->key ? who->comm : "???");
}

static void who_or_null(struct out *out, const char *key, const struct why_who *who)
{
	out_str(out, key);
	if (!who->key) {
		out_str(out, "null");
		return;
	}
	out_char(out, '{');
	who_keys(out, who);
	out_char(out, '}');
}

static const char *state_name(enum why_state state)
{
	static const char *const names[] = {
		[WHY_RUNNING] = "running",
		[WHY_INTERRUPTED] = "interrupted",
		[WHY_SPINNING] = "spinning",
		[WHY_RUNNABLE] = "runnable",
		[WHY_IN_TRANSIT] = "in_transit",
		[WHY_BUSY] = "busy",
		[WHY_WAITING] = "waiting",
		[WHY_LOCKED_OUT] = "locked_out",
		[WHY_ON_TIMER] = "on_timer",
		[WHY_ON_DISK] = "on_disk",
		[WHY_ON_FAULT] = "on_fault",
		[WHY_ON_DEVICE] = "on_device",
		[WHY_ON_NETWORK] = "on_network",
		[WHY_UNBORN] = "unborn",
		[WHY_SET_ASIDE] = "set_aside",
		[WHY_ASLEEP] = "asleep",
		[WHY_LOST] = "lost",
		[WHY_UNSEEN] = "unseen",
		[WHY_OTHERS] = "others",
	};

	return names[state];
}

static void path(struct out *out, const struct why_request *request)
{
	unsigned int open = 0;

	out_str(out, ",\"path\":[");
	for (size_t i = 0; i < request->nr_steps; i++) {
		const struct why_step *step = &request->steps[i];
		bool follows = open > step->depth;

		if (step->depth >= MAX_JSON_DEPTH)
			continue;
		for (; open > step->depth; open--)
			out_str(out, "]}");
		number(out, follows ? ",{\"ns\":" : "{\"ns\":", step->ns);
		text(out, ",\"cause\":", why_cause_name(step->cause));
		text(out, ",\"state\":", state_name(step->state));
		out_char(out, ',');
		who_keys(out, &step->who);
		who_or_null(out, ",\"other\":", &step->other);
		who_or_null(out, ",\"for\":", &step->client);
		number_or_null(out, ",\"request\":", step->request);
		text(out, ",\"detail\":", step->detail);
		text(out, ",\"span\":", step->span);
		text(out, ",\"function\":", step->function);
		flag(out, ",\"guess\":", step->guess);
		out_str(out, ",\"steps\":[");
		open++;
	}
	for (; open; open--)
		out_str(out, "]}");
	out_char(out, ']');
}

static void culprit(struct out *out, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;

	out_str(out, ",\"culprit\":{");
	who_keys(out, &culprit->who);
	text(out, ",\"cause\":", why_cause_name(culprit->cause));
	who_or_null(out, ",\"for\":", &culprit->client);
	number_or_null(out, ",\"request\":", culprit->request);
	number(out, ",\"ns\":", culprit->ns);
	text(out, ",\"through\":", why_cause_name(culprit->through));
	text(out, ",\"doing\":", why_cause_name(request->steps[culprit->step].cause));
	text(out, ",\"detail\":", request->steps[culprit->step].detail);
	flag(out, ",\"guess\":", culprit->guess);
	out_char(out, '}');
}

void print_json_start(struct out *out, const struct why_request *request)
{
	number(out, "{\"request\":", request->number);
	text(out, ",\"kind\":", why_kind_name(request->kind));
	text(out, ",\"name\":", request->name);
	out_str(out, ",\"client\":{");
	who_keys(out, &request->client);
	who_or_null(out, "},\"server\":", &request->server);
	text(out, ",\"peer\":", request->peer);
	number(out, ",\"time\":", request->start);
	number(out, ",\"latency_ns\":", request->latency);
	culprit(out, request);
	path(out, request);
	number_or_null(out, ",\"parent\":", request->parent);
	flag(out, ",\"parent_guess\":", request->parent_guessed);
	out_str(out, request->voucher ? ",\"voucher\":\"" : ",\"voucher\":null");
	if (request->voucher) {
		out_hex_upper(out, request->voucher, 16);
		out_char(out, '"');
	}
	out_str(out, request->text_size ? ",\"payload\":" : ",\"payload\":null");
	if (request->text_size)
		out_json_n(out, request->text, request->text_size);
	flag(out, ",\"began_earlier\":", request->began_earlier);
	flag(out, ",\"unfinished\":", request->unfinished);
	flag(out, ",\"estimated\":", request->sampled);
	number(out, ",\"guesses\":", request->guesses);
	number(out, ",\"lost\":", request->lost);
}

void print_json_end(struct out *out, uint64_t usual, const char *saved)
{
	number_or_null(out, ",\"usual_ns\":", usual);
	text(out, ",\"saved\":", saved);
	out_str(out, "}\n");
}
