/* SPDX-License-Identifier: MIT */
/* Puts the kernel's tracepoints, and calls of its functions, into a live trace. Prints its errors. */
#ifndef ETAP_CAPTURE_TRACEPOINTS_H
#define ETAP_CAPTURE_TRACEPOINTS_H

/* The rows of --tracepoint and --kprobe in record_extras. */
struct source;
int tracepoints_prepare(struct source *source, const char *patterns);
int kprobes_prepare(struct source *source, const char *functions);
int tracepoints_start(struct source *source, const char *value);

#endif
