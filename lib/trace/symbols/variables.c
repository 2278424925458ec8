// SPDX-License-Identifier: MIT
/* Names the variable at an address. Few are asked for, so no index is kept. */
#include "internal.h"

static const char *search(Elf *elf, const char *section_name, uint64_t address, uint64_t *offset)
{
	GElf_Shdr header;
	Elf_Scn *section = sym_elf_section(elf, section_name, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		*offset = address - symbol.st_value;
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && *offset < symbol.st_size)
			return elf_strptr(elf, header.sh_link, symbol.st_name);
	}
	return NULL;
}

const char *sym_variable(struct sym_image *image, uint64_t address, uint64_t *offset)
{
	struct sym_frame frames[SYM_MAX_INLINED];
	const char *name;

	if (!image->file.elf || !image->segment_count || !sym_image_intact(image))
		return NULL;
	/* Naming any place finds the debug file. */
	sym_name((struct sym_place){ image, image->segments[0].offset }, SYM_FUNCTIONS, frames);
	name = search(image->debug.elf, ".symtab", address, offset);
	name = name ?: search(image->file.elf, ".symtab", address, offset);
	name = name ?: search(image->file.elf, ".dynsym", address, offset);
	return sym_demangle(image, name);
}
