// SPDX-License-Identifier: MIT
/* Runs before each sample is written, and puts its Python frames just before it in the same ring. */
#include <linux/errno.h>

#include "python.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct python_namespace loader = { 0 };

/* By CPU: an event that writes to the sampler's ring. libbpf sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} python_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct python_sample));
} python_samples SEC(".maps");

static __always_inline __u32 current_pid(void)
{
	struct bpf_pidns_info ids = { 0 };

	if (!loader.inode)
		return bpf_get_current_pid_tgid() >> 32;
	bpf_get_ns_current_pid_tgid(loader.device, loader.inode, &ids, sizeof(ids));
	return ids.tgid;
}

/* Returns whether perf is to write the sample. A full ring has counted one loss for it already. */
SEC("perf_event")
int etap_python(struct bpf_perf_event_data *context)
{
	const struct cpython_process *process = python_process(current_pid());
	const __u32 zero = 0;
	struct python_sample *sample;
	__u64 size;

	sample = process ? bpf_map_lookup_elem(&python_samples, &zero) : 0;
	if (!sample)
		return true;
	sample->mark = PYTHON_SAMPLE_MARK;
	size = sizeof(sample->mark) + python_take_stack(process, &sample->stack);
	barrier_var(size);
	if (size > sizeof(*sample) - sizeof(sample->padding))
		return true;
	return bpf_perf_event_output(context, &python_rings, BPF_F_CURRENT_CPU, &sample->mark,
				     size) != -ENOSPC;
}
