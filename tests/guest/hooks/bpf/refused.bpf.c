// SPDX-License-Identifier: MIT
/* Uses a map's value without checking that there is one. */
#include <etap/bpf.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4);
	__type(key, __u64);
	__type(value, __u64);
} sizes SEC(".maps");

ETAP_HOOK(malloc)
{
	__u64 size = ctx->size;
	__u64 *unchecked = bpf_map_lookup_elem(&sizes, &size);

	*unchecked += 1;
	return ETAP_KEEP;
}
