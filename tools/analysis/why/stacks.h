/* SPDX-License-Identifier: MIT */
/*
 * Where threads waited and ran. Each distinct stack is a site, with a number. A thread's samples are
 * moments whose ids are sites, of its runs and of its waits alike.
 */
#ifndef ETAP_ANALYSIS_WHY_STACKS_H
#define ETAP_ANALYSIS_WHY_STACKS_H

#include "analysis/why/model.h"

struct why_site {
	const struct why_stack *stack; /* or NULL */
	uint32_t function; /* a text: the one that was running; 0 for a wait */
};

struct why_stacks *why_stacks_new(void);
/* Takes a stack.wait, which says nothing else of its thread. False for any other record. */
bool why_feed_wait_stack(struct why *why, const struct trace_record *record);
/* Takes a stack.run or a prof.sample, and ignores any other record. */
void why_feed_sample(struct why *why, struct why_thread *thread, const struct trace_record *record);
/* For 0, one with nothing. */
struct why_site why_site(const struct why *why, uint32_t id);
/* How many samples make a function a step's hottest. At a low rate, a single one is chance. */
uint32_t why_least_samples(const struct why *why);
/* The site of the wait that the thread was in just before @time, or 0. */
uint32_t why_wait_site(const struct why *why, struct why_thread *thread, uint64_t time);
void why_stacks_free(struct why_stacks *stacks);

#endif
