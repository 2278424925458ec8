// SPDX-License-Identifier: MIT
/* Finds a function and its copies in their file, and plans what to read at each of their sites. */
#include <ctype.h>
#include <libiberty/demangle.h>
#include <stdlib.h>

#include "util/cli.h"
#include "capture/uprobes/probe.h"
#include "trace/symbols/dwfl.h"

/* Go's test for room on its stack, and the code that grows it, are no longer than these. */
#define GO_CHECK_INSTRUCTIONS 6
#define GO_GROW_INSTRUCTIONS 80
#define GO_STACK_TOP_OFFSET 8 /* of stack.hi in the runtime's struct g */

struct findings {
	struct cli_suggestion suggestion;
	const char *rival; /* the symbol of another overload */
	struct range *cold;
	size_t nr_cold, capacity;
	bool indirect, imported, codeless;
};

/* What gcc and clang append to a function's symbol, each followed by a number or by nothing. */
static const struct suffix {
	const char *text;
	bool alters_arguments;
} suffixes[] = {
	{ ".constprop", true }, { ".isra", true },    { ".part", true },  { ".specialized", true },
	{ ".argprom", true },	{ ".argelim", true }, { ".cold", false }, { ".llvm", false },
	{ ".lto_priv", false }, { ".__uniq", false },
};

/* Where @symbol has @suffix, or NULL. A Go name such as main.partner or main.part has none. */
static const char *find_suffix(const struct code *code, const char *symbol, const char *suffix)
{
	const char *at = code->rules->go ? NULL : strstr(symbol, suffix);

	return at && (!at[strlen(suffix)] || at[strlen(suffix)] == '.') ? at : NULL;
}

/* The length of @symbol without its suffixes and its version. */
static size_t stem_length(const struct code *code, const char *symbol)
{
	size_t length = strcspn(symbol, "@");

	for (size_t i = 0; strchr(symbol, '.') && i < ARRAY_SIZE(suffixes); i++) {
		const char *at = find_suffix(code, symbol, suffixes[i].text);

		if (at && (size_t)(at - symbol) < length)
			length = at - symbol;
	}
	return length;
}

static bool is_named(const struct code *code, const char *symbol, const char *name)
{
	const size_t stem = stem_length(code, symbol);
	const char *last = strrchr(name, ':');
	char *mangled, *plain;
	bool same;

	if (strcmp(symbol, name) == 0 || (strlen(name) == stem && strncmp(symbol, name, stem) == 0))
		return true;
	if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
		return false;
	/* Demangling is slow, and a plain last word shows in the symbol. */
	if (last && isalnum((unsigned char)last[1]) && !strpbrk(last, "< ") &&
	    !strstr(symbol, last + 1))
		return false;
	mangled = xstrndup(symbol, stem);
	plain = cplus_demangle(mangled, DMGL_AUTO);
	same = plain && strcmp(plain, name) == 0;
	free(plain);
	free(mangled);
	return same;
}

static bool is_other_overload(const struct code *code, const char *symbol, const char *first)
{
	const size_t stem = stem_length(code, symbol);

	return strncmp(symbol, "_Z", 2) == 0 &&
	       (stem != stem_length(code, first) || strncmp(symbol, first, stem) != 0);
}

static void add_copy(struct probe *probe, const struct code *code, struct findings *found,
		     struct copy copy)
{
	for (size_t i = 0; i < probe->nr_copies; i++)
		if (probe->copies[i].code.start == copy.code.start)
			return;
	if (probe->nr_copies && is_other_overload(code, copy.symbol, probe->copies->symbol))
		found->rival = copy.symbol;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		copy.is_clone |= suffixes[i].alters_arguments &&
				 find_suffix(code, copy.symbol, suffixes[i].text);
	copy.is_part =
		find_suffix(code, copy.symbol, ".part") && strcmp(copy.symbol, probe->name) != 0;
	/* gcc drops the result of these if no caller uses it. */
	copy.result_is_guess =
		find_suffix(code, copy.symbol, ".isra") || find_suffix(code, copy.symbol, ".part");
	GROW(probe->copies, probe->copies_capacity, probe->nr_copies + 1);
	probe->copies[probe->nr_copies++] = copy;
}

static void search(struct probe *probe, const struct code *code, struct findings *found)
{
	const int count = dwfl_module_getsymtab(code->module);
	Dwarf_Addr address;
	GElf_Sym entry;
	size_t size;

	for (int i = 1; i < count; i++) {
		const char *symbol = dwfl_module_getsym_info(code->module, i, &entry, &address,
							     NULL, NULL, NULL);
		const int type = symbol ? GELF_ST_TYPE(entry.st_info) : STT_NOTYPE;

		if (type != STT_FUNC && type != STT_GNU_IFUNC)
			continue;
		if (!is_named(code, symbol, probe->name)) {
			if (!probe->nr_copies && entry.st_shndx != SHN_UNDEF)
				cli_suggest(&found->suggestion, symbol);
		} else if (entry.st_shndx == SHN_UNDEF) {
			found->imported = true;
		} else if (type == STT_GNU_IFUNC) {
			found->indirect = true;
		} else if (!code_bytes(code, address, &size, NULL)) {
			found->codeless = true;
		} else if (find_suffix(code, symbol, ".cold") && strcmp(symbol, probe->name) != 0) {
			GROW(found->cold, found->capacity, found->nr_cold + 1);
			found->cold[found->nr_cold] =
				(struct range){ address, address + entry.st_size };
			found->nr_cold += entry.st_size > 0;
		} else {
			add_copy(probe, code, found,
				 (struct copy){ .symbol = symbol,
						.code = { address, address + entry.st_size },
						.is_local =
							GELF_ST_BIND(entry.st_info) == STB_LOCAL });
		}
	}
}

struct go_search {
	struct probe *probe;
	const struct code *code;
	struct findings *found;
};

static void visit_go_function(void *context, const char *name, uint64_t address, uint64_t size)
{
	const struct go_search *search = context;
	const uint64_t start = address + search->code->bias;

	if (strcmp(name, search->probe->name) == 0)
		add_copy(search->probe, search->code, search->found,
			 (struct copy){ .symbol = name, .code = { start, start + size } });
	else
		cli_suggest(&search->found->suggestion, name);
}

static int explain_absence(const struct probe *probe, const struct findings *found)
{
	if (found->indirect)
		return cli_error(
			"%s: %s only picks one of several versions for the CPU; probe such a version, whose names are in the file's debug package",
			probe->path, probe->name);
	if (found->codeless)
		return cli_error(
			"%s names %s but has no code for it; probe the program, not its debug file",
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

/* Whether the code at @address makes one call, and then starts the function again. */
static bool grows_go_stack(const struct code *code, uint64_t address, uint64_t start)
{
	struct instruction instruction = { .next = address };
	unsigned int calls = 0;

	for (int i = 0; i < GO_GROW_INSTRUCTIONS; i++) {
		if (!instruction_decode(code, instruction.next, &instruction))
			return false;
		if (instruction.flow != FLOW_CALL && instruction.flow != FLOW_NEXT)
			break;
		calls += instruction.flow == FLOW_CALL;
	}
	return calls == 1 && instruction.flow == FLOW_JUMP && instruction.target == start;
}

/* A Go function runs its first instructions again whenever it has to grow its stack, or yields. */
static uint64_t after_go_stack_check(const struct code *code, uint64_t start)
{
	struct instruction instruction = { .next = start };
	uint64_t after = start;

	for (int i = 0; i < GO_CHECK_INSTRUCTIONS; i++) {
		if (!instruction_decode(code, instruction.next, &instruction) ||
		    (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH))
			break;
		if (instruction.flow == FLOW_BRANCH &&
		    grows_go_stack(code, instruction.target, start))
			after = instruction.next;
	}
	return after;
}

static bool has_register(uint64_t registers, uint16_t offset)
{
	return offset != PROBE_NO_REGISTER && registers >> offset / 8 & 1;
}

/* Steps over instructions that take no probe. The arguments that those overwrite become unknown. */
static bool place_call_site(const struct code *code, struct copy *copy)
{
	struct instruction instruction;

	copy->call_site =
		code->rules->go ? after_go_stack_check(code, copy->code.start) : copy->code.start;
	while (instruction_decode(code, copy->call_site, &instruction)) {
		if (instruction.takes_probe)
			return true;
		if (instruction.flow != FLOW_NEXT ||
		    has_register(instruction.written, code->rules->sp))
			return false;
		for (unsigned int i = 0; i < copy->signature.nr_args; i++)
			if (has_register(instruction.written, copy->args[i].base))
				copy->args[i].size = 0;
		copy->call_site = instruction.next;
	}
	return false;
}

static bool same_arg(const struct arg *a, const struct arg *b)
{
	return a->type == b->type && a->size == b->size && strcmp(a->name, b->name) == 0;
}

static bool same_signature(const struct signature *a, const struct signature *b)
{
	for (unsigned int i = 0; i < a->nr_args; i++)
		if (!same_arg(&a->args[i], &b->args[i]))
			return false;
	return a->nr_args == b->nr_args && same_arg(&a->result, &b->result);
}

static void explain_copy(const struct probe *probe, const struct code *code,
			 const struct copy *copy)
{
	const unsigned int inlined = copy->twin == copy - probe->copies ?
					     probe_count_inlined(code, copy->code.start) :
					     0;

	for (unsigned int i = 0; i < copy->signature.nr_args; i++) {
		const struct arg *arg = &copy->signature.args[i];

		if (arg->type != ARG_NONE && !copy->args[i].size)
			cli_note(
				"the argument %s of %s is left out: the compiler does not say where it is",
				arg->name[0] ? arg->name : "without a name", copy->symbol);
	}
	if (inlined)
		cli_warn("%s is also inlined in %u place%s, whose calls may not be seen",
			 probe->name, inlined, inlined == 1 ? "" : "s");
}

static int plan_calls(struct probe *probe, const struct code *code)
{
	bool guessed = false;

	for (size_t i = 0; i < probe->nr_copies; i++) {
		struct copy *copy = &probe->copies[i];
		struct site *site;

		guessed |= !probe_read_signature(probe, code, copy);
		while (!same_signature(&probe->copies[copy->twin].signature, &copy->signature))
			copy->twin++;
		if (!place_call_site(code, copy))
			return cli_error(
				"%s: %s starts with an instruction that cannot take a probe",
				probe->path, copy->symbol);
		explain_copy(probe, code, copy);
		site = probe_add_site(probe, code, copy->call_site, SITE_CALL);
		site->copy = i;
		site->plan.count = PROBE_FIRST_ARG + copy->signature.nr_args;
		for (unsigned int arg = 0; arg < copy->signature.nr_args; arg++) {
			struct probe_source *source = &site->plan.sources[PROBE_FIRST_ARG + arg];

			*source = copy->args[arg];
			source->is_text = source->size && arg_has_text(&copy->signature.args[arg]);
			if (source->base == code->rules->ip)
				source->constant -= (int64_t)(copy->call_site - copy->code.start);
		}
	}
	if (guessed && !probe->args_given)
		cli_note(
			"no debug data gives the arguments of %s, so four are recorded as they come; to name them, write '%s(str path, int flags)'",
			probe->name, probe->name);
	return 0;
}

/* A return belongs to the call that had the same stack pointer and return address. */
static void plan_pairing(struct site *site, const struct convention *rules)
{
	struct probe_source *sources = site->plan.sources;

	sources[PROBE_IP] = in_register(rules->ip, rules->word);
	sources[PROBE_SP] = in_register(rules->sp, rules->word);
	sources[PROBE_RETURN_ADDRESS] = rules->popped ? in_memory(rules->sp, 0, rules->word) :
							in_register(rules->link, rules->word);
	/* A goroutine changes threads, and its stack moves; its distance from the top stays. */
	if (rules->go) {
		sources[PROBE_GOROUTINE] = in_register(rules->goroutine, rules->word);
		sources[PROBE_STACK_TOP] =
			in_memory(rules->goroutine, GO_STACK_TOP_OFFSET, rules->word);
	}
	site->plan.count = site->plan.count ?: PROBE_FIRST_ARG;
}

static void plan_result(const struct probe *probe, struct site *site,
			const struct convention *rules)
{
	struct probe_source *result = &site->plan.sources[PROBE_RESULT];

	*result = in_register(rules->result, rules->word);
	for (size_t i = 0; i < probe->nr_copies; i++)
		result->is_text |= arg_has_text(&probe->copies[i].signature.result);
}

static void keep_only_calls(struct probe *probe)
{
	/* Their sites were made first. */
	probe->nr_sites = probe->nr_copies;
	for (size_t i = 0; i < probe->nr_sites; i++)
		probe->sites[i].roles = SITE_CALL;
}

static int plan_exits(struct probe *probe, const struct code *code, const struct findings *found)
{
	const bool whole = probe_find_exits(probe, code, found->cold, found->nr_cold);
	bool restarts = false;

	for (size_t i = 0; i < probe->nr_sites; i++)
		restarts |= probe->sites[i].roles & SITE_RESTART;
	if (probe->nr_sites > PROBE_MAX_SITES && probe->returns)
		return cli_error(
			"%s has over %d places where it returns; add ->none to record its calls alone",
			probe->name, PROBE_MAX_SITES);
	/* A restart is told from a new call only if the earlier call is known to be still open. */
	if (!probe->returns && (!restarts || probe->nr_sites > PROBE_MAX_SITES))
		keep_only_calls(probe);
	if (probe->returns && !whole)
		cli_warn(
			"part of the code of %s cannot be probed safely, so some returns may be missed",
			probe->name);
	for (size_t i = 0; i < probe->nr_sites; i++) {
		plan_pairing(&probe->sites[i], code->rules);
		if (probe->returns && probe->sites[i].roles & (SITE_RETURN | SITE_RESUME))
			plan_result(probe, &probe->sites[i], code->rules);
	}
	return 0;
}

int probe_find_function(struct probe *probe, const struct code *code)
{
	struct findings found = { .suggestion.typed = probe->name };
	int status;

	search(probe, code, &found);
	if (!probe->nr_copies && code->rules->go)
		sym_go_each_function(code->elf, visit_go_function,
				     &(struct go_search){ probe, code, &found });
	probe->returns |= !probe->result_given;
	probe->popped = code->rules->popped;
	if (!probe->nr_copies || found.indirect)
		status = explain_absence(probe, &found);
	else if (found.rival)
		status = cli_error(
			"%s has several functions %s; give one of their symbols, such as %s or %s",
			probe->path, probe->name, probe->copies->symbol, found.rival);
	else if (probe->nr_copies > PROBE_MAX_COPIES)
		status = cli_error("%s has too many functions %s; at most %d can be probed",
				   probe->path, probe->name, PROBE_MAX_COPIES);
	else
		status = plan_calls(probe, code) ?: plan_exits(probe, code, &found);
	free(found.cold);
	return status;
}
