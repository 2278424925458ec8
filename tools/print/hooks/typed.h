/* SPDX-License-Identifier: MIT */
/* Prints data by its BTF type, as text or as JSON. */
#ifndef ETAP_PRINT_HOOKS_TYPED_H
#define ETAP_PRINT_HOOKS_TYPED_H

#include "util/json.h"

struct btf;
struct trace;

struct typed {
	struct out *out;
	const struct btf *btf; /* or NULL */
	struct trace *trace; /* names kernel symbols; or NULL */
	bool json;
};

/*
 * Writes one whole value. Never reads past @size. With @type 0, or a type that does not fit, it
 * prints the bytes in hex.
 */
void typed_print(const struct typed *typed, uint32_t type, const void *data, size_t size);

/* Whether it is an integer that is a quantity: no character, enum, boolean or symbol. */
bool typed_is_quantity(const struct btf *btf, uint32_t type);

#endif
