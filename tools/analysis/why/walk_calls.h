/* SPDX-License-Identifier: MIT */
/* The parts of the walk that deal with the calls that a job makes to other servers. */
#ifndef ETAP_ANALYSIS_WHY_WALK_CALLS_H
#define ETAP_ANALYSIS_WHY_WALK_CALLS_H

#include "analysis/why/walk.h"

/* walk_exchange.c */
/*
 * The latest call that was waiting for its reply at @time: of those made for @job, or if that is
 * NULL, of those that @thread made for no job. @spare may be used to hold it.
 */
const struct job *walk_open_call(const struct scope *scope, const struct job *job,
				 const struct why_thread *thread, uint64_t time, struct job *spare);
/* Accounts for a wait by what became of @call meanwhile. */
void walk_call(const struct scope *outer, const struct job *call, uint64_t from, uint64_t to);
/* If @wait was for a call that had no reply by @to, accounts for it as that, and returns true. */
bool walk_unanswered(const struct scope *scope, struct why_thread *thread,
		     const struct segment *wait, uint64_t from, uint64_t to);

/* walk_pool.c */
/*
 * If the scope's job had been waiting since @from for the connection on which it then made @call,
 * accounts for that time by those who had the connection, and returns true.
 */
bool walk_pool(const struct scope *scope, const struct job *call, uint64_t from);

#endif
