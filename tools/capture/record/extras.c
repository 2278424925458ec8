// SPDX-License-Identifier: MIT
/* The table of options that add a source of records to `etap record`. */
#include "capture/record/extras.h"
#include "util/cli.h"
#include "profile/records.h"

static int arguments_start(struct source *source, const char *value)
{
	(void)value;
	return source_enable(source, "exec.arguments");
}

static const struct record_extra extras[] = {
	{ OPT_PAYLOAD, payload_prepare, payload_start },
	{ OPT_ARGUMENTS, NULL, arguments_start },
	{ OPT_TRACEPOINT, tracepoints_prepare, tracepoints_start },
	{ OPT_KPROBE, kprobes_prepare, tracepoints_start },
	{ OPT_SAMPLE, sample_option_prepare, sample_option_start },
	{ OPT_UPROBE, probes_prepare_uprobe, probes_start_all },
	{ OPT_USDT, probes_prepare_usdt, probes_start_all },
};

const struct record_extra *record_extra_of(enum option_id option)
{
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++)
		if (extras[i].option == option)
			return &extras[i];
	return NULL;
}
