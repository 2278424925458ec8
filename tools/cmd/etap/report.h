/* SPDX-License-Identifier: MIT */
/* The ways of `etap report` other than reading one recording. Each returns the exit status. */
#ifndef ETAP_CMD_ETAP_REPORT_H
#define ETAP_CMD_ETAP_REPORT_H

#include "export/export.h"

/* There may be no @databases, @output may be NULL, and @slowest 0. */
int report_database(struct words databases, const struct source *options, const char *output,
		    uint64_t slowest);
/* Of @job it takes only what export_option() has set. */
int report_machines(struct words files, const struct source *options, const struct export_job *job);

#endif
