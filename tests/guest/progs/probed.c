// SPDX-License-Identifier: MIT
/*
 * Calls functions and passes a USDT probe with known arguments; with a count, that often.
 * Also: 32
 */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __LP64__
#include <sys/sdt.h>
#else
#define STAP_PROBE3(provider, name, a, b, c) ((void)(a), (void)(c))
#endif

#define CALLED __attribute__((noipa))

long order(const char *sku, int change, unsigned char shelf, bool urgent);
long many(long a, double skipped, long b, long c, long d, long e, long f, long g, long h);
int depth(int n);
const char *motto(void);
void tick(long n, const char *text);

CALLED long order(const char *sku, int change, unsigned char shelf, bool urgent)
{
	STAP_PROBE3(shop, order__placed, sku, change, shelf);
	if (urgent)
		usleep(20000);
	return change * 2L;
}

CALLED long many(long a, double skipped, long b, long c, long d, long e, long f, long g, long h)
{
	return a + b + c + d + e + f + g + h + (long)skipped;
}

CALLED int depth(int n)
{
	volatile int below = n ? depth(n - 1) : -1;

	return below + 1;
}

CALLED const char *motto(void)
{
	return "cheap \"and\" true\n";
}

CALLED void tick(long n, const char *text)
{
	__asm__ volatile("" : : "r"(n), "r"(text));
}

/* A string in a page that this process has not touched. */
static const char *untouched(void)
{
	const int fd = memfd_create("text", 0);

	if (write(fd, "never touched", 14) != 14)
		abort();
	return mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 0);
}

int main(int argc, char **argv)
{
	static char long_text[10000];

	memset(long_text, 'x', sizeof(long_text) - 1);
	for (long i = 0; argc > 1 && i < atol(argv[1]); i++)
		tick(i, long_text);
	if (argc > 1)
		return 0;
	order("ABC-1", -7, 200, true);
	order(untouched(), 1, 2, false);
	order(long_text, 2, 3, false);
	order(NULL, 3, 4, false);
	many(1, 0.5, 2, 3, 4, 5, 6, 7, 8);
	depth(2);
	motto();
	return 0;
}
