/* SPDX-License-Identifier: MIT */
/* The part of etap stat that compares a run with a baseline, and passes or fails it. */
#ifndef ETAP_CMD_STAT_GATE_H
#define ETAP_CMD_STAT_GATE_H

#include "capture/source/source.h"
#include "print/stat/changes.h"

/* Zero it, and set baseline if there is one. */
struct gate {
	const char *baseline;
	struct stat_rule *rules;
	size_t nr_rules;
	struct source source; /* of the baseline */
	struct stats stats;
	struct stat_view view;
	bool failed;
};

/* Ends with a usage error if @text is no rule. */
void gate_add_rule(struct gate *gate, const char *text);
/* Reads the baseline, if there is one, in the way of these two. Returns 0 or an exit status. */
int gate_read_baseline(struct gate *gate, const struct source *source, const struct stats *stats);
/* Applies the rules, says on standard error why any fails, and sets failed. */
void gate_judge(struct gate *gate, const struct source *source, const struct stats *stats,
		const struct stat_view *view);
void gate_free(struct gate *gate);

#endif
