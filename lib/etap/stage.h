/* SPDX-License-Identifier: MIT */
/* Writing a record into the thread's staging page, with no system call, lock or atomic. */
#ifndef LIBETAP_STAGE_H
#define LIBETAP_STAGE_H

#include <stdbool.h>
#include <stddef.h>

#include <etap/layout.h>

#include "device.h"

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define ETAP_ALWAYS_INLINE static inline __attribute__((always_inline))
#define ETAP_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* Never NULL: a thread without a page has one that is always busy. */
ETAP_HIDDEN extern ETAP_THREAD_LOCAL struct etap_stage *etap_stage;
/* From the thread pointer to where the kernel keeps the thread's CPU up to date (rseq). */
ETAP_HIDDEN extern ptrdiff_t etap_cpu_offset;

/* An event's id and its payload's words, as the first four bytes of a record. */
#define ETAP_HEADER(event, words) ((uint32_t)(event) | (uint32_t)(words) << 16)
#define ETAP_RECORD_SIZE(words) ((uint32_t)sizeof(struct etap_raw) + (uint32_t)(words)*8)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "ETAP_HEADER is little-endian");

typedef uint32_t etap_half __attribute__((may_alias));

#if defined(__x86_64__) || defined(__i386__)
#define ETAP_HAVE_COUNTER 1

ETAP_ALWAYS_INLINE void etap_stamp(struct etap_raw *raw)
{
	etap_half *const time = (etap_half *)&raw->time;
	uint32_t low, high;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
	*(volatile etap_half *)time = low;
	time[1] = high;
#ifdef __x86_64__
	__asm__ volatile("movl %%fs:(%1), %0" : "=r"(raw->who) : "r"(etap_cpu_offset));
#else
	__asm__ volatile("movl %%gs:(%1), %0" : "=r"(raw->who) : "r"(etap_cpu_offset));
#endif
}
#elif defined(__aarch64__)
#define ETAP_HAVE_COUNTER 1

ETAP_ALWAYS_INLINE void etap_stamp(struct etap_raw *raw)
{
	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(raw->time));
	raw->who = *(volatile uint32_t *)((char *)__builtin_thread_pointer() + etap_cpu_offset);
}
#else
#define ETAP_HAVE_COUNTER 0
#define etap_stamp(raw) ((void)(raw))
#endif

/* A record between its claim and its publication. */
struct etap_claim {
	struct etap_stage *stage;
	uint32_t end;
	uint64_t *payload;
};

ETAP_ALWAYS_INLINE void etap_stage_leave(struct etap_stage *stage)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&stage->busy, 0, __ATOMIC_RELAXED);
}

ETAP_ALWAYS_INLINE bool etap_stage_is_busy(const struct etap_stage *stage)
{
#if defined(__x86_64__) && defined(__GCC_ASM_FLAG_OUTPUTS__)
	bool busy;

	/* Left to itself, gcc spends a register and an instruction on this. */
	__asm__("cmpl $0, %1" : "=@ccne"(busy) : "m"(stage->busy));
	return busy;
#else
	return stage->busy;
#endif
}

/* Marks the page as in use, unless this probe interrupted another. */
ETAP_ALWAYS_INLINE bool etap_stage_enter(struct etap_stage *stage)
{
	if (unlikely(etap_stage_is_busy(stage)))
		return false;
	__atomic_store_n(&stage->busy, 1, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return true;
}

/* The case that needs no call: there is room, and the counter is the clock. It does not stamp. */
ETAP_ALWAYS_INLINE bool etap_claim_fast(struct etap_claim *claim, const uint32_t *header,
					const uint32_t *size)
{
	struct etap_stage *const stage = etap_stage;
	struct etap_raw *raw;

	if (!etap_stage_enter(stage))
		return false;
	claim->end = *size + stage->length;
	if (unlikely(claim->end > stage->limit)) {
		etap_stage_leave(stage);
		return false;
	}
	raw = (struct etap_raw *)((char *)stage->data + stage->length);
	/* Pairs with the release store of a site's size, which follows that of its header. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	*(etap_half *)raw = *header;
	claim->stage = stage;
	claim->payload = (uint64_t *)(raw + 1);
	return true;
}

/* A step of its own, as on x86 it needs the registers in which a probe's values arrive. */
ETAP_ALWAYS_INLINE void etap_stamp_claim(const struct etap_claim *claim)
{
	etap_stamp((struct etap_raw *)claim->payload - 1);
}

/* False: the record must go by ioctl. */
ETAP_HIDDEN bool etap_claim_slow(struct etap_claim *claim, uint32_t header);

ETAP_ALWAYS_INLINE bool etap_claim(struct etap_claim *claim, uint16_t event, uint32_t words)
{
	const uint32_t header = ETAP_HEADER(event, words);
	const uint32_t size = ETAP_RECORD_SIZE(words);
	struct etap_claim slow;

	if (likely(etap_claim_fast(claim, &header, &size))) {
		etap_stamp_claim(claim);
		return true;
	}
	if (!etap_claim_slow(&slow, header))
		return false;
	*claim = slow;
	return true;
}

ETAP_ALWAYS_INLINE void etap_publish(const struct etap_claim *claim)
{
	/* Pairs with the kernel's acquire load of state. */
#if __SIZEOF_POINTER__ == 8
	__atomic_store_n(&claim->stage->state, claim->end, __ATOMIC_RELEASE);
#else
	__atomic_store_n(&claim->stage->length, claim->end, __ATOMIC_RELEASE);
	etap_stage_leave(claim->stage);
#endif
}

/* The thread's page, made if need be, and entered; NULL in a nested probe or if there is none. */
ETAP_HIDDEN struct etap_stage *etap_stage_get(void);

#endif
