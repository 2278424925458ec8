// SPDX-License-Identifier: MIT
/* Reads a running process's memory by pages. One copy serves all the samples that preceded it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "runtime.h"

#define PAGE_BYTES 4096
#define PAGES 1024

struct sym_page {
	pid_t pid;
	int error;
	uint64_t address, read_at;
	char bytes[PAGE_BYTES];
};

static const struct sym_page gone = { .error = ESRCH };

static void copy_page(void *data)
{
	struct sym_page *page = data;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is an address in another process. */
	const struct iovec remote = { (void *)(uintptr_t)page->address, PAGE_BYTES };
	const struct iovec local = { page->bytes, PAGE_BYTES };
	ssize_t got = process_vm_readv(page->pid, &local, 1, &remote, 1, 0);

	if (got < 0 && errno == ESRCH)
		got = process_vm_readv(sym_live_thread(page->pid), &local, 1, &remote, 1, 0);
	page->error = got < 0 ? errno : 0;
}

static const struct sym_page *find_page(struct sym_memory *memory, uint64_t address)
{
	struct sym_cache *cache = memory->cache;
	struct sym_page *page, fresh;
	bool is_same;

	if (!cache->pages)
		cache->pages = calloc(PAGES, sizeof(*cache->pages));
	if (!cache->pages)
		return NULL;
	page = &cache->pages[(address * 0x9e3779b97f4a7c15ULL >> 32) % PAGES];
	is_same = page->pid == memory->pid && page->address == address;
	if (is_same && page->read_at >= memory->time)
		return page;
	fresh = (struct sym_page){ memory->pid, ETIMEDOUT, address, monotonic_ns(), "" };
	/* The page may lie on a hung file system, or the process may wait for one in mmap(). */
	offload_run(&(struct offload_job){ OFFLOAD_PROCESS(memory->pid), copy_page, NULL, &fresh,
					   sizeof(fresh) });
	/* The last samples of a process are read after its end, with the copies that are left. */
	if (fresh.error != ESRCH)
		*page = fresh;
	else if (is_same)
		page->read_at = fresh.read_at;
	else
		return &gone;
	return page;
}

bool sym_memory_read(struct sym_memory *memory, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		const size_t offset = (address + done) % PAGE_BYTES;
		const struct sym_page *page =
			address < PAGE_BYTES ? NULL : find_page(memory, address + done - offset);

		if (page && page->error)
			memory->error = page->error;
		if (!page || page->error)
			return false;
		part = size - done < PAGE_BYTES - offset ? size - done : PAGE_BYTES - offset;
		memcpy((char *)out + done, page->bytes + offset, part);
	}
	return true;
}

uint64_t sym_memory_number(struct sym_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	return sym_memory_read(memory, address, &number, size) ? number : 0;
}

void sym_memory_string(struct sym_memory *memory, uint64_t address, char *out, size_t room)
{
	const size_t in_page = PAGE_BYTES - address % PAGE_BYTES;
	const size_t first = in_page < room - 1 ? in_page : room - 1;

	out[room - 1] = '\0';
	/* The next page is read only if the string goes on there. */
	if (!sym_memory_read(memory, address, out, first) ||
	    (!memchr(out, 0, first) &&
	     !sym_memory_read(memory, address + first, out + first, room - 1 - first)))
		out[0] = '\0';
}
