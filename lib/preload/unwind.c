// SPDX-License-Identifier: MIT
/* Walks a stack by rules that are cached per return address. */
#include <stddef.h>
#include <unwind.h>

#include "preload/unwind.h"

struct walk {
	uint64_t *frames, *starts; /* the second may be NULL */
	uintptr_t first;
	unsigned int count, max;
	bool whole;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data)
{
	struct walk *walk = data;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(context, &interrupted);

	/* Only a frame whose table says that it has no caller is followed by address 0. */
	walk->whole = !pc;
	if (!pc || walk->count == walk->max)
		return _URC_END_OF_STACK;
	if (walk->starts)
		walk->starts[walk->count] = _Unwind_GetCFA(context);
	/* Readers step back from a return address; a signal's address is exact already. */
	if (walk->count || pc == walk->first)
		walk->frames[walk->count++] = pc + !!interrupted;
	return _URC_NO_REASON;
}

static unsigned int walk_slowly(void *const *frame, uint64_t *frames, uint64_t *starts,
				unsigned int max, bool *cut)
{
	struct walk walk = { frames, starts, (uintptr_t)frame[1], 0, max, false };

	_Unwind_Backtrace(visit, &walk);
	*cut = !walk.whole || !walk.count;
	if (!walk.count && starts)
		starts[0] = (uintptr_t)(frame + 2);
	if (!walk.count)
		frames[walk.count++] = walk.first;
	return walk.count;
}

unsigned int unwind_slowly(void *const *frame, uint64_t *frames, unsigned int max, bool *cut)
{
	return walk_slowly(frame, frames, NULL, max, cut);
}

#ifdef __x86_64__

/*
 * An entry is one word, so that threads share the cache without a lock. From the top: the part of
 * the address that does not pick the set, then kind, saved_bp and frame_size.
 */
#define SET_BITS 14
#define TAG_SHIFT 31
#define KIND_SHIFT 29
#define BP_SHIFT 21
#define FRAME_MASK ((1U << BP_SHIFT) - 1)
#define BP_MASK 0xffU
/* No sound rule leads further than this in one step. */
#define MAX_FRAME (64UL << 20)

static uint64_t cache[1 << SET_BITS][2];

void unwind_forget(void)
{
	for (unsigned int i = 0; i < 1 << SET_BITS; i++)
		for (unsigned int way = 0; way < 2; way++)
			if (__atomic_load_n(&cache[i][way], __ATOMIC_RELAXED))
				__atomic_store_n(&cache[i][way], 0, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) uint64_t learn(uintptr_t pc, uint64_t *set)
{
	struct step step = cfi_step(pc - 1);
	uint64_t entry;

	if (step.frame_size > FRAME_MASK || step.saved_bp > BP_MASK)
		step = (struct step){ STEP_HARD, 0, 0 };
	entry = pc >> SET_BITS << TAG_SHIFT | (uint64_t)step.kind << KIND_SHIFT |
		step.saved_bp << BP_SHIFT | step.frame_size;
	if (pc >> SET_BITS == entry >> TAG_SHIFT) {
		__atomic_store_n(&set[1], __atomic_load_n(&set[0], __ATOMIC_RELAXED),
				 __ATOMIC_RELAXED);
		__atomic_store_n(&set[0], entry, __ATOMIC_RELAXED);
	}
	return entry;
}

static inline uint64_t rule_for(uintptr_t pc)
{
	uint64_t *set = cache[pc & ((1 << SET_BITS) - 1)];
	uint64_t entry = __atomic_load_n(&set[0], __ATOMIC_RELAXED);

	if (__builtin_expect(entry >> TAG_SHIFT == pc >> SET_BITS, 1))
		return entry;
	entry = __atomic_load_n(&set[1], __ATOMIC_RELAXED);
	return entry >> TAG_SHIFT == pc >> SET_BITS ? entry : learn(pc, set);
}

static inline __attribute__((always_inline, no_sanitize_address)) unsigned int
walk_by_rules(void *const *frame, uint64_t *frames, uint64_t *starts, unsigned int max, bool *cut)
{
	const uintptr_t *sp = (const uintptr_t *)frame + 2, *bp = frame[0];
	unsigned int count = 0;

	*cut = true;
	while (count < max && sp[-1] >> SET_BITS) {
		uint64_t rule = rule_for(frames[count++] = sp[-1]);
		unsigned int kind = rule >> KIND_SHIFT & 3, saved = rule >> BP_SHIFT & BP_MASK;

		if (starts)
			starts[count - 1] = (uintptr_t)sp;
		if (kind == STEP_FROM_SP) {
			sp += rule & FRAME_MASK;
		} else if (kind == STEP_FROM_BP) {
			if ((uintptr_t)bp - (uintptr_t)sp > MAX_FRAME)
				break;
			sp = bp + (rule & FRAME_MASK);
		} else if (kind == STEP_OUTERMOST) {
			*cut = false;
			break;
		} else {
			return walk_slowly(frame, frames, starts, max, cut);
		}
		if (saved)
			bp = (const uintptr_t *)*(sp - saved);
	}
	return count;
}

#else

#define walk_by_rules walk_slowly

void unwind_forget(void)
{
}

#endif

__attribute__((no_sanitize_address)) unsigned int unwind(void *const *frame, uint64_t *frames,
							 unsigned int max, bool *cut)
{
	return walk_by_rules(frame, frames, NULL, max, cut);
}

__attribute__((no_sanitize_address)) unsigned int unwind_with_starts(void *const *frame,
								     uint64_t *frames,
								     uint64_t *starts,
								     unsigned int max, bool *cut)
{
	return walk_by_rules(frame, frames, starts, max, cut);
}
