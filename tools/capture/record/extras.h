/* SPDX-License-Identifier: MIT */
/* Options of `etap record` that add a source of records to the capture. */
#ifndef ETAP_CAPTURE_RECORD_EXTRAS_H
#define ETAP_CAPTURE_RECORD_EXTRAS_H

#include "capture/source/source.h"
#include "capture/uprobes/probes.h"
#include "capture/record/payload.h"

/* Both functions return 0 or an exit status, and run once for each use of the option. */
struct record_extra {
	const char *option; /* without its dashes; it takes a value */
	/* Before the source is opened: checks the value, and may change the source. Or NULL. */
	int (*prepare)(struct source *source, const char *value);
	/* Once the source is open, before its command runs. */
	int (*start)(struct source *source, const char *value);
};

#define RECORD_MAX_EXTRAS 16

/* Ends with a NULL option. */
extern const struct record_extra record_extras[];

/* Their lines in --help. */
#define RECORD_EXTRAS_HELP \
	PROBES_HELP        \
	PAYLOAD_HELP       \
	"      --sample HZ     add call stacks, HZ times a second on each busy CPU\n"

#endif
