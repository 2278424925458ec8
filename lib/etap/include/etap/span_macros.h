/* SPDX-License-Identifier: MIT */
/* What the spans of <etap.h> are made of. Names that end in an underscore are not for use. */
#ifndef ETAP_SPAN_MACROS_H
#define ETAP_SPAN_MACROS_H

#include <etap/macros.h>

/* The macro whose name is prefix and BARE_ for a span without fields, else prefix and WITH_. */
#define ETAP_BY_FIELDS_(prefix, ...)                                                               \
	ETAP_JOIN_(prefix,                                                                         \
		   ETAP_PICK_(__VA_ARGS__, WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, \
			      WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, WITH_, BARE_, 0), )

#ifdef __cplusplus
#define ETAP_SPAN_SITE_(site, kind, name)                                  \
	static constexpr const char *ETAP_JOIN_(site, constant, _) = name; \
	static struct etap_site site =                                     \
		ETAP_SITE_INIT(kind, "user", ETAP_JOIN_(site, constant, _), nullptr, 0)
#else
#define ETAP_SPAN_SITE_(site, kind, name) \
	static struct etap_site site = ETAP_SITE_INIT(kind, "user", name, NULL, 0)
#endif

#define ETAP_EDGE_BARE_(call, name)                                \
	do {                                                       \
		ETAP_SPAN_SITE_(etap_site_, ETAP_SITE_SPAN, name); \
		if (ETAP_SITE_ON(&etap_site_))                     \
			call(&etap_site_);                         \
	} while (0)

#define ETAP_EDGE_WITH_(call, ...) \
	ETAP_CALL_(ETAP_FIXED_, ETAP_SITE_SPAN_WITH, call##_with, __VA_ARGS__)

#define ETAP_START_(naming, handle, ...)                                                  \
	do {                                                                              \
		naming##DECLARE_(etap_own_, ETAP_SITE_HANDLE, __VA_ARGS__);               \
		struct etap_site *const etap_at_ = naming##SITE_(etap_own_, __VA_ARGS__); \
		(handle) = ETAP_SITE_ON(etap_at_) ?                                       \
				   etap_handle_start(etap_at_, ETAP_ARGS_(__VA_ARGS__)) : \
				   0;                                                     \
	} while (0)

#define ETAP_ON_HANDLE_(call, handle)                        \
	do {                                                 \
		const etap_handle_t etap_handle_ = (handle); \
		if (ETAP_ENABLED_ && etap_handle_)           \
			call(etap_handle_);                  \
	} while (0)

#define ETAP_FINISH_WITH_(naming, handle, ...)                                                  \
	do {                                                                                    \
		naming##DECLARE_(etap_own_, ETAP_SITE_HANDLE, __VA_ARGS__);                     \
		const etap_handle_t etap_handle_ = (handle);                                    \
		if (ETAP_ENABLED_ && etap_handle_)                                              \
			etap_handle_finish(etap_handle_, naming##SITE_(etap_own_, __VA_ARGS__), \
					   ETAP_ARGS_(__VA_ARGS__));                            \
	} while (0)

static __inline__ void etap_finish_(etap_handle_t handle)
{
	etap_handle_finish(handle, ETAP_NULL_, ETAP_NULL_);
}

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

static __inline__ struct etap_site *etap_scope_begin_with_(struct etap_site *site,
							   const struct etap_arg *args)
{
	etap_site_begin_with(site, args);
	return site;
}

static __inline__ void etap_scope_end_with_(struct etap_site *const *site)
{
	if (*site)
		etap_site_end_with(*site, ETAP_NULL_);
}

#define ETAP_SCOPE_WITH_(number, ...) ETAP_ANY_SCOPE_(ETAP_FIXED_, number, __VA_ARGS__)
#define ETAP_ID_(word, number) ETAP_JOIN_(etap_scope_##word##_, number, _)

#ifndef __cpp_impl_coroutine

#define ETAP_SCOPE_BARE_(number, name)                                      \
	ETAP_SPAN_SITE_(ETAP_ID_(site, number), ETAP_SITE_SPAN, name);      \
	struct etap_site *const ETAP_ID_(open, number)                      \
		__attribute__((__cleanup__(etap_scope_end_), __unused__)) = \
			etap_scope_begin_(&ETAP_ID_(site, number))

#define ETAP_ANY_SCOPE_(naming, number, ...)                                                    \
	naming##DECLARE_(ETAP_ID_(own, number), ETAP_SITE_SPAN_WITH, __VA_ARGS__);              \
	struct etap_site *const ETAP_ID_(at, number) =                                          \
		naming##SITE_(ETAP_ID_(own, number), __VA_ARGS__);                              \
	struct etap_site *const ETAP_ID_(                                                       \
		open, number) __attribute__((__cleanup__(etap_scope_end_with_), __unused__)) =  \
		ETAP_SITE_ON(ETAP_ID_(at, number)) ?                                            \
			etap_scope_begin_with_(ETAP_ID_(at, number), ETAP_ARGS_(__VA_ARGS__)) : \
			ETAP_NULL_

#else

/*
 * A scope that a coroutine can suspend in need not nest, so it takes a handle. It is known by a
 * variable of its block, which then lies in the coroutine's frame and not just below the caller's on the stack.
 */
#define ETAP_LARGEST_FRAME_ 65536
#define ETAP_IS_ON_STACK_(variable) \
	(ETAP_ADDRESS_(__builtin_dwarf_cfa()) - ETAP_ADDRESS_(&(variable)) <= ETAP_LARGEST_FRAME_)

/* A scope's one word is 0, the site of a span that nests, or a handle shifted past a set bit. */
static inline uint64_t etap_scope_nest_(struct etap_site *site, bool bare, const etap_arg *args)
{
	if (bare)
		etap_site_begin(site);
	else
		etap_site_begin_with(site, args);
	return ETAP_ADDRESS_(site);
}

/* Only a site that is bound tells when its event is off, so the one that is not used is bound too. */
static inline __attribute__((__cold__)) uint64_t
etap_scope_start_(struct etap_site *unused, struct etap_site *site, const etap_arg *args)
{
	return etap_site_bind(unused) ? 0 : etap_handle_start(site, args) << 1 | 1;
}

static inline void etap_scope_close_(uint64_t word, bool bare)
{
	struct etap_site *const site =
		reinterpret_cast<struct etap_site *>(static_cast<uintptr_t>(word));

	if (__builtin_expect(!word, 1))
		return;
	if (__builtin_expect(word & 1, 0))
		etap_finish_(word >> 1);
	else if (bare)
		etap_site_end(site);
	else
		etap_site_end_with(site, nullptr);
}

static inline void etap_scope_close_bare_(const uint64_t *word)
{
	etap_scope_close_(*word, true);
}

static inline void etap_scope_close_with_(const uint64_t *word)
{
	etap_scope_close_(*word, false);
}

/* The place is a variable of its own, so that the word can stay in a register. */
#define ETAP_OPEN_SCOPE_(number, close, bare, nesting, free, args)                              \
	char ETAP_ID_(place, number);                                                           \
	const uint64_t ETAP_ID_(open, number) __attribute__((__cleanup__(close), __unused__)) = \
		!ETAP_SITE_ON(nesting) ? 0 :                                                    \
		__builtin_expect(ETAP_IS_ON_STACK_(ETAP_ID_(place, number)), 1) ?               \
					 etap_scope_nest_(nesting, bare, args) :                \
					 etap_scope_start_(nesting, free, args)

#define ETAP_SCOPE_BARE_(number, name)                                                  \
	ETAP_SPAN_SITE_(ETAP_ID_(site, number), ETAP_SITE_SPAN, name);                  \
	ETAP_SPAN_SITE_(ETAP_ID_(free, number), ETAP_SITE_HANDLE, name);                \
	ETAP_OPEN_SCOPE_(number, etap_scope_close_bare_, true, &ETAP_ID_(site, number), \
			 &ETAP_ID_(free, number), nullptr)

/* The second site takes its name from the first, so that the program's is evaluated once. */
#define ETAP_ANY_SCOPE_(naming, number, ...)                                                \
	naming##DECLARE_(ETAP_ID_(own, number), ETAP_SITE_SPAN_WITH, __VA_ARGS__);          \
	naming##DECLARE_(ETAP_ID_(free, number), ETAP_SITE_HANDLE, __VA_ARGS__);            \
	struct etap_site *const ETAP_ID_(at, number) =                                      \
		naming##SITE_(ETAP_ID_(own, number), __VA_ARGS__);                          \
	ETAP_OPEN_SCOPE_(number, etap_scope_close_with_, false, ETAP_ID_(at, number),       \
			 naming##SITE_(ETAP_ID_(free, number), ETAP_ID_(at, number)->name), \
			 ETAP_ARGS_(__VA_ARGS__))

#endif

#endif
