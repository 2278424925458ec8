/* SPDX-License-Identifier: MIT */
/* The layout of each version of CPython. From 3.13 _PyRuntime starts with a table that gives it. */
#ifndef ETAP_CPYTHON_LAYOUTS_H
#define ETAP_CPYTHON_LAYOUTS_H

#include <stddef.h>
#include <string.h>

#include "cpython/frames.h"

#define CPYTHON_KNOWN_VERSIONS "3.11 to 3.15"
#define CPYTHON_TABLE_WORDS 128 /* of _Py_DebugOffsets; the rest is not needed */

/* For the versions that have the table, each offset here is the number of the word that holds it. */
static const struct cpython_layout cpython_layouts[] = {
	{ .minor = 11,
	  .interpreters = 40,
	  .next_interpreter = 0,
	  .threads = 16,
	  .next_thread = 8,
	  .thread_id = 152,
	  .current = 56,
	  .cframe_frame = 8,
	  .cframe_previous = 16,
	  .frame_previous = 48,
	  .frame_code = 32,
	  .frame_instruction = 56,
	  .frame_owner = 68,
	  .code_texts = 112,
	  .code_first_line = 72,
	  .code_bytecode = 184,
	  .string_length = 16,
	  .string_state = 32,
	  .string_ascii = 48,
	  .bytes_size = 16,
	  .bytes_data = 32 },
	{ .minor = 12,
	  .interpreters = 40,
	  .next_interpreter = 0,
	  .threads = 72,
	  .next_thread = 8,
	  .thread_id = 136,
	  .current = 56,
	  .cframe_frame = 0,
	  .cframe_previous = 8,
	  .frame_previous = 8,
	  .frame_code = 0,
	  .frame_instruction = 56,
	  .frame_owner = 70,
	  .code_texts = 112,
	  .code_first_line = 68,
	  .code_bytecode = 192,
	  .string_length = 16,
	  .string_state = 32,
	  .string_ascii = 40,
	  .bytes_size = 16,
	  .bytes_data = 32 },
	{ .minor = 13,
	  .free_threaded = 2,
	  .interpreters = 5,
	  .next_interpreter = 8,
	  .threads = 9,
	  .next_thread = 21,
	  .thread_id = 24,
	  .current = 23,
	  .frame_previous = 29,
	  .frame_code = 30,
	  .frame_instruction = 31,
	  .frame_owner = 33,
	  .code_texts = 35,
	  .code_first_line = 39,
	  .code_bytecode = 43,
	  .string_length = 69,
	  .string_state = 68,
	  .string_ascii = 70,
	  .bytes_size = 65,
	  .bytes_data = 66 },
	{ .minor = 14,
	  .free_threaded = 2,
	  .interpreters = 5,
	  .next_interpreter = 8,
	  .threads = 9,
	  .next_thread = 24,
	  .thread_id = 27,
	  .current = 26,
	  .frame_previous = 32,
	  .frame_code = 33,
	  .frame_instruction = 34,
	  .frame_owner = 36,
	  .code_texts = 40,
	  .code_first_line = 44,
	  .code_bytecode = 48,
	  .code_copies = 49,
	  .string_length = 79,
	  .string_state = 78,
	  .string_ascii = 80,
	  .bytes_size = 75,
	  .bytes_data = 76 },
	{ .minor = 15,
	  .free_threaded = 2,
	  .interpreters = 5,
	  .next_interpreter = 8,
	  .threads = 9,
	  .next_thread = 24,
	  .thread_id = 30,
	  .current = 26,
	  .frame_previous = 40,
	  .frame_code = 41,
	  .frame_instruction = 42,
	  .frame_owner = 44,
	  .code_texts = 48,
	  .code_first_line = 52,
	  .code_bytecode = 56,
	  .code_copies = 57,
	  .string_length = 91,
	  .string_state = 90,
	  .string_ascii = 92,
	  .bytes_size = 87,
	  .bytes_data = 88 },
};

/* @version is Py_Version. False if it is not known, or its table is not as expected. */
static inline bool cpython_find_layout(__u64 version, const __u64 table[CPYTHON_TABLE_WORDS],
				       struct cpython_layout *layout)
{
	const size_t count = sizeof(cpython_layouts) / sizeof(*cpython_layouts);
	const size_t index = (version >> 16) - (3 << 8 | cpython_layouts[0].minor);
	const bool is_prerelease = (version & 0xf0) < 0xc0; /* an alpha or a beta */
	__u16 members[sizeof(*layout) / sizeof(__u16)];

	if (index >= count || is_prerelease)
		return false;
	*layout = cpython_layouts[index];
	if (layout->minor < 13)
		return true;
	if (memcmp(table, "xdebugpy", sizeof(*table)) != 0 || table[1] != version)
		return false;
	memcpy(members, layout, sizeof(members));
	for (size_t i = 1; i < sizeof(members) / sizeof(*members); i++)
		members[i] = members[i] ? (__u16)table[members[i]] : 0;
	memcpy(layout, members, sizeof(members));
	return true;
}

#endif
