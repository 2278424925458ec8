/* SPDX-License-Identifier: MIT */
/* The preprocessor's share of <etap.h>. Names that end in an underscore are not for use. */
#ifndef ETAP_MACROS_H
#define ETAP_MACROS_H

#include <etap/site.h>

#define ETAP_PASTE_(a, b, c) a##b##c
#define ETAP_JOIN_(a, b, c) ETAP_PASTE_(a, b, c)

/* Each takes an event's name and then its fields, as C99 allows no empty list. */
#define ETAP_HEAD_(name, ...) name
#define ETAP_NAME_(...) ETAP_HEAD_(__VA_ARGS__, 0)
#define ETAP_PICK_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count
#define ETAP_COUNT_(...) \
	ETAP_PICK_(__VA_ARGS__, 16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0)
#define ETAP_EACH_(f, ...) ETAP_JOIN_(ETAP_EACH_, ETAP_COUNT_(__VA_ARGS__), _)(f, __VA_ARGS__)
#define ETAP_EACH_0_(f, name)
#define ETAP_EACH_1_(f, name, field) f field
#define ETAP_EACH_2_(f, name, field, ...) f field ETAP_EACH_1_(f, name, __VA_ARGS__)
#define ETAP_EACH_3_(f, name, field, ...) f field ETAP_EACH_2_(f, name, __VA_ARGS__)
#define ETAP_EACH_4_(f, name, field, ...) f field ETAP_EACH_3_(f, name, __VA_ARGS__)
#define ETAP_EACH_5_(f, name, field, ...) f field ETAP_EACH_4_(f, name, __VA_ARGS__)
#define ETAP_EACH_6_(f, name, field, ...) f field ETAP_EACH_5_(f, name, __VA_ARGS__)
#define ETAP_EACH_7_(f, name, field, ...) f field ETAP_EACH_6_(f, name, __VA_ARGS__)
#define ETAP_EACH_8_(f, name, field, ...) f field ETAP_EACH_7_(f, name, __VA_ARGS__)
#define ETAP_EACH_9_(f, name, field, ...) f field ETAP_EACH_8_(f, name, __VA_ARGS__)
#define ETAP_EACH_10_(f, name, field, ...) f field ETAP_EACH_9_(f, name, __VA_ARGS__)
#define ETAP_EACH_11_(f, name, field, ...) f field ETAP_EACH_10_(f, name, __VA_ARGS__)
#define ETAP_EACH_12_(f, name, field, ...) f field ETAP_EACH_11_(f, name, __VA_ARGS__)
#define ETAP_EACH_13_(f, name, field, ...) f field ETAP_EACH_12_(f, name, __VA_ARGS__)
#define ETAP_EACH_14_(f, name, field, ...) f field ETAP_EACH_13_(f, name, __VA_ARGS__)
#define ETAP_EACH_15_(f, name, field, ...) f field ETAP_EACH_14_(f, name, __VA_ARGS__)
#define ETAP_EACH_16_(f, name, field, ...) f field ETAP_EACH_15_(f, name, __VA_ARGS__)

/* A field is the list (type, name, value, size). */
#define ETAP_AS_FIELD_(type, name, value, size) { name, type },
#define ETAP_AS_ARG_(type, name, value, size) { value, size },
#define ETAP_AS_INDIRECT_(type, name, value, size) | ((type)&ETAP_ARG_STR)

/* C++ would quietly keep the first value of a name that varies; C refuses it by itself. */
#ifdef __cplusplus
#define ETAP_CONSTANT_ constexpr
#define ETAP_CAST_(type, value) static_cast<type>(value)
#define ETAP_ADDRESS_(pointer) reinterpret_cast<uintptr_t>(pointer)
#define ETAP_NULL_ nullptr
#else
#define ETAP_CONSTANT_ const
#define ETAP_CAST_(type, value) ((type)(value))
#define ETAP_ADDRESS_(pointer) ((uintptr_t)(pointer))
#define ETAP_NULL_ NULL
#endif

ETAP_INLINE uint64_t etap_double_bits_(double value)
{
	uint64_t bits;

	__builtin_memcpy(&bits, &value, sizeof(bits));
	return bits;
}

/* The parameters make the compiler check what the user gave. */
ETAP_INLINE uint64_t etap_text_address_(const char *text)
{
	return ETAP_ADDRESS_(text);
}

ETAP_INLINE uint64_t etap_data_address_(const void *data)
{
	return ETAP_ADDRESS_(data);
}

/* The arguments after site are constants, so that one call is left. */
ETAP_INLINE void etap_emit_(struct etap_site *site, int count, int indirect,
			    const struct etap_arg *args)
{
	if (indirect || count > 4)
		etap_site_emit(site, args);
	else if (count > 2)
		etap_site_emit4(site, args[0].value, args[1].value, args[2].value, args[3].value);
	else
		etap_site_emit2(site, args[0].value, count ? args[1].value : 0);
}

#define ETAP_RECORD_(kind, subsystem, ...)                                                        \
	do {                                                                                      \
		static ETAP_CONSTANT_ struct etap_site_field etap_fields_[] = { ETAP_EACH_(       \
			ETAP_AS_FIELD_, __VA_ARGS__){ ETAP_NAME_(__VA_ARGS__), 0 } };             \
		static struct etap_site etap_site_ =                                              \
			ETAP_SITE_INIT(kind, subsystem, ETAP_NAME_(__VA_ARGS__), etap_fields_,    \
				       ETAP_COUNT_(__VA_ARGS__));                                 \
		if (ETAP_SITE_ON(&etap_site_)) {                                                  \
			const struct etap_arg etap_args_[] = { ETAP_EACH_(ETAP_AS_ARG_,           \
									  __VA_ARGS__){ 0, 0 } }; \
			etap_emit_(&etap_site_, ETAP_COUNT_(__VA_ARGS__),                         \
				   0 ETAP_EACH_(ETAP_AS_INDIRECT_, __VA_ARGS__), etap_args_);     \
		}                                                                                 \
	} while (0)

#ifdef __cplusplus
#define ETAP_SPAN_SITE_(site, name)                                        \
	static constexpr const char *ETAP_JOIN_(site, constant, _) = name; \
	static struct etap_site site =                                     \
		ETAP_SITE_INIT(ETAP_SITE_SPAN, "user", ETAP_JOIN_(site, constant, _), nullptr, 0)
#else
#define ETAP_SPAN_SITE_(site, name) \
	static struct etap_site site = ETAP_SITE_INIT(ETAP_SITE_SPAN, "user", name, NULL, 0)
#endif

#define ETAP_SPAN_EDGE_(call, name)                \
	do {                                       \
		ETAP_SPAN_SITE_(etap_site_, name); \
		if (ETAP_SITE_ON(&etap_site_))     \
			call(&etap_site_);         \
	} while (0)

/* A scope that began while its event was off records no end either. */
static __inline__ struct etap_site *etap_scope_begin_(struct etap_site *site)
{
	if (!ETAP_SITE_ON(site))
		return ETAP_NULL_;
	etap_site_begin(site);
	return site;
}

static __inline__ void etap_scope_end_(struct etap_site *const *site)
{
	if (*site)
		etap_site_end(*site);
}

#define ETAP_SCOPE_(number, name)                                           \
	ETAP_SPAN_SITE_(ETAP_JOIN_(etap_scope_site_, number, _), name);     \
	struct etap_site *const ETAP_JOIN_(etap_scope_, number, _)          \
		__attribute__((__cleanup__(etap_scope_end_), __unused__)) = \
			etap_scope_begin_(&ETAP_JOIN_(etap_scope_site_, number, _))

#endif
