// SPDX-License-Identifier: MIT
/* Reads what a sleeping thread waits for, from /proc and from its process's memory. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "capture/locks/blocked.h"
#include "trace/clock.h"

#ifdef __x86_64__
#define DWARF_SP 7
#else
#define DWARF_SP 31
#endif

static FILE *open_file(pid_t pid, pid_t tid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	return fopen(path, "re");
}

int waiter_read(struct waiter *waiter)
{
	enum {
		NUMBER,
		ADDRESS,
		OPERATION,
		VALUE,
		TIMEOUT,
		SP = 7,
		PC,
		WORDS
	};
	FILE *file = open_file(waiter->pid, waiter->tid, "syscall");
	uint64_t words[WORDS];
	char line[256], *at;
	int command, error;
	bool inherits;

	if (!file)
		return -errno;
	at = fgets(line, sizeof(line), file);
	error = errno;
	fclose(file);
	if (!at)
		return -error;
	for (int i = 0; i < WORDS; i++)
		words[i] = strtoull(at, &at, 0);
	command = (int)words[OPERATION] & FUTEX_CMD_MASK;
	inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	if (words[NUMBER] != SYS_futex ||
	    (!inherits && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET))
		return 0;
	waiter->sp = words[SP];
	waiter->is_private = words[OPERATION] & FUTEX_PRIVATE_FLAG;
	waiter->futex =
		(struct etap_ev_futex){ .address = words[ADDRESS],
					.ip = words[PC],
					.value = inherits ? 0 : words[VALUE],
					.kind = inherits ? ETAP_LOCK_FUTEX_PI : ETAP_LOCK_FUTEX,
					.timed = words[TIMEOUT] != 0,
					.bitset = command == FUTEX_WAIT_BITSET };
	return 1;
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size)
{
	const struct waiter *waiter = context;
	const struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(waiter->tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* The last number in the line of a thread's status that starts with @key, or 0. */
static uint64_t status_number(pid_t pid, pid_t tid, const char *key)
{
	FILE *file = open_file(pid, tid, "status");
	uint64_t number = 0;
	char line[256];

	while (file && !number && fgets(line, sizeof(line), file))
		if (strncmp(line, key, strlen(key)) == 0)
			number = strtoull(strrchr(line, '\t'), NULL, 10);
	if (file)
		fclose(file);
	return number;
}

/* The id that a thread has in its own pid namespace, or 0. */
static pid_t inner_id(pid_t pid, pid_t tid)
{
	return (pid_t)status_number(pid, tid, "NSpid:\t");
}

DIR *waiter_list_threads(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

/* The thread of the waiter's process that knows itself as @id, or 0. */
static pid_t find_thread(const struct waiter *waiter, pid_t id)
{
	const struct dirent *entry;
	pid_t found = 0;
	DIR *threads;

	if (id <= 0 || inner_id(waiter->pid, id) == id)
		return id > 0 ? id : 0;
	if (inner_id(waiter->pid, waiter->tid) == waiter->tid)
		return 0;
	threads = waiter_list_threads(waiter->pid);
	while (threads && !found && (entry = readdir(threads))) {
		const pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		found = tid && inner_id(waiter->pid, tid) == id ? tid : 0;
	}
	if (threads)
		closedir(threads);
	return found;
}

static pid_t thread_named_at(const struct waiter *waiter, uint64_t address, uint32_t mask)
{
	uint32_t word;

	return read_memory((void *)waiter, address, &word, sizeof(word)) ?
		       find_thread(waiter, (pid_t)(word & mask)) :
		       0;
}

/* Whether the memory at the futex is what glibc keeps in a held mutex. */
static bool is_held_mutex(const struct waiter *waiter)
{
	pthread_mutex_t mutex;

	return read_memory((void *)waiter, waiter->futex.address, &mutex, sizeof(mutex)) &&
	       mutex.__data.__lock && mutex.__data.__nusers && mutex.__data.__owner > 0;
}

pid_t waiter_holder(const struct waiter *waiter)
{
	const struct etap_ev_futex *futex = &waiter->futex;
	/* A read-write lock has two futexes, in the word that starts at this member. */
	const uint64_t rwlock =
		futex->address / 8 * 8 - offsetof(pthread_rwlock_t, __data.__wrphase_futex);

	if (futex->kind == ETAP_LOCK_FUTEX_PI)
		return thread_named_at(waiter, futex->address, FUTEX_TID_MASK);
	if (futex->bitset && futex->value == 3)
		return thread_named_at(waiter,
				       rwlock + offsetof(pthread_rwlock_t, __data.__cur_writer),
				       UINT32_MAX);
	if ((futex->value == 2 || futex->value & FUTEX_WAITERS) && is_held_mutex(waiter))
		return thread_named_at(waiter,
				       futex->address + offsetof(pthread_mutex_t, __data.__owner),
				       UINT32_MAX);
	return 0;
}

/* A join's futex is not private, but it holds the id of the thread that is to end. */
static bool waits_for_sibling(struct waiter *waiter)
{
	return waiter_read(waiter) > 0 && !waiter->futex.timed &&
	       (waiter->is_private || find_thread(waiter, (pid_t)waiter->futex.value));
}

uint64_t waiter_switches_if_all_wait(pid_t pid)
{
	DIR *threads = waiter_list_threads(pid);
	const struct dirent *entry;
	uint64_t switches = 0;
	bool all_wait = true;

	while (threads && all_wait && (entry = readdir(threads))) {
		struct waiter waiter = { .pid = pid,
					 .tid = (pid_t)strtol(entry->d_name, NULL, 10) };

		if (!waiter.tid)
			continue;
		all_wait = waits_for_sibling(&waiter);
		switches += status_number(pid, waiter.tid, "voluntary_ctxt_switches:\t");
	}
	if (threads)
		closedir(threads);
	return all_wait ? switches : 0;
}

/* The other registers are not to be had, so the walk may end at a frame that needs one. */
size_t waiter_unwind(const struct waiter *waiter, struct sym_space *space, struct sym_place *places,
		     size_t max, bool *cut)
{
	const struct sym_thread thread = {
		.registers = { .pc = waiter->futex.ip, .value[DWARF_SP] = waiter->sp },
		.read = read_memory,
		.context = (void *)waiter,
		.time = monotonic_ns(),
		.is_asleep = true,
	};
	unsigned int flags;
	const size_t count = sym_unwind(space, &thread, places, max, &flags);

	*cut = flags & SYM_STACK_CUT;
	return count;
}

/* A file's variables follow its code. */
struct sym_image *waiter_image(const struct waiter *waiter, struct sym_space *space, uint64_t *bias)
{
	FILE *maps = open_file(waiter->pid, waiter->tid, "maps");
	uint64_t code = 0, text, text_size, text_offset;
	struct sym_place place;
	char *line = NULL;
	size_t room = 0;

	while (maps && getline(&line, &room, maps) > 0) {
		const uint64_t start = strtoull(line, NULL, 16);
		const char *rights = strchr(line, ' ');

		if (start > waiter->futex.address)
			break;
		if (rights && rights[3] == 'x')
			code = start;
	}
	free(line);
	if (maps)
		fclose(maps);
	place = sym_space_find(space, code);
	if (!place.image || sym_image_text(place.image, &text, &text_size, &text_offset))
		return NULL;
	*bias = code - place.offset + text_offset - text;
	return place.image;
}
