// SPDX-License-Identifier: MIT
/* Finds a USDT probe among its file's notes, which also give the sizes of its arguments. */
#include <stdlib.h>

#include "util/cli.h"
#include "util/out.h"
#include "capture/uprobes/probe.h"

#define NOTE_TYPE 3

struct note {
	const char *provider, *name, *args;
};

struct notes {
	struct note *at;
	size_t count, capacity;
};

/* A note is three addresses and three strings. */
static void add_note(struct notes *notes, const char *data, size_t size, size_t word)
{
	const char *texts[3], *at = data + 3 * word;

	for (int i = 0; i < 3; i++) {
		if (at >= data + size || !memchr(at, 0, data + size - at))
			return;
		texts[i] = at;
		at += strlen(at) + 1;
	}
	GROW(notes->at, notes->capacity, notes->count + 1);
	notes->at[notes->count++] = (struct note){ texts[0], texts[1], texts[2] };
}

static int by_name(const void *one, const void *other)
{
	const struct note *a = one, *b = other;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

static void read_notes(struct notes *notes, Elf *elf, size_t word)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		size_t at = 0, name, desc;
		GElf_Shdr header;
		GElf_Nhdr note;
		Elf_Data *data;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE ||
		    !(data = elf_getdata(section, NULL)))
			continue;
		while ((at = gelf_getnote(data, at, &note, &name, &desc))) {
			if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof("stapsdt") &&
			    memcmp((char *)data->d_buf + name, "stapsdt", note.n_namesz) == 0)
				add_note(notes, (char *)data->d_buf + desc, note.n_descsz, word);
		}
	}
	if (notes->count)
		qsort(notes->at, notes->count, sizeof(*notes->at), by_name);
}

/* Manuals write query-start for query__start. */
static bool same_name(const char *typed, const char *name)
{
	while (*typed && (*typed == *name || (*typed == '-' && strncmp(name, "__", 2) == 0)))
		name += *typed++ == *name ? 1 : 2;
	return !*typed && !*name;
}

static int explain_absence(const struct probe *probe, const struct notes *notes)
{
	struct cli_suggestion suggestion = { .typed = probe->name };
	const struct note *closest = NULL;
	struct out list;

	if (!notes->count)
		return cli_error("%s has no USDT probes; --uprobe works on any function",
				 probe->path);
	for (size_t i = 0; i < notes->count; i++) {
		cli_suggest(&suggestion, notes->at[i].name);
		if (suggestion.best && strcmp(suggestion.best, notes->at[i].name) == 0)
			closest = &notes->at[i];
	}
	if (closest && *probe->name)
		return cli_error("%s has no such probe; did you mean %s:%s?", probe->path,
				 closest->provider, closest->name);
	cli_error("%s has no such probe; it has these:", probe->path);
	out_open(&list, 2, "standard error");
	for (size_t i = 0; i < notes->count; i++) {
		if (i && !by_name(&notes->at[i - 1], &notes->at[i]))
			continue;
		out_str(&list, "  ");
		out_text(&list, notes->at[i].provider);
		out_char(&list, ':');
		out_text(&list, notes->at[i].name);
		out_char(&list, '\n');
	}
	out_close(&list);
	return 1;
}

/* Each is SIZE@PLACE, where a negative size is signed. A place may hold blanks, but no @. */
static unsigned int read_args(const char *text, struct arg *args, unsigned int word)
{
	unsigned int count = 0;

	for (const char *at = text; count < PROBE_MAX_ARGS && (at = strchr(at, '@')); at++) {
		const char *start = at;
		long size;

		while (start > text && start[-1] != ' ')
			start--;
		size = strtol(start, NULL, 10);
		args[count] = (struct arg){ size < 0 ? ARG_SIGNED : ARG_UNSIGNED, labs(size), "" };
		if (size == word)
			args[count].type = ARG_UNKNOWN;
		if (args[count].size != 1 && args[count].size != 2 && args[count].size != 4)
			args[count].size = 8;
		count++;
	}
	return count;
}

static int take_note(struct probe *probe, const struct note *note, unsigned int word)
{
	struct arg args[PROBE_MAX_ARGS];
	const unsigned int count = read_args(note->args, args, word);

	if (probe->nr_args > count)
		return cli_error("%s:%s has %u argument%s, not %u", note->provider, note->name,
				 count, count == 1 ? "" : "s", probe->nr_args);
	if (!probe->args_given) {
		memcpy(probe->args, args, count * sizeof(*args));
		probe->nr_args = count;
	}
	probe->plans[0].count = probe->nr_args;
	for (unsigned int i = 0; i < probe->nr_args; i++) {
		probe->args[i].size = probe->args[i].size ?: word;
		probe->plans[0].args[i] =
			(struct probe_source){ PROBE_IN_NOTE, i, 8, arg_has_text(&probe->args[i]) };
	}
	free(probe->provider);
	free(probe->name);
	probe->provider = xstrdup(note->provider);
	probe->name = xstrdup(note->name);
	return 0;
}

int probe_find_usdt(struct probe *probe, Elf *elf)
{
	const unsigned int word = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
	const struct note *note = NULL;
	struct notes notes = {};
	int status = 0;

	read_notes(&notes, elf, word);
	for (const struct note *at = notes.at; at && at < notes.at + notes.count; at++) {
		if (!same_name(probe->name, at->name) ||
		    (probe->provider && strcmp(probe->provider, at->provider) != 0))
			continue;
		if (note && by_name(note, at) && !status)
			status = cli_error("%s has both %s:%s and %s:%s; name the provider",
					   probe->path, note->provider, note->name, at->provider,
					   at->name);
		note = note ?: at;
	}
	if (!status)
		status = note ? take_note(probe, note, word) : explain_absence(probe, &notes);
	free(notes.at);
	return status;
}
