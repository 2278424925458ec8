/* SPDX-License-Identifier: MIT */
/*
 * Writes recordings. Functions that return int give 0 or a negative errno; once a write has failed,
 * every later call fails alike, so it is enough to check trace_writer_close().
 */
#ifndef ETAP_TRACE_WRITER_H
#define ETAP_TRACE_WRITER_H

#include "trace/trace.h"

struct trace_writer;

/*
 * Starts a recording on @fd, which stays the caller's. With a @source, its metadata, events and
 * names are copied, now and as they appear: it must outlive the writer, and have one at a time.
 */
int trace_writer_open(struct trace_writer **writer, int fd, struct trace *source);
/* Adds a record of the source, or a copy of one; of its task only the key is used. */
int trace_writer_record(struct trace_writer *writer, const struct trace_record *record);
/* Reads on in a live source, and writes what is at hand, at less cost than trace_next() would. */
int trace_writer_catch_up(struct trace_writer *writer);
/* Lets that use so many threads for a large backlog, unless the source has filters. */
#define TRACE_WRITER_MAX_THREADS 64
void trace_writer_threads(struct trace_writer *writer, unsigned int count);
/* Writes out what is pending, so that it survives a kill. */
int trace_writer_flush(struct trace_writer *writer);
uint64_t trace_writer_bytes(const struct trace_writer *writer);
/* A section that would take the file past @bytes is not written, and gives -EOVERFLOW. */
void trace_writer_limit(struct trace_writer *writer, uint64_t bytes);
/* Says that the file holds only this stretch of the source. Call it before the first record. */
void trace_writer_window(struct trace_writer *writer, uint64_t start, uint64_t end);
/* Ends the file and frees the writer. */
int trace_writer_close(struct trace_writer *writer);

/* For a recording without a source. Give an event or a name before the records that need it. */
int trace_writer_event(struct trace_writer *writer, const struct trace_event *spec);
/* Sets a member of struct trace_meta by its name, such as "host". */
void trace_writer_meta(struct trace_writer *writer, const char *key, const char *value);
/* Defines an event of uapi/etap/catalog.h. */
int trace_writer_builtin(struct trace_writer *writer, unsigned int id);
/* Defines etap.*, sched.switch, sched.waking, task.* and user.probe as the module does. */
int trace_writer_core_events(struct trace_writer *writer);
int trace_writer_name(struct trace_writer *writer, const struct trace_name *name);
/* Names a thread for all time, with key and serial @tid. */
int trace_writer_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid, const char *comm);
/* A record that is older than the one before is marked late. */
int trace_writer_add(struct trace_writer *writer, uint64_t time, uint32_t cpu, uint32_t key,
		     unsigned int id, const void *data, size_t size);

#endif
