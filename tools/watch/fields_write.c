// SPDX-License-Identifier: MIT
/* Writes a struct's members as JSON. */
#include "watch/fields.h"

#include "util/json.h"

static bool is_zero(const char *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

static void write_struct(struct json *json, const char *key, const struct field *fields,
			 const char *object);

static void write_numbers(struct json *json, const struct field *field, const uint64_t *numbers)
{
	size_t count = field->size / sizeof(*numbers);

	while (!numbers[count - 1])
		count--;
	json_array(json, field->key);
	for (size_t i = 0; i < count; i++)
		json_i64(json, NULL, (int64_t)numbers[i]);
	json_end_array(json);
}

static void write_counts(struct json *json, const struct field *field, const uint64_t *counts)
{
	json_object(json, field->key);
	for (unsigned int i = 0; field->name(i); i++)
		if (counts[i])
			json_i64(json, field->name(i), (int64_t)counts[i]);
	json_end_object(json);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void write_elements(struct json *json, const char *key, const struct field *field,
			   const char *elements, const char *count_at)
{
	uint32_t count;

	memcpy(&count, count_at, sizeof(count));
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		write_struct(json, NULL, field->members, elements + i * field->element_size);
	json_end_array(json);
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void write_member(struct json *json, const struct field *field, const char *object)
{
	const char *member = object + field->offset, *pointer = NULL;
	int64_t number = 0;

	if (field->size <= sizeof(number))
		memcpy(&number, member, field->size);
	if (field->size == sizeof(pointer))
		memcpy(&pointer, member, sizeof(pointer));
	switch (field->kind) {
	case FIELD_NUMBER:
		json_i64(json, field->key, number);
		break;
	case FIELD_FLAG:
		json_bool(json, field->key, true);
		break;
	case FIELD_TEXT:
		json_text(json, field->key, pointer);
		break;
	case FIELD_CHARS:
		json_text_n(json, field->key, member, strnlen(member, field->size));
		break;
	case FIELD_WORD:
		json_text(json, field->key, field->name((unsigned int)number));
		break;
	case FIELD_COUNTS:
		write_counts(json, field, (const void *)member);
		break;
	case FIELD_NUMBERS:
		write_numbers(json, field, (const void *)member);
		break;
	case FIELD_STRUCT:
		write_struct(json, field->key, field->members, member);
		break;
	case FIELD_LIST:
		if (pointer)
			write_elements(json, field->key, field, pointer,
				       object + field->count_offset);
		break;
	case FIELD_BLOCK:
		if (!pointer)
			break;
		json_object(json, field->key);
		write_struct(json, "head", field->head, pointer);
		write_elements(json, "list", field, pointer + field->elements_offset, pointer);
		json_end_object(json);
		break;
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): the tables bound the depth */
static void write_struct(struct json *json, const char *key, const struct field *fields,
			 const char *object)
{
	json_object(json, key);
	/* Which word is number 0 may differ in another version. */
	for (const struct field *field = fields; field->key; field++)
		if (field->kind == FIELD_WORD || !is_zero(object + field->offset, field->size))
			write_member(json, field, object);
	json_end_object(json);
}

void fields_write(struct out *out, const struct field *fields, const void *object)
{
	struct json json = { .out = out };

	write_struct(&json, NULL, fields, object);
	json_end_line(&json);
}
