/* SPDX-License-Identifier: MIT */
/* What the parts of libetap-preload share. */
#ifndef ETAP_PRELOAD_H
#define ETAP_PRELOAD_H

#include <etap/site.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/wire.h"

#pragma GCC visibility push(hidden)

#define HOOK __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

/* SITE(name, "subsystem", "event", { "field", TYPE }...) */
#define SITE(variable, subsystem, event, ...)                                        \
	static const struct etap_site_field variable##_fields[] = { __VA_ARGS__ };   \
	static struct etap_site variable =                                           \
		ETAP_SITE_INIT(ETAP_SITE_EVENT, subsystem, event, variable##_fields, \
			       sizeof(variable##_fields) / sizeof(variable##_fields[0]))

struct preload_thread {
	bool busy; /* in this library's own work: hooks only pass calls on */
	bool allocating; /* in the allocator, whose calls of itself are not recorded */
	bool resolving; /* in dlsym(), which may allocate */
	bool probing; /* a hook that is reached clears it */
	int credit; /* bytes of records that are paid for */
	unsigned int held; /* locks */
};

/* Any other model of thread-local storage may allocate on first use. */
extern __thread struct preload_thread self __attribute__((tls_model("initial-exec")));

/* ---- sandbox.c ---- */

/* While any of these holds, the library records nothing and makes no system call of its own. */
#define SILENT_TOO_EARLY 1 /* a sanitizer is still setting up its wrappers of libc's functions */
#define SILENT_SANDBOXED 2
extern uint8_t silence;

/* Call it before the library's first system call. */
void sandbox_note_inherited(void);
/* Call it before each system call that the program makes by its number. */
void sandbox_note_syscall(long number, const long arg[3]);

INLINE bool may_record(const struct etap_site *site)
{
	return ETAP_SITE_ON(site) && !__atomic_load_n(&silence, __ATOMIC_RELAXED);
}

/* ---- next.c ---- */

/* The definition of @name that ours hides, or NULL. */
void *next_symbol(const char *name);
/* Serves allocations while the allocator cannot be called. The memory is zero, and never reused. */
void *spare_alloc(size_t alignment, size_t size);
bool spare_owns(const void *pointer);
size_t spare_size(const void *pointer);
/* Whether two functions are of one library. */
bool same_object(const void *one, const void *other);

/* ---- stack.c ---- */

/* The events by which one subsystem describes its stacks. */
struct describer {
	struct etap_site *stack, *image, *source;
	unsigned int depth;
};

extern const struct describer heap_describer, lock_describer;

/*
 * Returns the id of the call stack that starts at the caller of @frame, and describes it if that
 * was not done lately. @variable, unless NULL, is data that readers will want to name.
 */
uint64_t stack_id(const struct describer *describer, void *const *frame, const void *variable);
/* From now on an address may mean other code than it did. */
void stack_new_space(bool unmapped);

/* What a description is good for: one subsystem, space, capture and second. */
struct occasion {
	const struct describer *describer;
	uint64_t space, salt, epoch;
};

/* The id, for a stack, of an interpreter's frame that these two numbers tell from all others. */
uint64_t stack_source_id(const struct occasion *now, uint64_t first, uint64_t second);
bool stack_is_described(const struct occasion *now, uint64_t id);
void stack_describe_source(const struct occasion *now, uint64_t id, const char *function,
			   const char *file, uint32_t line, const char *image);

/* ---- python.c ---- */

extern bool python_is_there;

void python_resolve(void);
/* As unwind(), up to the outermost Python frame. Returns 0 if the thread has none. */
unsigned int python_unwind(const struct occasion *now, void *const *frame, bool is_wait,
			   uint64_t *frames, unsigned int max, bool *cut);

/* ---- pace.c ---- */

void pace_open(void);
/* Pays for records that were written, and waits for the reader while @site is on. */
void pace_pay(const struct etap_site *site);

/* Counts a record with that many bytes of fields. */
INLINE void pace_count(unsigned int bytes)
{
	self.credit -= (int)(16 + bytes);
}

INLINE void pace(const struct etap_site *site)
{
	if (unlikely(self.credit < 0))
		pace_pay(site);
}

/* ---- heap.c ---- */

void heap_resolve(void);
/* The malloc() that ours hides. */
const void *heap_allocator(void);
/* Whether that is the C library's. */
bool heap_is_libcs(void);
/* Whether a second allocator is in use, past the hooks. It may take that one's locks. */
bool heap_has_unseen_part(void);
bool heap_wanted(void);
void heap_note_block(const void *pointer, size_t size, void *const *frame);
void heap_note_free(const void *pointer);
/* From now on free() only calls @sink, and nothing is allocated but from the spare memory. */
void heap_divert(void (*sink)(void *pointer));

/* ---- redirect.c ---- */

/* Only if heap_is_libcs(). False if libc's symbols cannot be changed. */
bool redirect_allocator(void);

/* ---- new.c, pthread.c, exit.c ---- */

void new_resolve(void);
void pthread_resolve(void);
void exit_report(int status, void *unused);
void exit_prepare(void);
void exit_note_fork(void);
/* False in a child of vfork(). */
bool exit_owns_memory(void);
/* The address of libc's exit(). */
const void *exit_function(void);

#pragma GCC visibility pop

#endif
