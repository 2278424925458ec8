// SPDX-License-Identifier: MIT
/* The sizes of the sampler's rings. */
#include "trace/sampler/internal.h"
#include "unit.h"

#define SAMPLE_BYTES (32768 + 64)

TEST(a_ring_holds_half_a_second_of_stacks_on_any_number_of_cpus)
{
	for (unsigned int cpus = 1; cpus <= 1024; cpus++)
		ck_assert_uint_ge(
			sampler_ring_bytes(99 * SAMPLE_BYTES, cpus, UINT64_MAX) / SAMPLE_BYTES, 50);
}

TEST(rings_keep_to_the_memory_that_may_be_locked)
{
	ck_assert_uint_eq(sampler_ring_bytes(99 * SAMPLE_BYTES, 8, 8 << 20), 1 << 20);
}
