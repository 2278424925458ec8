/* SPDX-License-Identifier: MIT */
/* The size of the kernel's buffers during a capture. */
#ifndef ETAP_CAPTURE_SOURCE_BUFFERS_H
#define ETAP_CAPTURE_SOURCE_BUFFERS_H

#include "capture/source/source.h"

/* Returns an exit status. Both do nothing without --buffer-size. */
int buffers_resize(struct source *source);
void buffers_restore(struct source *source);

#endif
