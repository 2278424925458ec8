// SPDX-License-Identifier: MIT
/* Has a static init() of its own, beside that of rewritten.c. */

int other(const char *path, long size);

extern volatile int sink;

__attribute__((noinline)) static int init(const char *path, long size)
{
	return sink = (unsigned char)path[size];
}

int other(const char *path, long size)
{
	return init(path, size);
}
