/* SPDX-License-Identifier: MIT */
/* Finds the culprit in a request's steps. */
#ifndef ETAP_ANALYSIS_WHY_CULPRIT_H
#define ETAP_ANALYSIS_WHY_CULPRIT_H

#include "analysis/why/model.h"

/* Room for the shares of a latency, which is used again for each request. */
struct shares {
	struct share *at;
	size_t count, capacity;
};

/* Sets the request's culprit and its time by cause. */
void why_find_culprit(struct shares *shares, const struct why *why, struct why_request *request);
/* The same from the steps alone, of which it must have some. That leaves out where the culprit ran. */
void why_name_culprit(struct shares *shares, struct why_request *request);
/* Says that it ran in @own, which may be NULL. */
void why_place_culprit(struct why_culprit *culprit, const struct trace_cgroup *own);

#endif
