// SPDX-License-Identifier: MIT
/* Finds a function in its file, and works out where its arguments will be. */
#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <sys/user.h>

#include "util/cli.h"
#include "capture/uprobes/probe.h"

#define GUESSED_ARGS 4

struct convention {
	unsigned int machine;
	bool go;
	uint8_t word, nr_registers, first_on_stack;
	uint16_t sp, result, registers[9];
};

/* The kernel saves registers in the order of struct user_regs_struct. */
#define AT(member) offsetof(struct user_regs_struct, member)
static const struct convention conventions[] = {
#if defined(__x86_64__)
	{ EM_X86_64,
	  false,
	  8,
	  6,
	  8,
	  AT(rsp),
	  AT(rax),
	  { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) } },
	{ EM_X86_64,
	  true,
	  8,
	  9,
	  8,
	  AT(rsp),
	  AT(rax),
	  { AT(rax), AT(rbx), AT(rcx), AT(rdi), AT(rsi), AT(r8), AT(r9), AT(r10), AT(r11) } },
	{ EM_386, false, 4, 0, 4, AT(rsp), AT(rax), { 0 } },
#elif defined(__aarch64__)
	{ EM_AARCH64, false, 8, 8, 0, AT(sp), 0, { 0, 8, 16, 24, 32, 40, 48, 56 } },
	{ EM_AARCH64, true, 8, 9, 8, AT(sp), 0, { 0, 8, 16, 24, 32, 40, 48, 56, 64 } },
#endif
	{ EM_NONE, false, 0, 0, 0, 0, 0, { 0 } },
};

struct findings {
	struct cli_suggestion suggestion;
	const char *symbol, *rival; /* the latter of another overload */
	uint64_t address;
	bool indirect, imported, throws, go;
};

static bool is_named(const char *symbol, const char *name)
{
	const size_t length = strlen(name);
	const char *last = strrchr(name, ':');
	char *plain;
	bool same;

	if (strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '@'))
		return true;
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R') || strstr(symbol, ".cold") ||
	    (last && isalnum((unsigned char)last[1]) && !strstr(symbol, last + 1) &&
	     !strpbrk(last, "< ")))
		return false;
	plain = cplus_demangle(symbol, DMGL_AUTO);
	same = plain && strcmp(plain, name) == 0;
	free(plain);
	return same;
}

static void add_place(struct probe *probe, Elf *elf, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		const uint64_t offset = address - segment.p_vaddr + segment.p_offset;

		if (segment.p_type != PT_LOAD || address - segment.p_vaddr >= segment.p_filesz)
			continue;
		for (unsigned int known = 0; known < probe->nr_offsets; known++) {
			if (probe->offsets[known] == offset)
				return;
		}
		if (probe->nr_offsets < PROBE_MAX_PLACES)
			probe->offsets[probe->nr_offsets] = offset;
		probe->nr_offsets += probe->nr_offsets < PROBE_MAX_PLACES;
		return;
	}
}

static void search(struct probe *probe, Dwfl_Module *module, struct findings *found)
{
	const int count = dwfl_module_getsymtab(module);
	Dwarf_Addr bias, address;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Sym entry;

	for (int i = 1; i < count; i++) {
		const char *symbol =
			dwfl_module_getsym_info(module, i, &entry, &address, NULL, NULL, NULL);
		const int type = symbol ? GELF_ST_TYPE(entry.st_info) : STT_NOTYPE;

		if (type != STT_FUNC && type != STT_GNU_IFUNC)
			continue;
		found->throws |= strncmp(symbol, "__gxx_personality_", 18) == 0 ||
				 strcmp(symbol, "rust_eh_personality") == 0;
		if (!is_named(symbol, probe->name)) {
			if (!found->symbol && entry.st_shndx != SHN_UNDEF)
				cli_suggest(&found->suggestion, symbol);
		} else if (entry.st_shndx == SHN_UNDEF) {
			found->imported = true;
		} else if (type == STT_GNU_IFUNC) {
			found->indirect = true;
		} else {
			const unsigned int before = probe->nr_offsets;

			add_place(probe, elf, address - bias);
			if (found->symbol && probe->nr_offsets > before &&
			    strncmp(symbol, found->symbol, strcspn(symbol, "@") + 1) != 0 &&
			    strncmp(symbol, "_Z", 2) == 0)
				found->rival = symbol;
			if (!found->symbol && probe->nr_offsets) {
				found->symbol = symbol;
				found->address = address;
			}
		}
	}
}

/* Its note outlasts stripping. */
static bool is_go(Elf *elf)
{
	GElf_Shdr header;
	size_t names;

	for (Elf_Scn *at = NULL; !elf_getshdrstrndx(elf, &names) && (at = elf_nextscn(elf, at));) {
		const char *name =
			gelf_getshdr(at, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name &&
		    (strcmp(name, ".note.go.buildid") == 0 || strcmp(name, ".go.buildinfo") == 0))
			return true;
	}
	return false;
}

static int explain_absence(const struct probe *probe, const struct findings *found)
{
	if (found->indirect)
		return cli_error(
			"%s: %s only picks one of several versions for the CPU; probe such a version, whose names are in the file's debug package",
			probe->path, probe->name);
	if (found->imported)
		return cli_error(
			"%s calls %s but does not define it; probe the library that does, as in libc:%s",
			probe->path, probe->name, probe->name);
	if (found->suggestion.best)
		return cli_error("%s has no function %s; did you mean %s?", probe->path,
				 probe->name, found->suggestion.best);
	return cli_error(
		"%s has no function %s; it may be inlined, or named only in the file's debug package",
		probe->path, probe->name);
}

/* A return probe replaces the return address. Gives what would go wrong with that, or NULL. */
static const char *return_hazard(const struct probe *probe, const struct findings *found)
{
	static const char *const unusual[] = { "setjmp",     "_setjmp",	    "__sigsetjmp",
					       "getcontext", "swapcontext", "vfork",
					       "dlopen",     "dlmopen",	    "dlsym",
					       "dlvsym",     "backtrace",   "_start",
					       "clone",	     "__cxa_throw" };

	if (found->go)
		return "Go moves its stacks, and would crash";
	for (size_t i = 0; i < ARRAY_SIZE(unusual); i++) {
		if (strcmp(probe->name, unusual[i]) == 0)
			return "it relies on its return address";
	}
	return NULL;
}

static int decide_on_returns(struct probe *probe, const struct findings *found)
{
	const char *hazard = return_hazard(probe, found);

	if (probe->result_given && probe->returns && hazard)
		return cli_error("the returns of %s cannot be probed: %s", probe->name, hazard);
	if (probe->result_given)
		return 0;
	probe->returns = !hazard && !found->throws && strncmp(found->symbol, "_Z", 2) != 0;
	if (!probe->returns)
		cli_note(
			"the returns of %s are not recorded: %s", probe->name,
			hazard ?:
				"an exception through it would then end the program; if none can come, add ->TYPE");
	return 0;
}

static void make_plans(struct probe *probe, const struct convention *rules)
{
	struct probe_plan *call = &probe->plans[0], *back = &probe->plans[1];
	unsigned int on_stack = rules->first_on_stack;

	call->sp_offset = back->sp_offset = rules->sp;
	call->count = probe->nr_args;
	for (unsigned int i = 0; i < probe->nr_args; i++) {
		const unsigned int size = probe->args[i].size > 4 ? 8 : rules->word;

		call->args[i] = (struct probe_source){ PROBE_ON_STACK, on_stack, size,
						       arg_has_text(&probe->args[i]) };
		if (i < rules->nr_registers) {
			call->args[i].place = PROBE_IN_REGISTER;
			call->args[i].offset = rules->registers[i];
		} else {
			on_stack += size;
		}
		probe->args[i].size = probe->args[i].size ?: rules->word;
	}
	/* A result of two registers is more than is read. */
	if (probe->result.size > rules->word)
		probe->result.type = ARG_NONE;
	probe->result.size = probe->result.size ?: rules->word;
	back->count = 1;
	back->args[0] = (struct probe_source){ PROBE_IN_REGISTER, rules->result, rules->word,
					       arg_has_text(&probe->result) };
	/* The call and its return must agree on the stack pointer. */
	probe->popped = rules->machine == EM_AARCH64 ? 0 : rules->word;
}

static void guess_signature(struct probe *probe)
{
	if (!probe->result_given)
		probe->result.type = ARG_UNKNOWN;
	if (probe->args_given)
		return;
	while (probe->nr_args < GUESSED_ARGS)
		probe->args[probe->nr_args++].type = ARG_UNKNOWN;
	cli_note(
		"no debug data gives the arguments of %s, so four are recorded as they come; to name them, write '%s(str path, int flags)'",
		probe->name, probe->name);
}

int probe_find_function(struct probe *probe, Dwfl_Module *module)
{
	struct findings found = { .suggestion.typed = probe->name };
	const struct convention *rules = conventions;
	GElf_Ehdr header;
	Dwarf_Addr bias;

	search(probe, module, &found);
	found.go = is_go(dwfl_module_getelf(module, &bias));
	if (!found.symbol || found.indirect)
		return explain_absence(probe, &found);
	if (found.rival)
		return cli_error(
			"%s has several functions %s; give one of their symbols, such as %s or %s",
			probe->path, probe->name, found.symbol, found.rival);
	if (probe->nr_offsets == PROBE_MAX_PLACES)
		return cli_error("%s has too many functions %s; at most %d can be probed",
				 probe->path, probe->name, PROBE_MAX_PLACES - 1);
	gelf_getehdr(dwfl_module_getelf(module, &bias), &header);
	while (rules->machine && (rules->machine != header.e_machine || rules->go != found.go))
		rules++;
	if (!rules->machine)
		return cli_error("%s is for another kind of processor", probe->path);
	if (decide_on_returns(probe, &found))
		return 1;
	/* A dot marks a copy that the compiler has given other arguments. */
	if ((!probe->args_given || !probe->result_given) &&
	    (strchr(probe->name, '.') || !probe_read_signature(probe, module, found.address)))
		guess_signature(probe);
	make_plans(probe, rules);
	return 0;
}
