// SPDX-License-Identifier: MIT
/*
 * Mutexes, rwlocks, conditions and futexes. A lock is tried first, so a wait is recorded only
 * where there was one; but only where trying does just what the program's own call would. The
 * stack is taken before the lock, to keep the hold short.
 */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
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
#define AS_TEST(name) &&same_object(next.name, gnu_get_libc_version())
#define AS_LOOKUP(name) next.name = next_symbol("pthread_" #name);

static struct {
	FUNCTIONS(AS_MEMBER)
	typeof(pthread_cond_wait) *old_cond_wait;
	typeof(pthread_cond_timedwait) *old_cond_timedwait;
	typeof(sem_wait) *sem_wait;
	typeof(sem_timedwait) *sem_timedwait;
	typeof(sem_clockwait) *sem_clockwait;
	long (*syscall)(long number, ...);
} next;
static bool ready;
static bool locks_are_libcs; /* no other library stands between the hooks and libc */

/* glibc's flags in a mutex's kind: robust, inheriting priority, and having a ceiling. */
#define MUTEX_SPECIAL_KINDS 0x70
#define NS_PER_SECOND 1000000000

void pthread_resolve(void)
{
	if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE))
		return;
	FUNCTIONS(AS_LOOKUP)
	locks_are_libcs = true FUNCTIONS(AS_TEST);
#ifdef __x86_64__
	next.old_cond_wait = dlvsym(RTLD_NEXT, "pthread_cond_wait", "GLIBC_2.2.5");
	next.old_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.2.5");
#endif
	next.sem_wait = next_symbol("sem_wait");
	next.sem_timedwait = next_symbol("sem_timedwait");
	next.sem_clockwait = next_symbol("sem_clockwait");
	next.syscall = next_symbol("syscall");
	sandbox_note_inherited();
	__atomic_store_n(&ready, true, __ATOMIC_RELEASE);
}

INLINE bool wanted(struct etap_site *one, struct etap_site *other)
{
	if (unlikely(!__atomic_load_n(&ready, __ATOMIC_ACQUIRE)))
		pthread_resolve();
	return (may_record(one) || may_record(other)) && !self.busy;
}

static void note(struct etap_site *site, const void *lock, uint64_t second, uint64_t third)
{
	if (!may_record(site))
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

/*
 * A failed try leaves an unrecoverable robust mutex locked for ever, and one with a priority
 * ceiling changes the thread's priority.
 */
static bool may_try_mutex(const pthread_mutex_t *mutex)
{
	return locks_are_libcs &&
	       !(__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & MUTEX_SPECIAL_KINDS);
}

/* A bad deadline may be an error even where the lock is free, which a try would not give. */
static bool is_sound(clockid_t clock, const struct timespec *until)
{
	return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && until &&
	       until->tv_nsec >= 0 && until->tv_nsec < NS_PER_SECOND;
}

/* For a lock that may not be tried. A wait that this misses still shows as its futex's. */
static bool looks_held(const void *lock, enum preload_lock_kind kind)
{
	const pthread_rwlock_t *rwlock = lock;

	if (kind == PRELOAD_MUTEX)
		return __atomic_load_n(&((const pthread_mutex_t *)lock)->__data.__lock,
				       __ATOMIC_RELAXED);
	return __atomic_load_n(&rwlock->__data.__cur_writer, __ATOMIC_RELAXED);
}

/* The bodies of hooks: only there is the frame that of the program's call. */
#define ACQUIRE(lock, kind, may_try, try, call)                                       \
	do {                                                                          \
		uint64_t stack;                                                       \
		bool tries, waits;                                                    \
		int error;                                                            \
                                                                                      \
		if (!wanted(&lock_site, &wait_site))                                  \
			return next.call;                                             \
		stack = take_stack(&lock_site, __builtin_frame_address(0), NULL);     \
		tries = may_try;                                                      \
		if (tries && !next.try(lock))                                         \
			return note_lock(0, lock, kind, stack);                       \
		waits = tries || looks_held(lock, kind);                              \
		if (waits)                                                            \
			begin_wait(lock, kind, __builtin_frame_address(0));           \
		error = next.call;                                                    \
		if (waits)                                                            \
			note(&waited_site, lock, error == EOWNERDEAD ? 0 : error, 0); \
		return note_lock(error, lock, kind, stack);                           \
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
	ACQUIRE(lock, PRELOAD_MUTEX, may_try_mutex(lock), mutex_trylock, mutex_lock(lock));
}

HOOK int pthread_mutex_trylock(pthread_mutex_t *lock)
{
	TRY(lock, PRELOAD_MUTEX, mutex_trylock);
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t *lock, const struct timespec *until)
{
	ACQUIRE(lock, PRELOAD_MUTEX, may_try_mutex(lock) && is_sound(CLOCK_REALTIME, until),
		mutex_trylock, mutex_timedlock(lock, until));
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t *lock, clockid_t clock,
				 const struct timespec *until)
{
	ACQUIRE(lock, PRELOAD_MUTEX, may_try_mutex(lock) && is_sound(clock, until), mutex_trylock,
		mutex_clocklock(lock, clock, until));
}

HOOK int pthread_mutex_unlock(pthread_mutex_t *lock)
{
	if (wanted(&unlock_site, &lock_site))
		note_unlock(lock);
	return next.mutex_unlock(lock);
}

#define RWLOCK_HOOKS(way, kind)                                                              \
	HOOK int pthread_rwlock_##way##lock(pthread_rwlock_t *lock)                          \
	{                                                                                    \
		ACQUIRE(lock, kind, locks_are_libcs, rwlock_try##way##lock,                  \
			rwlock_##way##lock(lock));                                           \
	}                                                                                    \
	HOOK int pthread_rwlock_try##way##lock(pthread_rwlock_t *lock)                       \
	{                                                                                    \
		TRY(lock, kind, rwlock_try##way##lock);                                      \
	}                                                                                    \
	HOOK int pthread_rwlock_timed##way##lock(pthread_rwlock_t *lock,                     \
						 const struct timespec *until)               \
	{                                                                                    \
		ACQUIRE(lock, kind, locks_are_libcs &&is_sound(CLOCK_REALTIME, until),       \
			rwlock_try##way##lock, rwlock_timed##way##lock(lock, until));        \
	}                                                                                    \
	HOOK int pthread_rwlock_clock##way##lock(pthread_rwlock_t *lock, clockid_t clock,    \
						 const struct timespec *until)               \
	{                                                                                    \
		ACQUIRE(lock, kind, locks_are_libcs &&is_sound(clock, until),                \
			rwlock_try##way##lock, rwlock_clock##way##lock(lock, clock, until)); \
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

#ifdef __x86_64__
/*
 * Programs that were linked for glibc's first conditions, or with no versions, make theirs in
 * another layout. Their waits must go to the functions of that version.
 */
__asm__(".symver pthread_cond_wait, pthread_cond_wait@@@GLIBC_2.3.2\n"
	".symver pthread_cond_timedwait, pthread_cond_timedwait@@@GLIBC_2.3.2\n"
	".symver old_cond_wait, pthread_cond_wait@GLIBC_2.2.5, remove\n"
	".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5, remove");

HOOK typeof(pthread_cond_wait) old_cond_wait;
HOOK typeof(pthread_cond_timedwait) old_cond_timedwait;

int old_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	AWAIT(condition, mutex, old_cond_wait(condition, mutex));
}

int old_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
		       const struct timespec *until)
{
	AWAIT(condition, mutex, old_cond_timedwait(condition, mutex, until));
}
#endif

/* Python's locks wait for a semaphore, whose futex is its first word. The stack names that wait. */
#define AWAIT_SEMAPHORE(semaphore, call)                                                         \
	do {                                                                                     \
		if (wanted(&futex_site, &futex_site) && python_is_there)                         \
			note(&futex_site, semaphore,                                             \
			     take_stack(&futex_site, __builtin_frame_address(0), semaphore), 0); \
		return next.call;                                                                \
	} while (0)

HOOK int sem_wait(sem_t *semaphore)
{
	AWAIT_SEMAPHORE(semaphore, sem_wait(semaphore));
}

HOOK int sem_timedwait(sem_t *semaphore, const struct timespec *until)
{
	AWAIT_SEMAPHORE(semaphore, sem_timedwait(semaphore, until));
}

HOOK int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
	AWAIT_SEMAPHORE(semaphore, sem_clockwait(semaphore, clock, until));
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
	sandbox_note_syscall(number, arg);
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
