/* SPDX-License-Identifier: MIT */
/* Where CPython keeps its frames, and what is taken of them at one moment. */
#ifndef ETAP_CPYTHON_FRAMES_H
#define ETAP_CPYTHON_FRAMES_H

#include <linux/types.h>
#include <stdbool.h>

/* In the paths of the standard library's compiled modules. */
#define CPYTHON_MODULE_FOLDER "/lib-dynload/"

/* Offsets of members, in one 64-bit build of CPython 3. */
struct cpython_layout {
	__u16 minor, free_threaded;
	/* _PyRuntimeState, and PyInterpreterState */
	__u16 interpreters, next_interpreter, threads;
	/* PyThreadState. @current leads to the innermost frame: up to 3.12 through a _PyCFrame. */
	__u16 next_thread, thread_id, current, cframe_frame, cframe_previous;
	/* _PyInterpreterFrame. In 3.11 the flag is_entry stands for the owner. */
	__u16 frame_previous, frame_code, frame_instruction, frame_owner;
	/* PyCodeObject. Only a free-threaded build has @code_copies, its bytecode for each thread. */
	__u16 code_texts, code_first_line, code_bytecode, code_copies;
	/* PyASCIIObject, and PyBytesObject */
	__u16 string_length, string_state, string_ascii, bytes_size, bytes_data;
	__u16 padding;
};

/* Four neighbours in a PyCodeObject: co_filename, co_name, co_qualname and co_linetable. */
struct cpython_code_texts {
	__u64 file, name, qualified_name, lines;
};

/* One process's interpreter. */
struct cpython_process {
	__u64 runtime; /* the address of _PyRuntime */
	struct cpython_layout layout;
};

/*
 * One call of the interpreter's loop runs many Python frames. The outermost of them has an @entry:
 * an address within that call's native frame. From 3.12 it is a frame of its own, without code.
 */
struct cpython_frame {
	__u64 code, instruction, fingerprint, entry;
};

#define CPYTHON_MAX_FRAMES 512

#define CPYTHON_STACK_WHOLE 1u

/* Only the first @count frames are sent. */
struct cpython_stack {
	__u32 count, flags;
	struct cpython_frame frames[CPYTHON_MAX_FRAMES]; /* innermost first */
};

static inline __u64 cpython_stack_size(const struct cpython_stack *stack)
{
	return __builtin_offsetof(struct cpython_stack, frames) +
	       stack->count * sizeof(*stack->frames);
}

#endif
