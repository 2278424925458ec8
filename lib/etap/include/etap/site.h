/* SPDX-License-Identifier: MIT */
/*
 * Sites: what the macros of <etap.h> are made of. Use them directly for events whose names are
 * known only at run time, or from another language.
 */
#ifndef ETAP_SITE_H
#define ETAP_SITE_H

#include <stddef.h>
#include <stdint.h>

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
#define ETAP_ARG_STR 16 /* up to its NUL, or size bytes if that is less */
#define ETAP_ARG_BYTES 17
#define ETAP_ARG_WORDS 18 /* 64-bit numbers, shown in hex; size is in bytes */

#define ETAP_SITE_EVENT 0
#define ETAP_SITE_SPAN 1 /* has no fields of its own */
#define ETAP_SITE_COUNTER 2 /* its first field is the value */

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

#define ETAP_SITE_INIT(kind, subsystem, name, fields, nfields)                                     \
	{                                                                                          \
		&etap_site_unbound, { 0, 0x40000000 }, sizeof(struct etap_site), kind, nfields, 0, \
			subsystem, name, fields                                                    \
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

#define ETAP_SITE_ON(site) __builtin_expect(etap_status_is_set(&(site)->status), 0)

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

#ifdef __cplusplus
}
#endif

#endif
