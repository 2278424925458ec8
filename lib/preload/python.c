// SPDX-License-Identifier: MIT
/* Puts the calling thread's Python frames into its stack, in place of the interpreter's own. */
#include <dlfcn.h>
#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cpython/code.h"
#include "cpython/layouts.h"
#include "preload/preload.h"
#include "preload/unwind.h"

#define NATIVE_FRAMES 96

/* Null unless the program is, or is linked with, an interpreter that has them. */
#define PYTHON_SYMBOL(name) __asm__(name) __attribute__((weak, visibility("default")))
extern const unsigned long python_version PYTHON_SYMBOL("Py_Version");
extern const __u64 python_runtime[] PYTHON_SYMBOL("_PyRuntime");
void *python_own_state(void) PYTHON_SYMBOL("PyGILState_GetThisThreadState");
void *python_running_state(void) PYTHON_SYMBOL("PyThreadState_GetUnchecked");
void *python_running_state_before_13(void) PYTHON_SYMBOL("_PyThreadState_UncheckedGet");

bool python_is_there;
static bool is_known;
static struct cpython_layout layout;
static const void *interpreter; /* where its file is mapped */

/*
 * @memory is NULL where the thread holds the interpreter's lock. Otherwise it points to our pid:
 * another thread may then end the interpreter and free this one's state, and only a system call
 * survives reading that.
 */
static __attribute__((no_sanitize_address)) bool cpython_read(void *memory, __u64 address,
							      void *out, __u32 size)
{
	const struct iovec local = { out, size }, remote = { (void *)(uintptr_t)address, size };

	if (address < 4096)
		return false;
	if (memory)
		return process_vm_readv(*(const pid_t *)memory, &local, 1, &remote, 1, 0) == size;
	memcpy(out, remote.iov_base, size);
	return true;
}

void python_resolve(void)
{
	struct dl_find_object found;

	if (!python_own_state || _dl_find_object(python_own_state, &found))
		return;
	interpreter = found.dlfo_map_start;
	is_known = &python_version && python_runtime &&
		   (python_running_state || python_running_state_before_13) &&
		   cpython_find_layout(python_version, python_runtime, &layout);
	__atomic_store_n(&python_is_there, true, __ATOMIC_RELEASE);
}

static bool is_of_interpreter(uint64_t return_address)
{
	struct dl_find_object found;

	return !_dl_find_object((void *)(uintptr_t)(return_address - 1), &found) &&
	       (found.dlfo_map_start == interpreter ||
		strstr(found.dlfo_link_map->l_name, CPYTHON_MODULE_FOLDER));
}

/* Apart, because of its buffers. False if the frame is to be left out. */
static __attribute__((noinline)) bool describe(const struct occasion *now, uint64_t id,
					       void *memory, const struct cpython_frame *frame)
{
	struct cpython_source source;

	if (!cpython_find_source(&layout, memory, frame, &source) || cpython_is_shim(&source))
		return false;
	stack_describe_source(now, id, source.function, source.file, source.line, PRELOAD_PYTHON);
	return true;
}

struct merge {
	const struct occasion *now;
	struct cpython_walk walk;
	uint64_t *frames;
	unsigned int count, max;
};

/* The address on the stack of the call of the interpreter's loop that runs the next frame, or 0. */
static uint64_t next_entry(const struct merge *merge)
{
	struct cpython_walk walk = merge->walk;
	struct cpython_frame frame = { 0 };

	for (unsigned int i = 0; i < CPYTHON_MAX_FRAMES && !frame.entry; i++)
		if (!cpython_walk_links(&walk, &frame))
			break;
	return frame.entry;
}

/* Takes the frames of that call. False if there are no more, or there is no room. */
static bool take_call(struct merge *merge)
{
	struct cpython_frame frame = { 0 };

	while (!frame.entry && merge->count < merge->max) {
		uint64_t id;

		if (!cpython_walk_step(&merge->walk, &frame))
			return false;
		id = stack_source_id(merge->now, frame.code + 31 * frame.instruction,
				     frame.fingerprint);
		if (frame.code && (stack_is_described(merge->now, id) ||
				   describe(merge->now, id, merge->walk.memory, &frame)))
			merge->frames[merge->count++] = id;
	}
	return frame.entry && merge->walk.frame;
}

static void merge_frames(struct merge *merge, void *const *frame, bool *cut)
{
	uint64_t native[NATIVE_FRAMES], starts[NATIVE_FRAMES];
	const unsigned int count = unwind_with_starts(frame, native, starts, NATIVE_FRAMES, cut);
	bool goes_on = true;

	for (unsigned int i = 0; goes_on && i < count && merge->count < merge->max; i++) {
		if (is_of_interpreter(native[i]))
			continue;
		while (goes_on && next_entry(merge) < starts[i])
			goes_on = take_call(merge);
		if (goes_on && merge->count < merge->max)
			merge->frames[merge->count++] = native[i];
	}
	while (goes_on)
		goes_on = take_call(merge);
	*cut = merge->walk.frame;
}

unsigned int python_unwind(const struct occasion *now, void *const *frame, bool is_wait,
			   uint64_t *frames, unsigned int max, bool *cut)
{
	struct merge merge = { now, { .layout = &layout }, NULL, 0, max };
	const uint64_t note = stack_source_id(now, 0, 0);
	const void *state = is_known ? python_own_state() : NULL;
	const int error = errno;
	pid_t pid;

	if (!is_known && !stack_is_described(now, note))
		stack_describe_source(now, note,
				      "[no Python frames: only versions " CPYTHON_KNOWN_VERSIONS
				      " are known]",
				      "", 0, PRELOAD_NOTE);
	if (!state)
		return 0;
	if (state != (python_running_state ?: python_running_state_before_13)()) {
		/* The interpreter takes a mutex each time that it takes its lock back. */
		if (!is_wait && is_of_interpreter((uintptr_t)frame[1]))
			return 0;
		pid = getpid();
		merge.walk.memory = &pid;
	}
	merge.frames = frames;
	if (cpython_walk_start(&merge.walk, (uintptr_t)state))
		merge_frames(&merge, frame, cut);
	errno = error;
	return merge.count;
}
