// SPDX-License-Identifier: MIT
/*
 * Which slab caches are used most, and which timers fire?
 *
 *	clang -O2 -g -target bpf -I/usr/include/$(gcc -dumpmachine) -c slabs.bpf.c
 *	etap hook slabs.bpf.o -- find /usr -name core
 *
 * If ETAP is not installed under /usr or /usr/local, add `pkg-config --cflags etap`.
 */
#include <etap/bpf.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct pool {
	char name[32];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 1024);
	__type(key, struct pool);
	__type(value, __u64);
} bytes_by_pool SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(max_entries, 1024);
	__type(key, etap_symbol_t);
	__type(value, __u64);
} timeouts SEC(".maps");

static __always_inline void add(void *map, const void *key, __u64 amount)
{
	__u64 zero = 0, *sum;

	bpf_map_update_elem(map, key, &zero, BPF_NOEXIST);
	sum = bpf_map_lookup_elem(map, key);
	if (sum)
		*sum += amount;
}

ETAP_HOOK(mp_alloc)
{
	struct pool pool;

	__builtin_memcpy(pool.name, ctx->pool, sizeof(pool.name));
	add(&bytes_by_pool, &pool, ctx->size);
	return ETAP_KEEP;
}

ETAP_HOOK(timer_timeout)
{
	etap_symbol_t function = ctx->function;

	add(&timeouts, &function, 1);
	return ETAP_KEEP;
}
