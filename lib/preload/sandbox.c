// SPDX-License-Identifier: MIT
/*
 * Falls silent when the program confines itself with seccomp, or its launcher has. The filter was
 * written for the program's own system calls, and may kill it for one of this library's.
 */
#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "etap/device.h"
#include "preload/filters.h"
#include "preload/preload.h"

SITE(heap_sandboxed, "heap", "sandboxed", { "strict", ETAP_ARG_U64 });
SITE(lock_sandboxed, "pthread", "sandboxed", { "strict", ETAP_ARG_U64 });

uint8_t silence;

static void fall_silent(bool strict)
{
	/* A child of vfork() confines only itself, but shares this memory with its parent. */
	if (__atomic_load_n(&silence, __ATOMIC_RELAXED) & SILENT_SANDBOXED || !exit_owns_memory())
		return;
	__atomic_fetch_or(&silence, SILENT_SANDBOXED, __ATOMIC_SEQ_CST);
	etap_confined = true;
	if (ETAP_SITE_ON(&heap_sandboxed))
		etap_site_emit2(&heap_sandboxed, strict, 0);
	if (ETAP_SITE_ON(&lock_sandboxed))
		etap_site_emit2(&lock_sandboxed, strict, 0);
}

void sandbox_note_inherited(void)
{
	static bool noted;
	const char *harmless = getenv(PRELOAD_FILTERS_VARIABLE);
	const int error = errno;

	if (!harmless || __atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
		return;
	if (preload_count_filters() > strtoul(harmless, NULL, 10)) {
		__atomic_fetch_or(&silence, SILENT_SANDBOXED, __ATOMIC_SEQ_CST);
		etap_confined = true;
	}
	errno = error;
}

/* libseccomp tests the kernel with calls that must fail: strict with flags, and a NULL filter. */
void sandbox_note_syscall(long number, const long arg[3])
{
	const bool by_prctl = number == SYS_prctl && (int)arg[0] == PR_SET_SECCOMP;
	const bool by_seccomp = number == SYS_seccomp;
	const bool strict = (by_prctl && (int)arg[1] == SECCOMP_MODE_STRICT) ||
			    (by_seccomp && (int)arg[0] == SECCOMP_SET_MODE_STRICT && !(int)arg[1]);
	const bool filters = (by_prctl && (int)arg[1] == SECCOMP_MODE_FILTER) ||
			     (by_seccomp && (int)arg[0] == SECCOMP_SET_MODE_FILTER);

	if (strict || (filters && arg[2]))
		fall_silent(strict);
}

HOOK int prctl(int option, ...)
{
	va_list list;
	long arg[4];

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		arg[i] = va_arg(list, long);
	va_end(list);
	return (int)syscall(SYS_prctl, (long)option, arg[0], arg[1], arg[2], arg[3]);
}
