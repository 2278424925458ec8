// SPDX-License-Identifier: MIT
/* Snapshots of the kernel's cumulative buffer, and sums over its rows. */
#include "trace/totals.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <etap/control.h>

#include "trace/clock.h"

#define ROW_TRIES 1000000
#define SNAPSHOT_TRIES 500

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_rows(const void *left, const void *right)
{
	const struct etap_total *a = left, *b = right;
	const int mask = ~TOTAL_BOUNDS;

	if (a->event != b->event)
		return ORDER(a->event, b->event);
	if (a->object != b->object)
		return ORDER(a->object, b->object);
	if (a->site != b->site)
		return ORDER(a->site, b->site);
	return a->kind != b->kind ? ORDER(a->kind, b->kind) :
				    ORDER(a->flags & mask, b->flags & mask);
}

void total_add(struct etap_total *into, const struct etap_total *from)
{
	if (!from->count)
		return;
	if (!into->count || from->min < into->min)
		into->min = from->min;
	if (from->max >= into->max) {
		into->max = from->max;
		into->worst = from->worst;
	}
	into->flags |= from->flags;
	into->count += from->count;
	into->sum += from->sum;
	into->squares_low += from->squares_low;
	into->squares_high += from->squares_high + (into->squares_low < from->squares_low);
	for (size_t i = 0; i < ETAP_LINEAR_BUCKETS; i++)
		into->linear[i] += from->linear[i];
	for (size_t i = 0; i < ETAP_LOG_BUCKETS; i++)
		into->log[i] += from->log[i];
}

static uint64_t bucket_end(uint32_t bucket)
{
	return bucket + 1 < ETAP_LOG_BUCKETS ? etap_log_bucket_start(bucket + 1) - 1 : UINT64_MAX;
}

/* The range of a bucket that the least and the greatest value leave. */
static void bucket_range(const struct etap_total *total, uint32_t bucket, uint64_t *low,
			 uint64_t *high)
{
	*low = etap_log_bucket_start(bucket) > total->min ? etap_log_bucket_start(bucket) :
							    total->min;
	*high = bucket_end(bucket) < total->max ? bucket_end(bucket) : total->max;
}

uint64_t total_percentile(const struct etap_total *total, double percent)
{
	const uint64_t rank = (uint64_t)ceil(percent * (double)total->count / 100);
	uint64_t seen = 0, low, high;

	if (rank <= 1)
		return total->min;
	for (uint32_t bucket = 0; bucket < ETAP_LOG_BUCKETS && rank < total->count; bucket++) {
		seen += total->log[bucket];
		if (seen >= rank) {
			bucket_range(total, bucket, &low, &high);
			return low + (high - low) / 2;
		}
	}
	return total->max;
}

static bool copy_row(struct etap_total *copy, const struct etap_total *row)
{
	for (int try = 0; try < ROW_TRIES; try++) {
		/* Pairs with the release that ends a hit in the kernel. */
		const uint32_t seq = __atomic_load_n(&row->seq, __ATOMIC_ACQUIRE);

		memcpy(copy, row, sizeof(*copy));
		/* Pairs with the barrier after the store that begins one. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!(seq & 1) && __atomic_load_n(&row->seq, __ATOMIC_RELAXED) == seq)
			return true;
	}
	return false;
}

static void merge_cpus(struct totals *totals)
{
	size_t kept = 0;

	qsort(totals->rows, totals->count, sizeof(*totals->rows), compare_rows);
	for (size_t i = 0; i < totals->count; i++)
		if (kept && !compare_rows(&totals->rows[kept - 1], &totals->rows[i]))
			total_add(&totals->rows[kept - 1], &totals->rows[i]);
		else
			totals->rows[kept++] = totals->rows[i];
	totals->count = kept;
}

int totals_read_mapping(const struct etap_totals *mapping, size_t size, struct totals *totals)
{
	/* Pairs with the release that ends a zeroing. */
	const uint64_t generation = __atomic_load_n(&mapping->generation, __ATOMIC_ACQUIRE);
	const size_t used = __atomic_load_n(&mapping->used, __ATOMIC_RELAXED);
	const char *row = (const char *)mapping + mapping->rows_offset;
	bool whole = !(generation & 1);

	*totals = (struct totals){ .generation = generation };
	if (mapping->row_size < sizeof(struct etap_total) ||
	    mapping->rows_offset + used * mapping->row_size > size)
		return -EPROTO;
	totals->rows = calloc(used + 1, sizeof(*totals->rows));
	if (!totals->rows)
		return -ENOMEM;
	for (size_t i = 0; whole && i < used; i++, row += mapping->row_size) {
		whole = copy_row(&totals->rows[totals->count], (const void *)row);
		totals->count += totals->rows[totals->count].count != 0;
	}
	totals->time = monotonic_ns();
	totals->since = mapping->since;
	totals->lost = mapping->lost;
	totals->width = mapping->width;
	totals->capacity = mapping->capacity;
	/* Pairs with the barrier after the store that begins one. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (!whole || __atomic_load_n(&mapping->generation, __ATOMIC_RELAXED) != generation) {
		totals_free(totals);
		return -EAGAIN;
	}
	merge_cpus(totals);
	return 0;
}

int totals_read(struct etap_control *control, struct totals *totals)
{
	const int fd = etap_control_fd(control);
	struct etap_totals *mapping;
	int error = -EAGAIN;
	size_t size;

	*totals = (struct totals){ 0 };
	mapping = mmap(NULL, sizeof(*mapping), PROT_READ, MAP_SHARED, fd, ETAP_MAP_TOTALS);
	if (mapping == MAP_FAILED)
		return -errno;
	size = mapping->size;
	munmap(mapping, sizeof(*mapping));
	mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, ETAP_MAP_TOTALS);
	if (mapping == MAP_FAILED)
		return -errno;
	for (int try = 0; try < SNAPSHOT_TRIES && error == -EAGAIN; try++) {
		if (try)
			usleep(10000);
		error = totals_read_mapping(mapping, size, totals);
	}
	munmap(mapping, size);
	return error;
}

/* An extreme that was there before may or may not have come again. */
static void bound_extremes(struct etap_total *row, const struct etap_total *before)
{
	uint32_t first = 0, last = ETAP_LOG_BUCKETS - 1;
	uint64_t low, high, unused;

	if (!(row->flags & ETAP_TOTAL_VALUES) || (row->min < before->min && row->max > before->max))
		return;
	while (first < last && !row->log[first])
		first++;
	while (last > first && !row->log[last])
		last--;
	bucket_range(row, first, &low, &unused);
	bucket_range(row, last, &unused, &high);
	if (row->max == before->max)
		row->worst = 0;
	row->min = row->count == 1 ? row->sum : low;
	row->max = row->count == 1 ? row->sum : high;
	if (row->count > 1)
		row->flags |= TOTAL_BOUNDS;
}

static void subtract(struct etap_total *row, const struct etap_total *before)
{
	row->count -= before->count;
	row->sum -= before->sum;
	row->squares_high -= before->squares_high + (row->squares_low < before->squares_low);
	row->squares_low -= before->squares_low;
	for (size_t i = 0; i < ETAP_LINEAR_BUCKETS; i++)
		row->linear[i] -= before->linear[i];
	for (size_t i = 0; i < ETAP_LOG_BUCKETS; i++)
		row->log[i] -= before->log[i];
	bound_extremes(row, before);
}

int totals_since(const struct totals *now, const struct totals *before, struct totals *difference)
{
	const bool related = before->rows && now->generation == before->generation;

	*difference = *now;
	difference->count = 0;
	difference->rows = calloc(now->count + 1, sizeof(*now->rows));
	if (!difference->rows)
		return -ENOMEM;
	if (related) {
		difference->since = before->time;
		difference->lost -= before->lost;
	}
	for (size_t i = 0; i < now->count; i++) {
		struct etap_total *row = &difference->rows[difference->count];
		const struct etap_total *old = NULL;

		*row = now->rows[i];
		if (related)
			old = bsearch(row, before->rows, before->count, sizeof(*row), compare_rows);
		if (old)
			subtract(row, old);
		difference->count += row->count != 0;
	}
	return 0;
}

void totals_free(struct totals *totals)
{
	free(totals->rows);
	*totals = (struct totals){ 0 };
}

int totals_clear(struct etap_control *control)
{
	struct etap_ioc_header call = { .size = sizeof(call) };

	return ioctl(etap_control_fd(control), ETAP_IOC_TOTALS_CLEAR, &call) ? -errno : 0;
}
