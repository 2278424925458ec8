/* SPDX-License-Identifier: MIT */
/* Runs a source's command under libetap-preload. These functions print their own messages. */
#ifndef ETAP_CAPTURE_CHILD_PRELOAD_H
#define ETAP_CAPTURE_CHILD_PRELOAD_H

#include "analysis/stacks/subjects.h"
#include "capture/source/source.h"

struct preload;

/* Whether the source has a command, and names events that only the library gives. */
bool preload_is_wanted(const struct source *source);
/*
 * Call it before source_open(), with the command set. Warns if the library cannot get into that
 * command. NULL: the library was not found.
 */
struct preload *preload_prepare(struct source *source);
/* Call it after source_open(): holds the command back while the trace is behind. Gives a status. */
int preload_pace(struct preload *preload, struct trace *trace);
/* How long threads were held back in all, in nanoseconds. */
uint64_t preload_waited(const struct preload *preload);
/* Warns of each further program that the library missed, or fell silent in. @preload may be NULL. */
void preload_explain_missed(const struct preload *preload, const struct subjects *subjects);
/* Call it after source_close(). Takes NULL. */
void preload_free(struct preload *preload);

#endif
