/* SPDX-License-Identifier: MIT */
/* etap record --payload N */
#ifndef ETAP_CAPTURE_RECORD_PAYLOAD_H
#define ETAP_CAPTURE_RECORD_PAYLOAD_H

#include "capture/source/source.h"

int payload_prepare(struct source *source, const char *value);
int payload_start(struct source *source, const char *value);

#endif
