/* SPDX-License-Identifier: MIT */
/* Judges output by the standards, with none of the product's code. A zero follows each output. */
#ifndef TESTS_FUZZ_OUTPUT_H
#define TESTS_FUZZ_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* UTF-8, with no control code but tabs and the ends of lines. */
bool is_text(const char *output, size_t size);
/* Such text, which is any number of JSON objects. */
bool is_json(const char *output, size_t size);
/* Such text, in which none of the markup in a script's texts is left as it was. */
bool is_page(const char *output, size_t size);
/* Whole packets, each of which is whole fields. */
bool is_protobuf(const char *output, size_t size);

#endif
