// SPDX-License-Identifier: MIT
/* Reports what each of the twelve hooks sees of hookwork. */
#include <etap/bpf.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct seen {
	char hook[16];
	__u64 object, size;
	__u32 kind, scope;
	etap_symbol_t function;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 22);
} seen SEC(".maps");

/* Only the type of a variable or a map gets into the object file. */
struct seen last;
__u64 idles, switches_from, switches_to, overflows;

static __always_inline int is(const char *comm, __u64 name)
{
	return *(const __u64 *)comm == name;
}

#define HOOKWORK 0x6b726f776b6f6f68ULL
#define HOOKNAP 0x70616e6b6f6f68ULL

static __always_inline int report(struct seen *entry, int always)
{
	char comm[16] __attribute__((aligned(8)));

	bpf_get_current_comm(comm, sizeof(comm));
	if ((always || is(comm, HOOKWORK)) && bpf_ringbuf_output(&seen, entry, sizeof(*entry), 0))
		__sync_fetch_and_add(&overflows, 1);
	return ETAP_KEEP;
}

#define WITNESS(name, always, ...)                          \
	ETAP_HOOK(name)                                     \
	{                                                   \
		struct seen entry = { #name, __VA_ARGS__ }; \
                                                            \
		return report(&entry, always);              \
	}

WITNESS(object_attach, 0, ctx->object, 0, ctx->kind, ctx->scope)
WITNESS(object_detach, 0, ctx->object, 0, ctx->kind, ctx->scope)
WITNESS(object_trytake, 0, ctx->object, 0, ctx->kind, ctx->scope)
WITNESS(object_take, 0, ctx->object, 0, ctx->kind, ctx->scope)
WITNESS(object_put, 0, ctx->object, 0, ctx->kind, ctx->scope)
WITNESS(mp_alloc, 0, ctx->ptr, ctx->size)
WITNESS(mp_free, 0, ctx->ptr, ctx->size)
WITNESS(timer_timeout, !ctx->high_resolution, ctx->timer, ctx->function, 0, 0, ctx->function)

WITNESS(malloc, 0, ctx->ptr, ctx->size)
WITNESS(free, 0, ctx->ptr)

ETAP_HOOK(thread_idle)
{
	__sync_fetch_and_add(&idles, !(__u32)bpf_get_current_pid_tgid());
	return ETAP_KEEP;
}

ETAP_HOOK(scheduler)
{
	if (is(ctx->from_comm, HOOKNAP) && ctx->from_tid == (__u32)bpf_get_current_pid_tgid())
		__sync_fetch_and_add(&switches_from, 1);
	if (is(ctx->to_comm, HOOKNAP))
		__sync_fetch_and_add(&switches_to, 1);
	return ETAP_KEEP;
}
