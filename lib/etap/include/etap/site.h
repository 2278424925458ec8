/* SPDX-License-Identifier: MIT */
/*
 * Sites: what the macros of <etap.h> are made of. Use them directly for events whose names are
 * known only at run time, or from another language.
 */
#ifndef ETAP_SITE_H
#define ETAP_SITE_H

#include <stddef.h>
#include <stdint.h>
#ifdef ETAP_DISABLE
#include <errno.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__) && !defined(__clang__)
#define ETAP_HOT_CALL __attribute__((__noplt__, __nothrow__))
#else
#define ETAP_HOT_CALL __attribute__((__nothrow__))
#endif

#define ETAP_INLINE extern __inline__ __attribute__((__gnu_inline__, __always_inline__))

/* Types of fields. Those from ETAP_ARG_STR up are given by address. */
#define ETAP_ARG_U64 1
#define ETAP_ARG_I64 2
#define ETAP_ARG_F64 3
#define ETAP_ARG_HEX 4
#define ETAP_ARG_BOOL 5
#define ETAP_ARG_STR 16 /* up to its NUL, or size bytes if that is less */
#define ETAP_ARG_BYTES 17
#define ETAP_ARG_WORDS 18 /* 64-bit numbers, shown in hex; size is in bytes */

#define ETAP_SITE_EVENT 0
#define ETAP_SITE_SPAN 1 /* has no fields of its own */
#define ETAP_SITE_COUNTER 2 /* its first field is the value */
#define ETAP_SITE_SPAN_WITH 3 /* a span whose begin or end has fields */
#define ETAP_SITE_HANDLE 4 /* a span with a handle, with or without fields */

/* An open span that is bound to no thread. 0 is none, and every call takes that. */
typedef uint64_t etap_handle_t;

struct etap_site_field {
	const char *name;
	unsigned int type;
};

/* The value of a field: a number, the bits of a double, or an address and a size. */
struct etap_arg {
	uint64_t value;
	uint64_t size;
};

/*
 * One place that records one event. The library keeps no pointer to it, so it may be freed or
 * unloaded whenever no call is using it.
 */
struct etap_site {
	const unsigned char *status; /* 0 there: skip the call */
	uint32_t bound[2]; /* the library's */
	uint16_t size; /* sizeof(struct etap_site) */
	uint8_t kind;
	uint8_t nfields;
	uint32_t flags; /* 0 */
	const char *subsystem;
	const char *name;
	const struct etap_site_field *fields;
};

extern const unsigned char etap_site_unbound;

#ifdef ETAP_DISABLE
#define ETAP_ENABLED_ 0
#define ETAP_UNBOUND_ NULL
#else
#define ETAP_ENABLED_ 1
#define ETAP_UNBOUND_ &etap_site_unbound
#endif

#define ETAP_SITE_INIT(kind, subsystem, name, fields, nfields)                                \
	{                                                                                     \
		ETAP_UNBOUND_, { 0, 0x40000000 }, sizeof(struct etap_site), kind, nfields, 0, \
			subsystem, name, fields                                               \
	}

/* Whether the byte that *status points to is set. Another thread may change either at any time. */
ETAP_INLINE int etap_status_is_set(const unsigned char *const *status)
{
	const unsigned char *byte = __atomic_load_n(status, __ATOMIC_RELAXED);
#if (defined(__x86_64__) || defined(__i386__)) && defined(__GCC_ASM_FLAG_OUTPUTS__)
	int set;

	/* Compilers will not fold a volatile load into the comparison. */
	__asm__ __volatile__("{cmpb $0, %1|cmp %1, 0}" : "=@ccne"(set) : "m"(*byte));
	return set;
#else
	return __atomic_load_n(byte, __ATOMIC_RELAXED) != 0;
#endif
}

#ifdef ETAP_DISABLE
#define ETAP_SITE_ON(site) (sizeof(site) == 0)
#else
#define ETAP_SITE_ON(site) __builtin_expect(etap_status_is_set(&(site)->status), 0)
#endif

/*
 * Defines the site's event, which its first record would do anyway. Gives 0, or -ENOENT without
 * the module, -EINVAL, -ENAMETOOLONG, -EDQUOT or -ENOSPC.
 */
int etap_site_bind(struct etap_site *site);

/*
 * These record, once ETAP_SITE_ON() has said so. They are safe in signal handlers, keep errno, and
 * neither allocate nor lock. The last two are for at most 2 and 4 fields that are all numbers.
 */
ETAP_HOT_CALL void etap_site_emit(struct etap_site *site, const struct etap_arg *args);
ETAP_HOT_CALL void etap_site_emit2(struct etap_site *site, uint64_t a, uint64_t b);
ETAP_HOT_CALL void etap_site_emit4(struct etap_site *site, uint64_t a, uint64_t b, uint64_t c,
				   uint64_t d);
ETAP_HOT_CALL void etap_site_begin(struct etap_site *site);
ETAP_HOT_CALL void etap_site_end(struct etap_site *site);

/* For ETAP_SITE_SPAN_WITH. With args NULL, they record as a span's site without fields does. */
ETAP_HOT_CALL void etap_site_begin_with(struct etap_site *site, const struct etap_arg *args);
ETAP_HOT_CALL void etap_site_end_with(struct etap_site *site, const struct etap_arg *args);

/* For ETAP_SITE_HANDLE. It gives 0 if the event is off. */
ETAP_HOT_CALL etap_handle_t etap_handle_start(struct etap_site *site, const struct etap_arg *args);
/* The calling thread works for the span from a resume to the next suspend, or to its finish. */
ETAP_HOT_CALL void etap_handle_resume(etap_handle_t handle);
ETAP_HOT_CALL void etap_handle_suspend(etap_handle_t handle);
/* site is NULL, or one of the span's name whose fields the end is to have. */
ETAP_HOT_CALL void etap_handle_finish(etap_handle_t handle, struct etap_site *site,
				      const struct etap_arg *args);

/* The most names that etap_site_named() keeps for one model. */
#define ETAP_MAX_NAMES 1024

/*
 * The site that is like model but for its name, which is as the text of an ETAP_ARG_STR. Past
 * ETAP_MAX_NAMES it gives the model. *names starts as NULL, and serves only that model.
 */
ETAP_HOT_CALL struct etap_site *etap_site_named(struct etap_site *model, void **names,
						struct etap_arg name);

#ifdef ETAP_DISABLE
/* These are always inlined, so that no call is left for the linker. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define ETAP_STUB_ ETAP_INLINE ETAP_HOT_CALL
/* clang-format off */
ETAP_INLINE int etap_site_bind(struct etap_site *site) { return -ENOENT; }
ETAP_STUB_ void etap_site_emit(struct etap_site *site, const struct etap_arg *args) {}
ETAP_STUB_ void etap_site_emit2(struct etap_site *site, uint64_t a, uint64_t b) {}
ETAP_STUB_ void etap_site_emit4(struct etap_site *site, uint64_t a, uint64_t b, uint64_t c,
				uint64_t d) {}
ETAP_STUB_ void etap_site_begin(struct etap_site *site) {}
ETAP_STUB_ void etap_site_end(struct etap_site *site) {}
ETAP_STUB_ void etap_site_begin_with(struct etap_site *site, const struct etap_arg *args) {}
ETAP_STUB_ void etap_site_end_with(struct etap_site *site, const struct etap_arg *args) {}
ETAP_STUB_ etap_handle_t etap_handle_start(struct etap_site *site,
					   const struct etap_arg *args) { return 0; }
ETAP_STUB_ void etap_handle_resume(etap_handle_t handle) {}
ETAP_STUB_ void etap_handle_suspend(etap_handle_t handle) {}
ETAP_STUB_ void etap_handle_finish(etap_handle_t handle, struct etap_site *site,
				   const struct etap_arg *args) {}
ETAP_STUB_ struct etap_site *etap_site_named(struct etap_site *model, void **names,
					     struct etap_arg name) { return model; }
/* clang-format on */
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif

#endif
