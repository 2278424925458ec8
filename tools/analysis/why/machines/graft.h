/* SPDX-License-Identifier: MIT */
/*
 * Builds one tree of a request's own steps and of those that its servers had for its calls. As in the
 * walk, each function accounts for exactly the time that it is given, latest first.
 */
#ifndef ETAP_ANALYSIS_WHY_MACHINES_GRAFT_H
#define ETAP_ANALYSIS_WHY_MACHINES_GRAFT_H

#include "analysis/why/machines/model.h"
#include "analysis/why/tree.h"

struct graft {
	struct machines *machines;
	struct why_request *request;
	struct intern model_keys;
	struct why_step *models; /* by the ids of those; the first is blank */
	size_t models_capacity;
	struct map lost; /* by a request's number: the records that were lost while it was open */
	unsigned int visits, hops;
};

/* A request whose steps are being added. */
struct hop {
	struct graft *graft;
	const struct kept *kept;
	const struct why_request *request;
	const struct why_step *on_behalf; /* or NULL: a wait that was for another's request */
};

/* Some time of a step, leg or request, counted from its start, and where it goes in the tree. */
struct stretch {
	uint64_t from, to;
	uint64_t ns; /* that it stands for */
	uint32_t parent;
	uint16_t depth;
	bool guess;
};

static inline uint64_t scaled(uint64_t value, uint64_t times, uint64_t over)
{
	return over ? (uint64_t)((unsigned __int128)value * times / over) : 0;
}

/* The part of @whole that lies between @start and @end, counted from @start. Its ns may be 0. */
static inline struct stretch part_of(struct stretch whole, uint64_t start, uint64_t end)
{
	const uint64_t from = earlier(later(start, whole.from), whole.to);
	const uint64_t to = later(earlier(end, whole.to), from), length = whole.to - whole.from;
	struct stretch part = whole;

	part.ns = scaled(to - whole.from, whole.ns, length) -
		  scaled(from - whole.from, whole.ns, length);
	part.from = from - start;
	part.to = to - start;
	return part;
}

/* As in the walk, under a hundredth of the latency. */
static inline bool graft_is_small(const struct graft *graft, struct stretch stretch)
{
	return stretch.ns <= graft->request->latency / 100;
}

/* graft.c */
/* "For" names the client at the top of the chain, on whichever machine that is. */
void graft_name_client(const struct hop *hop, struct why_step *step);
/* Adds one step. Returns its node, or TREE_TOP if nothing may go below it. */
uint32_t graft_plain(const struct hop *hop, struct why_step step, struct stretch stretch);
void graft_request(const struct hop *hop, struct stretch stretch);

/* graft_call.c */
/* @stretch counts in the time that the wait, which is a part of @step, stands for. */
void graft_wait(const struct hop *hop, const struct why_step *step,
		const struct why_remote_wait *wait, struct stretch stretch);

#endif
