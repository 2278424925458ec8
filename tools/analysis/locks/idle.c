// SPDX-License-Identifier: MIT
/* What the waits of common locks and conditions look like. */
#include "analysis/locks/idle.h"

#include "util/alloc.h"

/* The library's own frames lie within this many of the system call, inlined ones included. */
#define LIBRARY_FRAMES 12
/* Rust's read-write locks, and robust mutexes, flag their waiters in the top two bits. */
#define WAITER_FLAGS 0xc0000000U

bool futex_looks_idle(const struct etap_ev_futex *wait)
{
	if (wait->kind == ETAP_LOCK_FUTEX_PI)
		return false;
	/* By convention a held lock is not 0. */
	if (!wait->bitset)
		return !wait->value;
	/* A mutex with waiters is 2, and a phase of glibc's read-write lock is 2 or 3. */
	if (wait->value == 2 || wait->value == 3)
		return false;
	/* A parked Rust thread waits at -1. Conditions wait at a count, and joins at a thread's id. */
	return !(wait->value & WAITER_FLAGS) || wait->value == UINT32_MAX;
}

/* Python builds its conditions, events and joins on the same lock that programs use. */
static bool python_looks_idle(const struct frame *frame)
{
	if (frame_is_of_threading(frame))
		return strcmp(frame->function, "Condition.__enter__") != 0;
	return frame->file && strstr(frame->file, "/concurrent/futures/");
}

bool frames_look_idle(const struct frames *frames, bool otherwise)
{
	static const struct {
		const char *word;
		bool idle;
	} signs[] = {
		/* Rust's own locks, parking_lot's, glibc's and Abseil's. */
		{ "lock_contended", false },   { "read_contended", false },
		{ "write_contended", false },  { "::lock_slow", false },
		{ "lock_shared_slow", false }, { "lock_exclusive_slow", false },
		{ "lll_lock_wait", false },    { "pthread_mutex_", false },
		{ "pthread_rwlock_", false },  { "Mutex::LockSlow", false },
		{ "Condvar", true },	       { "CondVar", true },
		{ "pthread_cond_", true },     { "pthread_barrier_", true },
		{ "Barrier::wait", true },     { "Barrier>::wait", true },
	};

	bool in_semaphore = false;

	for (size_t i = 0; i < frames->count && i < LIBRARY_FRAMES; i++) {
		const struct frame *frame = &frames->at[i];

		if (frame->image && !strcmp(frame->image, PRELOAD_PYTHON))
			return in_semaphore || !i ? python_looks_idle(frame) : otherwise;
		in_semaphore |= frame->function && strstr(frame->function, "sem_wait");
		for (size_t sign = 0; frame->function && sign < ARRAY_SIZE(signs); sign++)
			if (strstr(frame->function, signs[sign].word))
				return signs[sign].idle;
	}
	return in_semaphore || otherwise;
}
