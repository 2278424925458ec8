// SPDX-License-Identifier: MIT
/* Lays out a request's steps as bars, and puts them into words. */
#include "export/report/waterfall.h"

#include <stdlib.h>
#include <sys/param.h>

#include "export/report/data.h"
#include "print/why/marks.h"
#include "print/why/words.h"
#include "util/alloc.h"

/* A step is listed by itself if it took at least one part in this many of its request. */
#define LEAST_SHARE 40

struct builder {
	struct waterfall *fall;
	const struct why_request *request;
	struct out words;
};

/* Returns a copy of what was written, and starts anew. */
static char *take(struct out *words)
{
	char *text = xstrdup(out_string(words));

	out_reset(words);
	return text;
}

static struct waterfall_bar *add_bar(struct builder *builder, unsigned int depth, uint64_t offset,
				     uint64_t ns, unsigned int cause)
{
	struct waterfall *fall = builder->fall;

	GROW(fall->bars, fall->capacity, fall->nr_bars + 1);
	fall->bars[fall->nr_bars] = (struct waterfall_bar){
		.offset = offset,
		.ns = ns,
		.text = take(&builder->words),
		.depth = depth,
		.cause = cause,
	};
	return &fall->bars[fall->nr_bars++];
}

static void write_stack(struct out *out, const struct why_stack *stack)
{
	struct json json = { .out = out };

	json_array(&json, NULL);
	for (uint32_t i = 0; i < stack->depth; i++) {
		json_array(&json, NULL);
		data_text(&json, NULL, stack->frames[i].function ?: "???");
		data_text(&json, NULL, stack->frames[i].file);
		json_u64(&json, NULL, stack->frames[i].line);
		json_bool(&json, NULL, stack->frames[i].kernel);
		json_end_array(&json);
	}
	json_end_array(&json);
}

static void add_step(struct builder *builder, const struct why_step *step, uint64_t offset,
		     bool opens)
{
	struct out *words = &builder->words;
	struct waterfall_bar *bar;

	words_where(words, step);
	out_str(words, ": ");
	words_what(words, step);
	if (opens)
		out_str(words, step->state == WHY_BUSY ? ":" : ", which was");
	bar = add_bar(builder, step->depth, offset, step->ns, step->cause);
	bar->request = step->request;
	bar->operation = step->operation ? xstrdup(step->operation) : NULL;
	if (step->stack && step->stack->depth) {
		write_stack(words, step->stack);
		bar->stack = take(words);
	}
}

/* Neighbouring short steps, which share a bar so that the bars add up. */
struct run {
	const struct why_step *last;
	uint64_t offset, ns, by_cause[WHY_CAUSES];
	unsigned int count;
};

static void end_run(struct builder *builder, struct run *run)
{
	unsigned int most = 0;

	for (unsigned int cause = 1; cause < WHY_CAUSES; cause++)
		if (run->by_cause[cause] > run->by_cause[most])
			most = cause;
	if (run->count == 1) {
		add_step(builder, run->last, run->offset, false);
	} else if (run->count) {
		out_printf(&builder->words, "%u short steps, chiefly %s", run->count,
			   why_cause_name(most));
		add_bar(builder, run->last->depth, run->offset, run->ns, most);
	}
	*run = (struct run){ 0 };
}

static bool is_short(const struct builder *builder, const struct why_step *step)
{
	return step->ns < builder->request->latency / LEAST_SHARE && step->state != WHY_LOST;
}

/* The first step after @step that is not below it. */
static const struct why_step *next_sibling(const struct why_step *step, const struct why_step *end)
{
	const unsigned int depth = step->depth;

	while (++step < end && step->depth > depth)
		continue;
	return step;
}

static bool has_long_step(const struct builder *builder, const struct why_step *step,
			  const struct why_step *end)
{
	while (step < end && is_short(builder, step))
		step = next_sibling(step, end);
	return step < end;
}

/* The steps below one are laid end to end within it: they have lengths, but no one place. */
/* NOLINTNEXTLINE(misc-no-recursion): the analysis bounds the depth */
static void add_steps(struct builder *builder, const struct why_step *step,
		      const struct why_step *end, uint64_t offset)
{
	struct run run = { 0 };

	for (const struct why_step *next; step < end; offset += step->ns, step = next) {
		bool opens;

		next = next_sibling(step, end);
		if (is_short(builder, step)) {
			run.offset = run.count++ ? run.offset : offset;
			run.ns += step->ns;
			run.by_cause[step->cause] += step->ns;
			run.last = step;
			continue;
		}
		opens = has_long_step(builder, step + 1, next);
		end_run(builder, &run);
		add_step(builder, step, offset, opens);
		if (opens)
			add_steps(builder, step + 1, next, offset);
	}
	end_run(builder, &run);
}

static void write_remarks(struct out *out, const struct why_request *request)
{
	struct out next;

	marks_in_full(out, request);
	if (request->guesses)
		out_printf(out, "Guessed links: %u.\n", request->guesses);
	if (request->parent_guessed)
		out_str(out, "Which request it was made for is a guess.\n");
	if (request->sampled)
		out_str(out, "It had too many steps to visit, so shares are estimated.\n");
	if (request->lost)
		out_printf(out, "Records lost meanwhile: %s.\n", COUNT(request->lost));
	out_memory(&next);
	words_next(&next, request);
	if (out_size(&next))
		out_printf(out, "Look at %s.\n", out_string(&next));
	out_close(&next);
}

struct waterfall *waterfall_new(const struct why_request *request)
{
	struct waterfall *fall = xcalloc(1, sizeof(*fall));
	struct builder builder = { .fall = fall, .request = request };
	struct out *words = &builder.words;

	fall->number = request->number;
	fall->parent = request->parent;
	fall->culprit_request = request->culprit.request;
	out_memory(words);
	words_title(words, request);
	fall->title = take(words);
	words_verdict(words, request);
	fall->verdict = take(words);
	write_remarks(words, request);
	fall->remarks = take(words);
	out_text_n(words, request->text, MIN(request->text_size, sizeof(request->text)));
	fall->payload = take(words);
	add_steps(&builder, request->steps, request->steps + request->nr_steps, 0);
	out_close(words);
	return fall;
}

void waterfall_free(struct waterfall *fall)
{
	for (size_t i = 0; i < fall->nr_bars; i++) {
		free(fall->bars[i].text);
		free(fall->bars[i].operation);
		free(fall->bars[i].stack);
	}
	free(fall->bars);
	free(fall->title);
	free(fall->verdict);
	free(fall->remarks);
	free(fall->payload);
	free(fall);
}
