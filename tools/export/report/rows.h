/* SPDX-License-Identifier: MIT */
/* A short row for every request of a page, in bounded memory. */
#ifndef ETAP_EXPORT_REPORT_ROWS_H
#define ETAP_EXPORT_REPORT_ROWS_H

#include "trace/map.h"
#include "util/out.h"

struct request_row {
	uint64_t number; /* 0 for a merged row, whose start and latency are rough */
	uint64_t start, latency;
	uint32_t weight; /* how many requests it stands for */
	uint16_t kind, result; /* indexes into the page's lists */
};

/* Zero it, and set the first two. */
struct request_rows {
	size_t limit; /* at this many rows, the quicker half are merged */
	const struct map *spared; /* has the numbers of the requests that are never merged */
	struct request_row *at;
	size_t count, capacity;
	unsigned int time_bits; /* in which the starts of merged requests may differ */
	unsigned short random[3]; /* for erand48(), which then gives the same page each time */
};

void request_rows_add(struct request_rows *rows, const struct request_row *row);
/* Writes the columns that data.js reads, with times counted from @zero. */
void request_rows_pack(struct request_rows *rows, uint64_t zero, struct out *columns);
void request_rows_free(struct request_rows *rows);

#endif
