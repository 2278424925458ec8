// SPDX-License-Identifier: MIT
/* Prints data by its BTF type, as text or as JSON. The types come from the user's file. */
#include "print/hooks/typed.h"

#include <stdio.h>

#include <bpf/btf.h>

#include "analysis/stat/stats.h"

#define MAX_DEPTH 16
#define SYMBOL_TYPE "etap_symbol_t"

/* Where a value lies, in bits. A width of 0 is that of its type. */
struct place {
	const uint8_t *data;
	uint64_t offset, end;
	uint32_t width;
};

static void print(const struct typed *typed, uint32_t id, struct place place, int depth);

/* The type without its typedefs and qualifiers, or NULL. */
static const struct btf_type *bare(const struct btf *btf, uint32_t id, bool *symbol)
{
	const struct btf_type *type = btf && id ? btf__type_by_id(btf, id) : NULL;

	*symbol = false;
	for (int depth = 0; type && (btf_is_mod(type) || btf_is_typedef(type) || btf_is_var(type));
	     depth++) {
		*symbol |= !strcmp(btf__name_by_offset(btf, type->name_off) ?: "", SYMBOL_TYPE);
		type = depth < MAX_DEPTH ? btf__type_by_id(btf, type->type) : NULL;
	}
	return type;
}

static bool is_named(const struct btf *btf, const struct btf_type *type, const char *name)
{
	return type && !strcmp(btf__name_by_offset(btf, type->name_off) ?: "", name);
}

bool typed_is_quantity(const struct btf *btf, uint32_t id)
{
	bool symbol;
	const struct btf_type *type = bare(btf, id, &symbol);

	return type && btf_is_int(type) && type->size <= 8 && !symbol &&
	       !(btf_int_encoding(type) & BTF_INT_BOOL) && !is_named(btf, type, "char");
}

static void print_word(const struct typed *typed, const char *text, size_t size)
{
	if (typed->json)
		out_json_n(typed->out, text, size);
	else
		out_text_n(typed->out, text, size);
}

static void print_hex(const struct typed *typed, struct place place)
{
	const uint8_t *bytes = place.data + place.offset / 8;
	const size_t size = (place.end - place.offset) / 8;

	if (typed->json)
		json_hex_bytes(&(struct json){ .out = typed->out }, NULL, bytes, size);
	else
		out_hex_bytes(typed->out, bytes, size);
}

static uint64_t read_bits(struct place place, bool is_signed)
{
	const uint32_t width = place.end - place.offset;
	uint64_t value = 0;

	for (uint32_t bit = 0; bit < width; bit++)
		value |= (uint64_t)(place.data[(place.offset + bit) / 8] >>
					    (place.offset + bit) % 8 &
				    1)
			 << bit;
	return is_signed && width && width < 64 && value >> (width - 1) ? value | ~0ULL << width :
									  value;
}

static const char *enum_name(const struct btf *btf, const struct btf_type *type, uint64_t value)
{
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		if (btf_is_enum(type) && (uint32_t)btf_enum(type)[i].val == (uint32_t)value)
			return btf__name_by_offset(btf, btf_enum(type)[i].name_off);
		if (btf_is_enum64(type) && btf_enum64_value(&btf_enum64(type)[i]) == value)
			return btf__name_by_offset(btf, btf_enum64(type)[i].name_off);
	}
	return NULL;
}

static void print_number(const struct typed *typed, const struct btf_type *type, struct place place,
			 bool symbol)
{
	const uint8_t encoding = btf_is_int(type) ? btf_int_encoding(type) : 0;
	const uint64_t value = read_bits(place, encoding & BTF_INT_SIGNED);
	const char *name = btf_is_any_enum(type) ? enum_name(typed->btf, type, value) : NULL;
	char text[STAT_SYMBOL_SIZE];

	if (symbol && typed->trace)
		name = stat_symbol(typed->trace, value, 0, text);
	if (name)
		print_word(typed, name, strlen(name));
	else if (btf_is_ptr(type) && typed->json)
		json_address(&(struct json){ .out = typed->out }, NULL, value);
	else if (btf_is_ptr(type))
		out_printf(typed->out, "0x%llx", (unsigned long long)value);
	else if (encoding & BTF_INT_BOOL)
		out_str(typed->out, value ? "true" : "false");
	else if (encoding & BTF_INT_SIGNED)
		out_i64(typed->out, (int64_t)value);
	else
		out_u64(typed->out, value);
}

/* NOLINTBEGIN(misc-no-recursion): types nest, to at most MAX_DEPTH */
static void print_array(const struct typed *typed, const struct btf_array *array,
			struct place place, int depth)
{
	const char *text = (const char *)place.data + place.offset / 8;
	const uint64_t step = array->nelems ? (place.end - place.offset) / array->nelems : 0;
	struct json json = { .out = typed->out };
	bool symbol;

	if (step == 8 && is_named(typed->btf, bare(typed->btf, array->type, &symbol), "char")) {
		print_word(typed, text, strnlen(text, array->nelems));
		return;
	}
	/* Text has JSON's brackets and braces. */
	json_array(&json, NULL);
	for (uint32_t i = 0; step && i < array->nelems; i++, place.offset += step) {
		json_value(&json, NULL);
		out_str(typed->out, i && !typed->json ? " " : "");
		print(typed, array->type, place, depth);
	}
	json_end_array(&json);
}

static void print_members(const struct typed *typed, const struct btf_type *type,
			  struct place place, int depth)
{
	struct json json = { .out = typed->out };

	json_object(&json, NULL);
	for (uint32_t i = 0; i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(typed->btf, member->name_off);
		struct place inner = place;
		char number[FORMAT_SIZE];

		if (!name || !*name) {
			snprintf(number, sizeof(number), "%u", i);
			name = number;
		}
		if (typed->json) {
			json_key(&json, name);
			json_value(&json, NULL);
		} else {
			out_str(typed->out, i ? " " : "");
			out_text(typed->out, name);
			out_char(typed->out, '=');
		}
		inner.offset += btf_member_bit_offset(type, i);
		inner.width = btf_member_bitfield_size(type, i);
		print(typed, member->type, inner, depth);
	}
	json_end_object(&json);
}

static void print(const struct typed *typed, uint32_t id, struct place place, int depth)
{
	bool symbol;
	const struct btf_type *type = bare(typed->btf, id, &symbol);
	const int64_t size = type ? btf__resolve_size(typed->btf, id) : -1;
	const uint64_t width = place.width ?: (uint64_t)size * 8;

	if (place.offset > place.end)
		place.offset = place.end;
	if (!type || size < 0 || depth > MAX_DEPTH || width > place.end - place.offset) {
		print_hex(typed, place);
		return;
	}
	place.end = place.offset + width;
	place.width = 0;
	if (btf_is_array(type))
		print_array(typed, btf_array(type), place, depth + 1);
	else if (btf_is_composite(type))
		print_members(typed, type, place, depth + 1);
	else if ((btf_is_int(type) || btf_is_any_enum(type) || btf_is_ptr(type)) && width <= 64)
		print_number(typed, type, place, symbol);
	else
		print_hex(typed, place);
}
/* NOLINTEND(misc-no-recursion) */

void typed_print(const struct typed *typed, uint32_t type, const void *data, size_t size)
{
	print(typed, type, (struct place){ .data = data, .end = (uint64_t)size * 8 }, 0);
}
