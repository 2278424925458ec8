// SPDX-License-Identifier: MIT
/* Names a place from the image's symbol tables, and demangles C++ and Rust names. */
#include <libiberty/demangle.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "trace/map.h"

/* Several times the largest browser's. */
#define MAX_PACKED_SYMBOLS_BYTES (256 << 20)
/* Compilers align functions to this, so a smaller gap between two holds no code. */
#define FUNCTION_ALIGNMENT 16

const char *sym_keep(struct sym_image *image, const char *text)
{
	uint32_t id = intern_string(&image->names, text);

	return id ? intern_key(&image->names, id) : NULL;
}

const char *sym_demangle(struct sym_image *image, const char *name)
{
	const char *kept;
	char *plain;

	if (!name || name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return name;
	plain = cplus_demangle(name, DMGL_AUTO);
	kept = plain ? sym_keep(image, plain) : NULL;
	free(plain);
	return kept ? kept : name;
}

/* Hand-written code often has no size; it then ends with its section, if not before. */
static bool add_section_end(struct sym_table *table, Elf *elf, size_t index)
{
	GElf_Shdr header;

	return gelf_getshdr(elf_getscn(elf, index), &header) &&
	       !sym_table_add(table, (struct sym_span){ header.sh_addr + header.sh_size, UINT64_MAX,
							1, UINT32_MAX });
}

static bool read_symbols(struct sym_table *table, Elf *elf, const char *section_name)
{
	GElf_Shdr header;
	Elf_Scn *section = sym_elf_section(elf, section_name, &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		int type = GELF_ST_TYPE(symbol.st_info);

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF ||
		    !name || !name[0] ||
		    (!symbol.st_size && !add_section_end(table, elf, symbol.st_shndx)))
			continue;
		if (sym_table_add_name(table, symbol.st_value, symbol.st_size, name,
				       GELF_ST_BIND(symbol.st_info) != STB_LOCAL))
			break;
	}
	return data;
}

/* Returns the bytes, to be freed, or NULL. */
static char *unpack_xz(const Elf_Data *packed, size_t *size)
{
	lzma_stream stream = { .next_in = packed->d_buf, .avail_in = packed->d_size };
	lzma_ret state = lzma_stream_decoder(&stream, MAX_PACKED_SYMBOLS_BYTES, 0);
	size_t capacity = 0;
	char *bytes = NULL;

	while (state == LZMA_OK && stream.total_out < MAX_PACKED_SYMBOLS_BYTES &&
	       ARRAY_RESERVE(bytes, capacity, stream.total_out + 4096)) {
		stream.next_out = (uint8_t *)bytes + stream.total_out;
		stream.avail_out = capacity - stream.total_out;
		state = lzma_code(&stream, LZMA_FINISH);
	}
	*size = stream.total_out;
	lzma_end(&stream);
	if (state == LZMA_STREAM_END)
		return bytes;
	free(bytes);
	return NULL;
}

/* MiniDebugInfo: RPM distributions keep the names that .dynsym lacks in a packed ELF file. */
static void read_packed_symbols(struct sym_image *image)
{
	GElf_Shdr header;
	Elf_Scn *section = sym_elf_section(image->file.elf, ".gnu_debugdata", &header);
	Elf_Data *packed = section ? elf_rawdata(section, NULL) : NULL;
	size_t size;
	char *bytes = packed ? unpack_xz(packed, &size) : NULL;
	Elf *inner = bytes ? elf_memory(bytes, size) : NULL;

	read_symbols(&image->symbols, inner, ".symtab");
	elf_end(inner);
	free(bytes);
}

/* The stubs through which calls leave an image have no symbols. They count as one function. */
static void read_stubs(struct sym_image *image)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got" };
	GElf_Shdr header;

	for (size_t i = 0; i < sizeof(sections) / sizeof(*sections); i++)
		if (sym_elf_section(image->file.elf, sections[i], &header) && header.sh_size)
			sym_table_add_name(&image->symbols, header.sh_addr, header.sh_size, "@plt",
					   false);
}

/*
 * A stripped image still lists where its functions start, in the index of its unwind table. Each
 * span reaches to the next one, and says where in the file its entry of that table is.
 */
static void read_starts(struct sym_image *image)
{
	static const unsigned char usual[] = { 1, 0x1b, 0x03, 0x3b };
	GElf_Shdr header;
	Elf_Scn *section = sym_elf_section(image->file.elf, ".eh_frame_hdr", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || data->d_size < 12 || memcmp(data->d_buf, usual, sizeof(usual)) != 0)
		return;
	for (size_t at = 12; at + 8 <= data->d_size; at += 8) {
		struct {
			int32_t start, entry; /* both count from the index */
		} row;

		memcpy(&row, (const char *)data->d_buf + at, sizeof(row));
		if (sym_table_add(
			    &image->starts,
			    (struct sym_span){ .start = header.sh_addr + (uint64_t)row.start,
					       .what = header.sh_offset + (uint64_t)row.entry }))
			break;
	}
	sym_table_sort(&image->starts);
}

/* Hand-written code may have no entry, and must not count for the function before it. */
static const struct sym_span *listed_function_at(const struct sym_image *image, uint64_t address)
{
	const struct sym_span *span = sym_table_find(&image->starts, address);
	struct {
		uint32_t length, common_entry, start, size;
	} entry;

	if (!span || offload_is_stuck(image->status.st_dev) ||
	    pread(image->file.fd, &entry, sizeof(entry), (off_t)span->what) != sizeof(entry))
		return NULL;
	return address - span->start < entry.size ? span : NULL;
}

static void load_symbols(struct sym_image *image)
{
	image->symbols_tried = true;
	if (!sym_image_intact(image)) {
		/* A file system that hangs may come back. */
		image->symbols_tried = !offload_is_stuck(image->status.st_dev);
		image->dwarf_tried = true;
		return;
	}
	image->dwarf_tried = false;
	sym_find_debug_file(image);
	if (!read_symbols(&image->symbols, image->debug.elf, ".symtab") &&
	    !read_symbols(&image->symbols, image->file.elf, ".symtab")) {
		read_symbols(&image->symbols, image->file.elf, ".dynsym");
		read_packed_symbols(image);
	}
	sym_go_load(image);
	read_stubs(image);
	sym_table_sort(&image->symbols);
	read_starts(image);
}

static const char *symbol_at(struct sym_image *image, uint64_t address)
{
	const struct sym_span *span = sym_table_find(&image->symbols, address);

	if (!span || span->what == UINT64_MAX)
		return NULL;
	return sym_demangle(image, image->symbols.names + span->what);
}

static const char *name_without_file(struct sym_image *image, uint64_t offset)
{
	uint32_t id = intern_find(&image->generated, &offset, sizeof(offset));

	if (id && *intern_value(&image->generated, id))
		return intern_key(&image->names, (uint32_t)*intern_value(&image->generated, id));
	return symbol_at(image, offset);
}

/* Returns how many frames sym_add_source() had for @offset. */
static size_t find_source(const struct sym_image *image, uint64_t offset, struct sym_frame *frames)
{
	const uint32_t id = intern_find(&image->sources, &offset, sizeof(offset));
	const uint32_t chain = id ? (uint32_t)*intern_value(&image->sources, id) : 0;

	if (!chain)
		return 0;
	memcpy(frames, intern_key(&image->chains, chain), intern_size(&image->chains, chain));
	return intern_size(&image->chains, chain) / sizeof(*frames);
}

size_t sym_name(struct sym_place place, enum sym_detail detail,
		struct sym_frame frames[SYM_MAX_INLINED])
{
	struct sym_image *image = place.image;
	const struct sym_span *start;
	struct sym_frame *outer;
	const char *symbol;
	size_t count = 1;
	uint64_t address;

	frames[0] = (struct sym_frame){ 0 };
	if (image && image->sources.count)
		return find_source(image, place.offset, frames) ?: 1;
	if (image && !image->file.elf)
		frames[0].function = name_without_file(image, place.offset);
	if (!image || detail == SYM_NO_NAMES || !sym_image_address(image, place.offset, &address))
		return 1;
	if (!image->symbols_tried)
		load_symbols(image);
	if (detail == SYM_LINES)
		count = sym_lines(image, address, frames);
	outer = &frames[count - 1];
	symbol = symbol_at(image, address);
	if (symbol)
		outer->function = symbol;
	sym_go_name(&image->go, address, detail, outer);
	start = outer->function ? NULL : listed_function_at(image, address);
	/* A signal trampoline's unwind entry begins a byte early, where a return into it is looked up. */
	if (start && start->start == address && start->size > 1)
		outer->function = symbol_at(image, address + 1);
	if (start && !outer->function && address - start->start <= place.offset)
		outer->start = place.offset - (address - start->start);
	return count;
}

bool sym_is_before_unlisted_code(struct sym_place place)
{
	const struct sym_span *span;
	uint64_t address;

	if (!sym_image_address(place.image, place.offset, &address))
		return false;
	span = sym_table_find(&place.image->starts, address);
	return span && span->size > FUNCTION_ALIGNMENT &&
	       !listed_function_at(place.image, span->start + span->size - FUNCTION_ALIGNMENT);
}

void sym_image_unload(struct sym_image *image)
{
	const bool was_loaded = image->symbols_tried;

	if (!image->file.elf)
		return;
	sym_lines_unload(image);
	sym_elf_close(&image->debug);
	sym_table_free(&image->symbols);
	sym_table_free(&image->starts);
	sym_table_free(&image->go.functions);
	intern_free(&image->names);
	image->symbols_tried = false;
	/* libelf keeps each section that it has read until the file is ended. */
	if (image->references && was_loaded && !offload_is_stuck(image->status.st_dev)) {
		Elf *fresh = elf_begin(image->file.fd, ELF_C_READ, NULL);

		if (fresh) {
			elf_end(image->file.elf);
			image->file.elf = fresh;
		}
	}
}
