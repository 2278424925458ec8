/* SPDX-License-Identifier: MIT */
/*
 * The file that a recording goes to. It has a temporary name until recording is on, so a capture
 * that fails to start leaves an older recording alone.
 */
#ifndef ETAP_CAPTURE_RECORD_TARGET_H
#define ETAP_CAPTURE_RECORD_TARGET_H

#include <stdbool.h>

struct target {
	const char *name; /* for messages */
	int fd;
	char *path, *temporary; /* NULL when written in place */
};

/* "-" is standard output. A device or a FIFO is written in place. Returns an exit status. */
int target_open(struct target *target, const char *path);
/* Gives the file its name. With @keep_old, what had that name gets .old added. */
void target_publish(struct target *target, bool keep_old);
/* Removes a file that was never published. Returns 0, or the negative errno of a delayed write. */
int target_close(struct target *target);

#endif
