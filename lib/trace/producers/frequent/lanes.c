// SPDX-License-Identifier: MIT
/* Lays out each CPU's buffers in the programs' memory, and lends them to a reader. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "trace/clock.h"
#include "trace/producers/frequent/internal.h"

#define FEWEST_BLOCKS (ETAP_MIN_BUFFER_SIZE / ETAP_BLOCK_SIZE)
/*
 * The second lane takes what interrupts a writer, and all that comes while one is preempted. So it
 * gets this share of the first one's size. The others take what interrupts those.
 */
#define SECOND_LANE_SHARE 8
/* A name is stamped a little before it can be read, and records must not overtake it. */
#define NAME_LAG (2 * NS_PER_MS)
/* A writer that is running has finished its record long before so many looks. */
#define PATIENCE 2000

/* Virtual machines list many CPUs that they may get one day. Those have the smallest buffers. */
static bool is_present(unsigned int cpu)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return !access(path, F_OK);
}

int lanes_plan(struct lanes *lanes, uint64_t buffer_size)
{
	const uint32_t blocks = howmany(buffer_size ?: FREQUENT_USUAL_BUFFER, ETAP_BLOCK_SIZE);
	const int cpus = libbpf_num_possible_cpus();

	if (cpus < 0)
		return cpus;
	lanes->cpus = cpus;
	lanes->sizes = calloc(cpus, LANES * sizeof(*lanes->sizes));
	lanes->rings = calloc(cpus, LANES * sizeof(struct etap_ring *));
	if (!lanes->sizes || !lanes->rings)
		return -ENOMEM;
	for (unsigned int cpu = 0; cpu < lanes->cpus; cpu++) {
		const uint32_t first = is_present(cpu) ? blocks : 0;
		const uint32_t wanted[LANES] = { first, first / SECOND_LANE_SHARE };

		for (unsigned int lane = 0; lane < LANES; lane++) {
			lanes->sizes[cpu * LANES + lane] = MAX(wanted[lane], FEWEST_BLOCKS);
			lanes->rows += 1 + lanes->sizes[cpu * LANES + lane];
		}
	}
	return 0;
}

static struct lane *lane_at(const struct lanes *lanes, unsigned int index)
{
	return &lanes->states[index / LANES].lanes[index % LANES];
}

void lanes_lay_out(struct lanes *lanes, struct cpu_state *states, void *memory)
{
	char(*rows)[ETAP_BLOCK_SIZE] = memory;
	const uint64_t now = monotonic_ns();
	uint32_t row = 0;

	lanes->states = states;
	for (unsigned int i = 0; i < lanes->cpus * LANES; row += 1 + lanes->sizes[i++]) {
		/* Numbers start at 1, so the second block is the first to be used. */
		const uint32_t open_row = row + 2;
		struct etap_block *block = (void *)rows[open_row];
		struct etap_ring *ring = (void *)rows[row];

		*ring = (struct etap_ring){ .layout = ETAP_LAYOUT_VERSION,
					    .cpu = i / LANES,
					    .nr_blocks = lanes->sizes[i],
					    .blocks_offset = ETAP_BLOCK_SIZE,
					    .first = 1,
					    .head = 1 };
		*block = (struct etap_block){ .seq = 1,
					      .state = sizeof(*block),
					      .opened_ns = now,
					      .clock = ETAP_CLOCK_MONOTONIC };
		*lane_at(lanes, i) = (struct lane){ .state = block->state,
						    .pinned_from = UINT64_MAX,
						    .open_row = open_row,
						    .ring_row = row };
		lanes->rings[i] = ring;
	}
}

static bool falls_free(const struct lane *lane)
{
	for (int look = 0; look < PATIENCE; look++)
		if (__atomic_load_n(&lane->state, __ATOMIC_ACQUIRE) != LANE_TAKEN)
			return true;
	return false;
}

/* A writer takes its lane before it reads the clock. So all that is older than a free lane is in it. */
static void flush(void *context, struct etap_ioc_flush *result)
{
	const uint64_t now = monotonic_ns();
	struct lanes *lanes = context;
	bool all_free = true;

	result->now = (struct etap_clock_pair){ .ticks = now,
						.monotonic = now,
						.wall_offset = wall_ns() - (int64_t)now,
						.clock = ETAP_CLOCK_MONOTONIC };
	for (unsigned int i = 0; i < lanes->cpus * LANES; i++)
		all_free &= falls_free(lane_at(lanes, i));
	if (all_free)
		lanes->watermark = now - NAME_LAG;
	result->settled = now;
	result->watermark = lanes->watermark;
}

static void pin(void *context, const uint64_t *needed)
{
	const struct lanes *lanes = context;

	for (unsigned int i = 0; i < lanes->cpus * LANES; i++)
		__atomic_store_n(&lane_at(lanes, i)->pinned_from, needed[i], __ATOMIC_RELEASE);
}

int lanes_open_reader(struct lanes *lanes, bool pins, struct etap_reader **reader)
{
	return etap_reader_open_owned(reader,
				      &(struct etap_buffer_owner){ .rings = lanes->rings,
								   .count = lanes->cpus * LANES,
								   .flush = flush,
								   .pin = pins ? pin : NULL,
								   .context = lanes });
}

void lanes_free(struct lanes *lanes)
{
	free(lanes->sizes);
	free(lanes->rings);
}
