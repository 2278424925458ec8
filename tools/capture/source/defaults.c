// SPDX-License-Identifier: MIT
/* The events that a capture turns on unless told otherwise. */
#include <assert.h>

#include "analysis/why/why.h"
#include "capture/source/source.h"

#define MAX_DEFAULTS 64

/* The subsystems heap and pthread are left out: a preloaded program would flood the buffers. */
const char *source_default_patterns[MAX_DEFAULTS] = {
	"user",
	"task",
	"sched.switch",
	"sched.waking",
	/* Who talked to whom. The rest of ipc would have the kernel pair messages, at more cost. */
	"position",
	"ipc.arrive",
	"ipc.socket",
	"ipc.unsent",
	"ipc.adopt",
	"ipc.label",
	"ipc.boost",
	"ipc.background",
};

/* Whether @pattern is the event's name, its subsystem's, or that of what it is made of. */
static bool covers(const char *pattern, const char *event)
{
	size_t size = strlen(pattern);

	if (!strcmp(pattern, "position") &&
	    (!strcmp(event, "ipc.send") || !strcmp(event, "ipc.recv")))
		return true;
	return !strncmp(pattern, event, size) && (!event[size] || event[size] == '.');
}

/* What threads waited for: each cause of `etap why` names the events that it needs. */
__attribute__((constructor)) static void add_events_of_causes(void)
{
	const char *event;

	for (size_t i = 0; (event = why_needed_event(i)); i++) {
		size_t at = 0;

		while (source_default_patterns[at] && !covers(source_default_patterns[at], event))
			at++;
		assert(at < MAX_DEFAULTS - 1);
		if (!source_default_patterns[at])
			source_default_patterns[at] = event;
	}
}

bool source_is_default(const char *pattern)
{
	return !strcasecmp(pattern, "default");
}
