/* SPDX-License-Identifier: MIT */
/* The closing word on --cgroup and --container. */
#ifndef ETAP_CAPTURE_SOURCE_CGROUPS_H
#define ETAP_CAPTURE_SOURCE_CGROUPS_H

#include "capture/source/source.h"

/* Warns of each one given that the trace has never had. */
void source_warn_of_cgroups(const struct source *source);

#endif
