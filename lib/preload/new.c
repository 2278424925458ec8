// SPDX-License-Identifier: MIT
/*
 * C++'s new and delete. The standard library's call malloc() and free(), and are left to do so.
 * Those of jemalloc and its like go straight to their heap, and must be recorded here.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "preload/preload.h"

/* Every form fits these, as all arguments travel in registers: size or pointer, and two more. */
typedef void *new_fn(size_t size, size_t second, size_t third);
typedef void delete_fn(void *pointer, size_t second, size_t third);

#define NEW_FORMS(f)                                                                              \
	f(_Znwm, false) f(_Znam, false) f(_ZnwmRKSt9nothrow_t, false)                             \
		f(_ZnamRKSt9nothrow_t, false) f(_ZnwmSt11align_val_t, true)                       \
			f(_ZnamSt11align_val_t, true) f(_ZnwmSt11align_val_tRKSt9nothrow_t, true) \
				f(_ZnamSt11align_val_tRKSt9nothrow_t, true)
#define DELETE_FORMS(f)                                                                            \
	f(_ZdlPv, 0) f(_ZdaPv, 0) f(_ZdlPvm, 0) f(_ZdaPvm, 0) f(_ZdlPvRKSt9nothrow_t, 0)           \
		f(_ZdaPvRKSt9nothrow_t, 0) f(_ZdlPvSt11align_val_t, 0) f(_ZdaPvSt11align_val_t, 0) \
			f(_ZdlPvmSt11align_val_t, 0) f(_ZdaPvmSt11align_val_t, 0)                  \
				f(_ZdlPvSt11align_val_tRKSt9nothrow_t, 0)                          \
					f(_ZdaPvSt11align_val_tRKSt9nothrow_t, 0)

struct form {
	const char *name;
	void *next; /* NULL if the program had no C++ library when it started */
	bool direct; /* next is the allocator's own */
};

#define AS_NUMBER(name, aligned) FORM##name,
#define AS_ROW(name, aligned) { #name, NULL, false },

enum {
	NEW_FORMS(AS_NUMBER) DELETE_FORMS(AS_NUMBER) NR_FORMS
};
static struct form forms[] = { NEW_FORMS(AS_ROW) DELETE_FORMS(AS_ROW) };
static bool ready;

void new_resolve(void)
{
	if (likely(__atomic_load_n(&ready, __ATOMIC_ACQUIRE)))
		return;
	heap_resolve();
	for (struct form *form = forms; form < forms + NR_FORMS; form++) {
		form->next = next_symbol(form->name);
		if (!forms[0].next)
			break;
		form->direct = same_object(form->next, heap_allocator());
	}
	__atomic_store_n(&ready, true, __ATOMIC_RELEASE);
}

/* Only the library that a plug-in brought along can call the new-handler, or throw. */
static void *fail(const struct form *form, size_t size, size_t second, size_t third)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD) ?:
				dlopen("libc++.so.1", RTLD_LAZY | RTLD_NOLOAD);
	new_fn *next = library ? dlsym(library, form->name) : NULL;

	if (!next)
		abort();
	return next(size, second, third);
}

static void *make(const struct form *form, bool aligned, size_t size, size_t second, size_t third,
		  void *const *frame)
{
	void *block = NULL;

	new_resolve();
	if (form->next && !form->direct)
		return ((new_fn *)form->next)(size, second, third);
	if (!form->next || heap_wanted()) {
		const bool nested = self.allocating;

		/* These cannot throw, which would leave the thread marked for ever. */
		self.allocating = true;
		if (!aligned)
			block = malloc(size ?: 1);
		else if (posix_memalign(&block, second > 8 ? second : 8, size ?: 1))
			block = NULL;
		self.allocating = nested;
	}
	if (!block && !form->next)
		return fail(form, size, second, third);
	block = block ?: ((new_fn *)form->next)(size, second, third);
	heap_note_block(block, size, frame);
	return block;
}

static void unmake(const struct form *form, void *pointer, size_t second, size_t third)
{
	const bool nested = self.allocating;

	new_resolve();
	if (!form->next) {
		free(pointer);
	} else if (!form->direct) {
		((delete_fn *)form->next)(pointer, second, third);
	} else {
		heap_note_free(pointer);
		self.allocating = true;
		((delete_fn *)form->next)(pointer, second, third);
		self.allocating = nested;
	}
}

#define AS_NEW(name, aligned)                                                 \
	HOOK new_fn name;                                                     \
	void *name(size_t size, size_t second, size_t third)                  \
	{                                                                     \
		return make(&forms[FORM##name], aligned, size, second, third, \
			    __builtin_frame_address(0));                      \
	}
#define AS_DELETE(name, unused)                                     \
	HOOK delete_fn name;                                        \
	void name(void *pointer, size_t second, size_t third)       \
	{                                                           \
		unmake(&forms[FORM##name], pointer, second, third); \
	}

NEW_FORMS(AS_NEW)
DELETE_FORMS(AS_DELETE)
