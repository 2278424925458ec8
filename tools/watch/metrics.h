/* SPDX-License-Identifier: MIT */
/* An overview in Prometheus's text format. docs/watching.md lists the metrics. */
#ifndef ETAP_WATCH_METRICS_H
#define ETAP_WATCH_METRICS_H

#include "watch/overview.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(struct out *out, const struct overview *overview);

#endif
