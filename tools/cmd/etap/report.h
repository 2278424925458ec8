/* SPDX-License-Identifier: MIT */
/* The part of `etap report` that reads etapd's database. */
#ifndef ETAP_CMD_ETAP_REPORT_H
#define ETAP_CMD_ETAP_REPORT_H

#include "capture/source/source.h"

/* @database and @output may be NULL, and @slowest 0. Returns the exit status. */
int report_database(const char *database, const struct source *options, const char *output,
		    uint64_t slowest);

#endif
