// SPDX-License-Identifier: MIT
/* Walks a thread's stack by the rules of its images, or else by the frame pointer. */
#include <string.h>

#include "runtimes/runtime.h"

bool sym_walk_load(const struct sym_walk *walk, uint64_t address, uint64_t *word)
{
	*word = 0;
	return walk->thread->read(walk->thread->context, address, word, walk->machine->word);
}

static bool evaluate(const struct sym_walk *walk, const struct sym_value *value, uint64_t cfa,
		     uint64_t *result)
{
	*result = value->base == SYM_BASE_CFA ? cfa : walk->value[value->base];
	*result += (uint64_t)(int64_t)value->offset;
	if (value->load && !sym_walk_load(walk, *result, result))
		return false;
	*result += value->add;
	return true;
}

static bool step_by_rule(struct sym_walk *walk, const struct sym_rule *rule)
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

static bool step_by_frame_pointer(struct sym_walk *walk)
{
	const struct sym_machine *machine = walk->machine;
	uint64_t frame = walk->value[machine->fp];

	if (frame < walk->value[machine->sp] || frame % machine->word ||
	    !sym_walk_load(walk, frame + machine->word, &walk->pc) ||
	    !sym_walk_load(walk, frame, &walk->value[machine->fp]))
		return false;
	walk->value[machine->sp] = frame + 2UL * machine->word;
	return true;
}

static void add_place(struct sym_walk *walk, struct sym_place place)
{
	walk->ends[walk->count] = 0;
	walk->places[walk->count++] = place;
}

/* Returns whether there is a caller to go on with. @was_guessed is of the step before. */
static bool step_native(struct sym_space *space, struct sym_walk *walk, struct sym_place place,
			bool *was_guessed)
{
	const struct sym_rule *rule = sym_rule_at(place, walk->machine);
	const bool is_go = rule && rule->kind >= SYM_RULE_GO;

	if (*was_guessed)
		walk->flags |= SYM_STACK_GUESSED;
	/* A chain of frame pointers ends with a null one. */
	if (rule ? rule->kind == SYM_RULE_ROOT : *was_guessed && !walk->value[walk->machine->fp]) {
		walk->flags &= ~SYM_STACK_CUT;
		return false;
	}
	/* Of a file that could not be opened, we do not know that it has frame pointers. */
	if (!place.image->file.elf && strcmp(place.image->path, SYM_JIT) != 0)
		return false;
	if (is_go && (rule->kind != SYM_RULE_GO || !step_by_rule(walk, rule))) {
		walk->places[walk->count - 1].offset += rule->kind == SYM_RULE_GO_SIGNAL;
		sym_go_follow_frame_pointers(space, walk);
		return false;
	}
	if (!is_go && !(rule ? step_by_rule(walk, rule) : step_by_frame_pointer(walk)))
		return false;
	*was_guessed = !rule;
	walk->exact = rule && rule->kind == SYM_RULE_SIGNAL;
	if (walk->machine->link_register)
		walk->pc &= (1ULL << 48) - 1; /* drops a pointer's signature */
	return true;
}

static void walk_stack(struct sym_space *space, struct sym_runtimes *runtimes,
		       struct sym_walk *walk)
{
	for (bool goes_on = true, was_guessed = false; goes_on && walk->count < walk->max;) {
		/* A return address may already belong to the next line, or the next function. */
		const uint64_t address = walk->pc - !walk->exact;
		struct sym_place place;
		const enum sym_step step = sym_runtimes_step(runtimes, walk, &place);

		if (step == SYM_STEP_NOT_MINE) {
			place = sym_space_find(space, address);
			sym_runtimes_notice(runtimes, place, address);
		}
		if (place.image || !walk->count)
			add_place(walk, place);
		if (!place.image || !walk->machine->word)
			break;
		if (step == SYM_STEP_NOT_MINE) {
			goes_on = step_native(space, walk, place, &was_guessed);
		} else {
			goes_on = step == SYM_STEP_TAKEN;
			walk->in_generated_code = true;
			walk->exact = was_guessed = false;
		}
		if (goes_on)
			walk->ends[walk->count - 1] = walk->value[walk->machine->sp];
	}
}

size_t sym_unwind(struct sym_space *space, const struct sym_thread *thread,
		  struct sym_place *places, size_t max, unsigned int *flags)
{
	struct sym_runtimes *runtimes = sym_space_runtimes(space);
	uint64_t ends[SYM_MAX_DEPTH];
	struct sym_walk walk = {
		.thread = thread,
		.machine = sym_machine(thread->registers.compat),
		.memory = { sym_space_cache(space), sym_space_pid(space), thread->time, 0 },
		.pc = thread->registers.pc,
		.exact = true,
		.flags = SYM_STACK_CUT,
		.places = places,
		.ends = ends,
		.max = max < SYM_MAX_DEPTH ? max : SYM_MAX_DEPTH,
	};

	memcpy(walk.value, thread->registers.value, sizeof(walk.value));
	if (runtimes) {
		walk_stack(space, runtimes, &walk);
		sym_runtimes_finish(runtimes, &walk);
	} else {
		add_place(&walk, sym_space_find(space, walk.pc));
	}
	*flags = walk.flags;
	return walk.count;
}
