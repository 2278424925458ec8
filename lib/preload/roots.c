// SPDX-License-Identifier: MIT
/* Finds a process's stacks, registers and written memory, without allocating or stopping a thread. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "preload/blocks.h"

#define SYSCALL_ARGUMENTS 6
/* Bits of an entry of /proc/self/pagemap. */
#define PAGE_PRESENT (1ULL << 63)
#define PAGE_SWAPPED (1ULL << 62)
#define PAGE_OF_FILE (1ULL << 61)
/* glibc's heaps for threads are this large at most, and aligned to it. */
#define ARENA_SIZE (64UL << 20)

/* The DWARF numbers of the registers that a call preserves. */
#ifdef __x86_64__
static const int preserved[] = { 3, 6, 12, 13, 14, 15 };
#else
static const int preserved[] = { 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 };
#endif

/* libc's open(), read() and close() are points of cancellation. */
static int open_at(int folder, const char *path)
{
	return (int)syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
}

struct search {
	struct thread_roots *thread;
	const void *return_address, *exit;
	bool next_is_caller;
};

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *context, void *data)
{
	struct search *search = data;

	if (search->next_is_caller || _Unwind_GetIP(context) == (uintptr_t)search->return_address) {
		search->thread->sp = _Unwind_GetCFA(context);
		for (size_t i = 0; i < sizeof(preserved) / sizeof(*preserved); i++)
			search->thread->registers[i] = _Unwind_GetGR(context, preserved[i]);
		return _URC_END_OF_STACK;
	}
	search->next_is_caller = _Unwind_GetRegionStart(context) == (uintptr_t)search->exit;
	return _URC_NO_REASON;
}

/* The file has the call's number, its arguments, and the stack pointer; outside a call, -1 and the last. */
static void note_blocked_thread(struct threads *threads, int folder, const char *tid)
{
	struct thread_roots *thread = &threads->at[threads->count];
	char text[256], *at;
	long length;
	int fd;

	strcpy(stpcpy(text, tid), "/syscall");
	fd = open_at(folder, text);
	if (fd < 0)
		return;
	length = syscall(SYS_read, fd, text, sizeof(text) - 1);
	syscall(SYS_close, fd);
	text[length > 0 ? length : 0] = '\0';
	at = strchrnul(text, ' ');
	for (int i = 0; text[0] != '-' && i < SYSCALL_ARGUMENTS; i++)
		thread->registers[i] = strtoul(at, &at, 16);
	thread->sp = strtoul(at, NULL, 16);
	threads->count += thread->sp != 0;
}

void roots_note_threads(struct threads *threads, const void *return_address)
{
	struct search search = { threads->at, return_address ?: (void *)1, exit_function(), false };
	const int folder = open_at(AT_FDCWD, "/proc/self/task");
	_Alignas(struct dirent64) char entries[512];
	ssize_t size;

	/* The frames below the caller's lie over those of main(), whose stale pointers must not count. */
	_Unwind_Backtrace(find_caller, &search);
	threads->count = 1;
	while (folder >= 0 && (size = getdents64(folder, entries, sizeof(entries))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const void *)(entries + at);
			if (entry->d_name[0] != '.' &&
			    strtol(entry->d_name, NULL, 10) != gettid() &&
			    threads->count < ROOTS_MAX_THREADS)
				note_blocked_thread(threads, folder, entry->d_name);
		}
	}
	if (folder >= 0)
		syscall(SYS_close, folder);
}

/* Shared memory is never taken for a root. */
void *roots_scratch(size_t size)
{
	void *memory = mmap(NULL, size ?: 1, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* The whole of /proc/self/maps, with a NUL. */
static char *read_maps(size_t *length)
{
	for (size_t room = 1 << 20;; room *= 8) {
		char *text = roots_scratch(room);
		const int fd = text ? open_at(AT_FDCWD, "/proc/self/maps") : -1;
		long got = 1;

		if (fd < 0)
			return NULL;
		for (*length = 0; *length < room - 1 && got > 0; *length += got > 0 ? got : 0)
			got = syscall(SYS_read, fd, text + *length, room - 1 - *length);
		syscall(SYS_close, fd);
		if (got <= 0)
			return got ? NULL : text;
		munmap(text, room);
	}
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

struct mapping *roots_read_mappings(size_t *count)
{
	const size_t shortest_line = 32;
	struct mapping *mappings;
	uintptr_t guard_end = 0;
	size_t length;
	char *line = read_maps(&length);

	mappings = line ? roots_scratch((length / shortest_line + 1) * sizeof(*mappings)) : NULL;
	for (*count = 0; mappings && *line; line = strchrnul(line, '\n'), line += !!*line) {
		struct mapping *mapping = &mappings[*count];
		const char *rights, *name;

		mapping->span.start = strtoul(line, &line, 16);
		mapping->span.end = strtoul(line + 1, &line, 16);
		rights = line + 1;
		name = line + strcspn(line, "/[\n");
		mapping->writable = rights[1] == 'w';
		mapping->executable = rights[2] == 'x';
		mapping->has_file = *name == '/';
		mapping->may_hold_roots =
			rights[3] == 'p' && !starts_with(name, "[heap]") &&
			!starts_with(name, "[v") &&
			(!starts_with(name, "/dev/") || starts_with(name, "/dev/zero") ||
			 starts_with(name, "/dev/shm/"));
		mapping->is_stack = starts_with(name, "[stack]") ||
				    (mapping->span.start == guard_end && !mapping->has_file);
		if (rights[0] == 'r')
			++*count;
		else
			guard_end = mapping->span.end;
	}
	return mappings;
}

/* The size of the heap that glibc keeps at @address for a thread's arena, or 0. */
static size_t arena_heap_at(uintptr_t address)
{
	const struct {
		uintptr_t arena, previous;
		size_t used, mapped;
	} *heap = (const void *)address;
	const uintptr_t largest_header = 64;

	/* An arena follows the header of its first heap. */
	if (!heap->arena || heap->arena % ARENA_SIZE > largest_header ||
	    heap->previous % ARENA_SIZE || !heap->used || heap->used > heap->mapped ||
	    heap->mapped > ARENA_SIZE)
		return 0;
	return heap->mapped;
}

/* Reading a page that was never written would cost memory, and may fault past a file's end. */
static bool is_written(const struct mapping *mapping, uintptr_t page)
{
	static uint64_t entries[512];
	static uintptr_t first = UINTPTR_MAX;
	static int fd = -2;
	const size_t room = sizeof(entries) / sizeof(*entries);

	if (fd == -2)
		fd = open_at(AT_FDCWD, "/proc/self/pagemap");
	if (page / room != first) {
		first = page / room;
		if (fd >= 0 &&
		    pread(fd, entries, sizeof(entries), (off_t)(first * sizeof(entries))) <= 0)
			fd = -1;
	}
	if (fd < 0)
		return mapping->writable;
	return entries[page % room] & (PAGE_PRESENT | PAGE_SWAPPED) &&
	       !(entries[page % room] & PAGE_OF_FILE);
}

void roots_each_written(const struct mapping *mapping, struct span span,
			void (*visit)(struct span span, bool sure), bool sure)
{
	const uintptr_t page_size = getpagesize();

	while (span.start < span.end) {
		const uintptr_t page = span.start / page_size;
		uintptr_t next = (page + 1) * page_size;

		if (is_written(mapping, page)) {
			const size_t heap = span.start % ARENA_SIZE ? 0 : arena_heap_at(span.start);

			if (heap)
				next = span.start + heap;
			else
				visit((struct span){ span.start,
						     next < span.end ? next : span.end },
				      sure);
		}
		span.start = next;
	}
}
