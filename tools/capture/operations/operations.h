/* SPDX-License-Identifier: MIT */
/*
 * Gives a live trace the records of analysis/operation.h. BPF programs copy the first bytes of messages
 * to rings that only a confined child process maps, and that process makes texts of them.
 *
 * A recorder follows all traffic:
 *
 *	operations_open(&operations, &(struct operations_options){ 0 });
 *	operations_follow(operations, trace);
 *
 * A daemon lets the rings overwrite themselves, and reads a window of them now and then:
 *
 *	operations_open(&operations, &(struct operations_options){ .for_windows = true, ... });
 *	operations_keep_up(operations);				about 10 times a second
 *	trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL);
 *	operations_add_window(operations, trace, from, to);	before the first trace_next()
 *
 * Functions that return int give 0 or a negative errno, and print nothing. -EPIPE says that the child
 * has died; the handle then gives no more records, and is still to be closed. One thread at a time
 * may use a handle.
 */
#ifndef ETAP_CAPTURE_OPERATIONS_H
#define ETAP_CAPTURE_OPERATIONS_H

#include "trace/trace.h"

struct operations;

struct operations_options {
	/*
	 * For each CPU; 0 for 4 MiB. It is rounded down to a power of two, from 64 KiB to 128 MiB. A send,
	 * or a read from another machine, takes 48 bytes and up to 4 KiB of its own.
	 */
	size_t ring_bytes;
	bool for_windows; /* takes one more ring, for the rare messages; and follows no HTTP/2 */
	bool ends_apart; /* each end gets records of its own, for a trace that keeps only some threads */
	bool tls; /* operations_probe_tls() will be called */
};

/*
 * Forks, so call it early: the child keeps the caller's mappings, though none of its descriptors. It
 * needs CAP_SYS_ADMIN, or CAP_BPF and CAP_PERFMON, and else gives -EPERM. -EOPNOTSUPP: the kernel has
 * no BTF, or lacks a function. Under a filter of system calls it needs bpf, seccomp and capset.
 */
int operations_open(struct operations **operations, const struct operations_options *options);
/* Close every trace that follows it first. Takes NULL too. */
void operations_close(struct operations *operations);

/*
 * With ends_apart, call it for each record that is delivered, before that is written. A text gets its
 * name only then, so that a recording holds none of the threads that it leaves out.
 */
void operations_name_text(struct operations *operations, const struct trace_record *record);

/* Has each round of @trace parse what is new. If the child dies, it warns once and goes on. */
int operations_follow(struct operations *operations, struct trace *trace);

/*
 * Has the child read the messages that prepare a statement, and no others; it does not wait. The child keeps at least the 65,536
 * statements that were prepared or met in a window last, or 2 MiB of distinct ones.
 */
int operations_keep_up(struct operations *operations);
/*
 * Adds the records of [@from, @to], in CLOCK_MONOTONIC nanoseconds, to a snapshot, as far as the rings
 * still hold them. Windows may overlap and come in any order. On each connection, operations start with
 * the first whole request in the window, so give a @from that is before the requests that matter.
 *
 * A process that was forked later may call this, while its parent goes on with operations_keep_up(). It
 * needs the descriptors that it has inherited, and no capability. It may be killed at
 * any moment, and must not close the handle. One window is added at a time.
 */
int operations_add_window(struct operations *operations, struct trace *trace, uint64_t from,
			  uint64_t to);

/* The CPU time that the child has taken. */
uint64_t operations_cpu_ns(const struct operations *operations);

/* Puts uprobes on the OpenSSL in @library, named as for --uprobe. Returns an exit status. */
int operations_probe_tls(struct operations *operations, const char *library);

#endif
