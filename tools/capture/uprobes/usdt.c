// SPDX-License-Identifier: MIT
/* Finds a USDT probe among its file's notes, which also give the sizes and places of its arguments. */
#include <stdlib.h>

#include "util/cli.h"
#include "util/out.h"
#include "capture/uprobes/probe.h"

#define NOTE_TYPE 3

struct note {
	const char *provider, *name, *args;
	uint64_t address, base, semaphore; /* as linked; base is that of .stapsdt.base */
};

struct notes {
	struct note *at;
	size_t count, capacity;
};

/* A note is three addresses and three strings. */
static void add_note(struct notes *notes, const char *data, size_t size, size_t word)
{
	const char *texts[3], *at = data + 3 * word;
	uint64_t addresses[3] = { 0 };

	for (int i = 0; i < 3; i++) {
		if (at >= data + size || !memchr(at, 0, data + size - at))
			return;
		texts[i] = at;
		memcpy(&addresses[i], data + i * word, word);
		at += strlen(at) + 1;
	}
	GROW(notes->at, notes->capacity, notes->count + 1);
	notes->at[notes->count++] = (struct note){ texts[0],	 texts[1],     texts[2],
						   addresses[0], addresses[1], addresses[2] };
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

struct note_arg {
	long size; /* negative if it is signed */
	const char *place, *end;
};

/* Each is SIZE@PLACE, with blanks between them. A place may hold blanks, and an @ after a name. */
static unsigned int split_args(const char *text, struct note_arg args[PROBE_MAX_ARGS])
{
	unsigned int count = 0;

	for (const char *at = text; *at; at++) {
		char *rest;
		const long size = at == text || at[-1] == ' ' ? strtol(at, &rest, 10) : 0;

		/* An f marks a floating-point number, whose bits are recorded. */
		if (!size || *(rest += *rest == 'f') != '@')
			continue;
		if (count)
			args[count - 1].end = at - 1;
		if (count == PROBE_MAX_ARGS)
			break;
		args[count++] = (struct note_arg){ size, rest + 1, rest + strlen(rest) };
		at = rest;
	}
	return count;
}

static unsigned int size_of(const struct note_arg *arg)
{
	return labs(arg->size) == 1 || labs(arg->size) == 2 || labs(arg->size) == 4 ?
		       labs(arg->size) :
		       8;
}

static int make_signature(struct probe *probe, const struct note *note, unsigned int word)
{
	struct note_arg args[PROBE_MAX_ARGS];
	const unsigned int count = split_args(note->args, args);
	struct signature *signature;

	if (probe->given.nr_args > count)
		return cli_error("%s:%s has %u argument%s, not %u", note->provider, note->name,
				 count, count == 1 ? "" : "s", probe->given.nr_args);
	probe->copies = xcalloc(1, sizeof(*probe->copies));
	probe->nr_copies = 1;
	signature = &probe->copies->signature;
	*signature = probe->given;
	for (unsigned int i = 0; i < signature->nr_args; i++)
		signature->args[i].size = signature->args[i].size ?: word;
	for (unsigned int i = 0; !probe->args_given && i < count; i++) {
		const enum arg_type number = args[i].size < 0 ? ARG_SIGNED : ARG_UNSIGNED;

		signature->args[signature->nr_args++] =
			(struct arg){ args[i].size == word ? ARG_UNKNOWN : number,
				      size_of(&args[i]), "" };
	}
	return 0;
}

static void plan_args(const struct probe *probe, const struct code *code, const struct note *note,
		      struct site *site)
{
	const struct signature *signature = &probe->copies->signature;
	struct note_arg args[PROBE_MAX_ARGS];
	const unsigned int count = split_args(note->args, args);

	site->copy = 0;
	site->plan.count = PROBE_FIRST_ARG + signature->nr_args;
	for (unsigned int i = 0; i < signature->nr_args && i < count; i++) {
		struct probe_source *source = &site->plan.sources[PROBE_FIRST_ARG + i];
		char *place = xstrndup(args[i].place, args[i].end - args[i].place);

		*source = probe_parse_operand(code, site->address, place, size_of(&args[i]));
		source->is_text = source->size && arg_has_text(&signature->args[i]);
		site->signed_args |= (args[i].size < 0) << i;
		if (!source->size && signature->args[i].type != ARG_NONE)
			cli_note(
				"argument %u of %s:%s is left out where it is %s, which cannot be read",
				i + 1, note->provider, note->name, place);
		free(place);
	}
}

static int add_site(struct probe *probe, const struct code *code, const struct note *note)
{
	struct range base = { note->base + code->bias, 0 };
	struct instruction instruction;
	struct site *site;
	uint64_t shift;
	size_t size;

	/* Tools that move a file's code leave its notes as they were. */
	code_section(code, ".stapsdt.base", &base);
	shift = note->base ? base.start - note->base : code->bias;
	/* The linker keeps the notes of code that it has dropped. */
	if (!note->address)
		return 0;
	if (!instruction_decode(code, note->address + shift, &instruction) ||
	    !instruction.takes_probe)
		return cli_error("%s has no code for %s:%s; probe the program, not its debug file",
				 probe->path, note->provider, note->name);
	if (probe->nr_sites == PROBE_MAX_SITES)
		return cli_error("%s:%s is in over %d places, which is more than can be probed",
				 note->provider, note->name, PROBE_MAX_SITES);
	site = probe_add_site(probe, code, note->address + shift, SITE_CALL);
	if (note->semaphore)
		code_bytes(code, note->semaphore + shift, &size, &site->semaphore);
	plan_args(probe, code, note, site);
	return 0;
}

/* Takes @first, and the further notes of its name, which follow it. */
static int take_notes(struct probe *probe, const struct code *code, const struct note *first,
		      const struct note *end)
{
	int status = make_signature(probe, first, code->rules->word);

	for (const struct note *note = first; !status && note < end && !by_name(first, note);
	     note++)
		status = add_site(probe, code, note);
	free(probe->provider);
	free(probe->name);
	probe->provider = xstrdup(first->provider);
	probe->name = xstrdup(first->name);
	return status;
}

int probe_find_usdt(struct probe *probe, const struct code *code)
{
	const struct note *note = NULL;
	struct notes notes = {};
	int status = 0;

	read_notes(&notes, code->elf, code->rules->word);
	for (size_t i = 0; i < notes.count; i++) {
		const struct note *at = &notes.at[i];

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
		status = note ? take_notes(probe, code, note, notes.at + notes.count) :
				explain_absence(probe, &notes);
	free(notes.at);
	return status;
}
