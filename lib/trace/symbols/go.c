// SPDX-License-Identifier: MIT
/*
 * Reads the table of functions and lines that Go's runtime needs, and that stripping so leaves in
 * a program. Its layout, from Go 1.16 on, is that of pcHeader and _func in the package runtime.
 */
#include <string.h>

#include "dwfl.h"
#include "internal.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define HEADER_WORDS_AT 8
#define MODULE_TEXT_WORD 22 /* of the runtime's moduledata */

/* The 32-bit fields of a function that follow its entry. */
enum function_field {
	FIELD_NAME = 0,
	FIELD_STACK_DEPTHS = 3,
	FIELD_FILES = 4,
	FIELD_LINES = 5,
	FIELD_UNIT = 7,
};

/* Outside the table everything reads as zero. */
static uint64_t number_at(const struct sym_go *go, uint64_t at, size_t size)
{
	uint64_t value = 0;

	if (at <= go->size && size <= go->size - at)
		memcpy(&value, go->bytes + at, size);
	return value;
}

static const char *text_at(const struct sym_go *go, uint64_t at)
{
	bool ends = at < go->size && memchr(go->bytes + at, 0, go->size - at);

	return ends && go->bytes[at] ? (const char *)go->bytes + at : NULL;
}

static uint64_t header_word(const struct sym_go *go, unsigned int index)
{
	return number_at(go, HEADER_WORDS_AT + (uint64_t)index * go->word, go->word);
}

static bool is_header(const unsigned char *bytes)
{
	uint32_t magic;

	memcpy(&magic, bytes, sizeof(magic));
	return (magic == MAGIC_1_16 || magic == MAGIC_1_18 || magic == MAGIC_1_20) && !bytes[4] &&
	       !bytes[5] && bytes[6] && bytes[6] <= 4 && (bytes[7] == 4 || bytes[7] == 8);
}

/* Returns the table's address, or 0. A C linker merges its section into .data.rel.ro. */
static uint64_t find_table(struct sym_go *go, Elf *elf)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	GElf_Shdr header;

	for (size_t i = 0; i < sizeof(sections) / sizeof(*sections); i++) {
		Elf_Scn *section = sym_elf_section(elf, sections[i], &header);
		Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

		for (size_t at = 0; data && at + HEADER_WORDS_AT <= data->d_size; at += 4) {
			if (!is_header((const unsigned char *)data->d_buf + at))
				continue;
			go->bytes = (const unsigned char *)data->d_buf + at;
			go->size = data->d_size - at;
			return header.sh_addr + at;
		}
	}
	return 0;
}

/* Some linkers leave a pointer zero in the file, and keep its value in a relocation. */
static uint64_t relocated(Elf *elf, uint64_t address, uint64_t in_file)
{
	GElf_Shdr header;
	GElf_Rela entry;

	for (Elf_Scn *section = NULL; !in_file && (section = elf_nextscn(elf, section));) {
		bool relocates = gelf_getshdr(section, &header) && header.sh_type == SHT_RELA;
		Elf_Data *data = relocates ? elf_getdata(section, NULL) : NULL;

		for (int i = 0; data && gelf_getrela(data, i, &entry); i++)
			if (entry.r_offset == address)
				return (uint64_t)entry.r_addend;
	}
	return in_file;
}

/* Where Go's code starts, which C code may precede. From Go 1.26 only the module's data says. */
static uint64_t find_text(const struct sym_go *go, Elf *elf, uint64_t table)
{
	const size_t in_module = (size_t)MODULE_TEXT_WORD * go->word;
	uint64_t text =
		relocated(elf, table + HEADER_WORDS_AT + 2UL * go->word, header_word(go, 2));
	GElf_Shdr header;
	Elf_Scn *section = text ? NULL : sym_elf_section(elf, ".go.module", &header);
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || data->d_size < in_module + go->word)
		return text;
	memcpy(&text, (const char *)data->d_buf + in_module, go->word);
	return relocated(elf, header.sh_addr + in_module, text);
}

static void list_functions(struct sym_go *go, uint64_t list, uint64_t text)
{
	const uint64_t row = 2UL * go->entry_size, count = header_word(go, 0);

	for (uint64_t i = 0, at = list; i < count && at < go->size; i++, at += row) {
		uint64_t start = number_at(go, at, go->entry_size);
		uint64_t end = number_at(go, at + row, go->entry_size);
		struct sym_span span = {
			.start = text + start,
			.what = list + number_at(go, at + go->entry_size, go->entry_size),
			.size = (uint32_t)(end - start),
		};

		if (end > start && sym_table_add(&go->functions, span))
			break;
	}
	sym_table_sort(&go->functions);
}

static void load(struct sym_go *go, Elf *elf)
{
	uint64_t table, text = 0;
	unsigned int offsets = 2;
	GElf_Shdr header;

	if (!sym_elf_section(elf, ".go.buildinfo", &header) &&
	    !sym_elf_section(elf, ".gopclntab", &header))
		return;
	table = find_table(go, elf);
	if (!table)
		return;
	go->quantum = go->bytes[6];
	go->word = go->bytes[7];
	go->entry_size = go->word;
	if (number_at(go, 0, sizeof(uint32_t)) != MAGIC_1_16) {
		go->entry_size = sizeof(uint32_t);
		offsets++;
		text = find_text(go, elf, table);
		if (!text)
			return;
	}
	go->names = header_word(go, offsets);
	go->units = header_word(go, offsets + 1);
	go->files = header_word(go, offsets + 2);
	go->values = header_word(go, offsets + 3);
	list_functions(go, header_word(go, offsets + 4), text);
}

bool sym_go_read(struct sym_go *go, Elf *elf)
{
	load(go, elf);
	return go->functions.count;
}

void sym_go_load(struct sym_image *image)
{
	load(&image->go, image->file.elf);
}

static uint32_t field(const struct sym_go *go, const struct sym_span *function,
		      enum function_field which)
{
	return (uint32_t)number_at(go, function->what + go->entry_size + 4UL * which, 4);
}

static uint32_t next_varint(const struct sym_go *go, uint64_t *at)
{
	uint32_t value = 0, byte = 0x80;

	for (unsigned int shift = 0; shift < 32 && byte & 0x80; shift += 7) {
		byte = (uint32_t)number_at(go, (*at)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* A list of pairs: a zigzag change of the value, and for how much code it holds. -1: no value. */
static int32_t value_at(const struct sym_go *go, const struct sym_span *function,
			enum function_field which, uint64_t address)
{
	uint64_t at = go->values + field(go, function, which), end = function->start;
	uint32_t value = UINT32_MAX;

	if (at == go->values)
		return -1;
	for (bool first = true; end <= address; first = false) {
		uint32_t change = next_varint(go, &at);

		if (!change && !first)
			return -1;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)next_varint(go, &at) * go->quantum;
	}
	return (int32_t)value;
}

void sym_go_name(const struct sym_go *go, uint64_t address, enum sym_detail detail,
		 struct sym_frame *frame)
{
	const struct sym_span *function = sym_table_find(&go->functions, address);
	int32_t file, line;
	uint64_t in_units;

	if (!function)
		return;
	if (!frame->function)
		frame->function = text_at(go, go->names + field(go, function, FIELD_NAME));
	if (detail != SYM_LINES || frame->file)
		return;
	file = value_at(go, function, FIELD_FILES, address);
	line = value_at(go, function, FIELD_LINES, address);
	if (file < 0 || line <= 0)
		return;
	in_units = go->units + 4 * ((uint64_t)field(go, function, FIELD_UNIT) + (uint64_t)file);
	frame->file = text_at(go, go->files + number_at(go, in_units, 4));
	frame->line = frame->file ? (uint32_t)line : 0;
}

const char *sym_go_frame(const struct sym_go *go, uint64_t address, int32_t *depth)
{
	const struct sym_span *function = sym_table_find(&go->functions, address);

	if (!function)
		return NULL;
	*depth = value_at(go, function, FIELD_STACK_DEPTHS, address);
	return text_at(go, go->names + field(go, function, FIELD_NAME));
}

void sym_go_each_function(Elf *elf, sym_visit_fn *visit, void *context)
{
	struct sym_go go = { 0 };

	load(&go, elf);
	for (size_t i = 0; i < go.functions.count; i++) {
		const struct sym_span *function = &go.functions.at[i];
		const char *name = text_at(&go, go.names + field(&go, function, FIELD_NAME));

		if (name)
			visit(context, name, function->start, function->size);
	}
	sym_table_free(&go.functions);
}
