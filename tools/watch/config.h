/* SPDX-License-Identifier: MIT */
/* The configuration file that etapd and etapd-publish share. system/etapd.conf describes it. */
#ifndef ETAP_WATCH_CONFIG_H
#define ETAP_WATCH_CONFIG_H

#include "watch/rules.h"

#define WATCH_SYSTEM_CONFIG "/etc/etap/etapd.conf"

struct watch_config {
	struct watch_rules rules;
	char *metrics, *otlp; /* or NULL */
};

/*
 * Changes what the file sets. A fault in it ends the program, with its line's number. Only the
 * system's file may be missing.
 */
void watch_read_config(struct watch_config *config, const char *path);

#endif
