/* SPDX-License-Identifier: MIT */
/*
 * The file that a live capture goes to. It has a temporary name until the capture is on, so one
 * that fails to start leaves an older recording alone. From then on, a kill or a full disk costs
 * only the last second. Functions that return int give an exit status, after a message.
 */
#ifndef ETAP_CAPTURE_RECORD_TARGET_H
#define ETAP_CAPTURE_RECORD_TARGET_H

#include "trace/writer.h"
#include "util/outfile.h"

/* Zero it, and set max_size if the user gave one. */
struct target {
	uint64_t max_size;
	const char *name; /* for messages */
	struct trace_writer *writer; /* from target_start() on */
	uint64_t bytes; /* after target_close(): the file's size */

	/* Private. */
	struct outfile file;
	uint64_t flushed_at;
	uint64_t reserve; /* the free space to leave on the disk */
	bool open, kept, on_disk, disk_is_limit;
};

/* "-" is standard output. A device or a FIFO is written in place. */
int target_open(struct target *target, const char *path);
/* Writes the head of a recording of @trace. */
int target_start(struct target *target, struct trace *trace);
/* Gives the file its name. Until target_keep(), target_close() undoes that. */
void target_publish(struct target *target);
/* With @keep_former, what had the name gets .old added. */
void target_keep(struct target *target, bool keep_former);
/* Call it at each TRACE_IDLE. Returns the writer's error, which target_close() will explain. */
int target_idle(struct target *target, uint64_t time);
/* Call it before the trace is closed. */
int target_close(struct target *target);

#endif
