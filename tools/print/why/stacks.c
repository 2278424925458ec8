// SPDX-License-Identifier: MIT
/* Chooses the frames that tell a reader something, and prints stacks. */
#include "print/why/stacks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/why/frames.h"
#include "print/why/words.h"
#include "util/xtable.h"

#define BRIEF_FRAMES 4

/* The way into the kernel is the same for every call, fault and thread. */
static bool is_kernels_own(const struct why_frame *frame)
{
	static const char *const entries[] = { "entry_",  "do_syscall",	   "x64_sys_call",
					       "asm_",	  "ret_from_fork", "el0",
					       "do_el0_", "invoke_syscall" };

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		if (!strncmp(frame->function, entries[i], strlen(entries[i])))
			return false;
	return frame->kernel && !frame->unnamed;
}

static bool is_any(const struct why_frame *frame)
{
	return frame;
}

static why_frame_test *choose_frames(const struct why_stack *stack)
{
	static why_frame_test *const best_first[] = { why_frame_is_applications_line,
						      why_frame_is_of_runtime,
						      why_frame_is_programs_own, is_kernels_own };

	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++)
		if (why_first_frame(stack, stack->frames, best_first[i]))
			return best_first[i];
	return is_any;
}

/* An application's line comes with the library's function that it called. */
static const struct why_frame *first_of_wait(const struct why_stack *stack, why_frame_test *tells)
{
	const struct why_frame *first = why_first_frame(stack, stack->frames, tells);

	return first && first > stack->frames && why_frame_is_of_runtime(first - 1) ? first - 1 :
										      first;
}

static void print_in_brief(struct out *out, const struct why_frame *frame, why_frame_test *tells)
{
	out_text(out, frame->function);
	if (!frame->of_runtime || !frame->file || !tells(frame))
		return;
	out_str(out, " (");
	out_text(out, basename(frame->file));
	out_printf(out, ":%u)", frame->line);
}

void stack_in_brief(struct out *out, const struct why_step *step)
{
	const struct why_stack *stack = step->stack;
	const bool runs = step->state == WHY_RUNNING;
	why_frame_test *tells = choose_frames(stack);
	const struct why_frame *at, *next;
	unsigned int shown = 0;

	/* What was running matters, whoever's it is. */
	at = runs ? stack->frames : first_of_wait(stack, tells);
	for (; at && shown < BRIEF_FRAMES; at = next) {
		next = why_first_frame(stack, at + 1, tells);
		/* Of several means of waiting in a row, the outermost says what for. */
		if (!runs && next && why_frame_is_means_of_waiting(at) &&
		    why_frame_is_means_of_waiting(next))
			continue;
		out_str(out, shown++ ? " < " : "");
		print_in_brief(out, at, tells);
	}
	if (stack->guessed)
		out_str(out, " (by frame pointers)");
}

static const char *verb_of(const struct why_step *step)
{
	return step->state == WHY_RUNNING ? "ran in" : "waited in";
}

static void brief_line(struct out *out, const struct why_step *step, bool names_thread)
{
	if (!step->stack)
		return;
	if (names_thread) {
		words_who(out, &step->who);
		out_char(out, ' ');
	}
	out_printf(out, "%s  ", verb_of(step));
	stack_in_brief(out, step);
	out_char(out, '\n');
}

void stacks_in_brief(struct out *out, const struct why_request *request)
{
	const struct why_step *leaf = &request->steps[request->culprit.step], *top = leaf;

	while (top->depth)
		top--;
	brief_line(out, top, false);
	if (leaf != top)
		brief_line(out, leaf, true);
}

static void print_frame(struct out *out, const struct why_frame *frame)
{
	out_str(out, "    ");
	out_text(out, frame->function);
	if (frame->file) {
		out_str(out, "  ");
		out_text(out, frame->file);
		if (frame->line)
			out_printf(out, ":%u", frame->line);
	}
	out_str(out, frame->kernel ? "  [kernel]\n" : "\n");
}

/* The steps of one thread with one stack. */
struct stay {
	const struct why_step *first;
	uint64_t ns;
};

static int longest_first(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns < b->ns ? 1 : -1;
	return (a->first > b->first) - (a->first < b->first);
}

static void print_stay(struct out *out, const struct stay *stay)
{
	const struct why_stack *stack = stay->first->stack;

	out_char(out, '\n');
	words_who(out, &stay->first->who);
	out_printf(out,
		   stay->first->state == WHY_RUNNING ? " ran for %s, most often in\n" :
						       " waited for %s in\n",
		   DURATION(stay->ns));
	for (uint32_t i = 0; i < stack->depth; i++)
		print_frame(out, &stack->frames[i]);
	if (stack->guessed)
		out_str(out,
			"    (some callers were found by frame pointers, and one may be missing)\n");
	if (stack->cut)
		out_str(out, "    (its callers are not known)\n");
}

void stacks_in_full(struct out *out, const struct why_request *request)
{
	struct stay *stays = xcalloc(request->nr_steps + 1UL, sizeof(*stays));
	struct intern seen = { 0 };

	for (uint32_t i = 0; i < request->nr_steps; i++) {
		const struct why_step *step = &request->steps[i];
		const uint64_t key[] = { (uintptr_t)step->stack, step->who.key };
		struct stay *stay;

		if (!step->stack)
			continue;
		stay = &stays[xintern(&seen, key, sizeof(key)) - 1];
		stay->first = stay->first ?: step;
		stay->ns += step->ns;
	}
	qsort(stays, seen.count, sizeof(*stays), longest_first);
	for (uint32_t i = 0; i < seen.count; i++)
		print_stay(out, &stays[i]);
	intern_free(&seen);
	free(stays);
}
