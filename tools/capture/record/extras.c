// SPDX-License-Identifier: MIT
/* The table of options that add a source of records to `etap record`. */
#include "capture/record/extras.h"
#include "util/cli.h"
#include "profile/records.h"

const struct record_extra record_extras[] = {
	{ "payload", payload_prepare, payload_start },
	{ "sample", sample_option_prepare, sample_option_start },
	{ "uprobe", probes_prepare_uprobe, probes_start_all },
	{ "usdt", probes_prepare_usdt, probes_start_all },
	{ 0 },
};

_Static_assert(ARRAY_SIZE(record_extras) <= RECORD_MAX_EXTRAS, "record.c has room for all");
