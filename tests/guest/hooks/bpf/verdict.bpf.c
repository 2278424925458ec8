// SPDX-License-Identifier: MIT
/* Drops every allocation but the test module's, and fills a map that is too small. */
#include <etap/bpf.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, __s32);
} debts SEC(".maps");

ETAP_HOOK(malloc)
{
	__u64 size = ctx->size;
	__s32 none = 0, *debt;

	if (size != 1237)
		return ETAP_DROP;
	bpf_map_update_elem(&debts, &size, &none, BPF_NOEXIST);
	debt = bpf_map_lookup_elem(&debts, &size);
	if (debt)
		*debt -= 1;
	return ETAP_KEEP;
}
