// SPDX-License-Identifier: MIT
/* Calling conventions, and where the kernel saves each register: as in struct user_regs_struct. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/user.h>

#include "util/alloc.h"
#include "capture/uprobes/code.h"

#define AT(member) offsetof(struct user_regs_struct, member)
#define NONE PROBE_NO_REGISTER

static bool is_word(const char *text, size_t length, const char *word)
{
	return word && strlen(word) == length && memcmp(text, word, length) == 0;
}

#ifdef __x86_64__

#define X86 .ip = AT(rip), .sp = AT(rsp), .result = AT(rax), .link = NONE

static const struct convention conventions[] = {
	{ .machine = EM_X86_64,
	  .word = 8,
	  .popped = 8,
	  .first_on_stack = 8,
	  X86,
	  .goroutine = NONE,
	  .nr_registers = 6,
	  .registers = { AT(rdi), AT(rsi), AT(rdx), AT(rcx), AT(r8), AT(r9) } },
	{ .machine = EM_X86_64,
	  .go = true,
	  .word = 8,
	  .popped = 8,
	  .first_on_stack = 8,
	  X86,
	  .goroutine = AT(r14),
	  .nr_registers = 9,
	  .registers = { AT(rax), AT(rbx), AT(rcx), AT(rdi), AT(rsi), AT(r8), AT(r9), AT(r10),
			 AT(r11) } },
	{ .machine = EM_386, .word = 4, .popped = 4, .first_on_stack = 4, X86, .goroutine = NONE },
};

/* In the order of their DWARF numbers on x86-64. */
static const struct {
	uint16_t offset;
	const char *names[4], *high_byte;
} registers[] = {
	{ AT(rax), { "rax", "eax", "ax", "al" }, "ah" },
	{ AT(rdx), { "rdx", "edx", "dx", "dl" }, "dh" },
	{ AT(rcx), { "rcx", "ecx", "cx", "cl" }, "ch" },
	{ AT(rbx), { "rbx", "ebx", "bx", "bl" }, "bh" },
	{ AT(rsi), { "rsi", "esi", "si", "sil" }, NULL },
	{ AT(rdi), { "rdi", "edi", "di", "dil" }, NULL },
	{ AT(rbp), { "rbp", "ebp", "bp", "bpl" }, NULL },
	{ AT(rsp), { "rsp", "esp", "sp", "spl" }, NULL },
	{ AT(r8), { "r8", "r8d", "r8w", "r8b" }, NULL },
	{ AT(r9), { "r9", "r9d", "r9w", "r9b" }, NULL },
	{ AT(r10), { "r10", "r10d", "r10w", "r10b" }, NULL },
	{ AT(r11), { "r11", "r11d", "r11w", "r11b" }, NULL },
	{ AT(r12), { "r12", "r12d", "r12w", "r12b" }, NULL },
	{ AT(r13), { "r13", "r13d", "r13w", "r13b" }, NULL },
	{ AT(r14), { "r14", "r14d", "r14w", "r14b" }, NULL },
	{ AT(r15), { "r15", "r15d", "r15w", "r15b" }, NULL },
	{ AT(rip), { "rip" }, NULL },
};

uint16_t register_by_number(const struct convention *rules, unsigned int dwarf_number)
{
	static const uint16_t of_i386[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx),
					    AT(rsp), AT(rbp), AT(rsi), AT(rdi) };

	if (rules->machine == EM_386)
		return dwarf_number < ARRAY_SIZE(of_i386) ? of_i386[dwarf_number] : NONE;
	return dwarf_number < ARRAY_SIZE(registers) ? registers[dwarf_number].offset : NONE;
}

uint16_t register_by_name(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (is_word(name, length, registers[i].high_byte))
			return registers[i].offset + 1;
		for (size_t width = 0; width < ARRAY_SIZE(registers[i].names); width++)
			if (is_word(name, length, registers[i].names[width]))
				return registers[i].offset;
	}
	return NONE;
}

bool register_may_carry_argument(const struct convention *rules, uint16_t offset)
{
	/* Static functions of 32-bit programs take theirs in these. */
	if (rules->machine == EM_386)
		return offset == AT(rax) || offset == AT(rdx) || offset == AT(rcx);
	for (unsigned int i = 0; i < rules->nr_registers; i++)
		if (rules->registers[i] == offset)
			return true;
	return false;
}

#else

#define X(number) (8 * (number))
#define ARM64 \
	.machine = EM_AARCH64, .word = 8, .ip = AT(pc), .sp = AT(sp), .result = X(0), .link = X(30)
#define X0_TO_X7 X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)

static const struct convention conventions[] = {
	{ ARM64, .goroutine = NONE, .nr_registers = 8, .registers = { X0_TO_X7 } },
	{ ARM64, .go = true, .first_on_stack = 8, .goroutine = X(28), .nr_registers = 16,
	  .registers = { X0_TO_X7, X(8), X(9), X(10), X(11), X(12), X(13), X(14), X(15) } },
};

uint16_t register_by_number(const struct convention *rules, unsigned int dwarf_number)
{
	(void)rules;
	/* Number 31 is the stack pointer, which is saved after x30. */
	return dwarf_number <= 31 ? X(dwarf_number) : NONE;
}

uint16_t register_by_name(const char *name, size_t length)
{
	unsigned long number;
	char *end;

	if (is_word(name, length, "sp"))
		return AT(sp);
	if (length < 2 || (name[0] != 'x' && name[0] != 'w'))
		return NONE;
	number = strtoul(name + 1, &end, 10);
	return end == name + length && number <= 30 ? X(number) : NONE;
}

bool register_may_carry_argument(const struct convention *rules, uint16_t offset)
{
	return offset < X(rules->nr_registers);
}

#endif

const struct convention *convention_of(unsigned int machine, bool go)
{
	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (conventions[i].machine == machine && conventions[i].go == go)
			return &conventions[i];
	return NULL;
}
