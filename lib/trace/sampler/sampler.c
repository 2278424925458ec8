// SPDX-License-Identifier: MIT
/*
 * Merges the rings of all CPUs by time. A mapping is recorded before its code runs, so once the
 * clock has been read and then the rings' heads, no sample up to that time lacks its mappings.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"
#include "trace/offload.h"

#define CHORES_EVERY (2 * NS_PER_S)
#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode */

static void learn_process(struct sampler *sampler, pid_t unused, pid_t pid)
{
	(void)unused;
	sampler_process(sampler, pid);
}

static int start(struct sampler *sampler)
{
	int error = sampler_watcher_start(sampler);

	for (unsigned int cpu = 0; sampler->rings && cpu < sampler->cpus; cpu++)
		sampler->rings[cpu].fd = -1;
	if (!error)
		error = sampler->rings ? sampler_choose_event(sampler) : -ENOMEM;
	if (!error && sampler->scope.kernel) {
		sampler->kernel = sym_kernel_new(sampler->cache);
		error = sampler->kernel ? 0 : -ENOMEM;
		sampler->scope.kernel_names = !error && sym_kernel_has_names(sampler->kernel);
	}
	/* Only the names on an idle CPU's stack tell whether it is handling an interrupt. */
	if (sampler->scope.machine && sampler->scope.kernel_names) {
		sampler->attr.exclude_idle = 0;
		sampler->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	}
	for (unsigned int cpu = 0; !error && cpu < sampler->cpus; cpu++) {
		error = sampler_ring_open(sampler, cpu);
		if (error == -ENODEV)
			error = 0;
	}
	if (error)
		return error;
	if (sampler->scope.machine) {
		sampler_each_id(sampler, "/proc", 0, learn_process);
	} else {
		sampler_own_list(sampler);
		sampler_own_attach(sampler);
	}
	sampler->chores_at = monotonic_ns();
	return 0;
}

int sampler_open(struct sampler **result, const struct sampler_options *options,
		 struct sym_cache *cache)
{
	struct sampler *sampler;
	struct stat pids;
	int error;

	if (!options->hz || options->hz > SAMPLER_MAX_HZ ||
	    options->stack_bytes > SAMPLER_MAX_STACK_BYTES)
		return -EINVAL;
	sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return -ENOMEM;
	sampler->options = *options;
	sampler->cache = cache;
	sampler->losses = 1;
	sampler->cpus = (unsigned int)sysconf(_SC_NPROCESSORS_CONF);
	sampler->rings = calloc(sampler->cpus, sizeof(*sampler->rings));
	sampler->self = getpid();
	sampler->first_pid_namespace =
		stat("/proc/self/ns/pid", &pids) || pids.st_ino == FIRST_PID_NAMESPACE;
	offload_enable();
	error = start(sampler);
	if (error)
		sampler_close(sampler);
	else
		*result = sampler;
	return error;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	sampler_watcher_end(sampler);
	sampler_own_free(&sampler->own);
	for (unsigned int cpu = 0; sampler->rings && cpu < sampler->cpus; cpu++)
		sampler_ring_close(&sampler->rings[cpu]);
	sampler_python_close(sampler);
	sampler_free_processes(sampler);
	sym_kernel_free(sampler->kernel);
	free(sampler->rings);
	heap_free(&sampler->unread);
	free(sampler);
}

const struct sampler_scope *sampler_scope(const struct sampler *sampler)
{
	return &sampler->scope;
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->watcher.ready;
}

uint64_t sampler_take_lost(struct sampler *sampler)
{
	uint64_t lost = sampler->lost;

	sampler->lost = 0;
	return lost;
}

size_t sampler_unsampled_threads(const struct sampler *sampler)
{
	return sampler->own.refused.count;
}

static void do_chores(struct sampler *sampler)
{
	struct sampler_own *own = &sampler->own;

	if (own->listed_count && sampler->read_to >= own->listed_at)
		sampler_own_attach(sampler);
	if (sampler->round_time < sampler->chores_at + CHORES_EVERY)
		return;
	sampler_check_cpus(sampler);
	sampler->chores_at = sampler->round_time;
	sampler_own_count_missed(sampler);
	sampler_sweep(sampler);
	sampler_sweep_threads(sampler);
	if (!sampler->scope.machine && !own->listed_count) {
		sampler_own_list(sampler);
		own->listed_at = monotonic_ns();
	}
}

uint64_t sampler_round(struct sampler *sampler)
{
	eventfd_t wakes;

	eventfd_read(sampler->watcher.ready, &wakes);
	sampler->round_time = monotonic_ns();
	sampler->wall_offset = (int64_t)(clock_ns(CLOCK_REALTIME) - sampler->round_time);
	do_chores(sampler);
	if (sampler->kernel)
		sym_kernel_refresh(sampler->kernel);
	while (sampler->unread.count)
		heap_pop(&sampler->unread);
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++) {
		struct sampler_ring *ring = &sampler->rings[cpu];
		const uint64_t time = sampler_ring_peek(sampler, ring);

		/* Without memory for its place in the heap, a ring waits for the next round. */
		if (time != UINT64_MAX)
			heap_push(&sampler->unread, (struct heap_item){ time, cpu, ring });
	}
	return sampler->round_time;
}

const struct sample *sampler_next(struct sampler *sampler, uint64_t until)
{
	if (until > sampler->round_time)
		until = sampler->round_time;
	while (sampler->unread.count && heap_top(&sampler->unread)->key <= until) {
		struct heap_item *top = heap_top(&sampler->unread);
		struct sampler_ring *ring = top->value;

		sampler->read_to = top->key;
		sampler_ring_take(sampler, ring);
		top->key = sampler_ring_peek(sampler, ring);
		if (top->key == UINT64_MAX)
			heap_pop(&sampler->unread);
		else
			heap_top_changed(&sampler->unread);
		if (sampler_decode(sampler, ring - sampler->rings, (const void *)sampler->record))
			return &sampler->sample;
	}
	sampler->read_to = until;
	return NULL;
}
