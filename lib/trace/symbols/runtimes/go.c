// SPDX-License-Identifier: MIT
/*
 * Go. Its table of functions gives each frame's size, so it needs no state for a process. The
 * runtime moves between a goroutine's stack and its thread's, and only frame pointers link the two.
 */
#include <string.h>

#include "runtime.h"

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

enum sym_rule_kind sym_go_rule(const struct sym_go *go, const struct sym_machine *machine,
			       uint64_t address, struct sym_rule *rule)
{
	/* Under the last two the scheduler has left the goroutine, and may never go back to it. */
	static const char *const roots[] = { "runtime.goexit",	  "runtime.mstart",
					     "runtime.rt0_go",	  "runtime.mcall",
					     "runtime.morestack", NULL };
	static const char *const switches[] = {
		"runtime.systemstack", "runtime.asmcgocall", "runtime.cgocallback",
		"runtime.nanotime1",   "runtime.walltime",   "runtime.walltime1",
		"runtime.vgetrandom1", "time.now",	     NULL
	};
	static const char *const signal_returns[] = { "runtime.sigreturn",
						      "runtime.sigreturn__sigaction", NULL };
	int32_t depth = -1;
	const char *next = sym_go_frame(go, address + 1, &depth);
	const char *name = sym_go_frame(go, address, &depth);

	if (next && next != name && is_one_of(next, signal_returns))
		return SYM_RULE_GO_SIGNAL;
	if (name && (is_one_of(name, roots) || !strncmp(name, "_rt0_", strlen("_rt0_"))))
		return SYM_RULE_ROOT;
	/* With a link register the frames differ, and frame pointers do the work. */
	if (!name || depth < 0 || machine->link_register)
		return SYM_RULE_NONE;
	rule->cfa = (struct sym_value){ .base = machine->sp, .offset = depth + machine->word };
	rule->pc =
		(struct sym_value){ .base = SYM_BASE_CFA, .load = true, .offset = -machine->word };
	return is_one_of(name, switches) || is_one_of(name, signal_returns) ? SYM_RULE_GO_SWITCH :
									      SYM_RULE_GO;
}

/* The end of the frames that were walked on the stack that the thread was on. */
static uint64_t end_of_first_stack(const struct sym_walk *walk)
{
	uint64_t end = walk->thread->registers.value[walk->machine->sp], unused;

	for (size_t i = 0; i < walk->count && walk->ends[i] > end &&
			   sym_walk_load(walk, walk->ends[i] - walk->machine->word, &unused);
	     i++)
		end = walk->ends[i];
	return end;
}

void sym_go_follow_frame_pointers(struct sym_space *space, struct sym_walk *walk)
{
	const struct sym_thread *thread = walk->thread;
	const uint64_t start = thread->registers.value[walk->machine->sp];
	const uint64_t end = end_of_first_stack(walk);
	uint64_t fp = thread->registers.value[walk->machine->fp], pc;
	size_t link = 0;

	for (; fp >= start && fp < end && link < walk->count; link++)
		sym_walk_load(walk, fp, &fp);
	for (; walk->count < walk->max; link++) {
		const struct sym_rule *rule;
		struct sym_place place;

		/* The kernel followed the same links, also where the copy of the stack ends. */
		if (link < thread->return_count)
			pc = thread->returns[link];
		else if (!fp || !sym_walk_load(walk, fp + walk->machine->word, &pc))
			return;
		sym_walk_load(walk, fp, &fp);
		place = sym_space_find(space, pc - 1);
		rule = place.image ? sym_rule_at(place, walk->machine) : NULL;
		if (!rule || rule->kind == SYM_RULE_CALL)
			return;
		place.offset += rule->kind == SYM_RULE_GO_SIGNAL;
		walk->flags |= SYM_STACK_GUESSED;
		walk->ends[walk->count] = 0;
		walk->places[walk->count++] = place;
		if (rule->kind == SYM_RULE_ROOT) {
			walk->flags &= ~SYM_STACK_CUT;
			return;
		}
	}
}
