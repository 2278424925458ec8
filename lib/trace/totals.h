/* SPDX-License-Identifier: MIT */
/* Snapshots of the kernel's cumulative buffer, and sums over its rows. */
#ifndef ETAP_TRACE_TOTALS_H
#define ETAP_TRACE_TOTALS_H

#include <stddef.h>
#include <stdint.h>

#include <etap/totals.h>

struct etap_control;

/* In a row's flags, after a subtraction: min and max are only bounds, and worst is 0. */
#define TOTAL_BOUNDS 0x80

/* The CPUs' shares are added up, and rows are sorted by event, then by what tells objects apart. */
struct totals {
	struct etap_total *rows;
	size_t count;
	uint64_t generation;
	uint64_t since, time; /* CLOCK_MONOTONIC nanoseconds */
	uint64_t lost;
	uint32_t width;
	uint32_t capacity;
};

/* Returns 0 or a negative errno. */
int totals_read(struct etap_control *control, struct totals *totals);
/* The same from a mapping of @size bytes. -EAGAIN: it was being zeroed, or a row never held still. */
int totals_read_mapping(const struct etap_totals *mapping, size_t size, struct totals *totals);
/* What came between two snapshots; all of @now if the totals were zeroed meanwhile. */
int totals_since(const struct totals *now, const struct totals *before, struct totals *difference);
void totals_free(struct totals *totals);

/* See ETAP_IOC_TOTALS_CLEAR. */
int totals_clear(struct etap_control *control);

void total_add(struct etap_total *into, const struct etap_total *from);
/* By nearest rank, to within an eighth; @percent is from 0 to 100. 0 if there are no values. */
uint64_t total_percentile(const struct etap_total *total, double percent);

#endif
