// SPDX-License-Identifier: MIT
/* Reads a struct's members from JSON. A value of the wrong type counts as none. */
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "watch/fields.h"

void *owned_add(struct owned *owned, void *block)
{
	GROW(owned->blocks, owned->capacity, owned->count + 1);
	owned->blocks[owned->count++] = block;
	return block;
}

void owned_free(struct owned *owned)
{
	while (owned->count)
		free(owned->blocks[--owned->count]);
	free(owned->blocks);
	*owned = (struct owned){ 0 };
}

static void read_struct(const json_t *value, const struct field *fields, char *object,
			struct owned *owned);

static uint8_t number_of_word(const struct field *field, const char *word)
{
	for (unsigned int i = 0; word && field->name(i); i++)
		if (!strcmp(field->name(i), word))
			return (uint8_t)i;
	return (uint8_t)field->unknown;
}

static void read_counts(const json_t *value, const struct field *field, uint64_t *counts)
{
	for (unsigned int i = 0; field->name(i); i++)
		counts[i] = (uint64_t)json_integer_value(json_object_get(value, field->name(i)));
}

static void read_numbers(const json_t *value, const struct field *field, uint64_t *numbers)
{
	for (size_t i = 0; i < field->size / sizeof(*numbers); i++)
		numbers[i] = (uint64_t)json_integer_value(json_array_get(value, i));
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void read_elements(const json_t *value, const struct field *field, char *object,
			  struct owned *owned)
{
	const json_t *list = field->kind == FIELD_BLOCK ? json_object_get(value, "list") : value;
	const uint32_t count = (uint32_t)json_array_size(list);
	char *block;

	if (!count)
		return;
	block = owned_add(owned, xcalloc(1, field->elements_offset + count * field->element_size));
	for (size_t i = 0; i < count; i++)
		read_struct(json_array_get(list, i), field->members,
			    block + field->elements_offset + i * field->element_size, owned);
	if (field->kind == FIELD_BLOCK)
		read_struct(json_object_get(value, "head"), field->head, block, owned);
	memcpy(field->kind == FIELD_BLOCK ? block : object + field->count_offset, &count,
	       sizeof(count));
	memcpy(object + field->offset, &block, sizeof(block));
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void read_member(const json_t *value, const struct field *field, char *object,
			struct owned *owned)
{
	const json_int_t number = json_integer_value(value);
	const char *text = json_string_value(value);
	char *member = object + field->offset;

	switch (field->kind) {
	case FIELD_NUMBER:
		memcpy(member, &number, field->size);
		break;
	case FIELD_FLAG:
		*member = json_is_true(value);
		break;
	case FIELD_TEXT:
		text = text ? owned_add(owned, xstrdup(text)) : NULL;
		memcpy(member, &text, sizeof(text));
		break;
	case FIELD_CHARS:
		snprintf(member, field->size, "%s", text ?: "");
		break;
	case FIELD_WORD:
		*member = (char)number_of_word(field, text);
		break;
	case FIELD_COUNTS:
		read_counts(value, field, (void *)member);
		break;
	case FIELD_NUMBERS:
		read_numbers(value, field, (void *)member);
		break;
	case FIELD_STRUCT:
		read_struct(value, field->members, member, owned);
		break;
	case FIELD_LIST:
	case FIELD_BLOCK:
		read_elements(value, field, object, owned);
		break;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void read_struct(const json_t *value, const struct field *fields, char *object,
			struct owned *owned)
{
	for (const struct field *field = fields; field->key; field++) {
		const json_t *member = json_object_get(value, field->key);

		if (member)
			read_member(member, field, object, owned);
	}
}

bool fields_read(const char *text, size_t size, const struct field *fields, void *object,
		 struct owned *owned)
{
	json_t *value = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
	const bool is_object = json_is_object(value);

	if (is_object)
		read_struct(value, fields, object, owned);
	json_decref(value);
	return is_object;
}
