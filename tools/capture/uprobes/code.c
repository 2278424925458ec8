// SPDX-License-Identifier: MIT
/* Looks addresses up in a file's segments, sections, symbols and unwind tables. */
#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "capture/uprobes/code.h"

bool code_section(const struct code *code, const char *name, struct range *range)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(code->elf, &names))
		return false;
	for (Elf_Scn *at = NULL; (at = elf_nextscn(code->elf, at));) {
		const char *own = gelf_getshdr(at, &header) ?
					  elf_strptr(code->elf, names, header.sh_name) :
					  NULL;

		if (own && strcmp(own, name) == 0) {
			range->start = header.sh_addr + code->bias;
			range->end = range->start + header.sh_size;
			return true;
		}
	}
	return false;
}

const uint8_t *code_bytes(const struct code *code, uint64_t address, size_t *size, uint64_t *offset)
{
	size_t file_size = 0;
	const uint8_t *file = (const uint8_t *)elf_rawfile(code->elf, &file_size);
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(code->elf, i, &segment); i++) {
		const uint64_t inside = address - code->bias - segment.p_vaddr;
		const uint64_t at = segment.p_offset + inside;

		if (segment.p_type != PT_LOAD || inside >= segment.p_filesz || at >= file_size)
			continue;
		*size = segment.p_filesz - inside < file_size - at ? segment.p_filesz - inside :
								     file_size - at;
		if (offset)
			*offset = at;
		return file + at;
	}
	return NULL;
}

static bool has_shadow_stack(const struct code *code)
{
	static const uint32_t heading[] = { GNU_PROPERTY_X86_FEATURE_1_AND, sizeof(uint32_t) };
	const uint8_t *note, *property;
	struct range range;
	size_t size;

	if (!code_section(code, ".note.gnu.property", &range) ||
	    !(note = code_bytes(code, range.start, &size, NULL)) || size <= range.end - range.start)
		return false;
	property = memmem(note, range.end - range.start, heading, sizeof(heading));
	return property && property[sizeof(heading)] & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
}

bool code_open(struct code *code, Dwfl_Module *module)
{
	struct range unused;
	GElf_Ehdr header;
	bool go;

	*code = (struct code){ .module = module };
	code->elf = dwfl_module_getelf(module, &code->bias);
	if (!gelf_getehdr(code->elf, &header))
		return false;
	/* These outlast stripping. */
	go = code_section(code, ".note.go.buildid", &unused) ||
	     code_section(code, ".go.buildinfo", &unused);
	code->rules = convention_of(header.e_machine, go);
	code->has_landing_pads = go || code_section(code, ".gcc_except_table", &unused);
	code->has_shadow_stack = has_shadow_stack(code);
	return code->rules;
}

bool code_is_plt(const struct code *code, uint64_t address)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct range range;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (code_section(code, names[i], &range) && range_has(range, address))
			return true;
	return false;
}

struct range code_function_at(const struct code *code, uint64_t address)
{
	GElf_Off inside;
	GElf_Sym symbol;

	if (!dwfl_module_addrinfo(code->module, address, &inside, &symbol, NULL, NULL, NULL) ||
	    GELF_ST_TYPE(symbol.st_info) != STT_FUNC || inside >= symbol.st_size)
		return (struct range){ 0, 0 };
	return (struct range){ address - inside, address - inside + symbol.st_size };
}

static Dwarf_Frame *find_frame(const struct code *code, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	Dwarf_CFI *table = dwfl_module_eh_cfi(code->module, &bias);

	if (table && !dwarf_cfi_addrframe(table, address - bias, &frame))
		return frame;
	table = dwfl_module_dwarf_cfi(code->module, &bias);
	return table && !dwarf_cfi_addrframe(table, address - bias, &frame) ? frame : NULL;
}

enum frame_state code_frame_at(const struct code *code, uint64_t address)
{
	Dwarf_Frame *frame = find_frame(code, address);
	enum frame_state state = FRAME_UNKNOWN;
	Dwarf_Op *rule;
	size_t count;

	if (frame && !dwarf_frame_cfa(frame, &rule, &count) && count == 1 &&
	    rule->atom == DW_OP_bregx) {
		const bool from_sp =
			register_by_number(code->rules, rule->number) == code->rules->sp;

		state = from_sp && rule->number2 == code->rules->popped ? FRAME_ABSENT :
									  FRAME_PRESENT;
	}
	free(frame);
	return state;
}
