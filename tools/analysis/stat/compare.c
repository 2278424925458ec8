// SPDX-License-Identifier: MIT
/* Pairs the rows of two runs, and reads their figures. */
#include "analysis/stat/compare.h"

#include <stdlib.h>

#include "util/xtable.h"

const char *const stat_metric_names[STAT_METRICS + 1] = {
	"count", "incomplete", "total", "min", "mean", "p50", "p90", "p99", "p999", "max",
};

bool stat_metric_of(const struct stat_row *row, enum stat_metric metric, long double *value)
{
	static const double percents[STAT_METRICS] = {
		[STAT_P50] = 50, [STAT_P90] = 90, [STAT_P99] = 99, [STAT_P999] = 99.9
	};
	struct stat_summary summary;

	if (!row)
		return false;
	summary = stat_summarise(row);
	*value = percents[metric] ?
			 stat_percentile(row, percents[metric]) :
			 (long double[STAT_METRICS]){
				 [STAT_COUNT] = row->count,  [STAT_INCOMPLETE] = row->incomplete,
				 [STAT_TOTAL] = summary.sum, [STAT_MIN] = summary.min,
				 [STAT_MEAN] = summary.mean, [STAT_MAX] = summary.max,
			 }[metric];
	return metric < STAT_TOTAL || summary.known;
}

/* The word beside the row's names, which is 1 + the index of its pair. */
static uint64_t *place_of(struct intern *names, const struct stat_row *row)
{
	char *name = xasprintf("%zu %s%s", strlen(row->event->name), row->event->name,
			       row->object ?: "");
	const uint32_t id = xintern(names, name, strlen(name));

	free(name);
	return intern_value(names, id);
}

struct stat_pairs stat_pair_up(const struct stats *old, const struct stats *new)
{
	const size_t nr_old = old ? old->count : 0;
	struct stat_pairs pairs = { xcalloc(nr_old + new->count + 1, sizeof(*pairs.all)), 0 };
	struct intern names = { 0 };

	for (size_t i = 0; i < new->count; i++) {
		uint64_t *place = place_of(&names, new->rows[i]);

		pairs.all[pairs.count++].new = new->rows[i];
		*place = *place ?: pairs.count;
	}
	for (size_t i = 0; i < nr_old; i++) {
		const uint64_t place = *place_of(&names, old->rows[i]);

		pairs.all[place && !pairs.all[place - 1].old ? place - 1 : pairs.count++].old =
			old->rows[i];
	}
	intern_free(&names);
	return pairs;
}
