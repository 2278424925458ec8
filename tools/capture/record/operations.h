/* SPDX-License-Identifier: MIT */
/* The operations of a recording: when it has them, and what a user is told if it cannot. */
#ifndef ETAP_CAPTURE_RECORD_OPERATIONS_H
#define ETAP_CAPTURE_RECORD_OPERATIONS_H

#include "capture/operations/operations.h"
#include "capture/record/recorder.h"

/* They go with the usual events. */
bool record_wants_operations(const struct recorder *recorder);
/* Before the source is opened, and once it is. Both return 0 or an exit status. */
int record_operations_prepare(struct recorder *recorder);
int record_operations_start(struct recorder *recorder);

#endif
