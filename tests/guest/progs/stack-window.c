// SPDX-License-Identifier: MIT
/*
 * stack-window FILE sampler|own|none PID COMMAND...: uses stacks as a daemon does. It keeps capture on
 * while COMMAND runs, and only then saves that window to FILE, with room for one waiting thread: PID.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/stacks/stacks.h"
#include "trace/writer.h"

#define MIN_WAIT (50 * NS_PER_MS)

static void check(int error, const char *what)
{
	errno = -error;
	if (error < 0)
		err(1, "%s", what);
}

static void keep_up(struct stacks *stacks, struct sampler *sampler)
{
	const uint64_t until = sampler ? sampler_round(sampler) : 0;

	for (const struct sample *sample; sampler && (sample = sampler_next(sampler, until));)
		stacks_keep_sample(stacks, sample);
	stacks_upkeep(stacks);
}

static void save(struct stacks *stacks, const char *path, const struct stacks_window *window)
{
	const struct trace_record *record;
	struct trace_writer *writer;
	struct trace *trace;
	int step;

	check(trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL),
	      "the snapshot");
	check(stacks_add_to(stacks, trace, window), "stacks_add_to");
	check(trace_writer_open(&writer, creat(path, 0644), trace), path);
	trace_filter_time(trace, window->from, window->to);
	while ((step = trace_next(trace, &record)) > 0)
		if (step == TRACE_RECORD)
			trace_writer_record(writer, record);
	check(step ?: trace_writer_close(writer), path);
	trace_close(trace);
}

int main(int argc, char **argv)
{
	struct stacks_options options = { .cache = sym_cache_new(), .keep = 600 * NS_PER_S };
	const struct sampler_options sampling = { .hz = 99,
						  .stack_bytes = SAMPLER_STACK_BYTES,
						  .skip_self = true };
	uint32_t named = argc > 4 ? strtoul(argv[3], NULL, 10) : 0;
	struct stacks_window window = { .ids = &named, .nr_ids = 1, .most_waiting = 1 };
	struct sampler *sampler = NULL;
	struct trace *switches;
	struct stacks *stacks;
	pid_t child;

	if (argc < 5)
		return 2;
	options.sample_runs = !strcmp(argv[2], "own");
	check(stacks_open(&stacks, &options), "stacks_open");
	check(stacks_set_min_wait(stacks, MIN_WAIT), "stacks_set_min_wait");
	if (!strcmp(argv[2], "sampler"))
		check(sampler_open(&sampler, &sampling, options.cache), "the sampler");
	check(trace_open_live(&switches, 0), "the module");
	check(trace_enable(switches, "sched.switch"), "sched.switch");
	window.from = monotonic_ns();
	check(-posix_spawnp(&child, argv[4], NULL, NULL, argv + 4, environ), argv[4]);
	for (; !waitpid(child, NULL, WNOHANG); usleep(100000))
		keep_up(stacks, sampler);
	window.to = monotonic_ns();
	keep_up(stacks, sampler);
	save(stacks, argv[1], &window);
	stacks_close(stacks);
	return 0;
}
