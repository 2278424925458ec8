/* SPDX-License-Identifier: MIT */
/*
 * Named events, spans and counters, for C and C++. Names are constants, but for ETAP_NAMED_*.
 * Values are evaluated only while the event is on. Without the module, all of it does nothing.
 * With ETAP_DISABLE defined, all of it is compiled out, and the program needs no libetap.
 */
#ifndef ETAP_H
#define ETAP_H

#include <etap/macros.h>
#include <etap/span_macros.h>
#include <etap/voucher.h>

/* ETAP_EVENT("checkout", ETAP_U64("order", id), ETAP_STR("sku", sku)); with up to 16 fields. */
#define ETAP_EVENT(...) ETAP_RECORD_(ETAP_SITE_EVENT, "user", __VA_ARGS__)
/* The same in another subsystem that is open to apps. */
#define ETAP_EVENT_IN(subsystem, ...) ETAP_RECORD_(ETAP_SITE_EVENT, subsystem, __VA_ARGS__)

#define ETAP_U64(name, value) (ETAP_ARG_U64, name, ETAP_CAST_(uint64_t, value), 0)
#define ETAP_I64(name, value) \
	(ETAP_ARG_I64, name, ETAP_CAST_(uint64_t, ETAP_CAST_(int64_t, value)), 0)
#define ETAP_F64(name, value) (ETAP_ARG_F64, name, etap_double_bits_(ETAP_CAST_(double, value)), 0)
#define ETAP_HEX(name, value) (ETAP_ARG_HEX, name, ETAP_CAST_(uint64_t, value), 0)
#define ETAP_BOOL(name, value) (ETAP_ARG_BOOL, name, ETAP_CAST_(uint64_t, !!(value)), 0)
#define ETAP_PTR(name, pointer) (ETAP_ARG_HEX, name, etap_data_address_(pointer), 0)
/*
 * NULL counts as empty. What does not fit in a record's 4096 bytes is cut, and marked so. In C++ the
 * text may also be a std::string_view, a std::string, or the like.
 */
#define ETAP_STR(name, text) (ETAP_ARG_STR, name, ETAP_TEXT_(text), UINT64_MAX)
#define ETAP_STRN(name, text, size) \
	(ETAP_ARG_STR, name, etap_text_address_(text), ETAP_CAST_(uint64_t, size))
#define ETAP_BYTES(name, data, size) \
	(ETAP_ARG_BYTES, name, etap_data_address_(data), ETAP_CAST_(uint64_t, size))
#define ETAP_WORDS(name, words, count) \
	(ETAP_ARG_WORDS, name, etap_data_address_(words), ETAP_CAST_(uint64_t, count) * 8)

/* These three take a name and up to 16 fields. Such spans nest, and begin and end in one thread. */
#define ETAP_BEGIN(...) ETAP_BY_FIELDS_(ETAP_EDGE_, __VA_ARGS__)(etap_site_begin, __VA_ARGS__)
#define ETAP_END(...) ETAP_BY_FIELDS_(ETAP_EDGE_, __VA_ARGS__)(etap_site_end, __VA_ARGS__)
/* A span from here to the end of the enclosing block. In a C++20 coroutine it has a handle. */
#define ETAP_SCOPE(...) ETAP_BY_FIELDS_(ETAP_SCOPE_, __VA_ARGS__)(__COUNTER__, __VA_ARGS__)

/*
 * ETAP_START(job->span, "job", ETAP_U64("id", job->id)); sets an etap_handle_t. Such spans may
 * overlap, and any thread of the process may finish them.
 */
#define ETAP_START(handle, ...) ETAP_START_(ETAP_FIXED_, handle, __VA_ARGS__)
/* Optional: the calling thread works for the span from the one to the other, or to its finish. */
#define ETAP_RESUME(handle) ETAP_ON_HANDLE_(etap_handle_resume, handle)
#define ETAP_SUSPEND(handle) ETAP_ON_HANDLE_(etap_handle_suspend, handle)
#define ETAP_FINISH(handle) ETAP_ON_HANDLE_(etap_finish_, handle)
/* Takes the span's name again, and the fields that its end is to have. */
#define ETAP_FINISH_WITH(handle, ...) ETAP_FINISH_WITH_(ETAP_FIXED_, handle, __VA_ARGS__)

#define ETAP_COUNTER(name, value) \
	ETAP_RECORD_(ETAP_SITE_COUNTER, "user", name, ETAP_I64("value", value))
#define ETAP_COUNTER_F64(name, value) \
	ETAP_RECORD_(ETAP_SITE_COUNTER, "user", name, ETAP_F64("value", value))

/* The same for a name that is made at run time, and is any text that ETAP_STR takes. */
#define ETAP_NAMED_EVENT(...) ETAP_CALL_(ETAP_NAMED_, ETAP_SITE_EVENT, etap_site_emit, __VA_ARGS__)
#define ETAP_NAMED_BEGIN(...) \
	ETAP_CALL_(ETAP_NAMED_, ETAP_SITE_SPAN_WITH, etap_site_begin_with, __VA_ARGS__)
#define ETAP_NAMED_END(...) \
	ETAP_CALL_(ETAP_NAMED_, ETAP_SITE_SPAN_WITH, etap_site_end_with, __VA_ARGS__)
#define ETAP_NAMED_SCOPE(...) ETAP_ANY_SCOPE_(ETAP_NAMED_, __COUNTER__, __VA_ARGS__)
#define ETAP_NAMED_START(handle, ...) ETAP_START_(ETAP_NAMED_, handle, __VA_ARGS__)
#define ETAP_NAMED_FINISH_WITH(handle, ...) ETAP_FINISH_WITH_(ETAP_NAMED_, handle, __VA_ARGS__)
#define ETAP_NAMED_COUNTER(name, value) \
	ETAP_CALL_(ETAP_NAMED_, ETAP_SITE_COUNTER, etap_site_emit, name, ETAP_I64("value", value))
#define ETAP_NAMED_COUNTER_F64(name, value) \
	ETAP_CALL_(ETAP_NAMED_, ETAP_SITE_COUNTER, etap_site_emit, name, ETAP_F64("value", value))

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Attaches to the module now, as the first probe would. Call it when the module was loaded after
 * that probe, or before a chroot() hides the device. Gives 0 or a negative errno.
 */
int etap_connect(void);

#ifdef ETAP_DISABLE
ETAP_INLINE int etap_connect(void)
{
	return -ENOENT;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
