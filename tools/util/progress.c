// SPDX-License-Identifier: MIT
/* The progress line. */
#include "util/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "util/out.h"
#include "util/parse.h"

#define FIRST_DELAY (300 * NS_PER_MS)
#define PERIOD (100 * NS_PER_MS)

static struct {
	const char *label; /* NULL while there is nothing to show */
	uint64_t total, due;
	int columns;
} line;

void progress_start(const char *label, uint64_t total)
{
	progress_clear();
	line.label = isatty(STDERR_FILENO) ? label : NULL;
	line.total = total;
	line.due = monotonic_ns() + FIRST_DELAY;
}

void progress_update(uint64_t done)
{
	if (!line.label || monotonic_ns() < line.due)
		return;
	line.due = monotonic_ns() + PERIOD;
	/* A job in the background must not scribble over the user's prompt. */
	if (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	if (line.total)
		line.columns = fprintf(stderr, "\r%s: %3d%%", line.label,
				       done < line.total ? (int)(100.0 * done / line.total) : 100);
	else
		line.columns = fprintf(stderr, "\r%s: %s", line.label, COUNT(done));
}

void progress_clear(void)
{
	if (line.columns > 0)
		fprintf(stderr, "\r%*s\r", line.columns, "");
	line.columns = 0;
}

void progress_end(void)
{
	progress_clear();
	line.label = NULL;
}
