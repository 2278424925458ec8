// SPDX-License-Identifier: MIT
/* Keeps the rows of requests. When they are too many, quick ones that are alike share a row. */
#include "export/report/rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "export/report/data.h"
#include "util/alloc.h"
#include "util/proto.h"

/* A merged row's latency keeps so many leading bits, which puts it within 3.2% of the true one. */
#define LATENCY_BITS 5
/* Its requests share one of at most so many stretches of time: ten to a column of the map. */
#define STRETCHES 2048
#define MAX_TIME_BITS 63

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int slowest_first(const void *left, const void *right)
{
	const struct request_row *a = left, *b = right;

	return COMPARE(b->latency, a->latency) ?: COMPARE(a->number, b->number);
}

/* 0 for rows that may be merged. */
static int compare_roughly(const struct request_row *a, const struct request_row *b,
			   unsigned int time_bits)
{
	if (a->start >> time_bits != b->start >> time_bits)
		return COMPARE(a->start, b->start);
	if (a->number != b->number)
		return COMPARE(a->number, b->number);
	if (a->latency != b->latency)
		return COMPARE(a->latency, b->latency);
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->result, b->result);
}

static int earliest_first(const void *left, const void *right, void *time_bits)
{
	const struct request_row *a = left, *b = right;

	return compare_roughly(a, b, *(unsigned int *)time_bits) ?: COMPARE(a->start, b->start);
}

/* The middle of the values that share its leading bits. */
static uint64_t rounded_latency(uint64_t latency)
{
	const int dropped = 64 - __builtin_clzll(latency | 1) - LATENCY_BITS;

	return dropped > 0 ? (latency >> dropped << 1 | 1) << (dropped - 1) : latency;
}

/* The start is that of any one of its requests, so that rows do not pile up at round times. */
static void absorb(struct request_rows *rows, struct request_row *into,
		   const struct request_row *row)
{
	into->weight += row->weight;
	if (erand48(rows->random) * into->weight < row->weight)
		into->start = row->start;
}

static void merge_from(struct request_rows *rows, size_t first)
{
	struct request_row *const begin = rows->at + first, *const end = rows->at + rows->count;
	struct request_row *last = begin;

	for (struct request_row *row = begin; row < end; row++) {
		if (map_get(rows->spared, row->number))
			continue;
		row->number = 0;
		row->latency = rounded_latency(row->latency);
	}
	qsort_r(begin, end - begin, sizeof(*begin), earliest_first, &rows->time_bits);
	for (const struct request_row *row = begin + 1; row < end; row++) {
		if (!compare_roughly(last, row, rows->time_bits) &&
		    row->weight <= UINT32_MAX - last->weight)
			absorb(rows, last, row);
		else
			*++last = *row;
	}
	rows->count = last + 1 - rows->at;
}

static void make_room(struct request_rows *rows)
{
	const size_t whole = rows->count / 2, enough = rows->count - rows->count / 4;
	uint64_t earliest = UINT64_MAX, latest = 0;

	for (size_t i = 0; i < rows->count; i++) {
		earliest = MIN(earliest, rows->at[i].start);
		latest = MAX(latest, rows->at[i].start);
	}
	while ((latest - earliest) >> rows->time_bits >= STRETCHES)
		rows->time_bits++;
	qsort(rows->at, rows->count, sizeof(*rows->at), slowest_first);
	merge_from(rows, whole);
	while (rows->count > enough && rows->time_bits < MAX_TIME_BITS &&
	       (latest - earliest) >> rows->time_bits) {
		rows->time_bits++;
		merge_from(rows, whole);
	}
	/* They differ in more than time. The numbers of kinds and results bound how far this goes. */
	if (rows->count > enough)
		rows->limit *= 2;
}

void request_rows_add(struct request_rows *rows, const struct request_row *row)
{
	if (rows->count >= rows->limit)
		make_room(rows);
	GROW(rows->at, rows->capacity, rows->count + 1);
	rows->at[rows->count++] = *row;
}

void request_rows_pack(struct request_rows *rows, uint64_t zero, struct out *columns)
{
	const struct request_row *at = rows->at;
	const size_t count = rows->count;

	if (count)
		qsort_r(rows->at, count, sizeof(*at), earliest_first, &(unsigned int){ 0 });
	for (size_t i = 0; i < count; i++)
		data_difference(columns, at[i].number, i ? at[i - 1].number : 0);
	for (size_t i = 0; i < count; i++)
		data_difference(columns, at[i].start, i ? at[i - 1].start : zero);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].latency);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].weight);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].kind);
	for (size_t i = 0; i < count; i++)
		proto_varint(columns, at[i].result);
}

void request_rows_free(struct request_rows *rows)
{
	free(rows->at);
}
