/* SPDX-License-Identifier: MIT */
/* Saves a live capture to a file, for `etap record` and for commands that record before they read. */
#ifndef ETAP_CAPTURE_RECORD_RECORDER_H
#define ETAP_CAPTURE_RECORD_RECORDER_H

#include "capture/source/source.h"
#include "capture/record/target.h"

struct extra_use {
	const struct record_extra *extra;
	const char *value;
};

struct recorder {
	/* Set these between recorder_init() and recorder_run(). */
	struct source source;
	const char *output; /* NULL for the default */
	const char *ready;
	struct target target; /* its max_size */
	bool quiet, background;
	const char *tls_library; /* or NULL: the OpenSSL inside which operations are read too */

	/* Private. */
	struct preload *preload;
	struct operations *operations; /* or NULL */
	int ready_fifo; /* or -1 */
	int starter; /* in the background, a pipe to the process that waits for recording to be on */
	struct extra_use *uses;
	size_t nr_uses;
	bool failed;
};

void recorder_init(struct recorder *recorder);
/* Takes an option that adds a source of records (extras.h). Returns false for any other. */
bool recorder_add_extra(struct recorder *recorder, int option, const char *value);
/* Records, and frees all. Returns the exit status: that of a failure, else the command's own. */
int recorder_run(struct recorder *recorder);
/* Records what @reader is about to read. Returns the exit status of a failure, or 0. */
int recorder_run_for(const struct source *reader, int *command_status);

#endif
