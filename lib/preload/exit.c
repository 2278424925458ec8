// SPDX-License-Identifier: MIT
/*
 * Takes the C and C++ libraries' own memory off the books when a program exits.
 *
 * Both can free all that they keep, for leak checkers. That would pull the ground from under other
 * threads, so a short-lived copy of the process does it, and only tells which blocks they were.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/preload.h"

#define MAX_BLOCKS (1 << 20)
/* The copy hangs if another thread held one of the libraries' locks as it was made. */
#define PATIENCE_SECONDS 3

SITE(exit_site, "heap", "exit", { "cleaned", ETAP_ARG_U64 });

static struct findings {
	bool whole;
	size_t count;
	void *blocks[MAX_BLOCKS];
} * findings;

static void (*clean_c)(void), (*clean_cxx)(void);

void exit_prepare(void)
{
	clean_c = next_symbol("__libc_freeres");
	clean_cxx = next_symbol("_ZN9__gnu_cxx9__freeresEv");
}

static void collect(void *pointer)
{
	if (findings->count < MAX_BLOCKS)
		findings->blocks[findings->count++] = pointer;
}

static void give_up(int signal)
{
	(void)signal;
	_exit(1);
}

static _Noreturn void clean_in_copy(void)
{
	static const int fatal[] = { SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGSYS };
	const struct sigaction action = { .sa_handler = give_up };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(*fatal); i++) {
		sigaction(fatal[i], &action, NULL);
		sigdelset(&blocked, fatal[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	alarm(PATIENCE_SECONDS);
	prctl(PR_SET_NAME, "etap-cleanup");
	/* Cleaning up flushes streams, which is the original's business. */
	if (syscall(SYS_close_range, 0, ~0U, 0))
		_exit(1);
	heap_divert(collect);
	if (clean_cxx)
		clean_cxx();
	clean_c();
	findings->whole = findings->count < MAX_BLOCKS;
	_exit(0);
}

static void clean(void)
{
	sigset_t all, before;
	pid_t copy;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	/* Unlike fork(), this runs none of the program's handlers and sends it no SIGCHLD. */
	copy = syscall(SYS_clone, 0, 0, 0, 0, 0);
	if (!copy)
		clean_in_copy();
	sigprocmask(SIG_SETMASK, &before, NULL);
	while (copy > 0 && syscall(SYS_wait4, copy, NULL, __WCLONE, NULL) < 0 && errno == EINTR)
		;
}

void exit_report(int status, void *unused)
{
	bool cleaned = false;

	(void)status;
	(void)unused;
	if (!ETAP_SITE_ON(&exit_site) || etap_site_bind(&exit_site) || !ETAP_SITE_ON(&exit_site))
		return;
	findings = mmap(NULL, sizeof(*findings), PROT_READ | PROT_WRITE,
			MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (findings != MAP_FAILED && clean_c) {
		self.busy = true;
		clean();
		self.busy = false;
		for (size_t i = 0; i < findings->count; i++)
			heap_note_free(findings->blocks[i]);
		cleaned = findings->whole;
	}
	etap_site_emit2(&exit_site, cleaned, 0);
}
