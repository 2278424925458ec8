/* SPDX-License-Identifier: MIT */
/* Records of a perf ring that linux/perf_event.h describes only in comments. */
#ifndef ETAP_TRACE_SAMPLER_PERF_RECORDS_H
#define ETAP_TRACE_SAMPLER_PERF_RECORDS_H

#include <linux/perf_event.h>
#include <stdint.h>

struct mapping_record {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, size, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

/* Of a fork or an exit. That of an exec starts with the pid too. */
struct task_record {
	struct perf_event_header header;
	int32_t pid, parent_pid, tid, parent_tid;
};

#endif
