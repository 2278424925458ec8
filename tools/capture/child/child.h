/* SPDX-License-Identifier: MIT */
/* What ends a live capture: its command, a signal or a time limit. A process has one at a time. */
#ifndef ETAP_CAPTURE_CHILD_H
#define ETAP_CAPTURE_CHILD_H

#include "capture/source/source.h"

/* Forks the source's command, if any, and holds it. Takes over the signals. Returns 0 or 1. */
int child_prepare(struct source *source);
/* Lets the command run, and starts the time limit. Returns 0, or as a shell does 126 or 127. */
int child_release(const struct source *source);
/* Gives the signals back. Call it before the trace is closed. */
void child_disarm(void);
/* Waits for the command and returns its status. */
int child_finish(const struct source *source);

#endif
