/* SPDX-License-Identifier: MIT */
/*
 * Makes ipc.send, ipc.recv, ipc.impdelv and ipc.importance of position records. It stands between a
 * trace's source and its filters, so it sees every position whatever the reader asked to be shown.
 */
#ifndef ETAP_TRACE_PAIR_H
#define ETAP_TRACE_PAIR_H

#include "trace/internal.h"

/* Whether records of this event must go through pair_screen() in place of the filters. */
bool pair_watches(const struct trace *trace, unsigned int id);
/* Takes the current record. Returns whether that, or one made of it, is now to be delivered. */
bool pair_screen(struct trace *trace, const struct event_entry *entry);
/* Whether @patterns name the positions of which records of this event are made. */
bool pair_source_matches(const struct pattern_list *patterns, unsigned int id);
/* If positions are on, marks the events that are made of them as on too. */
void pair_turn_on(struct trace *trace);
void pair_free(struct trace *trace);
/* Whether the records of @id are made of positions. */
bool pair_makes(unsigned int id);

#endif
