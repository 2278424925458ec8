// SPDX-License-Identifier: MIT
/* Sets the library up. Other libraries may have called its hooks before this runs. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "preload/blocks.h"

SITE(heap_start, "heap", "start", { "bypassed", ETAP_ARG_U64 });
SITE(heap_unseen, "heap", "unseen", { "surely", ETAP_ARG_U64 });
SITE(lock_start, "pthread", "start", { "bypassed", ETAP_ARG_U64 });

/* Whether the program has a malloc() of its own, which comes before any library's. */
static bool is_bypassed(void)
{
	void *(*allocate)(size_t size) = dlsym(RTLD_DEFAULT, "malloc");
	void (*release)(void *pointer) = dlsym(RTLD_DEFAULT, "free");

	if (same_object(allocate, is_bypassed))
		return false;
	/* It may be a mere stub or wrapper, which leads here after all. */
	self.probing = true;
	release(allocate(1));
	return self.probing;
}

static void start_heap(void)
{
	const bool bypassed = is_bypassed();

	etap_site_emit2(&heap_start, bypassed, 0);
	if (bypassed)
		blocks_stop();
	else if (heap_is_libcs() && !redirect_allocator())
		etap_site_emit2(&heap_unseen, false, 0);
}

static void in_child(void)
{
	if (silence)
		return;
	stack_new_space(false);
	exit_note_fork();
}

static void start_recording(void)
{
	pace_open();
	pthread_atfork(NULL, NULL, in_child);
	/* Registered before the program starts, it runs after every destructor. */
	on_exit(exit_report, NULL);
	if (!etap_site_bind(&heap_start) && ETAP_SITE_ON(&heap_start))
		start_heap();
	if (ETAP_SITE_ON(&lock_start))
		etap_site_emit2(&lock_start, false, 0);
}

static __attribute__((constructor)) void start(void)
{
	const int error = errno;

	self.busy = true;
	heap_resolve();
	sandbox_note_inherited();
	__atomic_fetch_and(&silence, ~SILENT_TOO_EARLY, __ATOMIC_RELAXED);
	new_resolve();
	pthread_resolve();
	python_resolve();
	exit_prepare();
	if (!silence)
		start_recording();
	self.busy = false;
	errno = error;
}
