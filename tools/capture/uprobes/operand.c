// SPDX-License-Identifier: MIT
/*
 * Reads the place of a USDT argument, which is an operand as the compiler wrote it for the
 * assembler: $5, %edi, 8+totals(%rip) or -4(%rdi,%rsi,4) on x86; 5, x0 or [x0, x1, lsl 2] on arm64.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "capture/uprobes/probe.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

struct parser {
	const struct code *code;
	const char *at;
	struct probe_source source;
	bool has_symbol; /* the constant is an address of the module */
	bool failed;
};

static bool accept(struct parser *parser, const char *word)
{
	parser->at += strspn(parser->at, " ");
	if (strncmp(parser->at, word, strlen(word)) != 0)
		return false;
	parser->at += strlen(word);
	return true;
}

/* False if there is no such symbol, or several: statics of different files may share a name. */
static bool find_symbol(const struct code *code, const char *name, size_t length, uint64_t *found)
{
	const int count = dwfl_module_getsymtab(code->module);
	Dwarf_Addr address;
	GElf_Sym entry;

	*found = 0;
	for (int i = 1; i < count; i++) {
		const char *symbol = dwfl_module_getsym_info(code->module, i, &entry, &address,
							     NULL, NULL, NULL);

		if (!symbol || strcspn(symbol, "@") != length ||
		    strncmp(symbol, name, length) != 0 || entry.st_shndx == SHN_UNDEF ||
		    GELF_ST_TYPE(entry.st_info) == STT_TLS)
			continue;
		if (*found && *found != address)
			return false;
		*found = address;
	}
	return *found;
}

static uint64_t parse_number(struct parser *parser)
{
	char *end;
	const uint64_t number = strtoull(parser->at, &end, 0);

	parser->failed |= end == parser->at;
	parser->at = end;
	return number;
}

/* Numbers and at most one symbol, added up. */
static void parse_sum(struct parser *parser)
{
	bool negative = accept(parser, "-");

	do {
		const size_t length = strspn(parser->at, NAME_CHARACTERS);
		uint64_t term = 0;

		if (isdigit((unsigned char)*parser->at)) {
			term = parse_number(parser);
		} else {
			parser->failed |= !length || negative || parser->has_symbol ||
					  !find_symbol(parser->code, parser->at, length, &term);
			parser->has_symbol = true;
			parser->at += length;
		}
		parser->source.constant =
			(int64_t)(parser->source.constant + (negative ? -term : term));
		negative = accept(parser, "-");
	} while (!parser->failed && (negative || accept(parser, "+")));
}

static uint16_t parse_register(struct parser *parser)
{
	const size_t length = strspn(parser->at += strspn(parser->at, " "), NAME_CHARACTERS);
	const uint16_t offset = register_by_name(parser->at, length);

	parser->failed |= offset == PROBE_NO_REGISTER;
	parser->at += length;
	return offset;
}

static void parse_x86(struct parser *parser)
{
	struct probe_source *source = &parser->source;
	uint64_t scale = 1;

	if (accept(parser, "%")) {
		source->base = parse_register(parser);
		return;
	}
	source->in_memory = !accept(parser, "$");
	if (*parser->at != '(')
		parse_sum(parser);
	if (!source->in_memory || !accept(parser, "("))
		return;
	if (accept(parser, "%"))
		source->base = parse_register(parser);
	if (accept(parser, ",") && accept(parser, "%"))
		source->index = parse_register(parser);
	if (accept(parser, ","))
		scale = parse_number(parser);
	source->shift = scale ? __builtin_ctzll(scale) : 0;
	parser->failed |= !accept(parser, ")");
}

static void parse_arm64(struct parser *parser)
{
	struct probe_source *source = &parser->source;

	if (accept(parser, "xzr") || accept(parser, "wzr"))
		return;
	source->in_memory = accept(parser, "[");
	if (!source->in_memory && !isalpha((unsigned char)*parser->at)) {
		accept(parser, "#");
		parse_sum(parser);
		return;
	}
	source->base = parse_register(parser);
	if (!source->in_memory)
		return;
	if (accept(parser, ", x")) {
		parser->at--;
		source->index = parse_register(parser);
		if (accept(parser, ", lsl ")) {
			accept(parser, "#");
			source->shift = parse_number(parser);
		}
	} else if (accept(parser, ",")) {
		accept(parser, "#");
		parse_sum(parser);
	}
	parser->failed |= !accept(parser, "]");
}

/* A symbol's address at run time is found from the instruction pointer, wherever the file lies. */
static void rebase(struct parser *parser, uint64_t site)
{
	struct probe_source *source = &parser->source;
	const uint16_t ip = parser->code->rules->ip;

	if (source->base != PROBE_NO_REGISTER && source->base != ip) {
		parser->failed |= source->index != PROBE_NO_REGISTER;
		source->index = source->base;
	}
	source->base = ip;
	source->constant -= (int64_t)site;
}

struct probe_source probe_parse_operand(const struct code *code, uint64_t address, const char *text,
					unsigned int size)
{
	struct parser parser = { code, text, in_register(PROBE_NO_REGISTER, size), false, false };

	if (code->rules->machine == EM_AARCH64)
		parse_arm64(&parser);
	else
		parse_x86(&parser);
	if (parser.has_symbol)
		rebase(&parser, address);
	else
		parser.failed |= parser.source.base == code->rules->ip;
	if (parser.failed || parser.at[strspn(parser.at, " ")])
		return (struct probe_source){ 0 };
	return parser.source;
}
