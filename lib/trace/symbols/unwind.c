// SPDX-License-Identifier: MIT
/* Walks a thread's stack by the rules of its images, or else by the frame pointer. */
#include <string.h>

#include "internal.h"

struct walk {
	const struct sym_machine *machine;
	sym_read_fn *read;
	void *context;
	uint64_t pc, value[SYM_REGISTERS];
};

static bool load(const struct walk *walk, uint64_t address, uint64_t *word)
{
	*word = 0;
	return walk->read(walk->context, address, word, walk->machine->word);
}

static bool evaluate(const struct walk *walk, const struct sym_value *value, uint64_t cfa,
		     uint64_t *result)
{
	*result = value->base == SYM_BASE_CFA ? cfa : walk->value[value->base];
	*result += (uint64_t)(int64_t)value->offset;
	if (value->load && !load(walk, *result, result))
		return false;
	*result += value->add;
	return true;
}

static bool step_by_rule(struct walk *walk, const struct sym_rule *rule)
{
	uint64_t cfa, sp = walk->value[walk->machine->sp], pc, saved[SYM_REGISTERS];

	if (!evaluate(walk, &rule->cfa, 0, &cfa) || !evaluate(walk, &rule->pc, cfa, &pc))
		return false;
	/* Only a signal handler may run on another stack. */
	if (rule->kind != SYM_RULE_SIGNAL && (cfa < sp || (cfa == sp && pc == walk->pc)))
		return false;
	/* In an epilogue, a register already popped lies below the stack, and is right as it is. */
	for (size_t i = 0; i < rule->count; i++)
		if (!evaluate(walk, &rule->saved[i], cfa, &saved[i]))
			saved[i] = walk->value[rule->saved[i].target];
	for (size_t i = 0; i < rule->count; i++)
		walk->value[rule->saved[i].target] = saved[i];
	walk->value[walk->machine->sp] = cfa;
	walk->pc = pc;
	return true;
}

static bool step_by_frame_pointer(struct walk *walk)
{
	const struct sym_machine *machine = walk->machine;
	uint64_t frame = walk->value[machine->fp];

	if (frame < walk->value[machine->sp] || frame % machine->word ||
	    !load(walk, frame + machine->word, &walk->pc) ||
	    !load(walk, frame, &walk->value[machine->fp]))
		return false;
	walk->value[machine->sp] = frame + 2UL * machine->word;
	return true;
}

size_t sym_unwind(struct sym_space *space, const struct sym_registers *registers, sym_read_fn *read,
		  void *context, struct sym_place *places, size_t max, unsigned int *flags)
{
	struct walk walk = { sym_machine(registers->compat), read, context, registers->pc, { 0 } };
	bool exact = true, guessed = false;
	size_t count = 0;

	for (size_t i = 0; i < SYM_REGISTERS; i++)
		walk.value[i] = registers->value[i];
	*flags = SYM_STACK_CUT;
	while (count < max) {
		/* A return address may already belong to the next line, or the next function. */
		struct sym_place place = sym_space_find(space, walk.pc - !exact);
		const struct sym_rule *rule;

		if (place.image || !count)
			places[count++] = place;
		if (!place.image || !walk.machine->word)
			break;
		if (guessed)
			*flags |= SYM_STACK_GUESSED;
		rule = sym_rule_at(place, walk.machine);
		/* A chain of frame pointers ends with a null one. */
		if (rule ? rule->kind == SYM_RULE_ROOT : guessed && !walk.value[walk.machine->fp]) {
			*flags &= ~SYM_STACK_CUT;
			break;
		}
		/* Of a file that could not be opened, we do not know that it has frame pointers. */
		if (!place.image->file.elf && strcmp(place.image->path, SYM_JIT) != 0)
			break;
		if (!(rule ? step_by_rule(&walk, rule) : step_by_frame_pointer(&walk)))
			break;
		guessed = !rule;
		exact = rule && rule->kind == SYM_RULE_SIGNAL;
		if (walk.machine->link_register)
			walk.pc &= (1ULL << 48) - 1; /* drops a pointer's signature */
	}
	return count;
}
