/* SPDX-License-Identifier: MIT */
/* Finds the slow requests in a window, and makes verdicts of them. */
#ifndef ETAP_WATCH_SLOW_H
#define ETAP_WATCH_SLOW_H

#include "watch/explain.h"

/* Writes a line for each verdict, slowest first. Returns 0 or a negative errno. */
int find_slow_requests(struct trace *recording, const struct explain_job *job, struct out *lines);

#endif
