// SPDX-License-Identifier: MIT
/* Turns HotSpot's compiled code into methods, and methods into names, files and lines. */
#include <stdio.h>
#include <string.h>

#include "hotspot.h"

#define MAX_SYMBOL 512
#define MAX_LINES 65536 /* a method's bytecode has at most as many bytes */
#define HAS_LINE_TABLE 1 /* in a ConstMethod's flags */
#define LONG_LINE_ENTRY 0xff
#define FIRST_VERSION_WITHOUT_ZEROS 20

/* UNSIGNED5: up to five bytes, of which only the last is below 192. Later versions add 1 to each. */
static uint32_t next_number(const struct hotspot_vm *vm, uint64_t *at)
{
	const uint32_t added = vm->version >= FIRST_VERSION_WITHOUT_ZEROS;
	uint32_t sum = 0, byte = 192;

	for (unsigned int i = 0; i < 5 && byte >= 192; i++) {
		byte = hotspot_u8(vm, (*at)++);
		sum += (byte - added) << 6 * i;
	}
	return sum;
}

static uint32_t next_change(const struct hotspot_vm *vm, uint64_t *at)
{
	const uint32_t zigzag = next_number(vm, at);

	return zigzag >> 1 ^ -(zigzag & 1);
}

uint64_t hotspot_bytecode(const struct hotspot_vm *vm, uint64_t method, uint32_t *length)
{
	const uint64_t body = hotspot_word(vm, method + vm->layout.method_body);

	*length = hotspot_u16(vm, body + vm->layout.body_length);
	return body ? body + vm->layout.body_size : 0;
}

/* The table follows the bytecode. It lists where lines start, each as a change, in any order. */
static uint32_t line_of(const struct hotspot_vm *vm, const struct hotspot_scope *scope)
{
	uint32_t length, start = 0, line = 0, best_start = 0, best = 0;
	const uint64_t bytecode = hotspot_bytecode(vm, scope->method, &length);
	const uint64_t flags = bytecode - vm->layout.body_size + vm->layout.body_flags;
	uint64_t at = bytecode + length;

	if (scope->index >= length || !(hotspot_u8(vm, flags) & HAS_LINE_TABLE))
		return 0;
	for (uint32_t i = 0, head; i < MAX_LINES && (head = hotspot_u8(vm, at++)); i++) {
		start += head == LONG_LINE_ENTRY ? next_change(vm, &at) : head >> 3;
		line += head == LONG_LINE_ENTRY ? next_change(vm, &at) : head & 7;
		if (start == scope->index)
			return line;
		if (start < scope->index && start >= best_start) {
			best_start = start;
			best = line;
		}
	}
	return best;
}

static bool read_symbol(const struct hotspot_vm *vm, uint64_t symbol, char text[MAX_SYMBOL])
{
	size_t length = hotspot_u16(vm, symbol + vm->layout.symbol_length);

	length = length < MAX_SYMBOL ? length : MAX_SYMBOL - 1;
	text[length] = '\0';
	return length &&
	       sym_memory_read(vm->memory, symbol + vm->layout.symbol_text, text, length) &&
	       strlen(text) == length;
}

/* The entries of a constant pool follow it. */
static bool read_constant(const struct hotspot_vm *vm, uint64_t pool, uint16_t index,
			  char text[MAX_SYMBOL])
{
	const uint64_t entry = pool + vm->layout.pool_size + index * sizeof(uint64_t);

	return index && read_symbol(vm, hotspot_word(vm, entry) & ~1ULL, text);
}

/* As "java.util.HashMap.get", in "java/util/HashMap.java". */
static bool name_scope(const struct hotspot_vm *vm, struct sym_image *image,
		       const struct hotspot_scope *scope, struct sym_frame *frame)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t body = hotspot_word(vm, scope->method + layout->method_body);
	const uint64_t pool = hotspot_word(vm, body + layout->body_pool);
	const uint64_t holder = hotspot_word(vm, pool + layout->pool_class);
	const uint64_t file_index =
		layout->pool_file ? pool + layout->pool_file : holder + layout->class_file;
	char type[MAX_SYMBOL], name[MAX_SYMBOL], file[MAX_SYMBOL], text[2 * MAX_SYMBOL];
	char *address;

	if (!read_symbol(vm, hotspot_word(vm, holder + layout->class_name), type) ||
	    !read_constant(vm, pool, hotspot_u16(vm, body + layout->body_name), name))
		return false;
	*frame = (struct sym_frame){ 0 };
	/* The name of a hidden class, such as a lambda's, ends in an address that differs in each run. */
	address = strstr(type, "+0x");
	if (address)
		*address = '\0';
	if (read_constant(vm, pool, hotspot_u16(vm, file_index), file)) {
		snprintf(text, sizeof(text), "%.*s%s", (int)(basename(type) - type), type, file);
		frame->line = line_of(vm, scope);
		frame->file = frame->line ? sym_keep(image, text) : NULL;
	}
	for (char *slash = type; (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(text, sizeof(text), "%s.%s", type, name);
	frame->function = sym_keep(image, text);
	return frame->function;
}

uint64_t hotspot_name(const struct hotspot_vm *vm, struct sym_image *image,
		      const struct hotspot_scope *scopes, size_t count)
{
	struct sym_frame frames[SYM_MAX_INLINED];

	for (size_t i = 0; i < count; i++)
		if (!name_scope(vm, image, &scopes[i], &frames[i]))
			return 0;
	return sym_add_source(image, frames, count);
}

/* The parts of an nmethod. From JDK 23 most lie outside it, and its members are offsets. */
struct parts {
	uint64_t start, pcs, pcs_end, scopes, metadata;
};

static struct parts parts_of(const struct hotspot_vm *vm, uint64_t code)
{
	const struct hotspot_layout *layout = &vm->layout;
	const uint64_t base =
		layout->code_immutable ? hotspot_word(vm, code + layout->code_immutable) : code;
	struct parts parts = { .pcs = base + hotspot_u32(vm, code + layout->code_pcs),
			       .pcs_end = base + hotspot_u32(vm, code + layout->code_pcs_end) };

	if (!layout->code_immutable) {
		parts.start = hotspot_word(vm, code + layout->blob_code);
		parts.scopes = hotspot_word(vm, code + layout->code_scopes);
		parts.metadata = code + hotspot_u32(vm, code + layout->code_metadata);
		return parts;
	}
	parts.start = code + hotspot_u32(vm, code + layout->blob_code);
	parts.scopes = parts.pcs_end;
	if (layout->blob_mutable)
		parts.metadata = hotspot_word(vm, code + layout->blob_mutable) +
				 hotspot_u32(vm, code + layout->blob_relocations);
	else
		parts.metadata = code + hotspot_u32(vm, code + layout->blob_data) +
				 hotspot_u16(vm, code + layout->code_metadata);
	return parts;
}

uint64_t hotspot_entry(const struct hotspot_vm *vm, uint64_t code)
{
	if (!vm->layout.code_immutable)
		return hotspot_word(vm, code + vm->layout.code_entry);
	return parts_of(vm, code).start + hotspot_u16(vm, code + vm->layout.code_entry);
}

/* The first PcDesc at or after @offset, or 0. Each describes the code that ends at it. */
static uint64_t find_description(const struct hotspot_vm *vm, const struct parts *parts,
				 int64_t offset)
{
	const uint64_t size = vm->layout.pc_size;
	const uint64_t count =
		size && parts->pcs < parts->pcs_end ? (parts->pcs_end - parts->pcs) / size : 0;
	uint64_t low = 0, high = count;

	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;

		if ((int32_t)hotspot_u32(vm, parts->pcs + middle * size + vm->layout.pc_offset) <
		    offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? parts->pcs + low * size : 0;
}

size_t hotspot_scopes(const struct hotspot_vm *vm, uint64_t code, uint64_t pc, bool is_return,
		      struct hotspot_scope scopes[SYM_MAX_INLINED], bool *is_listed)
{
	const struct parts parts = parts_of(vm, code);
	const int64_t offset = (int64_t)(pc - parts.start);
	const uint64_t description = find_description(vm, &parts, offset + !is_return);
	uint32_t scope = description ? hotspot_u32(vm, description + vm->layout.pc_scope) : 0;
	size_t count = 0;

	*is_listed = description && hotspot_u32(vm, description + vm->layout.pc_offset) == offset;
	/* A scope: where its caller's is, its method's number from 1, and its index from -1. */
	while (scope) {
		uint64_t at = parts.scopes + scope;
		const uint32_t caller = next_number(vm, &at), method = next_number(vm, &at);
		const uint32_t index = next_number(vm, &at);

		if (count == SYM_MAX_INLINED)
			memmove(scopes, scopes + 1, --count * sizeof(*scopes));
		scopes[count++] = (struct hotspot_scope){
			hotspot_word(vm, parts.metadata + (method - 1) * sizeof(uint64_t)),
			index ? index - 1 : 0
		};
		/* A caller's scope is written first, so a larger offset is damage. */
		scope = caller < scope ? caller : 0;
	}
	if (count && scopes[count - 1].method == hotspot_word(vm, code + vm->layout.code_method))
		return count;
	scopes[0] = (struct hotspot_scope){ hotspot_word(vm, code + vm->layout.code_method),
					    HOTSPOT_NO_INDEX };
	return 1;
}
