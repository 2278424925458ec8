/* SPDX-License-Identifier: MIT */
/* Reads the function, file and line of a Python frame from its code object. Allocates nothing. */
#ifndef ETAP_CPYTHON_CODE_H
#define ETAP_CPYTHON_CODE_H

#include <string.h>

#include "cpython/walk.h"

#define CPYTHON_MAX_TEXT 512
#define CPYTHON_MAX_LINE_TABLE (4 << 20) /* that of a function of some 100,000 lines */

struct cpython_source {
	char function[CPYTHON_MAX_TEXT], file[CPYTHON_MAX_TEXT]; /* UTF-8 */
	__u32 line; /* 0 if the instruction has none */
};

/* Reads a run of bytes in small pieces. Past its end, or after a failure, it gives zeros. */
struct cpython_bytes {
	void *memory;
	__u64 at, end;
	__u32 used, size;
	__u8 piece[128];
};

static inline bool cpython_has_byte(struct cpython_bytes *bytes)
{
	const __u64 left = bytes->end - bytes->at;

	if (bytes->used < bytes->size)
		return true;
	bytes->used = 0;
	bytes->size = left < sizeof(bytes->piece) ? (__u32)left : sizeof(bytes->piece);
	if (bytes->size && !cpython_read(bytes->memory, bytes->at, bytes->piece, bytes->size))
		bytes->size = 0;
	bytes->at += bytes->size;
	return bytes->size;
}

static inline __u32 cpython_byte(struct cpython_bytes *bytes)
{
	return cpython_has_byte(bytes) ? bytes->piece[bytes->used++] : 0;
}

/* A string keeps the bytes of a file name that are not UTF-8 as U+DC80 to U+DCFF. */
static inline char *cpython_put_utf8(char *out, __u32 point)
{
	const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	if (!more || (point >= 0xdc80 && point <= 0xdcff)) {
		*out++ = (char)point;
		return out;
	}
	*out++ = (char)(0xff80U >> more | point >> 6 * more);
	for (int i = more - 1; i >= 0; i--)
		*out++ = (char)(0x80 | (point >> 6 * i & 0x3f));
	return out;
}

/* A longer text is cut. False unless @string is a compact str, as those of code objects are. */
static inline bool cpython_text(const struct cpython_layout *layout, void *memory, __u64 string,
				char text[CPYTHON_MAX_TEXT])
{
	/* The state's bits: interned (2, or a byte in free-threaded 3.14), kind (3), compact, ascii. */
	const int shift = layout->free_threaded && layout->minor >= 14 ? 8 : 2;
	const __u64 state = cpython_word(memory, string + layout->string_state) >> shift;
	const __u64 length = cpython_word(memory, string + layout->string_length);
	const __u32 width = state & 7, is_compact = state & 8, is_ascii = state & 16;
	/* What a PyCompactUnicodeObject has more than a PyASCIIObject. */
	const __u64 more = is_ascii ? 0 : layout->minor == 11 ? 24 : 16;
	struct cpython_bytes bytes = { .memory = memory,
				       .at = string + layout->string_ascii + more };
	char *out = text;

	if (!is_compact || (width != 1 && width != 2 && width != 4) || length >> 32)
		return false;
	bytes.end = bytes.at + length * width;
	for (__u64 i = 0; i < length && out + 4 < text + CPYTHON_MAX_TEXT; i++) {
		__u32 point = 0;

		for (__u32 byte = 0; byte < width; byte++)
			point |= cpython_byte(&bytes) << 8 * byte;
		if (!point || point > 0x10ffff)
			return false;
		out = cpython_put_utf8(out, point);
	}
	*out = '\0';
	return true;
}

static inline __u32 cpython_varint(struct cpython_bytes *bytes)
{
	__u32 value = 0, byte = 0x40;

	for (unsigned int shift = 0; shift < 32 && byte & 0x40; shift += 6) {
		byte = cpython_byte(bytes);
		value |= (byte & 0x3f) << shift;
	}
	return value;
}

/*
 * The line of the instruction that is @unit 16-bit units into the bytecode, by co_linetable. Only
 * the first byte of an entry has its top bit set. It holds the entry's form, and its units less one.
 */
static inline __u32 cpython_line(struct cpython_bytes *table, __u32 line, __u64 unit)
{
	enum {
		SAME_LINE = 10, /* and the next two forms add one and two */
		NO_COLUMNS = 13,
		LONG,
		NO_LINE
	};

	for (__u64 end = 0; cpython_has_byte(table);) {
		const __u32 head = cpython_byte(table), form = head >> 3 & 15;

		if (!(head & 0x80))
			continue;
		if (form == NO_COLUMNS || form == LONG) {
			const __u32 change = cpython_varint(table);

			line += change & 1 ? -(change >> 1) : change >> 1;
		} else if (form > SAME_LINE && form < NO_COLUMNS) {
			line += form - SAME_LINE;
		}
		end += (head & 7) + 1;
		if (unit < end)
			return form == NO_LINE ? 0 : line;
	}
	return 0;
}

/* Where the bytecode starts that the frame runs: of all copies, the last one before its place. */
static inline __u64 cpython_bytecode(const struct cpython_layout *layout, void *memory,
				     const struct cpython_frame *frame)
{
	const __u64 copies =
		layout->code_copies ? cpython_word(memory, frame->code + layout->code_copies) : 0;
	const __u64 count = copies ? cpython_word(memory, copies) : 0;
	__u64 start = frame->code + layout->code_bytecode;

	for (__u64 i = 1; i <= count && i <= CPYTHON_MAX_THREADS; i++) {
		const __u64 copy = cpython_word(memory, copies + i * sizeof(__u64));

		if (frame->instruction - copy < frame->instruction - start)
			start = copy;
	}
	return start;
}

/* False if the frame's code object has gone since the frame was taken. */
static inline bool cpython_find_source(const struct cpython_layout *layout, void *memory,
				       const struct cpython_frame *frame,
				       struct cpython_source *source)
{
	struct cpython_bytes table = { .memory = memory };
	struct cpython_code_texts texts;
	__u64 start, size;

	if (!frame->fingerprint ||
	    !cpython_read(memory, frame->code + layout->code_texts, &texts, sizeof(texts)) ||
	    !cpython_text(layout, memory, texts.qualified_name, source->function) ||
	    !cpython_text(layout, memory, texts.file, source->file))
		return false;
	source->line = (__u32)cpython_word(memory, frame->code + layout->code_first_line);
	start = cpython_bytecode(layout, memory, frame);
	size = cpython_word(memory, texts.lines + layout->bytes_size);
	table.at = texts.lines + layout->bytes_data;
	table.end = table.at + (size < CPYTHON_MAX_LINE_TABLE ? size : CPYTHON_MAX_LINE_TABLE);
	/* Up to 3.12, a frame that has not begun is one unit before its bytecode. */
	if (frame->instruction + 2 != start)
		source->line = cpython_line(&table, source->line, (frame->instruction - start) / 2);
	return cpython_fingerprint(layout, memory, frame->code) == frame->fingerprint;
}

/* From 3.13 a call of a class puts a frame of the interpreter's own under that of __init__. */
static inline bool cpython_is_shim(const struct cpython_source *source)
{
	return !strcmp(source->file, "__init__") && !strcmp(source->function, "__init__");
}

#endif
