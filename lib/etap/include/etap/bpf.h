/* SPDX-License-Identifier: MIT */
/*
 * For BPF programs that `etap hook` runs. Each hook's body gets its own type of context, as ctx:
 *
 *	ETAP_HOOK(malloc)
 *	{
 *		return ctx->size < 4096 ? ETAP_DROP : ETAP_KEEP;
 *	}
 */
#ifndef ETAP_BPF_H
#define ETAP_BPF_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include <etap/hooks.h>
#include <etap/points.h>

/* In a map, `etap hook` prints a value of this type as the name of a kernel function. */
typedef __u64 etap_symbol_t;

#define ETAP_CONTEXT_thread_idle struct etap_idle_context
#define ETAP_CONTEXT_scheduler struct etap_switch_context
#define ETAP_CONTEXT_malloc struct etap_memory_context
#define ETAP_CONTEXT_free struct etap_memory_context
#define ETAP_CONTEXT_mp_alloc struct etap_memory_context
#define ETAP_CONTEXT_mp_free struct etap_memory_context
#define ETAP_CONTEXT_object_attach struct etap_object_context
#define ETAP_CONTEXT_object_detach struct etap_object_context
#define ETAP_CONTEXT_object_trytake struct etap_object_context
#define ETAP_CONTEXT_object_take struct etap_object_context
#define ETAP_CONTEXT_object_put struct etap_object_context
#define ETAP_CONTEXT_timer_timeout struct etap_timer_context

/* Defines the program on_HOOK. Its body returns a verdict; one program's ETAP_DROP is final. */
#define ETAP_HOOK(hook)                                                              \
	static __always_inline int etap_body_##hook(const ETAP_CONTEXT_##hook *ctx); \
	SEC("raw_tp.w/etap_" #hook)                                                  \
	int on_##hook(struct bpf_raw_tracepoint_args *raw)                           \
	{                                                                            \
		ETAP_CONTEXT_##hook *context = (void *)raw->args[0];                 \
                                                                                     \
		if (etap_body_##hook(context) == ETAP_DROP)                          \
			context->verdict = ETAP_DROP;                                \
		return 0;                                                            \
	}                                                                            \
	static __always_inline int etap_body_##hook(const ETAP_CONTEXT_##hook *ctx   \
						    __attribute__((unused)))

#endif
