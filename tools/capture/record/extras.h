/* SPDX-License-Identifier: MIT */
/* Options of `etap record` that add a source of records to the capture. */
#ifndef ETAP_CAPTURE_RECORD_EXTRAS_H
#define ETAP_CAPTURE_RECORD_EXTRAS_H

#include "capture/source/source.h"
#include "capture/tracepoints/tracepoints.h"
#include "capture/uprobes/probes.h"
#include "capture/record/payload.h"
#include "util/options.h"
#include "util/symbols.h"

/* Both functions return 0 or an exit status, and run once for each use of the option. */
struct record_extra {
	enum option_id option;
	/* Before the source is opened: checks the value, and may change the source. Or NULL. */
	int (*prepare)(struct source *source, const char *value);
	/* Once the source is open, before its command runs. */
	int (*start)(struct source *source, const char *value);
};

/* NULL if @option adds no source. */
const struct record_extra *record_extra_of(enum option_id option);

/* For the help of `etap record`. */
#define RECORD_EXTRA_OPTIONS                                                            \
	TAKES(UPROBE), TAKES(USDT), TAKES(TRACEPOINT), TAKES(KPROBE), TAKES(ARGUMENTS), \
		TAKES(PAYLOAD), TAKES(SAMPLE), SYMBOL_OPTIONS

#endif
