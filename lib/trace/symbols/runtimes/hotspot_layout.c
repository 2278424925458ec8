// SPDX-License-Identifier: MIT
/* Reads the tables in which HotSpot describes its own structs for debuggers. */
#include <stdio.h>
#include <string.h>

#include "hotspot.h"

#define MAX_ROWS 10000 /* ten times as many as there are */
#define MAX_NAME 96
#define MAX_NAMES 2

/* The tables describe their own rows too. */
enum export {
	MEMBERS,
	MEMBER_STRIDE,
	MEMBER_TYPE,
	MEMBER_NAME,
	MEMBER_IS_STATIC,
	MEMBER_OFFSET,
	MEMBER_ADDRESS,
	TYPES,
	TYPE_STRIDE,
	TYPE_NAME,
	TYPE_SIZE,
};

static const char *const export_names[HOTSPOT_EXPORTS] = {
	[MEMBERS] = "gHotSpotVMStructs",
	[MEMBER_STRIDE] = "gHotSpotVMStructEntryArrayStride",
	[MEMBER_TYPE] = "gHotSpotVMStructEntryTypeNameOffset",
	[MEMBER_NAME] = "gHotSpotVMStructEntryFieldNameOffset",
	[MEMBER_IS_STATIC] = "gHotSpotVMStructEntryIsStaticOffset",
	[MEMBER_OFFSET] = "gHotSpotVMStructEntryOffsetOffset",
	[MEMBER_ADDRESS] = "gHotSpotVMStructEntryAddressOffset",
	[TYPES] = "gHotSpotVMTypes",
	[TYPE_STRIDE] = "gHotSpotVMTypeEntryArrayStride",
	[TYPE_NAME] = "gHotSpotVMTypeEntryTypeNameOffset",
	[TYPE_SIZE] = "gHotSpotVMTypeEntrySizeOffset",
};

#define NEEDED(member, ...) { offsetof(struct hotspot_layout, member), true, { __VA_ARGS__ } },
#define OPTIONAL(member, ...) { offsetof(struct hotspot_layout, member), false, { __VA_ARGS__ } },

static const struct wanted {
	size_t offset;
	bool is_needed;
	const char *names[MAX_NAMES];
} wanted[] = { HOTSPOT_LAYOUT(NEEDED, OPTIONAL) };

void hotspot_find_tables(const struct sym_image *image, uint64_t bias,
			 uint64_t exports[HOTSPOT_EXPORTS])
{
	sym_find_exports(image, export_names, HOTSPOT_EXPORTS, exports);
	for (size_t i = 0; i < HOTSPOT_EXPORTS; i++)
		exports[i] += exports[i] ? bias : 0;
}

static bool read_name(const struct hotspot_vm *vm, uint64_t pointer, char name[MAX_NAME])
{
	sym_memory_string(vm->memory, hotspot_word(vm, pointer), name, MAX_NAME);
	return name[0];
}

static void keep(struct intern *values, const char *name, uint64_t value)
{
	const uint32_t id = intern_string(values, name);

	if (id)
		*intern_value(values, id) = value;
}

static void read_tables(const struct hotspot_vm *vm, const uint64_t *at, struct intern *values)
{
	char type[MAX_NAME], member[MAX_NAME], name[2 * MAX_NAME + 2];
	uint64_t row = at[MEMBERS];

	for (size_t i = 0; i < MAX_ROWS && read_name(vm, row + at[MEMBER_TYPE], type); i++) {
		const bool is_static = hotspot_u32(vm, row + at[MEMBER_IS_STATIC]);

		read_name(vm, row + at[MEMBER_NAME], member);
		snprintf(name, sizeof(name), "%s::%s", type, member);
		keep(values, name,
		     hotspot_word(vm, row + at[is_static ? MEMBER_ADDRESS : MEMBER_OFFSET]));
		row += at[MEMBER_STRIDE];
	}
	row = at[TYPES];
	for (size_t i = 0; i < MAX_ROWS && read_name(vm, row + at[TYPE_NAME], type); i++) {
		keep(values, type, hotspot_word(vm, row + at[TYPE_SIZE]));
		row += at[TYPE_STRIDE];
	}
}

static bool take(struct hotspot_layout *layout, const struct intern *values,
		 const struct wanted *member)
{
	for (size_t i = 0; i < MAX_NAMES && member->names[i]; i++) {
		const uint32_t id = intern_find(values, member->names[i], strlen(member->names[i]));

		if (id) {
			memcpy((char *)layout + member->offset, intern_value(values, id),
			       sizeof(uint64_t));
			return true;
		}
	}
	return false;
}

bool hotspot_read_layout(struct hotspot_vm *vm, const uint64_t exports[HOTSPOT_EXPORTS],
			 const char **missing)
{
	struct intern values = { 0 };
	uint64_t at[HOTSPOT_EXPORTS];

	for (size_t i = 0; i < HOTSPOT_EXPORTS; i++)
		at[i] = hotspot_word(vm, exports[i]);
	/* The library's constructors fill these in. */
	if (!at[MEMBER_STRIDE] || !at[TYPE_STRIDE])
		return false;
	vm->memory->error = 0;
	read_tables(vm, at, &values);
	*missing = NULL;
	for (size_t i = 0; i < sizeof(wanted) / sizeof(*wanted); i++)
		if (!take(&vm->layout, &values, &wanted[i]) && wanted[i].is_needed && !*missing)
			*missing = wanted[i].names[0];
	intern_free(&values);
	return !vm->memory->error;
}
