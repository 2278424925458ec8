// SPDX-License-Identifier: MIT
/*
 * With rewritten_other.c: functions whose arguments optimising compilers drop, move or fix in a
 * copy, and USDT probes whose arguments lie in memory.
 */
#include <sys/sdt.h>

#define KEPT __attribute__((noinline))

struct wide {
	long words[3];
};

int other(const char *path, long size);

volatile int sink, three = 3;
struct {
	int hits, misses;
} totals = { 5, 6 };
__thread int own = 9;

KEPT static int order(void *unused, int quantity, int shelf)
{
	(void)unused;
	return sink = quantity * shelf;
}

KEPT static int init(int port)
{
	return sink = port;
}

KEPT void scale(int value, int factor)
{
	for (int i = 0; i < factor; i++)
		sink += value / factor;
}

KEPT struct wide widen(int first, struct wide copied, int last)
{
	copied.words[0] += first + last;
	return copied;
}

KEPT void pass(const int *row, long i)
{
	STAP_PROBE2(shop, memory, totals.misses, row[i]);
	/* Only the second of these can be read. */
	/* clang-format off */
	__asm__ volatile(STAP_PROBE_ASM(shop, partly, -4@%fs:own@tpoff -4@$-5));
	/* clang-format on */
}

int main(int argc, char **argv)
{
	const int row[] = { 10, 20, -42 };

	order(argv, argc + 6, argc + 199);
	order(argv + 1, argc, argc * 3);
	init(argc + 79);
	init(argc + 442);
	for (int i = 0; i < three + 4; i++)
		scale(i, 8);
	for (int i = 0; i < three; i++)
		scale(i, three);
	sink = widen(argc + 10, (struct wide){ { argc } }, argc + 11).words[0];
	totals.misses = argc + 41;
	pass(row, three - 1);
	return other("first", argc) + other("second", 2) < 0;
}
