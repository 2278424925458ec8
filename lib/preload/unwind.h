/* SPDX-License-Identifier: MIT */
/* Walks the calling thread's stack without frame pointers, locks or allocation. */
#ifndef ETAP_PRELOAD_UNWIND_H
#define ETAP_PRELOAD_UNWIND_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

/* A loaded program or library. */
struct object {
	const char *name; /* "" for the program */
	uintptr_t bias;
	const ElfW(Phdr) * headers;
	unsigned int nr_headers;
};

bool object_find(uintptr_t address, struct object *object);
/* The first header of @type, which must also cover @address unless that is 0. */
const ElfW(Phdr) * object_header(const struct object *object, uint32_t type, uintptr_t address);

enum step_kind {
	STEP_FROM_SP, /* the caller's stack pointer is this frame's, plus frame_size */
	STEP_FROM_BP, /* it is the frame pointer, plus frame_size */
	STEP_OUTERMOST,
	STEP_HARD, /* a signal frame, an expression, or no table at all */
};

/* How to get from a frame to its caller's, on x86-64. Sizes are in words. */
struct step {
	enum step_kind kind;
	uint32_t frame_size;
	uint32_t saved_bp; /* how far below the caller's stack pointer; 0 if it is still in place */
};

/* Reads the rule for @pc from the .eh_frame of its object. */
struct step cfi_step(uintptr_t pc);

/*
 * Fills @frames with return addresses, from that of the function whose frame address is @frame.
 * *@cut tells that the thread's first function was not reached.
 */
unsigned int unwind(void *const *frame, uint64_t *frames, unsigned int max, bool *cut);
/* The same, and for each frame the lowest address that it has on the stack. */
unsigned int unwind_with_starts(void *const *frame, uint64_t *frames, uint64_t *starts,
				unsigned int max, bool *cut);
/* unwind() by the compiler's own unwinder, which knows every rule and takes 50 times as long. */
unsigned int unwind_slowly(void *const *frame, uint64_t *frames, unsigned int max, bool *cut);
/* Call it when code was unmapped. */
void unwind_forget(void);

#endif
