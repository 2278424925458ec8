// SPDX-License-Identifier: MIT
/*
 * CPython. Its frames are on the heap, so they come with the sample, unless the thread is asleep.
 * They take the place of the interpreter's own native frames, and those of other files stay.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cpython/code.h"
#include "cpython/layouts.h"
#include "runtime.h"

#define MAX_KNOWN_FRAMES 100000
#define SHIM UINT64_MAX /* in place of an offset: the frame is left out */
/* After a walk that was cut short, entries this near are the thread's. No stack is as small. */
#define MAX_UNWALKED_BYTES (64 << 10)

struct python {
	struct cpython_process process;
	char lack[96]; /* why it has no frames at all, or "" */
	dev_t device; /* of the interpreter's file */
	ino_t inode;
	struct intern known; /* a frame without its entry -> its offset in @image */
	struct sym_image *image;
	uint64_t generation; /* the cache's, in which those two are valid */
};

static bool cpython_read(void *memory, __u64 address, void *out, __u32 size)
{
	return sym_memory_read(memory, address, out, size);
}

/* From the file, since a new process may not have mapped its data yet. */
static bool read_initial(const struct sym_image *image, uint64_t address, void *out, size_t size)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const struct sym_segment *segment = &image->segments[i];

		if (address - segment->address < segment->size)
			return pread(image->file.fd, out, size,
				     (off_t)(address - segment->address + segment->offset)) ==
			       (ssize_t)size;
	}
	return false;
}

static void *open_python(struct sym_image *image, uint64_t bias)
{
	static const char *const names[] = { "_PyRuntime", "Py_Version" };
	struct python *python = calloc(1, sizeof(*python));
	__u64 table[CPYTHON_TABLE_WORDS] = { 0 };
	char version_text[16] = "an older one";
	uint64_t addresses[2];
	uint32_t version = 0;

	if (!python)
		return NULL;
	python->device = image->status.st_dev;
	python->inode = image->status.st_ino;
	sym_find_exports(image, names, 2, addresses);
	if (addresses[0] && addresses[1] &&
	    read_initial(image, addresses[1], &version, sizeof(version))) {
		read_initial(image, addresses[0], table, sizeof(table));
		snprintf(version_text, sizeof(version_text), "%u.%u%s", version >> 24,
			 version >> 16 & 0xff, (version & 0xf0) < 0xc0 ? " (early)" : "");
	}
	if (gelf_getclass(image->file.elf) != ELFCLASS64)
		snprintf(python->lack, sizeof(python->lack),
			 "[no Python frames: the interpreter is a 32-bit one]");
	else if (!cpython_find_layout(version, table, &python->process.layout))
		snprintf(python->lack, sizeof(python->lack),
			 "[no Python frames: versions " CPYTHON_KNOWN_VERSIONS
			 " are known, and this is %s]",
			 version_text);
	python->process.runtime = addresses[0] + bias;
	return python;
}

static void close_python(void *state)
{
	struct python *python = state;

	intern_free(&python->known);
	free(python);
}

const struct cpython_process *sym_space_python(struct sym_space *space)
{
	const struct python *python = sym_runtimes_state(sym_space_runtimes(space), &sym_python);

	return python && !python->lack[0] ? &python->process : NULL;
}

static void take_stack(const struct cpython_process *process, struct sym_memory *memory,
		       uint64_t sp, struct cpython_stack *stack)
{
	struct cpython_search search = { .walk = { &process->layout, memory }, .sp = sp };
	struct cpython_walk frames = search.walk;

	cpython_search_start(&search, process->runtime);
	for (size_t i = 0; i < CPYTHON_MAX_THREADS && cpython_search_step(&search);)
		i++;
	stack->count = 0;
	if (cpython_search_result(&search))
		cpython_walk_start(&frames, cpython_search_result(&search));
	while (stack->count < CPYTHON_MAX_FRAMES &&
	       cpython_walk_step(&frames, &stack->frames[stack->count]))
		stack->count++;
	stack->flags = frames.frame ? 0 : CPYTHON_STACK_WHOLE;
}

bool sym_take_python(struct sym_space *space, uint64_t sp, struct cpython_stack *stack)
{
	const struct cpython_process *process = sym_space_python(space);
	struct sym_memory memory = { sym_space_cache(space), sym_space_pid(space), monotonic_ns(),
				     0 };

	if (process)
		take_stack(process, &memory, sp, stack);
	return process;
}

/* Returns the frame's offset in the image, which is 0 if it has no name. */
static uint64_t name_frame(struct python *python, struct sym_memory *memory,
			   const struct cpython_frame *frame)
{
	const uint32_t id =
		intern_add(&python->known, frame, offsetof(struct cpython_frame, entry));
	uint64_t *offset = id ? intern_value(&python->known, id) : NULL;
	struct cpython_source source;
	struct sym_frame name = { source.function, source.file, 0, 0 };

	if (!offset || *offset)
		return offset ? *offset : 0;
	if (!cpython_find_source(&python->process.layout, memory, frame, &source))
		return 0;
	name.line = source.line;
	*offset = cpython_is_shim(&source) ? SHIM : sym_add_source(python->image, &name, 1);
	return *offset;
}

/* Which modules of the standard library are files of their own differs from build to build. */
static bool is_of_interpreter(const struct python *python, struct sym_place place)
{
	return place.image && ((place.image->status.st_ino == python->inode &&
				place.image->status.st_dev == python->device) ||
			       strstr(place.image->path, CPYTHON_MODULE_FOLDER));
}

/* The frames of the stack, and the native ones, while they are merged. */
struct merge {
	struct python *python;
	struct sym_walk *walk;
	const struct cpython_frame *next, *end;
	struct sym_place places[SYM_MAX_DEPTH];
	size_t count;
};

static void put(struct merge *merge, struct sym_place place)
{
	if (merge->count < merge->walk->max)
		merge->places[merge->count++] = place;
	else
		merge->walk->flags |= SYM_STACK_CUT;
}

/* The frame with which the next call of the interpreter's loop began, or NULL. */
static const struct cpython_frame *next_entry(const struct merge *merge)
{
	for (const struct cpython_frame *frame = merge->next; frame < merge->end; frame++)
		if (frame->entry)
			return frame;
	return NULL;
}

static void put_frames_before(struct merge *merge, const struct cpython_frame *end)
{
	for (; merge->next < end; merge->next++) {
		const uint64_t offset =
			merge->next->code ?
				name_frame(merge->python, &merge->walk->memory, merge->next) :
				SHIM;

		if (offset != SHIM)
			put(merge, (struct sym_place){ merge->python->image, offset });
	}
}

/* Whether the frames are this thread's at all, and not a neighbour's. */
static bool is_on_stack(const struct sym_walk *walk, const struct cpython_frame *entry)
{
	const uint64_t first = walk->thread->registers.value[walk->machine->sp];
	const uint64_t last = walk->value[walk->machine->sp];

	return entry->entry >= first &&
	       entry->entry < last + (walk->flags & SYM_STACK_CUT ? MAX_UNWALKED_BYTES : 0);
}

static void merge_frames(struct merge *merge, bool is_whole)
{
	struct sym_walk *walk = merge->walk;
	const struct cpython_frame *entry = next_entry(merge);
	/* A recursion too deep to be taken whole may have no entry. It runs in the interpreter. */
	bool is_own = entry ? is_on_stack(walk, entry) : !is_whole;

	if (!is_own)
		return;
	/* From 3.15 the outermost frame is an entry that lies in the thread's state. */
	while (merge->end > merge->next + 1 && !merge->end[-1].code && !merge->end[-2].code)
		merge->end--;
	entry = next_entry(merge);
	for (size_t i = 0; i < walk->count && (is_whole || merge->next < merge->end); i++) {
		const bool is_interpreter = is_of_interpreter(merge->python, walk->places[i]);

		if (!is_interpreter || merge->next == merge->end)
			put(merge, walk->places[i]);
		if (!entry && is_interpreter)
			put_frames_before(merge, merge->end);
		for (; entry && entry->entry < walk->ends[i]; entry = next_entry(merge))
			put_frames_before(merge, entry + 1);
	}
	put_frames_before(merge, merge->end);
	if (!is_whole)
		walk->flags |= SYM_STACK_CUT;
	if (merge->count) {
		memcpy(walk->places, merge->places, merge->count * sizeof(*merge->places));
		walk->count = merge->count;
	}
}

static const char *finish(void *state, struct sym_walk *walk)
{
	const struct cpython_stack *stack = walk->thread->python;
	struct sym_cache *cache = walk->memory.cache;
	struct python *python = state;
	bool runs_interpreter = false;
	struct cpython_stack taken;
	struct merge merge;

	for (size_t i = 0; i < walk->count; i++)
		runs_interpreter |= is_of_interpreter(python, walk->places[i]);
	if (python->lack[0] || (!stack && !walk->thread->is_asleep))
		return !runs_interpreter ? NULL :
		       python->lack[0]	 ? python->lack :
					   walk->thread->python_lack;
	if (!stack) {
		take_stack(&python->process, &walk->memory,
			   walk->thread->registers.value[walk->machine->sp], &taken);
		stack = &taken;
	}
	if (python->generation != cache->generation || python->known.count > MAX_KNOWN_FRAMES) {
		intern_free(&python->known);
		python->image = sym_image_named(cache, SYM_PYTHON);
		python->generation = python->image ? cache->generation : 0;
	}
	merge.python = python;
	merge.walk = walk;
	merge.next = stack->frames;
	merge.end = stack->frames + stack->count;
	merge.count = 0;
	if (python->image && stack->count)
		merge_frames(&merge, stack->flags & CPYTHON_STACK_WHOLE);
	return walk->memory.error == EPERM ?
		       "[no Python names: there is no right to read the process's memory]" :
		       NULL;
}

const struct sym_runtime sym_python = {
	.files = (const char *const[]){ "python", "libpython", NULL },
	.symbol = "PyEval_EvalCode",
	.open = open_python,
	.close = close_python,
	.finish = finish,
};
