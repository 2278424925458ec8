/* SPDX-License-Identifier: MIT */
/* Chooses the requests whose paths a page keeps. */
#ifndef ETAP_EXPORT_REPORT_PATHS_H
#define ETAP_EXPORT_REPORT_PATHS_H

#include "analysis/why/request.h"
#include "trace/heap.h"
#include "trace/map.h"
#include "util/json.h"

/* The paths with the greatest keys so far. */
struct path_ranking {
	struct heap heap;
	size_t limit;
};

struct paths {
	struct map by_number; /* to the struct waterfall, which any of the rankings may share */
	struct path_ranking slowest, random;
	struct path_ranking *of_kind; /* the slowest one of each */
	size_t nr_kinds;
};

/* @slowest is as in struct report_limits. */
void paths_init(struct paths *paths, size_t slowest);
void paths_offer(struct paths *paths, const struct why_request *request, size_t kind);
/* The members "paths", "texts" and "stacks". */
void paths_write(const struct paths *paths, struct json *json);
void paths_free(struct paths *paths);

#endif
