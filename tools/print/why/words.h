/* SPDX-License-Identifier: MIT */
/*
 * Puts requests into words. Text from traced programs comes out as out_text() shows it; for HTML or
 * JSON, write to memory and escape the result.
 */
#ifndef ETAP_PRINT_WHY_WORDS_H
#define ETAP_PRINT_WHY_WORDS_H

#include "analysis/why/summary.h"
#include "util/out.h"

/* "postgres (202)" */
void words_who(struct out *out, const struct why_who *who);
/* "psql (201) -> postgres (202), tcp :5432" */
void words_title(struct out *out, const struct why_request *request);
/* "psql -> postgres, tcp :5432" */
void words_group(struct out *out, const struct why_group *group);
/* "  [cc -c main.c]", shortened if it is long; or nothing. */
void words_arguments(struct out *out, const struct why_who *who);
/* "96% waiting for postgres (203), which slept on a timer for psql (199)" */
void words_verdict(struct out *out, const struct why_request *request);
/* What to look at next: "the collector's log". Nothing, if that is not obvious. @out is memory. */
void words_next(struct out *out, const struct why_request *request);
/* "postgres (203), timer, for psql (199)" */
void words_culprit(struct out *out, const struct why_culprit *culprit);
/* A step's thread, or "socket". */
void words_where(struct out *out, const struct why_step *step);
/* "runnable, behind gzip (310)" */
void words_what(struct out *out, const struct why_step *step);

#endif
