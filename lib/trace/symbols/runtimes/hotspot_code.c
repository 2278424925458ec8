// SPDX-License-Identifier: MIT
/* Finds what lies at an address in HotSpot's code cache. */
#include <stdlib.h>
#include <string.h>

#include "hotspot.h"

#define FREE_SEGMENT 0xff
#define MAX_MAP_HOPS 1024

void hotspot_read_heaps(struct hotspot *jvm)
{
	const struct hotspot_vm *vm = &jvm->vm;
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t array = hotspot_word(vm, layout->heaps);
	const uint64_t list = hotspot_word(vm, array + layout->array_data);
	const uint32_t count = hotspot_u32(vm, array + layout->array_length);

	for (jvm->heap_count = 0; jvm->heap_count < count && jvm->heap_count < HOTSPOT_MAX_HEAPS;) {
		const uint64_t heap = hotspot_word(vm, list + jvm->heap_count * sizeof(uint64_t));

		jvm->heaps[jvm->heap_count++] = (struct hotspot_heap){
			hotspot_word(vm, heap + layout->heap_memory + layout->space_low),
			hotspot_word(vm, heap + layout->heap_memory + layout->space_high),
			hotspot_word(vm, heap + layout->heap_map + layout->space_low),
			hotspot_u32(vm, heap + layout->heap_shift) % 32,
		};
	}
}

const struct hotspot_heap *hotspot_heap_of(const struct hotspot *jvm, uint64_t address)
{
	for (size_t i = 0; i < jvm->heap_count; i++)
		if (address >= jvm->heaps[i].low && address < jvm->heaps[i].high)
			return &jvm->heaps[i];
	return NULL;
}

/* A heap's map says for each segment how many to go back, towards the first of its block. */
static uint64_t find_blob(const struct hotspot_vm *vm, const struct hotspot_heap *heap,
			  uint64_t address)
{
	uint64_t segment = (address - heap->low) >> heap->shift, block;
	uint8_t back = 1;

	for (size_t hops = 0; back; segment -= back)
		if (!sym_memory_read(vm->memory, heap->map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment || ++hops > MAX_MAP_HOPS)
			return 0;
	block = heap->low + (segment << heap->shift);
	return hotspot_u8(vm, block + vm->layout.block_used) ? block + vm->layout.block_size : 0;
}

/* call with an offset, or through a register */
static bool is_after_call(const struct hotspot_vm *vm, uint64_t pc)
{
	return hotspot_u8(vm, pc - 5) == 0xe8 || (hotspot_u16(vm, pc - 2) & 0xf8ff) == 0xd0ff;
}

static void describe_compiled(struct hotspot *jvm, struct hotspot_site *site, uint64_t pc,
			      bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	struct hotspot_scope scopes[SYM_MAX_INLINED];
	bool is_listed;
	const size_t count = hotspot_scopes(vm, site->blob, pc, is_return, scopes, &is_listed);

	site->kind = SITE_COMPILED;
	site->offset = hotspot_name(vm, jvm->image, scopes, count);
	site->past_entry = (int64_t)(pc - hotspot_entry(vm, site->blob));
	site->is_deoptimized =
		is_return && !is_listed &&
		pc >= site->blob + hotspot_u32(vm, site->blob + vm->layout.code_stubs);
	site->original_pc = hotspot_u32(vm, site->blob + vm->layout.code_original_pc);
	site->follows_call |= site->is_deoptimized;
}

static void describe(struct hotspot *jvm, struct hotspot_site *site, uint64_t pc, bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	char name[64];

	sym_memory_string(vm->memory, hotspot_word(vm, site->blob + vm->layout.blob_name), name,
			  sizeof(name));
	sym_memory_read(vm->memory, pc, site->code, sizeof(site->code));
	site->frame_bytes = hotspot_u32(vm, site->blob + vm->layout.blob_frame_size);
	site->frame_bytes =
		(int32_t)site->frame_bytes > 0 ? site->frame_bytes * sizeof(uint64_t) : 0;
	site->follows_call = is_after_call(vm, pc);
	site->past_entry = INT64_MAX;
	if (!strcmp(name, "nmethod") || !strcmp(name, "native nmethod")) {
		describe_compiled(jvm, site, pc, is_return);
	} else if (name[0]) {
		const char *shown = pc == jvm->call_stub_return ? "call_stub" : name;

		site->kind = strcmp(name, "Interpreter") ? SITE_STUB : SITE_INTERPRETER;
		site->follows_call |= site->kind == SITE_INTERPRETER;
		site->offset =
			sym_add_source(jvm->image, &(struct sym_frame){ .function = shown }, 1);
	}
}

/* Code is freed and other code takes its place, so each batch of samples checks anew. */
const struct hotspot_site *hotspot_site_at(struct hotspot *jvm, uint64_t pc, bool is_return)
{
	const struct hotspot_vm *vm = &jvm->vm;
	const struct hotspot_heap *heap = hotspot_heap_of(jvm, pc);
	const uint64_t key = 2 * pc + is_return;
	struct hotspot_site *site = heap ? map_get(&jvm->sites, key) : NULL;
	uint64_t blob;
	uint32_t id;

	if (!heap || (site && site->checked_at >= vm->memory->time))
		return site && site->kind ? site : NULL;
	if (!site) {
		site = calloc(1, sizeof(*site));
		if (!site || map_put(&jvm->sites, key, site)) {
			free(site);
			return NULL;
		}
	}
	blob = find_blob(vm, heap, pc);
	id = blob ? hotspot_u32(vm, blob + vm->layout.code_id) : 0;
	/* If nothing is there now, the code or its process has gone since the sample. */
	if (blob && (blob != site->blob || id != site->id)) {
		*site = (struct hotspot_site){ .blob = blob, .id = id };
		describe(jvm, site, pc, is_return);
	}
	site->checked_at = monotonic_ns();
	return site->kind ? site : NULL;
}
