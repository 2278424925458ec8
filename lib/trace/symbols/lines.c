// SPDX-License-Identifier: MIT
/* Finds the source line of an address, and the calls inlined there, in DWARF. */
#include <dwarf.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define MAX_NESTING 128

static void add_ranges(struct sym_table *table, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;

	/* The linker leaves the code that it discarded at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end && end - start <= UINT32_MAX)
			sym_table_add(table, (struct sym_span){ start, dwarf_dieoffset(die),
								(uint32_t)(end - start), 0 });
}

void sym_cache_limit_dwarf(struct sym_cache *cache, uint64_t bytes)
{
	cache->max_dwarf = bytes;
}

/* libdw reads and unpacks every debug section as it opens a file. */
static Dwarf *open_dwarf(Elf *elf, uint64_t *room)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_strptr(elf, names, header.sh_name) :
					   NULL;
		GElf_Chdr packed;
		uint64_t size;

		if (!name || !strstr(name, "debug_"))
			continue;
		size = header.sh_size;
		if (size <= *room && header.sh_flags & SHF_COMPRESSED &&
		    gelf_getchdr(section, &packed))
			size = packed.ch_size;
		if (size > *room)
			return NULL;
		*room -= size;
	}
	return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
}

/* Not every compiler writes .debug_aranges, so the units are asked themselves. */
static void load_dwarf(struct sym_image *image)
{
	uint64_t room = image->cache->max_dwarf ? image->cache->max_dwarf : UINT64_MAX;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	image->dwarf_tried = true;
	image->dwarf = open_dwarf(image->debug.elf ? image->debug.elf : image->file.elf, &room);
	/* Left without its shared file, libdw would open whatever the image names. */
	if (!image->dwarf || !sym_find_shared_debug_file(image, image->dwarf))
		return;
	if (image->shared_debug.elf) {
		image->shared_dwarf = open_dwarf(image->shared_debug.elf, &room);
		if (!image->shared_dwarf)
			return;
		dwarf_setalt(image->dwarf, image->shared_dwarf);
	}
	while (!dwarf_get_units(image->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		if (die.addr)
			add_ranges(&image->units, &die);
	sym_table_sort(&image->units);
}

static bool may_hold_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

static void add_functions(struct sym_table *table, Dwarf_Die *unit)
{
	Dwarf_Die path[MAX_NESTING];
	int depth = dwarf_child(unit, &path[0]) ? -1 : 0;

	while (depth >= 0) {
		int tag = dwarf_tag(&path[depth]);

		if (tag == DW_TAG_subprogram)
			add_ranges(table, &path[depth]);
		if (depth + 1 < MAX_NESTING && may_hold_functions(tag) &&
		    !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
	sym_table_sort(table);
}

static bool find_function(struct sym_image *image, Dwarf_Die *unit, uint64_t address,
			  Dwarf_Die *function)
{
	Dwarf_Off offset = dwarf_dieoffset(unit);
	uint32_t id = intern_add(&image->functions, &offset, sizeof(offset));
	void **table = id ? sym_pointer(&image->functions, id) : NULL;
	const struct sym_span *span;

	if (table && !*table) {
		*table = calloc(1, sizeof(struct sym_table));
		if (*table)
			add_functions(*table, unit);
	}
	span = table && *table ? sym_table_find(*table, address) : NULL;
	return span && dwarf_offdie(image->dwarf, span->what, function);
}

/* Moves @scope to the call inlined in it at @address, through any blocks between them. */
static bool enter_inlined(Dwarf_Die *scope, uint64_t address)
{
	Dwarf_Die die;
	int end = dwarf_child(scope, &die);

	while (!end) {
		int tag = dwarf_tag(&die);

		if ((tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&die, address) <= 0) {
			end = dwarf_siblingof(&die, &die);
		} else if (tag == DW_TAG_lexical_block) {
			end = dwarf_child(&die, &die);
		} else {
			*scope = die;
			return true;
		}
	}
	return false;
}

static const char *name_of(struct sym_image *image, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *plain = sym_demangle(image, name);

	/* In C a linkage name is only an alias, such as glibc's __GI_ ones. */
	if (plain != name)
		return plain;
	plain = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_name, &attribute));
	return plain ? plain : name;
}

static const char *whole_path(struct sym_image *image, Dwarf_Die *unit, const char *file)
{
	Dwarf_Attribute attribute;
	const char *dir = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	char path[PATH_MAX];

	if (!file || file[0] == '/' || !dir || dir[0] != '/')
		return file;
	snprintf(path, sizeof(path), "%s/%s", dir, file);
	return sym_keep(image, path);
}

static void call_site(struct sym_image *image, Dwarf_Die *unit, Dwarf_Die *call,
		      struct sym_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return;
	frame->file = whole_path(image, unit, dwarf_filesrc(files, file, NULL, NULL));
	frame->line = (uint32_t)line;
}

size_t sym_lines(struct sym_image *image, uint64_t address,
		 struct sym_frame frames[SYM_MAX_INLINED])
{
	Dwarf_Die unit, scopes[SYM_MAX_INLINED + 1];
	const struct sym_span *span;
	Dwarf_Line *line;
	size_t count = 1;
	int number;

	if (!image->dwarf_tried)
		load_dwarf(image);
	span = sym_table_find(&image->units, address);
	if (!span || !dwarf_offdie(image->dwarf, span->what, &unit))
		return 1;
	line = dwarf_getsrc_die(&unit, address);
	if (line && !dwarf_lineno(line, &number) && number > 0) {
		frames[0].file = whole_path(image, &unit, dwarf_linesrc(line, NULL, NULL));
		frames[0].line = (uint32_t)number;
	}
	if (!find_function(image, &unit, address, &scopes[0]))
		return 1;
	for (;; count++) {
		scopes[count] = scopes[count - 1];
		if (!enter_inlined(&scopes[count], address))
			break;
		if (count == SYM_MAX_INLINED) {
			frames[0] = (struct sym_frame){ 0 };
			call_site(image, &unit, &scopes[count], &frames[0]);
			break;
		}
	}
	for (size_t i = 0; i < count; i++) {
		if (i) {
			frames[i] = (struct sym_frame){ 0 };
			call_site(image, &unit, &scopes[count - i], &frames[i]);
		}
		frames[i].function = name_of(image, &scopes[count - 1 - i]);
	}
	return count;
}

void sym_lines_unload(struct sym_image *image)
{
	for (uint32_t id = 1; id <= image->functions.count; id++) {
		struct sym_table *table = *sym_pointer(&image->functions, id);

		if (table)
			sym_table_free(table);
		free(table);
	}
	intern_free(&image->functions);
	sym_table_free(&image->units);
	dwarf_end(image->dwarf);
	dwarf_end(image->shared_dwarf);
	sym_elf_close(&image->shared_debug);
	image->dwarf = NULL;
	image->shared_dwarf = NULL;
	image->dwarf_tried = false;
}
