/* SPDX-License-Identifier: MIT */
/* What the files of the HotSpot runtime share. */
#ifndef ETAP_SYMBOLS_HOTSPOT_H
#define ETAP_SYMBOLS_HOTSPOT_H

#include "runtime.h"
#include "trace/map.h"

/*
 * What is taken from the JVM's own tables: a member's offset, a static member's address, or a
 * type's size. Each has the names that it has had. An OPTIONAL one is 0 in versions that lack it.
 */
#define HOTSPOT_LAYOUT(NEEDED, OPTIONAL)                                                          \
	NEEDED(version, "Abstract_VM_Version::_vm_major_version")                                 \
	NEEDED(call_stub_return, "StubRoutines::_call_stub_return_address")                       \
	NEEDED(heaps, "CodeCache::_heaps")                                                        \
	NEEDED(array_length, "GrowableArrayBase::_len", "GenericGrowableArray::_len")             \
	NEEDED(array_data, "GrowableArray<int>::_data")                                           \
	NEEDED(heap_memory, "CodeHeap::_memory")                                                  \
	NEEDED(heap_map, "CodeHeap::_segmap")                                                     \
	NEEDED(heap_shift, "CodeHeap::_log2_segment_size")                                        \
	NEEDED(space_low, "VirtualSpace::_low_boundary")                                          \
	NEEDED(space_high, "VirtualSpace::_high_boundary")                                        \
	NEEDED(block_size, "HeapBlock")                                                           \
	NEEDED(block_used, "HeapBlock::Header::_used")                                            \
	NEEDED(blob_name, "CodeBlob::_name")                                                      \
	NEEDED(blob_frame_size, "CodeBlob::_frame_size")                                          \
	NEEDED(blob_data, "CodeBlob::_data_offset")                                               \
	NEEDED(blob_code, "CodeBlob::_code_begin", "CodeBlob::_code_offset")                      \
	OPTIONAL(blob_mutable, "CodeBlob::_mutable_data")                                         \
	OPTIONAL(blob_relocations, "CodeBlob::_relocation_size")                                  \
	NEEDED(code_method, "nmethod::_method", "CompiledMethod::_method")                        \
	NEEDED(code_id, "nmethod::_compile_id")                                                   \
	NEEDED(code_entry, "nmethod::_verified_entry_point", "nmethod::_verified_entry_offset")   \
	NEEDED(code_stubs, "nmethod::_stub_offset")                                               \
	NEEDED(code_original_pc, "nmethod::_orig_pc_offset")                                      \
	NEEDED(code_pcs, "nmethod::_scopes_pcs_offset")                                           \
	NEEDED(code_pcs_end, "nmethod::_scopes_data_offset", "nmethod::_dependencies_offset")     \
	NEEDED(code_scopes, "nmethod::_scopes_data_offset", "CompiledMethod::_scopes_data_begin") \
	NEEDED(code_metadata, "nmethod::_metadata_offset", "CodeBlob::_mutable_data")             \
	OPTIONAL(code_immutable, "nmethod::_immutable_data")                                      \
	NEEDED(pc_size, "PcDesc")                                                                 \
	NEEDED(pc_offset, "PcDesc::_pc_offset")                                                   \
	NEEDED(pc_scope, "PcDesc::_scope_decode_offset")                                          \
	NEEDED(method_body, "Method::_constMethod")                                               \
	NEEDED(body_size, "ConstMethod")                                                          \
	NEEDED(body_pool, "ConstMethod::_constants")                                              \
	NEEDED(body_flags, "ConstMethod::_flags", "ConstMethod::_flags._flags")                   \
	NEEDED(body_length, "ConstMethod::_code_size")                                            \
	NEEDED(body_name, "ConstMethod::_name_index")                                             \
	NEEDED(pool_size, "ConstantPool")                                                         \
	NEEDED(pool_class, "ConstantPool::_pool_holder")                                          \
	OPTIONAL(pool_file, "ConstantPool::_source_file_name_index")                              \
	OPTIONAL(class_file, "InstanceKlass::_source_file_name_index")                            \
	NEEDED(class_name, "Klass::_name")                                                        \
	NEEDED(symbol_length, "Symbol::_length")                                                  \
	NEEDED(symbol_text, "Symbol::_body", "Symbol::_body[0]")

#define HOTSPOT_MEMBER(member, ...) uint64_t member;

struct hotspot_layout {
	HOTSPOT_LAYOUT(HOTSPOT_MEMBER, HOTSPOT_MEMBER)
};

#define HOTSPOT_EXPORTS 11
#define HOTSPOT_MAX_HEAPS 8

/* One JVM, during one walk. */
struct hotspot_vm {
	struct hotspot_layout layout;
	unsigned int version;
	struct sym_memory *memory;
};

struct hotspot_heap {
	uint64_t low, high, map;
	unsigned int shift;
};

enum hotspot_site_kind {
	SITE_NONE,
	SITE_INTERPRETER,
	SITE_COMPILED,
	SITE_STUB,
};

/* What is known of one address in the code cache. */
struct hotspot_site {
	enum hotspot_site_kind kind;
	uint64_t blob, checked_at;
	uint32_t id; /* of the compilation */
	uint32_t frame_bytes;
	uint64_t offset; /* of its name, in the image */
	bool follows_call;
	bool is_deoptimized; /* it is a handler's; the true one is this far into the frame: */
	uint32_t original_pc;
	uint8_t code[12]; /* the instructions there */
	int64_t past_entry;
};

struct hotspot {
	struct hotspot_vm vm;
	uint64_t exports[HOTSPOT_EXPORTS];
	bool has_layout;
	char lack[128]; /* why it has no frames at all, or "" */
	struct hotspot_heap heaps[HOTSPOT_MAX_HEAPS];
	size_t heap_count;
	uint64_t call_stub_return; /* 0 until the JVM has started */
	uint64_t tried_at; /* when that was last looked at */
	int error; /* of that look */

	struct map sites; /* by twice the address, plus 1 for a return address */
	struct intern
		interpreted; /* a method and a pointer into its bytecode -> offset in @image */
	struct sym_image *image;
	uint64_t generation; /* the cache's, in which those three are valid */
	uint64_t forget_at; /* when @interpreted is emptied */
};

static inline uint64_t hotspot_word(const struct hotspot_vm *vm, uint64_t address)
{
	return sym_memory_number(vm->memory, address, sizeof(uint64_t));
}

static inline uint32_t hotspot_u32(const struct hotspot_vm *vm, uint64_t address)
{
	return (uint32_t)sym_memory_number(vm->memory, address, sizeof(uint32_t));
}

static inline uint16_t hotspot_u16(const struct hotspot_vm *vm, uint64_t address)
{
	return (uint16_t)sym_memory_number(vm->memory, address, sizeof(uint16_t));
}

static inline uint8_t hotspot_u8(const struct hotspot_vm *vm, uint64_t address)
{
	return (uint8_t)sym_memory_number(vm->memory, address, sizeof(uint8_t));
}

/* ---- hotspot_layout.c ---- */

/* Finds the symbols that lead to the tables. */
void hotspot_find_tables(const struct sym_image *image, uint64_t bias,
			 uint64_t exports[HOTSPOT_EXPORTS]);
/* False while the tables cannot be read. *@missing is the first name that they lack, or NULL. */
bool hotspot_read_layout(struct hotspot_vm *vm, const uint64_t exports[HOTSPOT_EXPORTS],
			 const char **missing);

/* ---- hotspot_code.c ---- */

void hotspot_read_heaps(struct hotspot *jvm);
/* NULL outside the code cache. */
const struct hotspot_heap *hotspot_heap_of(const struct hotspot *jvm, uint64_t address);
/* NULL if no code is known there. */
const struct hotspot_site *hotspot_site_at(struct hotspot *jvm, uint64_t pc, bool is_return);

/* ---- hotspot_methods.c ---- */

#define HOTSPOT_NO_INDEX UINT32_MAX

/* A method, and an index into its bytecode. */
struct hotspot_scope {
	uint64_t method;
	uint32_t index;
};

/* Where a method's bytecode starts, and how long it is. */
uint64_t hotspot_bytecode(const struct hotspot_vm *vm, uint64_t method, uint32_t *length);
/* Where the compiled method @code starts to build its frame. */
uint64_t hotspot_entry(const struct hotspot_vm *vm, uint64_t code);
/*
 * What @pc in the compiled method @code stands for, innermost first; returns how many, at least 1.
 * *@is_listed tells whether the JVM describes this very address, as it does each return address.
 */
size_t hotspot_scopes(const struct hotspot_vm *vm, uint64_t code, uint64_t pc, bool is_return,
		      struct hotspot_scope scopes[SYM_MAX_INLINED], bool *is_listed);
/* Returns their offset in @image, or 0 if one is no method. */
uint64_t hotspot_name(const struct hotspot_vm *vm, struct sym_image *image,
		      const struct hotspot_scope *scopes, size_t count);

#endif
