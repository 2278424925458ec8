/* SPDX-License-Identifier: MIT */
/* Puts stacks into words. */
#ifndef ETAP_PRINT_WHY_STACKS_H
#define ETAP_PRINT_WHY_STACKS_H

#include "analysis/why/request.h"
#include "util/out.h"

/* "WaitLatch < ProcSleep < XactLockTableWait < heap_update" */
void stack_in_brief(struct out *out, const struct why_step *step);
/* A line for where the request itself waited or ran, and one for where its culprit did. */
void stacks_in_brief(struct out *out, const struct why_request *request);
/* Each distinct stack of the request's steps, whole and with lines, the longest first. */
void stacks_in_full(struct out *out, const struct why_request *request);

#endif
