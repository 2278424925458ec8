// SPDX-License-Identifier: MIT
/*
 * Gives call stacks ids, and describes them to readers.
 *
 * An id is a hash of the frames, so nothing need be stored. A table that may forget tells what was
 * described lately. It is void each second and with each new capture: whoever starts late or loses
 * a description soon gets it again.
 */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload/preload.h"
#include "preload/unwind.h"

#define DESCRIBED_SLOTS (1 << 16)
#define LOCK_FRAMES 16

#define STACK_FIELDS                                                                   \
	{ "stack", ETAP_ARG_HEX }, { "space", ETAP_ARG_HEX }, { "cut", ETAP_ARG_U64 }, \
	{                                                                              \
		"frames", ETAP_ARG_WORDS                                               \
	}
#define IMAGE_FIELDS                                                                            \
	{ "space", ETAP_ARG_HEX }, { "start", ETAP_ARG_HEX }, { "size", ETAP_ARG_HEX },         \
		{ "offset", ETAP_ARG_HEX }, { "bias", ETAP_ARG_HEX }, { "path", ETAP_ARG_STR }, \
	{                                                                                       \
		"build_id", ETAP_ARG_BYTES                                                      \
	}
#define SOURCE_FIELDS                                                                       \
	{ "source", ETAP_ARG_HEX }, { "line", ETAP_ARG_U64 }, { "function", ETAP_ARG_STR }, \
		{ "file", ETAP_ARG_STR },                                                   \
	{                                                                                   \
		"image", ETAP_ARG_STR                                                       \
	}

SITE(heap_stack, "heap", "stack", STACK_FIELDS);
SITE(heap_image, "heap", "image", IMAGE_FIELDS);
SITE(heap_source, "heap", "source", SOURCE_FIELDS);
SITE(lock_stack, "pthread", "stack", STACK_FIELDS);
SITE(lock_image, "pthread", "image", IMAGE_FIELDS);
SITE(lock_source, "pthread", "source", SOURCE_FIELDS);

const struct describer heap_describer = { &heap_stack, &heap_image, &heap_source,
					  PRELOAD_MAX_FRAMES };
const struct describer lock_describer = { &lock_stack, &lock_image, &lock_source, LOCK_FRAMES };

static uint64_t described[DESCRIBED_SLOTS];
/* Names one arrangement of one process's code. 0 asks for a new name. */
static uint64_t space;
static bool rules_stale;

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

void stack_new_space(bool unmapped)
{
	if (unmapped)
		__atomic_store_n(&rules_stale, true, __ATOMIC_RELAXED);
	__atomic_store_n(&space, 0, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) uint64_t name_space(void)
{
	struct timespec now;
	uint64_t name, none = 0;

	if (__atomic_load_n(&rules_stale, __ATOMIC_RELAXED)) {
		unwind_forget();
		__atomic_store_n(&rules_stale, false, __ATOMIC_RELAXED);
	}
	clock_gettime(CLOCK_MONOTONIC, &now);
	name = mix(mix(mix(mix(1, now.tv_sec), now.tv_nsec), getpid()), (uintptr_t)&now) | 1;
	return __atomic_compare_exchange_n(&space, &none, name, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE) ?
		       name :
		       none;
}

static inline bool is_described(const struct occasion *now, uint64_t id)
{
	return __atomic_load_n(&described[id % DESCRIBED_SLOTS], __ATOMIC_RELAXED) ==
	       id + now->epoch;
}

static void set_described(const struct occasion *now, uint64_t id)
{
	__atomic_store_n(&described[id % DESCRIBED_SLOTS], id + now->epoch, __ATOMIC_RELAXED);
}

uint64_t stack_source_id(const struct occasion *now, uint64_t first, uint64_t second)
{
	return mix(mix(now->salt, first), second) | PRELOAD_SOURCE;
}

bool stack_is_described(const struct occasion *now, uint64_t id)
{
	return is_described(now, id);
}

void stack_describe_source(const struct occasion *now, uint64_t id, const char *function,
			   const char *file, uint32_t line, const char *image)
{
	const struct etap_arg args[] = {
		{ id, 0 },
		{ line, 0 },
		{ (uintptr_t)function, PATH_MAX },
		{ (uintptr_t)file, PATH_MAX },
		{ (uintptr_t)image, PATH_MAX },
	};

	if (!may_record(now->describer->source))
		return;
	etap_site_emit(now->describer->source, args);
	pace_count(48 + strlen(function) + strlen(file));
	set_described(now, id);
}

static struct etap_arg find_build_id(const struct object *object)
{
	for (unsigned int i = 0; i < object->nr_headers; i++) {
		const ElfW(Phdr) *header = &object->headers[i];
		const uintptr_t pad = header->p_align == 8 ? 7 : 3;
		uintptr_t at = object->bias + header->p_vaddr, end = at + header->p_memsz;

		while (header->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
			const ElfW(Nhdr) *note = (const void *)at;
			uintptr_t data = (at + sizeof(*note) + note->n_namesz + pad) & ~pad;

			if (note->n_type == NT_GNU_BUILD_ID && data + note->n_descsz <= end &&
			    note->n_namesz == 4 && memcmp(note + 1, "GNU", 4) == 0)
				return (struct etap_arg){ data, note->n_descsz };
			at = (data + note->n_descsz + pad) & ~pad;
		}
	}
	return (struct etap_arg){ 0, 0 };
}

/* The loader keeps a name as it was asked for, and none for the program. */
static const char *find_path(const struct object *object, char *path, size_t room)
{
	const int error = errno;
	size_t length = strlen(object->name);
	ssize_t got = -1;

	if (!length) {
		got = readlink("/proc/self/exe", path, room - 1);
	} else if (object->name[0] != '/' && strchr(object->name, '/') && length + 4 < room &&
		   getcwd(path, room - length - 2)) {
		char *end = path + strlen(path);

		*end++ = '/';
		got = (char *)mempcpy(end, object->name, length) - path;
	}
	errno = error;
	if (got < 0)
		return object->name;
	path[got] = '\0';
	return path;
}

/* Apart, because of its buffer: a thread's stack may be small. */
static __attribute__((noinline)) void
emit_image(const struct occasion *now, const struct object *object, const ElfW(Phdr) * segment)
{
	char buffer[1024];
	const char *path = find_path(object, buffer, sizeof(buffer));
	const struct etap_arg args[] = {
		{ now->space, 0 },	 { object->bias + segment->p_vaddr, 0 },
		{ segment->p_memsz, 0 }, { segment->p_offset, 0 },
		{ object->bias, 0 },	 { (uintptr_t)path, PATH_MAX },
		find_build_id(object),
	};

	etap_site_emit(now->describer->image, args);
	pace_count(80 + strlen(path));
}

/* Describes the segment that holds @address, and returns where it lies. */
static struct etap_arg describe_image(const struct occasion *now, uintptr_t address)
{
	const ElfW(Phdr) * segment;
	struct object object;
	uint64_t id;

	if (!may_record(now->describer->image) || !object_find(address, &object) ||
	    !(segment = object_header(&object, PT_LOAD, address)))
		return (struct etap_arg){ 0, 0 };
	id = mix(~now->salt, (uintptr_t)segment);
	if (!is_described(now, id)) {
		emit_image(now, &object, segment);
		set_described(now, id);
	}
	return (struct etap_arg){ object.bias + segment->p_vaddr, segment->p_memsz };
}

static __attribute__((noinline)) void describe_stack(const struct occasion *now, uint64_t id,
						     const uint64_t *frames, unsigned int count,
						     bool cut)
{
	const struct etap_arg args[] = {
		{ id, 0 }, { now->space, 0 }, { cut, 0 }, { (uintptr_t)frames, 8 * count }
	};
	struct etap_arg segment = { 0, 0 };

	if (!may_record(now->describer->stack))
		return;
	for (unsigned int i = 0; i < count; i++)
		if (!(frames[i] & PRELOAD_SOURCE) && frames[i] - 1 - segment.value >= segment.size)
			segment = describe_image(now, frames[i] - 1);
	etap_site_emit(now->describer->stack, args);
	pace_count(32 + 8 * count);
	set_described(now, id);
}

uint64_t stack_id(const struct describer *describer, void *const *frame, const void *variable)
{
	struct occasion now = { describer, __atomic_load_n(&space, __ATOMIC_ACQUIRE), 0, 0 };
	const unsigned char *status = __atomic_load_n(&describer->stack->status, __ATOMIC_RELAXED);
	uint64_t frames[PRELOAD_MAX_FRAMES], id;
	struct timespec time;
	unsigned int count = 0;
	bool cut;

	if (unlikely(!now.space))
		now.space = name_space();
	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	now.epoch = (uint64_t)time.tv_sec << 8 | __atomic_load_n(status, __ATOMIC_RELAXED);
	now.salt = mix(now.space, describer->depth);
	if (unlikely(__atomic_load_n(&python_is_there, __ATOMIC_ACQUIRE)))
		count = python_unwind(&now, frame, variable, frames, describer->depth, &cut);
	if (likely(!count))
		count = unwind(frame, frames, describer->depth, &cut);
	id = now.salt + cut;
	for (unsigned int i = 0; i < count; i++)
		id = mix(id, frames[i]);
	if (unlikely(!is_described(&now, id)))
		describe_stack(&now, id, frames, count, cut);
	if (variable)
		describe_image(&now, (uintptr_t)variable);
	return id;
}
