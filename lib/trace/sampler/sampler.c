// SPDX-License-Identifier: MIT
/*
 * Merges the rings of all CPUs by time. A mapping is recorded before its code runs, so once the
 * clock has been read and then the rings' heads, no sample up to that time lacks its mappings.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

#define CHORES_EVERY (2 * NS_PER_S)

static void learn_process(struct sampler *sampler, pid_t unused, pid_t pid)
{
	(void)unused;
	sampler_process(sampler, pid);
}

static int start(struct sampler *sampler)
{
	int error = sampler->rings ? 0 : -ENOMEM;

	for (unsigned int cpu = 0; sampler->rings && cpu < sampler->cpus; cpu++)
		sampler->rings[cpu].fd = -1;
	if (!error)
		error = sampler->poll < 0 ? -EMFILE : sampler_choose_event(sampler);
	if (!error && sampler->scope.kernel) {
		sampler->kernel = sym_kernel_new(sampler->cache);
		error = sampler->kernel ? 0 : -ENOMEM;
		sampler->scope.kernel_names = !error && sym_kernel_has_names(sampler->kernel);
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
	sampler->poll = epoll_create1(EPOLL_CLOEXEC);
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
	sampler_own_free(&sampler->own);
	for (unsigned int cpu = 0; sampler->rings && cpu < sampler->cpus; cpu++)
		sampler_ring_close(&sampler->rings[cpu]);
	sampler_free_processes(sampler);
	sym_kernel_free(sampler->kernel);
	close(sampler->poll);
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
	return sampler->poll;
}

uint64_t sampler_take_lost(struct sampler *sampler)
{
	uint64_t lost = sampler->lost;

	sampler->lost = 0;
	return lost;
}

static void do_chores(struct sampler *sampler)
{
	struct sampler_own *own = &sampler->own;

	if (own->listed_count && sampler->read_to >= own->listed_at)
		sampler_own_attach(sampler);
	if (sampler->round_time < sampler->chores_at + CHORES_EVERY)
		return;
	sampler->chores_at = sampler->round_time;
	sampler_check_cpus(sampler);
	sampler_sweep(sampler);
	if (!sampler->scope.machine && !own->listed_count) {
		sampler_own_list(sampler);
		own->listed_at = monotonic_ns();
	}
}

uint64_t sampler_round(struct sampler *sampler)
{
	struct epoll_event ready[64];

	while (epoll_wait(sampler->poll, ready, 64, 0) == 64)
		continue;
	sampler->round_time = monotonic_ns();
	sampler->wall_offset = (int64_t)(clock_ns(CLOCK_REALTIME) - sampler->round_time);
	do_chores(sampler);
	if (sampler->kernel)
		sym_kernel_refresh(sampler->kernel);
	while (sampler->unread.count)
		heap_pop(&sampler->unread);
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++) {
		struct sampler_ring *ring = &sampler->rings[cpu];

		/* Pairs with the barrier before the kernel's store in perf_output_put_handle(). */
		if (ring->fd >= 0)
			ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		/* Without memory for its place in the heap, a ring waits for the next round. */
		if (ring->head != ring->tail)
			heap_push(&sampler->unread,
				  (struct heap_item){ sampler_record_time(ring), cpu, ring });
	}
	return sampler->round_time;
}

static const struct perf_event_header *record_at_tail(struct sampler *sampler,
						      const struct sampler_ring *ring)
{
	uint64_t at = ring->tail & (ring->size - 1), to_end = ring->size - at;
	const struct perf_event_header *record = (const void *)(ring->data + at);

	if (record->size <= to_end)
		return record;
	memcpy(sampler->joined, record, to_end);
	memcpy((char *)sampler->joined + to_end, ring->data, record->size - to_end);
	return (const void *)sampler->joined;
}

const struct sample *sampler_next(struct sampler *sampler, uint64_t until)
{
	if (until > sampler->round_time)
		until = sampler->round_time;
	while (sampler->unread.count && heap_top(&sampler->unread)->key <= until) {
		struct heap_item *top = heap_top(&sampler->unread);
		struct sampler_ring *ring = top->value;
		const unsigned int cpu = ring - sampler->rings;
		const struct perf_event_header *record = record_at_tail(sampler, ring);
		bool is_sample;

		sampler->read_to = top->key;
		is_sample = sampler_decode(sampler, cpu, record);
		ring->tail += record->size;
		/* Pairs with the kernel's load of the tail in __perf_output_begin(). */
		__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
		if (ring->tail == ring->head) {
			heap_pop(&sampler->unread);
		} else {
			top->key = sampler_record_time(ring);
			heap_top_changed(&sampler->unread);
		}
		if (is_sample)
			return &sampler->sample;
	}
	sampler->read_to = until;
	return NULL;
}
