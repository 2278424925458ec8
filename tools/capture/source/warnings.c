// SPDX-License-Identifier: MIT
/* Says what is missing from a source: while it is read, and at its end. */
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

void source_warn_of_missed(const struct source *source)
{
	const struct trace_losses losses = trace_losses(source->trace);

	for (int kind = LOSS_SAMPLES; kind < LOSS_DAMAGE; kind++) {
		struct trace_losses one = { 0 };

		one.count[kind] = losses.count[kind];
		if (one.count[kind])
			cli_warn("%s: %s", LOSSES(&one), loss_effect(kind));
	}
}
