// SPDX-License-Identifier: MIT
/*
 * Finds the instructions at which a function's calls end, by following its jumps. A breakpoint in
 * data or inside an instruction would damage the program, so bytes that no jump is seen to reach
 * are taken for code only where a jump table or an exception can lead to them.
 */
#include <stdlib.h>

#include "util/xtable.h"
#include "capture/uprobes/probe.h"

/* Every site is a trap for all who run it, and slows the end of the capture. These bound both. */
#define MAX_FOLLOWED_FUNCTIONS 8
#define MAX_CALLERS 16
/* Without a symbol's size, nothing else would end the walk. */
#define MAX_INSTRUCTIONS 1000000

struct walk {
	struct probe *probe;
	const struct code *code;
	uint64_t *pending;
	size_t nr_pending, capacity;
	struct map seen; /* the addresses of instructions */
	struct map hides_code; /* the starts of those in probe->covered that have unseen jumps */
	size_t nr_own; /* the first of probe->covered are the function's; the rest it jumps to */
	bool leaves; /* some calls may end in code that has no sites */
	bool whole;
};

static void queue(struct walk *walk, uint64_t address)
{
	if (map_find(&walk->seen, address))
		return;
	xmap_insert(&walk->seen, address);
	GROW(walk->pending, walk->capacity, walk->nr_pending + 1);
	walk->pending[walk->nr_pending++] = address;
}

/* Empty if @address is in code without a symbol. */
static struct range covering(const struct probe *probe, uint64_t address)
{
	for (size_t i = 0; i < probe->nr_covered; i++)
		if (range_has(probe->covered[i], address))
			return probe->covered[i];
	return (struct range){ 0, 0 };
}

static void cover(struct probe *probe, struct range range)
{
	GROW(probe->covered, probe->covered_capacity, probe->nr_covered + 1);
	probe->covered[probe->nr_covered++] = range;
}

static struct site *add_site(struct walk *walk, uint64_t address,
			     const struct instruction *instruction, enum site_role role)
{
	if (instruction->takes_probe)
		return probe_add_site(walk->probe, walk->code, address, role);
	/* An indirect jump that takes no probe has the prefix of a jump table's. */
	walk->whole &= role == SITE_INDIRECT;
	return NULL;
}

static bool is_start(const struct walk *walk, uint64_t target)
{
	for (size_t i = 0; i < walk->probe->nr_copies; i++) {
		const struct copy *copy = &walk->probe->copies[i];

		/* Go starts again after growing its stack, but before the call was seen. */
		if (target == copy->call_site ||
		    (target == copy->code.start && !walk->code->rules->go))
			return true;
	}
	return false;
}

static bool is_own(const struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->nr_own; i++)
		if (range_has(walk->probe->covered[i], address))
			return true;
	return false;
}

static bool is_not_followed(const struct walk *walk, uint64_t address, uint64_t target)
{
	if (code_is_plt(walk->code, target))
		return true;
	return walk->probe->nr_covered >= walk->nr_own + MAX_FOLLOWED_FUNCTIONS &&
	       code_function_at(walk->code, target).start == target &&
	       code_frame_at(walk->code, address) != FRAME_PRESENT;
}

static void follow_jump(struct walk *walk, uint64_t address, const struct instruction *jump)
{
	struct range function;

	if (is_start(walk, jump->target) && is_own(walk, address))
		add_site(walk, address, jump, SITE_RESTART);
	if (covering(walk->probe, jump->target).end) {
		queue(walk, jump->target);
	} else if (jump->flow == FLOW_JUMP && is_not_followed(walk, address, jump->target)) {
		add_site(walk, address, jump, SITE_TAIL_CALL);
		walk->leaves = true;
	} else {
		function = code_function_at(walk->code, jump->target);
		if (function.end)
			cover(walk->probe, function);
		queue(walk, jump->target);
	}
}

/* It is a tail call, or a jump through a table. With a frame on the stack it is no tail call. */
static void follow_indirect_jump(struct walk *walk, uint64_t address,
				 const struct instruction *jump)
{
	const struct range function = covering(walk->probe, address);
	struct site *site;

	if (function.end)
		xmap_insert(&walk->hides_code, function.start);
	if (code_frame_at(walk->code, address) == FRAME_PRESENT) {
		walk->whole &= function.end != 0;
		return;
	}
	site = add_site(walk, address, jump, SITE_INDIRECT);
	if (site) {
		site->plan.sources[PROBE_JUMP_TARGET] = jump->indirect_target;
		walk->leaves = true;
	}
}

/* A call that never returns may be a function's last instruction, and anything may follow it. */
static bool goes_on(const struct walk *walk, struct range function, const struct instruction *last)
{
	if (function.end)
		return last->next < function.end;
	return last->flow != FLOW_CALL || code_frame_at(walk->code, last->next) == FRAME_PRESENT;
}

static void visit(struct walk *walk, uint64_t address)
{
	const struct range function = covering(walk->probe, address);
	struct instruction instruction;

	if (walk->seen.count > MAX_INSTRUCTIONS ||
	    !instruction_decode(walk->code, address, &instruction)) {
		walk->whole = false;
		return;
	}
	switch (instruction.flow) {
	case FLOW_RETURN:
		add_site(walk, address, &instruction, SITE_RETURN);
		return;
	case FLOW_TRAP:
		return;
	case FLOW_INDIRECT_JUMP:
		follow_indirect_jump(walk, address, &instruction);
		return;
	case FLOW_JUMP:
		follow_jump(walk, address, &instruction);
		return;
	case FLOW_BRANCH:
		follow_jump(walk, address, &instruction);
		break;
	case FLOW_CALL:
		if (function.end && walk->code->has_landing_pads)
			xmap_insert(&walk->hides_code, function.start);
		break;
	case FLOW_NEXT:
		break;
	}
	if (goes_on(walk, function, &instruction))
		queue(walk, instruction.next);
}

/* Whether @range decodes, in order, into sound instructions that agree with those already seen. */
static bool is_all_code(const struct walk *walk, struct range range)
{
	struct instruction instruction = { .next = range.start };

	while (instruction.next < range.end) {
		uint64_t address = instruction.next;

		if (!instruction_decode(walk->code, address, &instruction) ||
		    instruction.looks_like_data)
			return false;
		while (++address < instruction.next)
			if (map_find(&walk->seen, address))
				return false;
	}
	return instruction.next == range.end;
}

static void queue_hidden_code(struct walk *walk, struct range function)
{
	struct instruction instruction = { .next = function.start };

	if (!is_all_code(walk, function)) {
		walk->whole = false;
		return;
	}
	do {
		queue(walk, instruction.next);
	} while (instruction_decode(walk->code, instruction.next, &instruction) &&
		 instruction.next < function.end);
}

static void walk_all(struct walk *walk)
{
	enum {
		UNSWEPT,
		SWEPT
	};

	while (walk->nr_pending) {
		while (walk->nr_pending)
			visit(walk, walk->pending[--walk->nr_pending]);
		map_for_each(slot, &walk->hides_code) {
			if (slot->value == UNSWEPT)
				queue_hidden_code(walk, covering(walk->probe, slot->key));
			slot->value = SWEPT;
		}
	}
}

static bool starts_a_copy(const struct probe *probe, uint64_t address)
{
	for (size_t i = 0; i < probe->nr_copies; i++)
		if (probe->copies[i].code.start == address)
			return true;
	return false;
}

/* Also looks into the pieces that @function jumps to, if @in_pieces. */
static bool jumps_to(const struct code *code, struct range function, uint64_t target,
		     bool in_pieces)
{
	struct instruction jump = { .next = function.start };

	while (jump.next < function.end && instruction_decode(code, jump.next, &jump)) {
		if (jump.flow != FLOW_JUMP && jump.flow != FLOW_BRANCH)
			continue;
		if (jump.target == target ||
		    (in_pieces && !range_has(function, jump.target) &&
		     jumps_to(code, code_function_at(code, jump.target), target, false)))
			return true;
	}
	return false;
}

/* @address has the bytes of a call. Probes what follows, if it is a call indeed. */
static bool probe_after_call(struct walk *walk, uint64_t address)
{
	const struct range caller = code_function_at(walk->code, address);
	struct instruction call, after;

	if (!caller.end || !is_all_code(walk, (struct range){ caller.start, address }) ||
	    !instruction_decode(walk->code, address, &call) || call.next >= caller.end ||
	    !instruction_decode(walk->code, call.next, &after) || !after.takes_probe)
		return false;
	/* Code that catches an exception may go on there, which is no return. */
	if (walk->code->has_landing_pads && jumps_to(walk->code, caller, call.next, true))
		return false;
	probe_add_site(walk->probe, walk->code, call.next, SITE_RESUME);
	return true;
}

/* After a tail call to a library, the return can still be seen where it arrives. */
static void probe_callers(struct walk *walk)
{
	const uint8_t *bytes;
	unsigned int count = 0;
	struct range text;
	size_t size;

	if (!code_section(walk->code, ".text", &text) ||
	    !(bytes = code_bytes(walk->code, text.start, &size, NULL)))
		return;
	for (size_t i = 0; i < size && text.start + i < text.end && count < MAX_CALLERS; i++) {
		const uint64_t target =
			instruction_call_target(bytes + i, size - i, text.start + i);

		if (target && starts_a_copy(walk->probe, target))
			count += probe_after_call(walk, text.start + i);
	}
}

bool probe_find_exits(struct probe *probe, const struct code *code, const struct range *cold,
		      size_t nr_cold)
{
	struct walk walk = { .probe = probe, .code = code, .whole = true };

	for (size_t i = 0; i < probe->nr_copies; i++) {
		cover(probe, probe->copies[i].code);
		queue(&walk, probe->copies[i].code.start);
	}
	for (size_t i = 0; i < nr_cold; i++) {
		cover(probe, cold[i]);
		xmap_insert(&walk.hides_code, cold[i].start);
	}
	walk.nr_own = probe->nr_covered;
	walk_all(&walk);
	if (walk.leaves && probe->returns)
		probe_callers(&walk);
	free(walk.pending);
	map_free(&walk.seen);
	map_free(&walk.hides_code);
	return walk.whole;
}
