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

ETAP_INLINE struct etap_arg etap_text_(const char *text)
{
	const struct etap_arg arg = { ETAP_ADDRESS_(text), UINT64_MAX };

	return arg;
}

/*
 * ETAP_ARGS_ gives the values of the fields as an array. It is one expression, so that the
 * temporaries of C++ that they point into last until the call that takes it has returned.
 */
#ifdef __cplusplus
extern "C++" {
template <typename Text>
inline auto etap_any_text_(const Text &text)
	-> decltype(etap_text_address_(text.data()), text.size(), etap_arg())
{
	return { etap_text_address_(text.data()), static_cast<uint64_t>(text.size()) };
}

inline etap_arg etap_any_text_(const char *text)
{
	return etap_text_(text);
}

inline etap_arg etap_arg_(uint64_t value, uint64_t size)
{
	return { value, size };
}

inline etap_arg etap_arg_(etap_arg text, uint64_t)
{
	return text;
}

template <int count> struct etap_arg_list_ {
	etap_arg all[count + 1];

	const etap_arg *first() const
	{
		return all;
	}
};
}

#define ETAP_TEXT_(text) etap_any_text_(text)
#define ETAP_NAME_ARG_(text) etap_any_text_(text)
#define ETAP_AS_ARG_(type, name, value, size) etap_arg_(value, size),
#define ETAP_ARGS_(...)                                             \
	(etap_arg_list_<ETAP_COUNT_(__VA_ARGS__)>{                  \
		{ ETAP_EACH_(ETAP_AS_ARG_, __VA_ARGS__){ 0, 0 } } } \
		 .first())
#else
#define ETAP_TEXT_(text) etap_text_address_(text)
#define ETAP_NAME_ARG_(text) etap_text_(text)
#define ETAP_AS_ARG_(type, name, value, size) { value, size },
#define ETAP_ARGS_(...) ((const struct etap_arg[]){ ETAP_EACH_(ETAP_AS_ARG_, __VA_ARGS__){ 0, 0 } })
#endif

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

/* The list ends with the event's name, which makes C++ check that it is a constant. */
#define ETAP_FIELDS_(fields, name, ...)                                       \
	static ETAP_CONSTANT_ struct etap_site_field fields[] = { ETAP_EACH_( \
		ETAP_AS_FIELD_, __VA_ARGS__){ name, 0 } }

#define ETAP_RECORD_(kind, subsystem, ...)                                                     \
	do {                                                                                   \
		ETAP_FIELDS_(etap_fields_, ETAP_NAME_(__VA_ARGS__), __VA_ARGS__);              \
		static struct etap_site etap_site_ =                                           \
			ETAP_SITE_INIT(kind, subsystem, ETAP_NAME_(__VA_ARGS__), etap_fields_, \
				       ETAP_COUNT_(__VA_ARGS__));                              \
		if (ETAP_SITE_ON(&etap_site_))                                                 \
			etap_emit_(&etap_site_, ETAP_COUNT_(__VA_ARGS__),                      \
				   0 ETAP_EACH_(ETAP_AS_INDIRECT_, __VA_ARGS__),               \
				   ETAP_ARGS_(__VA_ARGS__));                                   \
	} while (0)

/*
 * The two ways to name an event. For each, DECLARE_ makes the statics whose names start with id,
 * and SITE_ gives the site.
 */
#define ETAP_DECLARE_(id, kind, name, ...)                                \
	ETAP_FIELDS_(ETAP_JOIN_(id, fields, _), name, __VA_ARGS__);       \
	static struct etap_site ETAP_JOIN_(id, site, _) = ETAP_SITE_INIT( \
		kind, "user", name, ETAP_JOIN_(id, fields, _), ETAP_COUNT_(__VA_ARGS__))

#define ETAP_FIXED_DECLARE_(id, kind, ...) \
	ETAP_DECLARE_(id, kind, ETAP_NAME_(__VA_ARGS__), __VA_ARGS__)
#define ETAP_FIXED_SITE_(id, ...) (&ETAP_JOIN_(id, site, _))

#define ETAP_NAMED_DECLARE_(id, kind, ...)     \
	static void *ETAP_JOIN_(id, names, _); \
	ETAP_DECLARE_(id, kind, "(too many names)", __VA_ARGS__)
#define ETAP_NAMED_SITE_(id, ...)                                                             \
	(ETAP_ENABLED_ ? etap_site_named(&ETAP_JOIN_(id, site, _), &ETAP_JOIN_(id, names, _), \
					 ETAP_NAME_ARG_(ETAP_NAME_(__VA_ARGS__))) :           \
			 &ETAP_JOIN_(id, site, _))

#define ETAP_CALL_(naming, kind, call, ...)                                               \
	do {                                                                              \
		naming##DECLARE_(etap_own_, kind, __VA_ARGS__);                           \
		struct etap_site *const etap_at_ = naming##SITE_(etap_own_, __VA_ARGS__); \
		if (ETAP_SITE_ON(etap_at_))                                               \
			call(etap_at_, ETAP_ARGS_(__VA_ARGS__));                          \
	} while (0)

#endif
