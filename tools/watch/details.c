// SPDX-License-Identifier: MIT
/* Keeps the producers of operations and stacks running between windows. */
#include "watch/details.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "capture/operations/operations.h"
#include "util/alloc.h"

#define UPKEEP_EVERY (250 * NS_PER_MS)
/* As long as a window can reach back. */
#define KEEP_STACKS (20 * NS_PER_S)
/* For each CPU. It holds the first bytes of about 100,000 short messages. */
#define OPERATIONS_RING (16UL << 20)

/* A user of the group etap, or a kernel without BTF, has been told so of the other BPF hooks. */
static void warn_of(const struct details *details, const char *what, int error)
{
	char *text;

	if (!error || error == -EPERM || error == -EOPNOTSUPP)
		return;
	text = xasprintf("verdicts will have no %s: %s", what, strerror(-error));
	details->warn(text);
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
	const struct operations_options of_operations = {
		.ring_bytes = MIN(options->rules->max_buffers / (get_nprocs_conf() + 1) + 1,
				  OPERATIONS_RING),
		.for_windows = true
	};

	*details = (struct details){ .warn = options->warn };
	if (!options->rules->no_operations)
		warn_of(details, "operations",
			operations_open(&details->operations, &of_operations));
	if (!options->rules->no_stacks)
		warn_of(details, "stacks", stacks_open(&details->stacks, &of_stacks));
}

void details_close(struct details *details)
{
	stacks_close(details->stacks);
	operations_close(details->operations);
	*details = (struct details){ 0 };
}

void details_keep_up(struct details *details, uint64_t now, bool for_window)
{
	int error;

	if (!for_window && now < details->upkeep_at)
		return;
	details->upkeep_at = now + UPKEEP_EVERY;
	if (details->stacks)
		stacks_upkeep(details->stacks);
	error = details->operations ? operations_keep_up(details->operations) : 0;
	if (!error)
		return;
	warn_of(details, "operations", error);
	operations_close(details->operations);
	details->operations = NULL;
}

uint64_t details_cpu_ns(const struct details *details)
{
	return details->operations ? operations_cpu_ns(details->operations) : 0;
}

int details_add(void *context, struct trace *trace, const struct lookback_window *window)
{
	const struct details *details = context;
	const struct stacks_window stretch = { .from = window->from, .to = window->to };
	const int error = details->operations ? operations_add_window(details->operations, trace,
								      window->from, window->to) :
						0;

	/* A parser that has died costs only the operations. */
	if (error && error != -EPIPE)
		return error;
	return details->stacks ? stacks_add_to(details->stacks, trace, &stretch) : 0;
}
