/* SPDX-License-Identifier: MIT */
/* etap record --payload N */
#ifndef ETAP_CAPTURE_RECORD_PAYLOAD_H
#define ETAP_CAPTURE_RECORD_PAYLOAD_H

#include "capture/source/source.h"

#define PAYLOAD_HELP \
	"      --payload N     keep the first N bytes of each message, at most 256 (root only)\n"

int payload_prepare(struct source *source, const char *value);
int payload_start(struct source *source, const char *value);

#endif
