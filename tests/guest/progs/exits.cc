// SPDX-License-Identifier: MIT
/* Functions that end in every way but by a plain return. Exits with 0 if each did its job. */
#include <csetjmp>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <ucontext.h>

#define CALLED extern "C" __attribute__((noipa))

static volatile int sink;

CALLED int throws_if_odd(int n)
{
	if (n % 2)
		throw std::runtime_error("odd");
	return n;
}

CALLED int catches(int n)
{
	try {
		return throws_if_odd(n);
	} catch (const std::exception &) {
		return -n;
	}
}

static int compare(const void *one, const void *)
{
	return throws_if_odd(*static_cast<const int *>(one));
}

static int sort_pair(int n)
{
	int pair[] = { n, n };

	try {
		qsort(pair, 2, sizeof(*pair), compare);
		return 0;
	} catch (const std::exception &) {
		return 1;
	}
}

static jmp_buf way_out;

CALLED int jumps_if_odd(int n)
{
	if (n % 2)
		longjmp(way_out, 1);
	return n;
}

static ucontext_t coroutine, outside;

CALLED int changes_threads(int n)
{
	swapcontext(&coroutine, &outside);
	return n + 1;
}

static void run_coroutine()
{
	static char stack[1 << 16];

	getcontext(&coroutine);
	coroutine.uc_stack = { stack, 0, sizeof(stack) };
	coroutine.uc_link = &outside;
	makecontext(
		&coroutine, [] { sink = changes_threads(41); }, 0);
	swapcontext(&outside, &coroutine);
	std::thread([] { swapcontext(&outside, &coroutine); }).join();
}

CALLED int nests(int n)
{
	volatile int below = n ? nests(n - 1) : -1;

	return below + 1;
}

/* It ends by a jump into the C library. */
CALLED long parses(const char *text)
{
	return strtol(text, nullptr, 10);
}

CALLED int switches(int n)
{
	switch (n) {
	case 0:
		return sink + 10;
	case 1:
		return sink * 3;
	case 2:
		return sink - 7;
	case 3:
		return sink / 5;
	case 4:
		return sink ^ 9;
	default:
		__builtin_unreachable();
	}
}

#ifdef __x86_64__
/*
 * counts_down loops to its first instruction. locks_first and compares_first start with ones that
 * the kernel cannot probe. reads_table has data among its code, which looks like returns.
 */
extern "C" int counts_down(int), locks_first(volatile int *), compares_first(), reads_table();
#define FUNCTION(name, body) \
	".type " name ", @function\n" name ": " body "\n.size " name ", . - " name "\n"
asm(".pushsection .text\n" FUNCTION("counts_down", "dec %edi; jnz counts_down; mov $5, %eax; ret")
	    FUNCTION("locks_first", "lock incl (%rdi); mov (%rdi), %eax; ret")
		    FUNCTION("compares_first",
			     "vpcmpeqb %xmm7, %xmm7, %xmm7; vmovd %xmm7, %eax; ret")
			    FUNCTION("reads_table",
				     "mov 1f(%rip), %eax; ret; 1: .long 0xc3c3c3c3") ".popsection");
#endif

int main()
{
	long (*volatile by_pointer)(const char *) = parses;
	volatile int counter = 0;
	bool right = catches(2) == 2 && catches(3) == -3 && sort_pair(5) && !sort_pair(6);

	if (!setjmp(way_out))
		jumps_if_odd(1);
	right &= jumps_if_odd(8) == 8;
	run_coroutine();
	right &= nests(199) == 199 && parses("77") == 77 && by_pointer("78") == 78;
	for (int i = 0; i < 5; i++)
		counter = counter + switches(i);
#ifdef __x86_64__
	right &= counts_down(4) == 5 && locks_first(&counter) == 257;
	right &= reads_table() == static_cast<int>(0xc3c3c3c3);
	asm volatile("pxor %%xmm7, %%xmm7" : : : "xmm7");
	right &= !__builtin_cpu_supports("avx") || compares_first() == -1;
#endif
	return !right;
}
