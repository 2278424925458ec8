// SPDX-License-Identifier: MIT
/*
 * When a program exits, takes the C and C++ libraries' own memory off the books, and tells which
 * of the other blocks are lost.
 *
 * Both can free all that they keep, for leak checkers. That would pull the ground from under other
 * threads, so a short-lived copy of the process does it, and only tells which blocks they were.
 * That copy is also a still picture of the memory, in which to look for pointers.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/blocks.h"

/* Room for this many findings is reserved, or less if that fails. Only what is used takes memory. */
#define MOST_FINDINGS (1UL << 28)
#define FEWEST_FINDINGS (1UL << 10)
#define REACH_MASK 3
/* The copy hangs if another thread held one of the libraries' locks as it was made. */
#define PATIENCE_SECONDS 3

SITE(exit_site, "heap", "exit", { "cleaned", ETAP_ARG_U64 });

SITE(lost_site, "heap", "lost", { "ptr", ETAP_ARG_HEX }, { "kind", ETAP_ARG_U64 });
SITE(checked_site, "heap", "checked", { "blocks", ETAP_ARG_U64 });
SITE(unseen_site, "heap", "unseen", { "surely", ETAP_ARG_U64 });

/* Shared with the copy. */
static struct findings {
	struct threads threads;
	bool cleaned, checked, has_unseen_heap;
	size_t count, room, nr_freed;
	uintptr_t
		blocks[]; /* the freed ones; then the lost ones, with their reach in the low bits */
} * findings;

static void (*clean_c)(void), (*clean_cxx)(void);
static void (*next_exit)(int status);
static const void *libc_exit;
static pid_t owner; /* of this memory; a child of vfork() only borrows it */
static unsigned char first_status; /* of exit_site, which each new capture changes */
static bool has_reported;

void exit_note_fork(void)
{
	owner = getpid();
	has_reported = false;
}

bool exit_owns_memory(void)
{
	return !owner || getpid() == owner;
}

static unsigned char capture_status(void)
{
	return etap_site_bind(&exit_site) ? 0 : __atomic_load_n(exit_site.status, __ATOMIC_RELAXED);
}

void exit_prepare(void)
{
	clean_c = next_symbol("__libc_freeres");
	clean_cxx = next_symbol("_ZN9__gnu_cxx9__freeresEv");
	next_exit = next_symbol("_exit");
	libc_exit = next_symbol("exit");
	if (silence)
		return;
	first_status = capture_status();
	exit_note_fork();
}

const void *exit_function(void)
{
	return libc_exit;
}

static void add_finding(uintptr_t finding)
{
	if (findings->count < findings->room)
		findings->blocks[findings->count++] = finding;
}

static void collect_freed(void *pointer)
{
	add_finding((uintptr_t)pointer);
	findings->nr_freed = findings->count;
}

static void collect_lost(const struct block *block)
{
	add_finding(block->start | block->reach);
}

static _Noreturn void leave(int status)
{
	for (;;)
		syscall(SYS_exit_group, status);
}

static _Noreturn void clean_in_copy(void)
{
	static const int fatal[] = { SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGSYS };
	const struct sigaction action = { .sa_handler = leave };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(fatal) / sizeof(*fatal); i++) {
		sigaction(fatal[i], &action, NULL);
		sigdelset(&blocked, fatal[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	alarm(PATIENCE_SECONDS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "etap-cleanup");
	/* Cleaning up flushes streams, which is the original's business. */
	if (syscall(SYS_close_range, 0, ~0U, 0))
		leave(1);
	heap_divert(collect_freed);
	findings->has_unseen_heap = heap_has_unseen_part();
	if (clean_cxx)
		clean_cxx();
	clean_c();
	alarm(0);
	findings->cleaned = findings->count < findings->room;
	findings->checked =
		reach_search(&findings->threads, collect_lost) && findings->count < findings->room;
	leave(0);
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

static bool reserve_findings(void)
{
	for (size_t room = MOST_FINDINGS; room >= FEWEST_FINDINGS; room /= 8) {
		findings = roots_scratch(sizeof(*findings) + room * sizeof(*findings->blocks));
		if (findings) {
			findings->room = room;
			return true;
		}
	}
	return false;
}

static void report_lost(void)
{
	self.busy = true;
	for (size_t i = findings->nr_freed; i < findings->count; i++) {
		etap_site_emit2(&lost_site, findings->blocks[i] & ~REACH_MASK,
				findings->blocks[i] & REACH_MASK);
		pace_count(16);
		pace(&lost_site);
	}
	etap_site_emit2(&checked_site, findings->count - findings->nr_freed, 0);
	self.busy = false;
}

/* @return_address is that of the call of _exit(); NULL within exit(). */
static void report(const void *return_address)
{
	if (!may_record(&exit_site) || !capture_status() || self.busy || !exit_owns_memory() ||
	    __atomic_exchange_n(&has_reported, true, __ATOMIC_RELAXED))
		return;
	/* Between two captures, blocks came and went unmarked. */
	if (capture_status() != first_status)
		blocks_stop();
	if (!clean_c || !reserve_findings()) {
		etap_site_emit2(&exit_site, false, 0);
		return;
	}
	self.busy = true;
	roots_note_threads(&findings->threads, return_address);
	clean();
	self.busy = false;
	for (size_t i = 0; i < findings->nr_freed; i++)
		heap_note_free((void *)findings->blocks[i]);
	if (findings->checked)
		report_lost();
	if (findings->has_unseen_heap)
		etap_site_emit2(&unseen_site, true, 0);
	etap_site_emit2(&exit_site, findings->cleaned, 0);
}

void exit_report(int status, void *unused)
{
	(void)status;
	(void)unused;
	report(NULL);
}

/* A signal handler's own stack may be too small for the report. */
static bool is_on_signal_stack(void)
{
	stack_t stack;

	return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK;
}

/* Shells and forked children end this way. */
static _Noreturn void exit_at_once(int status, const void *return_address)
{
	if (may_record(&exit_site) && !is_on_signal_stack())
		report(return_address);
	if (next_exit)
		next_exit(status);
	leave(status);
}

HOOK void _exit(int status)
{
	exit_at_once(status, __builtin_return_address(0));
}

HOOK void _Exit(int status)
{
	exit_at_once(status, __builtin_return_address(0));
}
