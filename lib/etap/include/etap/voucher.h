/* SPDX-License-Identifier: MIT */
/*
 * Vouchers: request ids that follow a thread's messages through other processes. Each call is one
 * system call, keeps errno and is safe in a signal handler. Without the module, vouchers are 0.
 */
#ifndef ETAP_VOUCHER_H
#define ETAP_VOUCHER_H

#include <etap/site.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t etap_voucher_t;

/* The most bytes of a name that are kept. */
#define ETAP_VOUCHER_NAME_MAX 87

/* Both give 0 on failure. The name may be NULL. */
etap_voucher_t etap_voucher_create(const char *name);
/* For a request that has a W3C traceparent header: exported spans join that trace. */
etap_voucher_t etap_voucher_from_traceparent(const char *name, const char *traceparent);

struct etap_voucher_options {
	size_t size; /* sizeof(struct etap_voucher_options) */
	const char *name; /* or NULL */
	const char *traceparent; /* or NULL */
	uint64_t lasting; /* 1: it will outlive many others, which are not to evict its name */
};

/* Gives 0 or a negative errno: -EINVAL for a bad traceparent, -ENOENT without the module. */
int etap_voucher_make(const struct etap_voucher_options *options, etap_voucher_t *voucher);

/* The thread holds it until the next call, across fork and exec. Gives the one it held; 0 clears. */
etap_voucher_t etap_voucher_adopt(etap_voucher_t voucher);
/* The one that the thread holds, or else has borrowed from a message. */
etap_voucher_t etap_voucher_current(void);
/* That of the first message in the thread's latest read, even if it was refused. */
etap_voucher_t etap_voucher_received(void);
/* Whether the thread and its later children borrow none. Gives 0 or 1 as before, or -errno. */
int etap_voucher_refuse(int refuse);

/* Has the profiler charge the thread, its children and its servers to a label; 0 clears. */
int etap_label_set(uint32_t label);

#ifdef ETAP_DISABLE
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* clang-format off */
ETAP_INLINE etap_voucher_t etap_voucher_create(const char *name) { return 0; }
ETAP_INLINE etap_voucher_t etap_voucher_from_traceparent(const char *name,
							 const char *traceparent) { return 0; }
ETAP_INLINE int etap_voucher_make(const struct etap_voucher_options *options,
				  etap_voucher_t *voucher) { return -ENOENT; }
ETAP_INLINE etap_voucher_t etap_voucher_adopt(etap_voucher_t voucher) { return 0; }
ETAP_INLINE etap_voucher_t etap_voucher_current(void) { return 0; }
ETAP_INLINE etap_voucher_t etap_voucher_received(void) { return 0; }
ETAP_INLINE int etap_voucher_refuse(int refuse) { return -ENOENT; }
ETAP_INLINE int etap_label_set(uint32_t label) { return -ENOENT; }
/* clang-format on */
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif
