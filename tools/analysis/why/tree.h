/* SPDX-License-Identifier: MIT */
/* Adds the stretches that a walk finds up to a request's steps. */
#ifndef ETAP_ANALYSIS_WHY_TREE_H
#define ETAP_ANALYSIS_WHY_TREE_H

#include "analysis/why/model.h"

/* The parent of the steps of depth 0. */
#define TREE_TOP 0

/* Stretches with equal keys may become one step. Compared as bytes: it has no padding. */
struct step_key {
	uint32_t thread, other, client, detail;
	uint32_t connection; /* stands for a client that is on another machine */
	uint32_t site; /* of a wait */
	uint16_t span;
	uint8_t state; /* enum why_state */
	uint8_t guess;
};

struct tree *why_tree_new(void);
/* A @coarse tree keeps only its longest waits in their places. */
void why_tree_start(struct tree *tree, uint64_t latency, bool coarse);
/* Whether the path has more steps worth reading than a reader can take in. */
bool why_tree_is_long(const struct tree *tree);
/*
 * Adds @ns that ended at @end, and returns their step. Those at the top come latest first. Returns
 * TREE_TOP if they were put among the others, and nothing may be added below.
 */
uint32_t why_tree_add(struct tree *tree, uint32_t parent, const struct step_key *key, uint64_t ns,
		      uint64_t end, uint64_t request);
/* Counts a sample of a running step, at a @site in @function. */
void why_tree_sample(struct tree *tree, uint32_t step, uint32_t function, uint32_t site);
/* Says that @ahead other waiters got the lock between the step's holder and its thread. */
void why_tree_note_line(struct tree *tree, uint32_t step, uint32_t ahead);
/* Says that a part of the step was that wait. */
void why_tree_note_wait(struct tree *tree, uint32_t step, const struct why_remote_wait *wait);
/* Sets the request's steps, causes and culprit. They last until the next why_tree_start(). */
void why_tree_finish(struct tree *tree, const struct why *why, struct why_request *request);
/* Sets only the steps, of a tree whose keys have for their thread an index of @models. */
void why_tree_finish_like(struct tree *tree, const struct why_step *models,
			  struct why_request *request);
void why_tree_free(struct tree *tree);

#endif
