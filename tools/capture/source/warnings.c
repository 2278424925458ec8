// SPDX-License-Identifier: MIT
/* Says what is missing from a source: while it is read, and at its end. */
#include <inttypes.h>

#include "capture/source/source.h"
#include "trace/clock.h"
#include "util/losses.h"
#include "util/options.h"

/* While a loss goes on, the user hears of it this often. */
#define REMINDER_NS (10 * NS_PER_S)

void source_warn_now(struct source *source, uint64_t time)
{
	const struct trace_losses losses = trace_losses(source->trace);
	const struct trace_losses fresh = trace_losses_since(&losses, &source->told);
	bool due = time - source->told_at >= REMINDER_NS;

	/* What the buffers had overwritten before the start is not news. */
	if (!source->told_at && (source->live & TRACE_LIVE_OLDEST)) {
		source->told = losses;
		source->told_at = time;
		return;
	}
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		due |= fresh.count[kind] && !source->told.count[kind];
	if (!due || !trace_losses_any(&fresh))
		return;
	cli_warn("so far: %s", LOSSES(&losses));
	source->told = losses;
	source->told_at = time;
}

void source_warn_of_hooks(const struct source *source)
{
	const struct trace_event *first = NULL;
	unsigned int count = 0;

	for (unsigned int i = 0; i < trace_event_count(source->trace); i++) {
		const struct trace_event *event = trace_event_at(source->trace, i);

		if (!event->on || !event->unavailable || event->obstacle == TRACE_NO_HOOK ||
		    event->obstacle == TRACE_NEEDS_MODULE)
			continue;
		first = first ?: event;
		count++;
	}
	if (!source->silent)
		producer_note_left_out(source->trace);
	if (first)
		cli_warn("going without %s%s (%s); `etap doctor` says more", first->name,
			 count > 1 ? " and other events" : "", trace_obstacle_text(first));
}

static void warn_of_records(const struct source *source, uint64_t lost)
{
	if (source->file && trace_counts(source->trace)->damaged)
		cli_warn("%s records were lost, while this was recorded or to its damage",
			 COUNT(lost));
	else if (source->file)
		cli_warn("%s records were lost while this was recorded; "
			 "fewer events or larger buffers lose less",
			 COUNT(lost));
	else if ((source->live & TRACE_LIVE_OLDEST) && trace_control(source->trace))
		cli_warn("%s records were lost: the buffers keep only the newest; "
			 "`etap resize` makes them larger",
			 COUNT(lost));
	else
		cli_warn("%s records were lost, as they came faster than they were read; %s",
			 COUNT(lost),
			 !cli_takes(OPT_BUFFER_SIZE) ?
				 "`etap resize` makes the buffers larger" :
			 cli_takes(OPT_EVENT) ?
				 "record fewer events, or with a larger --buffer-size" :
				 "give a larger --buffer-size");
}

static void warn_of_file(const struct source *source)
{
	const struct trace_counts *counts = trace_counts(source->trace);
	const struct trace_meta *meta = trace_meta(source->trace);
	const char *name = strcmp(source->file, "-") ? source->file : "standard input";

	if (counts->damaged)
		cli_warn(
			"%s is damaged: %s bytes in %s place%s were skipped, the first at byte %" PRIu64,
			name, COUNT(counts->damaged_bytes), COUNT(counts->damaged),
			counts->damaged == 1 ? "" : "s", counts->damaged_at);
	if (counts->cut)
		cli_warn("%s is cut short: it is whole up to byte %" PRIu64
			 ", %s into the recording",
			 name, counts->cut_at, DURATION(meta->end - meta->start));
}

void source_warn(const struct source *source)
{
	const struct trace_losses losses = trace_losses(source->trace);

	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		const bool has_own_words =
			kind == LOSS_RECORDS || kind == LOSS_DAMAGE || kind == LOSS_CUT;
		struct trace_losses one = { 0 };

		one.count[kind] = losses.count[kind];
		if (one.count[kind] && !has_own_words)
			cli_warn("%s: %s", LOSSES(&one), loss_effect(kind));
	}
	if (losses.count[LOSS_RECORDS])
		warn_of_records(source, losses.count[LOSS_RECORDS]);
	if (source->file)
		warn_of_file(source);
	if (source->ended)
		source_warn_of_filters(source);
}
