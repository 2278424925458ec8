/* SPDX-License-Identifier: MIT */
/*
 * Named events, spans and counters, for C and C++. Names must be constants. Values are evaluated
 * only while the event is on. Without the module, all of it does nothing.
 */
#ifndef ETAP_H
#define ETAP_H

#include <etap/macros.h>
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
#define ETAP_PTR(name, pointer) (ETAP_ARG_HEX, name, etap_data_address_(pointer), 0)
/* NULL counts as empty. What does not fit in a record's 4096 bytes is cut, and marked so. */
#define ETAP_STR(name, text) (ETAP_ARG_STR, name, etap_text_address_(text), UINT64_MAX)
#define ETAP_STRN(name, text, size) \
	(ETAP_ARG_STR, name, etap_text_address_(text), ETAP_CAST_(uint64_t, size))
#define ETAP_BYTES(name, data, size) \
	(ETAP_ARG_BYTES, name, etap_data_address_(data), ETAP_CAST_(uint64_t, size))
#define ETAP_WORDS(name, words, count) \
	(ETAP_ARG_WORDS, name, etap_data_address_(words), ETAP_CAST_(uint64_t, count) * 8)

/* A span begins and ends in one thread. Spans nest. */
#define ETAP_BEGIN(name) ETAP_SPAN_EDGE_(etap_site_begin, name)
#define ETAP_END(name) ETAP_SPAN_EDGE_(etap_site_end, name)
/* A span from here to the end of the enclosing block. */
#define ETAP_SCOPE(name) ETAP_SCOPE_(__COUNTER__, name)

#define ETAP_COUNTER(name, value) \
	ETAP_RECORD_(ETAP_SITE_COUNTER, "user", name, ETAP_I64("value", value))
#define ETAP_COUNTER_F64(name, value) \
	ETAP_RECORD_(ETAP_SITE_COUNTER, "user", name, ETAP_F64("value", value))

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Attaches to the module now, as the first probe would. Call it when the module was loaded after
 * that probe, or before a chroot() hides the device. Gives 0 or a negative errno.
 */
int etap_connect(void);

#ifdef __cplusplus
}
#endif

#endif
