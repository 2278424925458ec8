// SPDX-License-Identifier: MIT
/* Leaks through each form of new, and checks that a failing new still throws. */
#include <cstddef>
#include <cstdint>
#include <new>

namespace shop
{
struct alignas(128) Wide {
	char bytes[256];
};

void *volatile sink;
volatile size_t too_much = SIZE_MAX / 4;

__attribute__((noinline)) void leak()
{
	sink = new int64_t;
	sink = new char[1000];
	sink = new (std::nothrow) char[70];
	sink = new Wide;
}

__attribute__((noinline)) void tidy()
{
	delete static_cast<int64_t *>(sink = new int64_t);
	delete[] static_cast<char *>(sink = new char[99]);
	delete static_cast<Wide *>(sink = new Wide);
}
} // namespace shop

int main()
{
	try {
		shop::sink = new char[shop::too_much];
		return 1;
	} catch (const std::bad_alloc &) {
		shop::tidy();
		shop::leak();
	}
	return 0;
}
