// SPDX-License-Identifier: MIT
/*
 * Mutexes, rwlocks, conditions and futexes. A lock is tried first, so a wait is recorded only
 * where there was one. The stack is taken before the lock, to keep the hold short.
 */
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/preload.h"

#define LOCK_FIELDS                                         \
	{ "lock", ETAP_ARG_HEX }, { "kind", ETAP_ARG_U64 }, \
	{                                                   \
		"stack", ETAP_ARG_HEX                       \
	}

SITE(wait_site, "pthread", "wait", LOCK_FIELDS);
SITE(waited_site, "pthread", "waited", { "lock", ETAP_ARG_HEX }, { "error", ETAP_ARG_U64 });
SITE(lock_site, "pthread", "lock", LOCK_FIELDS);
SITE(unlock_site, "pthread", "unlock", { "lock", ETAP_ARG_HEX });
SITE(futex_site, "pthread", "futex", { "lock", ETAP_ARG_HEX }, { "stack", ETAP_ARG_HEX });

#define FUNCTIONS(f)                                                                             \
	f(mutex_lock) f(mutex_trylock) f(mutex_timedlock) f(mutex_clocklock) f(mutex_unlock)     \
		f(rwlock_rdlock) f(rwlock_tryrdlock) f(rwlock_timedrdlock) f(rwlock_clockrdlock) \
			f(rwlock_wrlock) f(rwlock_trywrlock) f(rwlock_timedwrlock)               \
				f(rwlock_clockwrlock) f(rwlock_unlock) f(cond_wait)              \
					f(cond_timedwait) f(cond_clockwait)

#define AS_MEMBER(name) typeof(pthread_##name) *name;
#define AS_LOOKUP(name) next.name = next_symbol("pthread_" #name);

static struct {
	FUNCTIONS(AS_MEMBER)
	long (*syscall)(long number, ...);
} next;
static bool ready;

void pthread_resolve(void)
{
	if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
		return;
	FUNCTIONS(AS_LOOKUP)
	next.syscall = next_symbol("syscall");
	__atomic_store_n(&ready, true, __ATOMIC_RELEASE);
}

INLINE bool wanted(struct etap_site *one, struct etap_site *other)
{
	if (unlikely(!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)))
		pthread_resolve();
	return (ETAP_SITE_ON(one) || ETAP_SITE_ON(other)) && !self.busy;
}

static void note(struct etap_site *site, const void *lock, uint64_t second, uint64_t third)
{
	if (!ETAP_SITE_ON(site))
		return;
	self.busy = true;
	etap_site_emit4(site, (uintptr_t)lock, second, third, 0);
	pace_count(8 * site->nfields);
	self.busy = false;
}

static uint64_t take_stack(struct etap_site *site, void *const *frame, const void *variable)
{
	uint64_t stack;

	self.busy = true;
	pace(site);
	stack = stack_id(&lock_describer, frame, variable);
	self.busy = false;
	return stack;
}

static int note_lock(int error, const void *lock, enum preload_lock_kind kind, uint64_t stack)
{
	if (!error || error == EOWNERDEAD) {
		self.held++;
		note(&lock_site, lock, kind, stack);
	}
	return error;
}

static void note_unlock(const void *lock)
{
	self.held -= self.held > 0;
	note(&unlock_site, lock, 0, 0);
}

static uint64_t begin_wait(const void *lock, enum preload_lock_kind kind, void *const *frame)
{
	const uint64_t stack = take_stack(&wait_site, frame, lock);

	note(&wait_site, lock, kind, stack);
	return stack;
}

/* The bodies of hooks: only there is the frame that of the program's call. */
#define ACQUIRE(lock, kind, try, call)                                            \
	do {                                                                      \
		uint64_t stack;                                                   \
		int error;                                                        \
                                                                                  \
		if (!wanted(&lock_site, &wait_site))                              \
			return next.call;                                         \
		stack = take_stack(&lock_site, __builtin_frame_address(0), NULL); \
		error = next.try(lock);                                           \
		if (error && error != EOWNERDEAD) {                               \
			begin_wait(lock, kind, __builtin_frame_address(0));       \
			error = next.call;                                        \
			note(&waited_site, lock, error, 0);                       \
		}                                                                 \
		return note_lock(error, lock, kind, stack);                       \
	} while (0)

#define TRY(lock, kind, try)                                                      \
	do {                                                                      \
		uint64_t stack;                                                   \
                                                                                  \
		if (!wanted(&lock_site, &lock_site))                              \
			return next.try(lock);                                    \
		stack = take_stack(&lock_site, __builtin_frame_address(0), NULL); \
		return note_lock(next.try(lock), lock, kind, stack);              \
	} while (0)

/* A wait for a condition lets go of the mutex, and has it again also after a timeout. */
#define AWAIT(condition, mutex, call)                                                       \
	do {                                                                                \
		uint64_t stack;                                                             \
		int error;                                                                  \
                                                                                            \
		if (!wanted(&lock_site, &wait_site))                                        \
			return next.call;                                                   \
		stack = take_stack(&lock_site, __builtin_frame_address(0), condition);      \
		note_unlock(mutex);                                                         \
		note(&wait_site, condition, PRELOAD_CONDITION, stack);                      \
		error = next.call;                                                          \
		note(&waited_site, condition, error, 0);                                    \
		note_lock(error == EPERM || error == ENOTRECOVERABLE, mutex, PRELOAD_MUTEX, \
			  stack);                                                           \
		return error;                                                               \
	} while (0)

HOOK int pthread_mutex_lock(pthread_mutex_t *lock)
{
	ACQUIRE(lock, PRELOAD_MUTEX, mutex_trylock, mutex_lock(lock));
}

HOOK int pthread_mutex_trylock(pthread_mutex_t *lock)
{
	TRY(lock, PRELOAD_MUTEX, mutex_trylock);
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *lock, const struct timespec *until)
{
	ACQUIRE(lock, PRELOAD_MUTEX, mutex_trylock, mutex_timedlock(lock, until));
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *lock, clockid_t clock,
				 const struct timespec *until)
{
	ACQUIRE(lock, PRELOAD_MUTEX, mutex_trylock, mutex_clocklock(lock, clock, until));
}

HOOK int pthread_mutex_unlock(pthread_mutex_t *lock)
{
	if (wanted(&unlock_site, &lock_site))
		note_unlock(lock);
	return next.mutex_unlock(lock);
}

#define RWLOCK_HOOKS(way, kind)                                                                   \
	HOOK int pthread_rwlock_##way##lock(pthread_rwlock_t *lock)                               \
	{                                                                                         \
		ACQUIRE(lock, kind, rwlock_try##way##lock, rwlock_##way##lock(lock));             \
	}                                                                                         \
	HOOK int pthread_rwlock_try##way##lock(pthread_rwlock_t *lock)                            \
	{                                                                                         \
		TRY(lock, kind, rwlock_try##way##lock);                                           \
	}                                                                                         \
	HOOK int pthread_rwlock_timed##way##lock(pthread_rwlock_t *lock,                          \
						 const struct timespec *until)                    \
	{                                                                                         \
		ACQUIRE(lock, kind, rwlock_try##way##lock, rwlock_timed##way##lock(lock, until)); \
	}                                                                                         \
	HOOK int pthread_rwlock_clock##way##lock(pthread_rwlock_t *lock, clockid_t clock,         \
						 const struct timespec *until)                    \
	{                                                                                         \
		ACQUIRE(lock, kind, rwlock_try##way##lock,                                        \
			rwlock_clock##way##lock(lock, clock, until));                             \
	}

RWLOCK_HOOKS(rd, PRELOAD_READ)
RWLOCK_HOOKS(wr, PRELOAD_WRITE)

HOOK int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
	if (wanted(&unlock_site, &lock_site))
		note_unlock(lock);
	return next.rwlock_unlock(lock);
}

HOOK int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	AWAIT(condition, mutex, cond_wait(condition, mutex));
}

HOOK int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
				const struct timespec *until)
{
	AWAIT(condition, mutex, cond_timedwait(condition, mutex, until));
}

HOOK int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
				const struct timespec *until)
{
	AWAIT(condition, mutex, cond_clockwait(condition, mutex, clock, until));
}

/* Rust, the C++ library and hand-made locks wait by this call. Their stack names the next wait. */
HOOK long syscall(long number, ...)
{
	va_list list;
	long arg[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arg[i] = va_arg(list, long);
	va_end(list);
	if (wanted(&futex_site, &futex_site) && number == SYS_futex) {
		const int operation = (int)arg[1] & FUTEX_CMD_MASK;
		const void *word = (const void *)arg[0];

		if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
		    operation == FUTEX_LOCK_PI)
			note(&futex_site, word,
			     take_stack(&futex_site, __builtin_frame_address(0), word), 0);
	}
	return next.syscall(number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}
