// SPDX-License-Identifier: MIT
/* Keeps the producers of operations and stacks running between windows. */
#include "watch/details.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define UPKEEP_EVERY (250 * NS_PER_MS)
/* As long as a window can reach back. */
#define KEEP_STACKS (20 * NS_PER_S)

/* A user of the group etap, or a kernel without BTF, has been told so of the other BPF hooks. */
static void warn_of(const struct details_options *options, const char *what, int error)
{
	char *text;

	if (!error || error == -EPERM || error == -EOPNOTSUPP)
		return;
	text = xasprintf("verdicts will have no %s: %s", what, strerror(-error));
	options->warn(text);
	free(text);
}

void details_open(struct details *details, const struct details_options *options)
{
	/* A wait of under half of the threshold is seldom what made a request slow. */
	const struct stacks_options of_stacks = {
		.cache = options->cache,
		.min_wait = MAX(MIN(options->lowest_threshold / 2, NS_PER_S), STACKS_USUAL_WAIT),
		.keep = KEEP_STACKS,
		.sample_runs = options->samples_runs
	};

	*details = (struct details){ 0 };
	if (!options->rules->no_stacks)
		warn_of(options, "stacks", stacks_open(&details->stacks, &of_stacks));
}

void details_close(struct details *details)
{
	stacks_close(details->stacks);
	*details = (struct details){ 0 };
}

void details_keep_up(struct details *details, uint64_t now, bool for_window)
{
	if (!for_window && now < details->upkeep_at)
		return;
	details->upkeep_at = now + UPKEEP_EVERY;
	if (details->stacks)
		stacks_upkeep(details->stacks);
}

int details_add(void *context, struct trace *trace, const struct lookback_window *window)
{
	const struct details *details = context;
	const struct stacks_window stretch = { .from = window->from, .to = window->to };

	return details->stacks ? stacks_add_to(details->stacks, trace, &stretch) : 0;
}
