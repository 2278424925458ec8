// SPDX-License-Identifier: MIT
/* The sums of etap stat, over a recording whose content is known. */
#include "analysis/stat/stats.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/writer.h"
#include "unit.h"

enum {
	SPAN = 2000,
	DEPTH,
	RATIO
};

static struct trace_writer *writer;
static struct stats stats;
static uint64_t now;
static int file;

static void start(void)
{
	static const struct trace_field value = { "value", 0, 8, .type = ETAP_TYPE_SIGNED };
	static const struct trace_field real = { "value", 0, 8, .type = ETAP_TYPE_FLOAT };
	static const struct trace_field ns = { "ns", offsetof(struct etap_ev_lock, ns), 8,
					       ETAP_TYPE_UNSIGNED,
					       .format = ETAP_FORMAT_NANOSECONDS };
	static const struct trace_event events[] = {
		{ SPAN, "user.parse", ETAP_KIND_SPAN, .fixed_size = sizeof(struct etap_ev_span) },
		{ DEPTH, "user.depth", ETAP_KIND_COUNTER, 8, 1, .fields = &value },
		{ RATIO, "user.ratio", ETAP_KIND_COUNTER, 8, 1, .fields = &real },
		{ ETAP_EV_LOCK_HELD, "lock.held", 0, sizeof(struct etap_ev_lock), 1,
		  .fields = &ns },
	};

	file = memfd_create("trace", 0);
	ck_assert_int_eq(trace_writer_open(&writer, file, NULL), 0);
	ck_assert_int_eq(trace_writer_thread(writer, 5, 5, "app"), 0);
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		ck_assert_int_ge(trace_writer_event(writer, &events[i]), 0);
}

static void add(uint64_t after, unsigned int id, const void *data, size_t size)
{
	now += after;
	if (trace_writer_add(writer, now, 0, 5, id, data, size))
		ck_abort();
}

static void add_span(uint64_t after, uint8_t phase, uint32_t number)
{
	add(after, SPAN, &(struct etap_ev_span){ .phase = phase, .span = number }, 8);
}

static void sum_up(bool by_object)
{
	const struct trace_record *record;

	ck_assert_int_eq(trace_writer_close(writer), 0);
	lseek(file, 0, SEEK_SET);
	stats = (struct stats){ .by_object = by_object, .width = 100 };
	ck_assert_int_eq(trace_open_fd(&stats.trace, file), 0);
	while (trace_next(stats.trace, &record) == TRACE_RECORD)
		stats_feed(&stats, record);
	stats_finish(&stats, now);
	stats_sort(&stats);
}

static void finish(void)
{
	stats_free(&stats);
	trace_close(stats.trace);
}

TEST(a_span_without_its_end_is_in_no_percentile)
{
	start();
	for (uint32_t i = 1; i <= 101; i++) {
		add_span(1000000, ETAP_SPAN_BEGIN, i);
		if (i != 101)
			add_span(10ULL * i, ETAP_SPAN_END, i);
	}
	sum_up(false);
	ck_assert_uint_eq(stats.count, 1);
	ck_assert(stats.rows[0]->count == 100 && stats.rows[0]->incomplete == 1);
	ck_assert(stats.rows[0]->sum == 50500 && stats.rows[0]->max == 1000);
	ck_assert(stats.rows[0]->linear[0] == 9 && stats.rows[0]->linear[9] == 11);
	ck_assert_double_eq_tol((double)stat_percentile(stats.rows[0], 90), 900, 15);
	ck_assert_double_eq_tol((double)stat_summarise(stats.rows[0]).deviation, 288.66, 0.01);
	finish();
}

TEST(a_counter_may_be_negative_and_overflow_a_sum)
{
	static const int64_t values[] = { INT64_MAX, INT64_MAX, INT64_MAX, INT64_MIN, -2 };
	struct stat_summary summary;

	start();
	for (size_t i = 0; i < 5; i++)
		add(1, DEPTH, &values[i], sizeof(*values));
	sum_up(false);
	summary = stat_summarise(stats.rows[0]);
	ck_assert(summary.known && summary.min == INT64_MIN && summary.max == INT64_MAX);
	ck_assert_double_eq_tol((double)summary.mean, 0x1p64 / 5, 1e4);
	ck_assert(stat_percentile(stats.rows[0], 40) == -2);
	finish();
}

static int least_first(const void *one, const void *other)
{
	const double a = *(const double *)one, b = *(const double *)other;

	return (a > b) - (a < b);
}

TEST(fractions_match_a_sorted_list)
{
	double values[1000], sum = 0;
	struct stat_summary summary;

	start();
	add(1, RATIO, &(double){ NAN }, sizeof(double));
	for (size_t i = 0; i < 1000; i++) {
		values[i] =
			ldexp((double)(unit_random() % 2001) - 1000, -(int)(unit_random() % 20));
		sum += values[i];
		add(1, RATIO, &values[i], sizeof(*values));
	}
	qsort(values, 1000, sizeof(*values), least_first);
	sum_up(false);
	summary = stat_summarise(stats.rows[0]);
	ck_assert(stats.rows[0]->count == 1001 && summary.min == values[0] &&
		  summary.max == values[999]);
	ck_assert_double_eq_tol((double)summary.mean, sum / 1000, 1e-9);
	for (int percent = 1; percent < 100; percent++) {
		const double truth = values[10 * percent - 1];

		ck_assert(fabsl(stat_percentile(stats.rows[0], percent) - truth) <=
			  fabs(truth) / 64);
	}
	finish();
}

TEST(objects_past_the_limit_are_counted_as_others)
{
	start();
	for (uint64_t i = 1; i <= STATS_MAX_ROWS + 7; i++)
		add(1, ETAP_EV_LOCK_HELD, &(struct etap_ev_lock){ .lock = i * 64, .ns = 3 },
		    sizeof(struct etap_ev_lock));
	sum_up(true);
	ck_assert(stats.count == STATS_MAX_ROWS + 1 && stats.in_others == 7);
	ck_assert_str_eq(stats.rows[0]->object, "(others)");
	ck_assert_uint_eq(stats.rows[0]->sum, 21);
	finish();
}
