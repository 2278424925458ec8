/* SPDX-License-Identifier: MIT */
/* One line of progress on standard error, if that is a terminal and the job is not over at once. */
#ifndef ETAP_UTIL_PROGRESS_H
#define ETAP_UTIL_PROGRESS_H

#include <stdint.h>

/* @total is in any unit; if it is 0, the count itself is shown in place of a percentage. */
void progress_start(const char *label, uint64_t total);
/* Reads the clock, so call it once in some thousand records. */
void progress_update(uint64_t done);
/* Wipes the line until the next update. The messages of cli.h do so themselves. */
void progress_clear(void);
void progress_end(void);

#endif
