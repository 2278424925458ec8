// SPDX-License-Identifier: MIT
/* Finds which runtimes a process has, and lets each take its part in a walk. */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

static const struct sym_runtime *const all[SYM_RUNTIMES] = { &sym_python, &sym_hotspot };

void sym_find_exports(const struct sym_image *image, const char *const *names, size_t count,
		      uint64_t *addresses)
{
	/* A handle of its own, so that ending it gives the table's memory back. */
	Elf *elf = sym_image_intact(image) ? elf_begin(image->file.fd, ELF_C_READ, NULL) : NULL;
	GElf_Shdr header;
	Elf_Scn *section = sym_elf_section(elf, ".dynsym", &header);
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	memset(addresses, 0, count * sizeof(*addresses));
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		for (size_t at = 0; name && symbol.st_shndx != SHN_UNDEF && at < count; at++)
			if (!strcmp(name, names[at]))
				addresses[at] = symbol.st_value;
	}
	elf_end(elf);
}

bool sym_is_runtime_file(const char *path)
{
	const char *name = basename(path);

	for (size_t i = 0; i < SYM_RUNTIMES; i++)
		for (const char *const *start = all[i]->files; *start; start++)
			if (!strncmp(name, *start, strlen(*start)))
				return true;
	return false;
}

bool sym_is_program_file(const char *path)
{
	return path[0] == '/' && !strstr(basename(path), ".so");
}

static void examine(struct sym_image *image)
{
	const char *symbols[SYM_RUNTIMES];
	uint64_t addresses[SYM_RUNTIMES];

	image->runtime_tried = true;
	if (!image->file.elf ||
	    !(sym_is_program_file(image->path) || sym_is_runtime_file(image->path)))
		return;
	for (size_t i = 0; i < SYM_RUNTIMES; i++)
		symbols[i] = all[i]->symbol;
	sym_find_exports(image, symbols, SYM_RUNTIMES, addresses);
	for (size_t i = 0; i < SYM_RUNTIMES; i++)
		if (addresses[i])
			image->runtimes |= 1U << i;
}

void sym_runtimes_notice(struct sym_runtimes *runtimes, struct sym_place place, uint64_t address)
{
	uint64_t linked;

	if (place.image && !place.image->runtime_tried)
		examine(place.image);
	for (size_t i = 0; place.image && place.image->runtimes && i < SYM_RUNTIMES; i++)
		if (place.image->runtimes >> i & 1 && !runtimes->states[i] &&
		    sym_image_address(place.image, place.offset, &linked))
			runtimes->states[i] = all[i]->open(place.image, address - linked);
}

void *sym_runtimes_state(const struct sym_runtimes *runtimes, const struct sym_runtime *runtime)
{
	for (size_t i = 0; runtimes && i < SYM_RUNTIMES; i++)
		if (all[i] == runtime)
			return runtimes->states[i];
	return NULL;
}

enum sym_step sym_runtimes_step(struct sym_runtimes *runtimes, struct sym_walk *walk,
				struct sym_place *place)
{
	enum sym_step step = SYM_STEP_NOT_MINE;

	for (size_t i = 0; step == SYM_STEP_NOT_MINE && i < SYM_RUNTIMES; i++)
		if (runtimes->states[i] && all[i]->step)
			step = all[i]->step(runtimes->states[i], walk, place);
	return step;
}

/* As the outermost frame, a note reaches every report, database and export that the stack does. */
static void add_note(struct sym_walk *walk, const char *text)
{
	const struct sym_place note = sym_generated(walk->memory.cache, SYM_NOTE, text);

	if (note.image && walk->count < walk->max)
		walk->places[walk->count++] = note;
}

void sym_runtimes_finish(struct sym_runtimes *runtimes, struct sym_walk *walk)
{
	for (size_t i = 0; i < SYM_RUNTIMES; i++) {
		const char *lack =
			runtimes->states[i] ? all[i]->finish(runtimes->states[i], walk) : NULL;

		if (lack)
			add_note(walk, lack);
	}
}

struct sym_runtimes *sym_runtimes_new(void)
{
	struct sym_runtimes *runtimes = calloc(1, sizeof(*runtimes));

	if (runtimes)
		runtimes->references = 1;
	return runtimes;
}

void sym_runtimes_put(struct sym_runtimes **runtimes)
{
	struct sym_runtimes *last = *runtimes && !--(*runtimes)->references ? *runtimes : NULL;

	*runtimes = NULL;
	for (size_t i = 0; last && i < SYM_RUNTIMES; i++)
		if (last->states[i])
			all[i]->close(last->states[i]);
	free(last);
}

bool sym_runtimes_any(const struct sym_runtimes *runtimes)
{
	for (size_t i = 0; runtimes && i < SYM_RUNTIMES; i++)
		if (runtimes->states[i])
			return true;
	return false;
}
