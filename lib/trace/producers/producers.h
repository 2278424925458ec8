/* SPDX-License-Identifier: MIT */
/* The producers that trace_open_live() adds by itself. Each returns 0 or a negative errno. */
#ifndef ETAP_TRACE_PRODUCERS_H
#define ETAP_TRACE_PRODUCERS_H

#include "trace/producer.h"

/* The errors are those of etap_control_open(). */
int module_producer_add(struct trace *trace);
/*
 * BPF in the module's place, with @buffer_size bytes for each CPU or, for 0, the usual size.
 * -EPERM: this process lacks the rights. -ENOSYS: the kernel has no BTF. -EOPNOTSUPP: it refuses the
 * programs. -ENODATA: the trace is to be a snapshot of the buffers, which only the module keeps.
 */
int frequent_producer_add(struct trace *trace, uint64_t buffer_size);
/* Defines the rare events. Nothing is loaded into the kernel until one of them is enabled. */
int bpf_producer_add(struct trace *trace);
/* Names containers and pods. Add it after the producers that name cgroups. */
int containers_producer_add(struct trace *trace);

#endif
