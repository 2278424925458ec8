// SPDX-License-Identifier: MIT
/* Puts each kind of loss into words. */
#include "util/losses.h"

#include <stdio.h>

static const struct wording {
	const char *one, *many; /* follow the count; without many, there is no count */
	const char *effect;
} wordings[LOSS_KINDS] = {
	[LOSS_OTHER] = { "other loss", "other losses", "a later etap can say of what" },
	[LOSS_RECORDS] = { "record lost", "records lost", "what happened in the gaps is unknown" },
	[LOSS_BATCHES] = { "batch of probes thrown away", "batches of probes thrown away",
			   "a program overwrote its staging page" },
	[LOSS_MALFORMED] = { "record skipped", "records skipped",
			     "they do not fit any event's definition" },
	[LOSS_NAMES] = { "name lost", "names lost", "some threads or channels show as ???" },
	[LOSS_SAMPLES] = { "sample lost", "samples lost",
			   "the profile is short of them; a lower rate loses fewer" },
	[LOSS_UNTRACKED] = { "message untracked", "messages untracked",
			     "their channels found no room, so requests may be missing; load the module with a larger max_channels" },
	[LOSS_FORGOTTEN] = { "send forgotten", "sends forgotten",
			     "too many messages lay unread, so their senders are unknown" },
	[LOSS_SKIPPED] = { "run of a BPF program skipped", "runs of BPF programs skipped",
			   "their records are missing" },
	[LOSS_UNCOUNTED] = { "hit in no total", "hits in no total",
			     "the kernel had no room to follow them" },
	[LOSS_DAMAGE] = { "byte damaged", "bytes damaged", "what depended on them is unknown" },
	[LOSS_STACKS] = { "stack dropped", "stacks dropped",
			  "too many long waits ended at once, so some do not say where they waited" },
	[LOSS_CUT] = { "the recording cut short", NULL, "what came later is unknown" },
	[LOSS_OPERATIONS] = { "message not parsed", "messages not parsed",
			      "their requests have no operation; a larger --buffer-size loses fewer" },
};

const char *format_losses(char text[LOSSES_SIZE], const struct trace_losses *losses)
{
	size_t used = 0;

	for (int kind = 0; kind < LOSS_KINDS && used < LOSSES_SIZE; kind++) {
		const struct wording *words = &wordings[kind];
		const uint64_t count = losses->count[kind];

		if (count)
			used += (size_t)snprintf(
				text + used, LOSSES_SIZE - used, "%s%s%s%s", used ? ", " : "",
				words->many ? COUNT(count) : "", words->many ? " " : "",
				count > 1 && words->many ? words->many : words->one);
	}
	if (!used)
		snprintf(text, LOSSES_SIZE, "0 records lost");
	return text;
}

const char *format_losses_briefly(char text[LOSSES_SIZE], const struct trace_losses *losses)
{
	struct trace_losses others = *losses;

	others.count[LOSS_RECORDS] = 0;
	if (trace_losses_any(&others))
		return format_losses(text, losses);
	snprintf(text, LOSSES_SIZE, "%s lost", COUNT(losses->count[LOSS_RECORDS]));
	return text;
}

void json_losses(struct json *json, const struct trace_losses *losses)
{
	json_object(json, "losses");
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		if (losses->count[kind])
			json_u64(json, trace_loss_name(kind), losses->count[kind]);
	json_end_object(json);
}

const char *loss_effect(enum trace_loss kind)
{
	return wordings[kind].effect;
}
