/* SPDX-License-Identifier: MIT */
/*
 * Turns a struct into a line of JSON and back, by one table of its members. A member that is zero
 * is left out, and a key that the table lacks is passed over, so other versions' lines can be read.
 */
#ifndef ETAP_WATCH_FIELDS_H
#define ETAP_WATCH_FIELDS_H

#include "util/out.h"

enum field_kind {
	FIELD_NUMBER, /* unsigned, of any size; or a signed one of 64 bits */
	FIELD_FLAG,
	FIELD_TEXT, /* a pointer */
	FIELD_CHARS, /* an array */
	FIELD_WORD, /* a byte that stands for one of the names */
	FIELD_COUNTS, /* an array of uint64_t, one for each of the names */
	FIELD_NUMBERS, /* an array of uint64_t */
	FIELD_STRUCT,
	FIELD_LIST, /* a pointer to structs, whose number is a uint32_t beside it */
	FIELD_BLOCK, /* a pointer to a head that starts with a uint32_t, and then so many structs */
};

/* A table ends with a row that has no key. */
struct field {
	const char *key;
	enum field_kind kind;
	size_t offset, size;
	const char *(*name)(unsigned int number); /* gives NULL past the last */
	unsigned int unknown; /* of a word: what stands for a name that this version lacks */
	const struct field *members; /* of a struct, or of each in a list or block */
	const struct field *head; /* of a block */
	size_t element_size;
	size_t count_offset; /* of a list */
	size_t elements_offset; /* in a block */
};

#define FIELD_OF(type, member, its_kind, ...)                                               \
	{                                                                                   \
		.key = #member, .kind = FIELD_##its_kind, .offset = offsetof(type, member), \
		.size = sizeof(__typeof__(((type *)0)->member)), __VA_ARGS__                \
	}

/* The memory that a struct's pointers lead to. A zeroed one has none. */
struct owned {
	void **blocks;
	size_t count, capacity;
};

/* Takes over a block from malloc(), and returns it. */
void *owned_add(struct owned *owned, void *block);
void owned_free(struct owned *owned);

void fields_write(struct out *out, const struct field *fields, const void *object);
/* @object starts as zeros. Returns false if the text is no JSON object. */
bool fields_read(const char *text, size_t size, const struct field *fields, void *object,
		 struct owned *owned);

#endif
