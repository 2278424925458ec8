// SPDX-License-Identifier: MIT
/* The events that a capture turns on unless told otherwise. */
#include "capture/source/source.h"

/* The subsystems heap and pthread are left out: a preloaded program would flood the buffers. */
const char *const source_default_patterns[] = {
	"user",
	"task",
	"sched.switch",
	"sched.waking",
	/* Who talked to whom. */
	"ipc",
	/* What a thread waited for. */
	"irq",
	"timer",
	"block",
	"mem.fault",
	"futex",
	"lock.wait",
	"lock.waited",
	NULL,
};

bool source_is_default(const char *pattern)
{
	return !strcasecmp(pattern, "default");
}
