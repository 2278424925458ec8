// SPDX-License-Identifier: MIT
/* The preload library's unwinder agrees with libc's backtrace(), and its rules with libdw's. */
#include <elfutils/libdw.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "unit.h"

/* The library itself would take over this program's malloc(). */
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "preload/cfi.c"
#define visit visit_object
#include "preload/object.c"
#undef visit
#include "preload/unwind.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define ROOM 256
#define CALL static __attribute__((noinline)) void

static int steps_left;

CALL descend(void);

CALL compare(void)
{
	uint64_t ours[ROOM];
	void *theirs[ROOM];
	bool cut;
	const int count = unwind(__builtin_frame_address(0), ours, ROOM, &cut);
	const int extra = backtrace(theirs, ROOM) - count;

	/* Theirs starts here, or in the sanitizer's wrapper. We mark an interrupted frame by +1. */
	ck_assert(!cut && extra >= 1 && extra <= 2);
	for (int i = 0; i < count; i++)
		ck_assert_uint_le(ours[i] - (uintptr_t)theirs[i + extra], 1);
	ck_assert_int_eq(unwind(__builtin_frame_address(0), ours, 2, &cut), 2);
	ck_assert(cut);
}

static int by_descending(const void *one, const void *other)
{
	descend();
	return one != other;
}

static void on_signal(int number)
{
	(void)number;
	descend();
}

CALL descend(void)
{
	char pair[2] = "";

	if (steps_left-- <= 0) {
		compare();
		return;
	}
	switch (unit_random() % 8) {
	case 0:
		raise(SIGUSR1);
		break;
	case 1:
	case 2:
	case 3:
		qsort(pair, 2, 1, by_descending);
		break;
	default:
		*(volatile char *)__builtin_alloca(1 + unit_random() % 20000) = 0;
		descend();
	}
	__asm__ volatile("");
}

static void *wander(void *unused)
{
	for (int i = 0; i < 300; i++) {
		steps_left = unit_random() % 12;
		descend();
		if (i % 100 == 0)
			unwind_forget();
	}
	return unused;
}

TEST(stacks_match_backtrace)
{
	pthread_t thread;

	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_NODEFER },
		  NULL);
	wander(NULL);
	pthread_create(&thread, NULL, wander, NULL);
	pthread_join(thread, NULL);
}

#ifdef __x86_64__
TEST(rules_match_libdw)
{
	const ElfW(Phdr) * text;
	struct object libc;
	unsigned int easy = 0;
	Dwarf_CFI *cfi;
	Elf *elf;

	ck_assert(object_find((uintptr_t)getppid, &libc));
	text = object_header(&libc, PT_LOAD, (uintptr_t)getppid);
	elf_version(EV_CURRENT);
	elf = elf_begin(open(libc.name, O_RDONLY), ELF_C_READ, NULL);
	cfi = dwarf_getcfi_elf(elf);
	for (int i = 0; i < 20000; i++) {
		const uint64_t address = text->p_vaddr + unit_random() % text->p_memsz;
		const struct step step = cfi_step(libc.bias + address);
		Dwarf_Op room[3], *ops;
		Dwarf_Frame *frame;
		size_t count;

		if (step.kind != STEP_FROM_SP && step.kind != STEP_FROM_BP)
			continue;
		easy++;
		ck_assert(!dwarf_cfi_addrframe(cfi, address, &frame));
		ck_assert(!dwarf_frame_cfa(frame, &ops, &count) && count == 1);
		ck_assert_uint_eq(ops[0].number, step.kind == STEP_FROM_SP ? REG_SP : REG_BP);
		ck_assert_uint_eq(ops[0].number2, 8 * step.frame_size);
		ck_assert(!dwarf_frame_register(frame, REG_BP, room, &ops, &count));
		ck_assert_int_eq(count ? -ops[1].number : 0, 8 * step.saved_bp);
		free(frame);
	}
	ck_assert_uint_gt(easy, 19000);
	dwarf_cfi_end(cfi);
	elf_end(elf);
}
#endif
