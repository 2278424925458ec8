// SPDX-License-Identifier: MIT
/* The reader of the cumulative buffer, against sorted lists of the same values. */
#include "trace/totals.h"

#include <errno.h>
#include <stdlib.h>

#include "unit.h"

#define ROWS 12
#define VALUES 3000

static struct {
	struct etap_totals header;
	struct etap_total rows[ROWS];
} buffer;

static uint64_t values[VALUES];

static void start(void)
{
	buffer = (typeof(buffer)){ .header = { .rows_offset = sizeof(buffer.header),
					       .row_size = sizeof(struct etap_total),
					       .used = ROWS } };
}

/* Rows 0 to 2 are one object on three CPUs. */
static void hit(unsigned int at, uint64_t value)
{
	struct etap_total *row = &buffer.rows[at];

	row->event = ETAP_EV_LOCK_HELD;
	row->flags = ETAP_TOTAL_VALUES;
	row->object = at / 3;
	row->cpu = at % 3;
	row->min = !row->count || value < row->min ? value : row->min;
	row->max = value > row->max ? value : row->max;
	row->count++;
	row->sum += value;
	row->log[etap_log_bucket(value)]++;
}

static int ascending(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void hit_randomly(size_t count)
{
	for (size_t i = 0; i < count; i++) {
		values[i] = unit_random() >> (24 + unit_random() % 40);
		hit(unit_random() % 3, values[i]);
	}
	qsort(values, count, sizeof(*values), ascending);
}

static struct totals snapshot(void)
{
	struct totals totals;

	ck_assert_int_eq(totals_read_mapping(&buffer.header, sizeof(buffer), &totals), 0);
	return totals;
}

static void check_percentiles(const struct etap_total *row, size_t count)
{
	for (size_t percent = 1; percent <= 99; percent++) {
		const size_t rank = (count * percent + 99) / 100;
		const uint64_t wanted = values[rank - 1],
			       got = total_percentile(row, (double)percent);

		if (!(row->flags & TOTAL_BOUNDS) || (rank > 1 && rank < count))
			ck_assert_uint_le(got > wanted ? got - wanted : wanted - got, wanted / 8);
	}
}

TEST(buckets_cover_every_value_in_order)
{
	for (uint32_t bucket = 1; bucket < ETAP_LOG_BUCKETS; bucket++) {
		ck_assert_uint_eq(etap_log_bucket(etap_log_bucket_start(bucket)), bucket);
		ck_assert_uint_eq(etap_log_bucket(etap_log_bucket_start(bucket) - 1), bucket - 1);
	}
	ck_assert_uint_eq(etap_log_bucket(UINT64_MAX), ETAP_LOG_BUCKETS - 1);
}

TEST(cpus_add_up_and_percentiles_are_within_an_eighth)
{
	for (int round = 0; round < 50; round++) {
		const size_t count = 1 + unit_random() % VALUES;
		struct totals totals;

		start();
		hit_randomly(count);
		hit(7, 1);
		totals = snapshot();
		ck_assert_uint_eq(totals.count, 2);
		ck_assert_uint_eq(totals.rows[0].count, count);
		ck_assert_uint_eq(totals.rows[0].min, values[0]);
		ck_assert_uint_eq(totals.rows[0].max, values[count - 1]);
		check_percentiles(&totals.rows[0], count);
		totals_free(&totals);
	}
}

TEST(a_difference_is_what_came_between_and_its_extremes_never_lie)
{
	for (int round = 0; round < 200; round++) {
		const size_t count = 1 + unit_random() % 30;
		struct totals before, now, new;
		uint64_t sum = 0;

		start();
		hit_randomly(unit_random() % 30);
		hit(7, 1);
		before = snapshot();
		hit_randomly(count);
		now = snapshot();
		ck_assert_int_eq(totals_since(&now, &before, &new), 0);
		for (size_t i = 0; i < count; i++)
			sum += values[i];
		ck_assert_uint_eq(new.count, 1);
		ck_assert(new.rows->count == count &&new.rows->sum == sum);
		ck_assert(new.rows->min <= values[0] && new.rows->max >= values[count - 1]);
		ck_assert((new.rows->flags &TOTAL_BOUNDS) ||
			  (new.rows->min == values[0] && new.rows->max == values[count - 1]));
		check_percentiles(new.rows, count);
		totals_free(&before);
		totals_free(&now);
		totals_free(&new);
	}
}

TEST(a_reset_or_a_strange_layout_is_no_snapshot)
{
	struct totals totals;

	start();
	buffer.header.generation = 1;
	ck_assert_int_eq(totals_read_mapping(&buffer.header, sizeof(buffer), &totals), -EAGAIN);
	buffer.header.used++;
	ck_assert_int_eq(totals_read_mapping(&buffer.header, sizeof(buffer), &totals), -EPROTO);
}
