/* SPDX-License-Identifier: MIT */
/* Saves what the flight recorder holds around a request, as a recording. */
#ifndef ETAP_CAPTURE_WINDOW_H
#define ETAP_CAPTURE_WINDOW_H

#include "analysis/why/why.h"

/* Set the first two, and zero the rest. */
struct windows {
	const char *folder;
	uint64_t limit; /* of files */
	uint64_t count;
	char *path; /* of the latest, which covers from and to */
	uint64_t from, to;
};

/* Makes the folder if it is missing. Returns the exit status, after a message. */
int windows_prepare(const struct windows *windows);
/*
 * Returns the file that holds @request, which may be that of the one before, or NULL after a
 * warning or past the limit. It is valid until the next call.
 */
const char *windows_save(struct windows *windows, const struct why_request *request);
/* The same for a window that is a recording already, in @fd. @number goes into its name. */
const char *windows_keep(struct windows *windows, int fd, uint64_t number);
void windows_free(struct windows *windows);

#endif
