/* SPDX-License-Identifier: MIT */
/*
 * A note beside the open epoch of how many samples its daemon holds only in memory. It is written
 * in place, which needs no free space. Once that daemon has gone, readers count them as lost.
 */
#ifndef ETAP_PROFILE_UNSAVED_H
#define ETAP_PROFILE_UNSAVED_H

#include <stdbool.h>
#include <stdint.h>

#define UNSAVED_SUFFIX "-unsaved"
#define UNSAVED_BATCHES 2 /* the one that is being saved, and the one that is being filled */

struct unsaved_batch {
	uint64_t serial, samples;
	int64_t start, end; /* nanoseconds since 1970 */
};

/* Zeroed, it is no note yet. */
struct unsaved_note {
	char *path;
	int fd;
};

/* Makes the note of the epoch @name, or moves it there from the epoch before. Sets errno. */
bool unsaved_move(struct unsaved_note *note, const char *dir, const char *name);
void unsaved_write(const struct unsaved_note *note,
		   const struct unsaved_batch batches[UNSAVED_BATCHES]);
void unsaved_remove(struct unsaved_note *note);
/* False if the epoch has no note, or the note's daemon is still running. */
bool unsaved_read(const char *dir, const char *name, struct unsaved_batch batches[UNSAVED_BATCHES]);

#endif
