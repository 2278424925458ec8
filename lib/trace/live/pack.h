/* SPDX-License-Identifier: MIT */
/* The recorder's short cut from the merge to a frame. */
#ifndef ETAP_TRACE_PACK_H
#define ETAP_TRACE_PACK_H

#include "trace/file/encode.h"
#include "trace/internal.h"

/* Takes the records as read. Never waits. Returns true when the frame is full. */
bool live_pack(struct trace *trace, struct encoder *encoder);

#endif
