// SPDX-License-Identifier: MIT
/*
 * Boils libdw's call frame information for one address down to a small rule, and keeps that.
 * libdw interprets a function's whole table for each question, which is too slow for each sample.
 */
#include <dwarf.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define MAX_TABLE_BYTES (24 << 20) /* of unwind tables in memory, before all are dropped */
#define MAX_ADDRESSES 100000 /* of one image with a rule, before all are dropped */
#define MAX_RULES 100000
#define ENTRY_CODE_SIZE 128

#if defined(__aarch64__)
#define NATIVE EM_AARCH64
#define COMPAT EM_NONE
static const struct sym_machine native = { 8, 31, 29, 31, true }, compat = { 0 };
#else
#define NATIVE EM_X86_64
#define COMPAT EM_386
static const struct sym_machine native = { 8, 7, 6, 16, false }, compat = { 4, 4, 5, 8, false };
#endif

const struct sym_machine *sym_machine(bool is_compat)
{
	return is_compat ? &compat : &native;
}

/* The x86 linkers' rule for call stubs: sp + N, and a word more in the last bytes of a stub. */
static bool compile_stub(const Dwarf_Op *ops, size_t count, uint64_t address,
			 struct sym_value *value)
{
	if (count != 9 || ops[2].atom != DW_OP_lit15 || ops[3].atom != DW_OP_and ||
	    ops[5].atom != DW_OP_ge || ops[7].atom != DW_OP_shl || ops[8].atom != DW_OP_plus ||
	    (ops[6].atom != DW_OP_lit2 && ops[6].atom != DW_OP_lit3))
		return false;
	if ((int)(address & 15) >= ops[4].atom - DW_OP_lit0)
		value->offset += ops[6].atom == DW_OP_lit3 ? 8 : 4;
	return true;
}

/* Knows the expressions that compilers and linkers write; @located: it gives the value's address. */
static bool compile(const Dwarf_Op *ops, size_t count, bool located, uint64_t address,
		    struct sym_value *value)
{
	bool has_base = false;

	for (size_t i = 0; i < count; i++) {
		unsigned int atom = ops[i].atom;
		uint64_t base = SYM_BASE_CFA, offset = 0;

		if (atom == DW_OP_bregx || atom == DW_OP_regx) {
			base = ops[i].number;
			offset = atom == DW_OP_bregx ? ops[i].number2 : 0;
			located = located && atom == DW_OP_bregx;
		} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
			base = atom - DW_OP_breg0;
			offset = ops[i].number;
		} else if (atom == DW_OP_plus_uconst && !value->load) {
			value->offset =
				(int32_t)((uint32_t)value->offset + (uint32_t)ops[i].number);
			continue;
		} else if (atom == DW_OP_plus_uconst && !located && !value->add &&
			   ops[i].number <= UINT8_MAX) {
			value->add = (uint8_t)ops[i].number;
			continue;
		} else if (atom == DW_OP_deref && !value->load) {
			value->load = true;
			continue;
		} else if (atom == DW_OP_stack_value) {
			located = false;
			continue;
		} else if (atom != DW_OP_call_frame_cfa) {
			return false;
		}
		if (value->load || (base >= SYM_REGISTERS && atom != DW_OP_call_frame_cfa))
			return false;
		value->base = (uint8_t)base;
		value->offset = (int32_t)offset;
		has_base = true;
		if (!i && compile_stub(ops, count, address, value))
			return true;
	}
	if (located && value->load)
		return false;
	value->load |= located;
	return has_base;
}

static enum sym_rule_kind compile_frame(Dwarf_Frame *frame, const struct sym_machine *machine,
					uint64_t address, struct sym_rule *rule)
{
	Dwarf_Op room[3], *ops;
	bool signal = false;
	int link = dwarf_frame_info(frame, NULL, NULL, &signal);
	size_t count;

	if (link < 0 || dwarf_frame_register(frame, link, room, &ops, &count))
		return SYM_RULE_NONE;
	if (!count && ops)
		return SYM_RULE_ROOT;
	if (!count && machine->link_register && link < SYM_REGISTERS)
		rule->pc.base = (uint8_t)link;
	else if (!compile(ops, count, true, address, &rule->pc))
		return SYM_RULE_NONE;
	if (dwarf_frame_cfa(frame, &ops, &count) ||
	    !compile(ops, count, false, address, &rule->cfa) || rule->cfa.base == SYM_BASE_CFA)
		return SYM_RULE_NONE;
	for (uint8_t i = 0; i < machine->registers; i++) {
		struct sym_value value = { .target = i };

		if (i != machine->sp && !dwarf_frame_register(frame, i, room, &ops, &count) &&
		    compile(ops, count, true, address, &value))
			rule->saved[rule->count++] = value;
	}
	return signal ? SYM_RULE_SIGNAL : SYM_RULE_CALL;
}

static void drop_table(struct sym_image *image)
{
	dwarf_cfi_end(image->cfi);
	sym_table_free(&image->go_cfi.functions);
	elf_end(image->cfi_elf);
	image->cache->cfi_bytes -= image->cfi_bytes;
	image->cfi = NULL;
	image->cfi_elf = NULL;
	image->cfi_bytes = 0;
	image->cfi_tried = false;
}

void sym_cfi_unload(struct sym_image *image)
{
	if (image->cfi_tried)
		drop_table(image);
	intern_free(&image->rules);
}

static void load_table(struct sym_image *image)
{
	struct sym_cache *cache = image->cache;
	GElf_Shdr header;
	size_t size = sym_elf_section(image->file.elf, ".eh_frame", &header) ? header.sh_size : 0;

	/* One table alone may be larger than the limit, though not without bounds. */
	for (uint32_t id = 1; cache->cfi_bytes > MAX_TABLE_BYTES && id <= cache->images.count;
	     id++) {
		struct sym_image *other = *sym_pointer(&cache->images, id);

		if (other && other->cfi_bytes)
			drop_table(other);
	}
	image->cfi_tried = true;
	if (size > 4UL * MAX_TABLE_BYTES || !sym_image_intact(image))
		return;
	/* A handle of its own, so that ending it gives the table's memory back. */
	image->cfi_elf = elf_begin(image->file.fd, ELF_C_READ, NULL);
	image->cfi = dwarf_getcfi_elf(image->cfi_elf);
	if (sym_go_read(&image->go_cfi, image->cfi_elf))
		size += image->go_cfi.size;
	image->cfi_bytes = size;
	cache->cfi_bytes += size;
}

static uint32_t make_rule(struct sym_place place, const struct sym_machine *machine)
{
	struct sym_image *image = place.image;
	struct intern *rules = &image->cache->rules;
	struct sym_rule rule = { 0 };
	Dwarf_Frame *frame = NULL;
	uint64_t address = 0;
	size_t size;

	if (!image->cfi_tried)
		load_table(image);
	if (sym_image_address(image, place.offset, &address) &&
	    sym_table_find(&image->go_cfi.functions, address))
		rule.kind = (uint16_t)sym_go_rule(&image->go_cfi, machine, address, &rule);
	else if (address && image->cfi && !dwarf_cfi_addrframe(image->cfi, address, &frame))
		rule.kind = (uint16_t)compile_frame(frame, machine, address, &rule);
	else if (image->entry && address - image->entry < ENTRY_CODE_SIZE)
		rule.kind = SYM_RULE_ROOT; /* the dynamic loader's entry has no table */
	free(frame);
	size = offsetof(struct sym_rule, saved) + rule.count * sizeof(*rule.saved);
	return rules->count < MAX_RULES ? intern_add(rules, &rule, size) :
					  intern_find(rules, &rule, size);
}

const struct sym_rule *sym_rule_at(struct sym_place place, const struct sym_machine *machine)
{
	struct sym_image *image = place.image;
	const struct sym_rule *rule;
	uint64_t *number;
	uint32_t id;

	if (!image->file.elf || image->machine != (machine == &native ? NATIVE : COMPAT))
		return NULL;
	if (image->rules.count >= MAX_ADDRESSES)
		intern_free(&image->rules);
	id = intern_add(&image->rules, &place.offset, sizeof(place.offset));
	if (!id)
		return NULL;
	number = intern_value(&image->rules, id);
	if (!*number)
		*number = make_rule(place, machine);
	if (!*number)
		return NULL;
	rule = intern_key(&image->cache->rules, (uint32_t)*number);
	return rule->kind == SYM_RULE_NONE ? NULL : rule;
}
