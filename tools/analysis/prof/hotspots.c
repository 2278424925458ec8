// SPDX-License-Identifier: MIT
/* Charges each stack of a profile to rows, and finds which rows differ between two profiles. */
#include "analysis/prof/hotspots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define NO_TEXT UINT32_MAX
#define SELF (UINT32_MAX - 1)
#define ROOT (UINT32_MAX - 2)
#define NOT_KNOWN (UINT32_MAX - 3)

struct row_key {
	uint32_t symbol, image, file, process, label, thread, container;
	uint32_t line, pid, tid, label_uid;
};

static const struct row_key blank = { NO_TEXT, NO_TEXT, NO_TEXT, NO_TEXT, NO_TEXT, NO_TEXT,
				      NO_TEXT, 0,	0,	 0,	  0 };

struct tally {
	const struct profile *profile;
	const struct hot_options *options;
	struct hot_table *table;
	size_t capacity;
	struct intern keys;
	uint32_t function, stack;
};

static const char *text_of(const struct profile *profile, uint32_t id)
{
	if (id == NOT_KNOWN)
		return "[not known]";
	if (id == SELF || id == ROOT)
		return id == SELF ? "[itself]" : "[no known caller]";
	return id == NO_TEXT || !id ? NULL : profile_string(profile, id);
}

static void charge(struct tally *tally, const struct row_key *key, bool self, bool inlined)
{
	const struct profile *profile = tally->profile;
	uint32_t id = profile_intern(&tally->keys, key, sizeof(*key));
	uint32_t flags = profile_stack(profile, tally->stack)->flags;
	uint64_t count = profile_count(profile, tally->stack);
	struct hot_table *table = tally->table;
	struct hot_row *row;

	GROW(table->rows, tally->capacity, id);
	row = &table->rows[id - 1];
	if (id > table->count) {
		table->count = id;
		*row = (struct hot_row){ .symbol = text_of(profile, key->symbol),
					 .image = text_of(profile, key->image),
					 .file = text_of(profile, key->file),
					 .process = text_of(profile, key->process),
					 .label = text_of(profile, key->label),
					 .thread = text_of(profile, key->thread),
					 .container = text_of(profile, key->container),
					 .tid = key->tid,
					 .line = key->line,
					 .pid = key->pid,
					 .label_uid = key->label_uid,
					 .inlined = true };
	}
	row->inlined = row->inlined && inlined;
	if (self) {
		row->samples += count;
		row->time += profile_time(profile, tally->stack);
		row->served += flags & PROFILE_STACK_SERVED ? count : 0;
		row->guessed += flags & PROFILE_STACK_LABEL_GUESSED ? count : 0;
	}
	/* A function that recurs is in a stack many times, and in its total once. */
	if (row->last_stack != tally->stack) {
		row->last_stack = tally->stack;
		row->total += count;
		row->total_time += profile_time(profile, tally->stack);
	}
}

static void charge_frame(struct tally *tally, uint32_t id, bool self)
{
	const struct profile_frame *frame = profile_frame(tally->profile, id);
	enum hot_view view = tally->options->view;
	struct row_key key = blank;

	key.image = profile_image(tally->profile, frame->image)->path;
	if (view != HOT_IMAGE)
		key.symbol = frame->function;
	if (view == HOT_LINE || view == HOT_LISTING) {
		key.file = frame->file;
		key.line = frame->line;
	}
	charge(tally, &key, self, view != HOT_IMAGE && frame->flags & PROFILE_FRAME_INLINED);
}

static void charge_marker(struct tally *tally, uint32_t marker)
{
	struct row_key key = blank;

	key.symbol = marker;
	charge(tally, &key, true, false);
}

static uint32_t running_at(const struct tally *tally, const struct profile_stack *stack)
{
	uint32_t at = stack->depth - 1;

	if (tally->options->inlines || tally->options->view == HOT_LINE)
		return at;
	while (at &&
	       profile_frame(tally->profile, stack->frames[at])->flags & PROFILE_FRAME_INLINED)
		at--;
	return at;
}

/* Of a function that recurs, the innermost call counts, so that the rows add up to its total. */
static void charge_neighbours(struct tally *tally, const struct profile_stack *stack)
{
	enum hot_view view = tally->options->view;
	bool found = false;

	for (uint32_t at = stack->depth; at--;) {
		if (profile_frame(tally->profile, stack->frames[at])->function != tally->function)
			continue;
		if (view == HOT_LISTING)
			charge_frame(tally, stack->frames[at],
				     !found && at >= running_at(tally, stack));
		else if (found)
			break;
		else if (view == HOT_CALLERS ? !at : at + 1 == stack->depth)
			charge_marker(tally, view == HOT_CALLERS ? ROOT : SELF);
		else
			charge_frame(tally, stack->frames[view == HOT_CALLERS ? at - 1 : at + 1],
				     true);
		found = true;
	}
	if (found)
		tally->table->matched += profile_count(tally->profile, tally->stack);
}

static struct row_key key_of_owner(const struct profile_stack *stack, enum hot_view view)
{
	struct row_key key = blank;

	if (view == HOT_LABEL) {
		key.label = stack->label;
		key.label_uid = stack->label_uid;
	} else if (view == HOT_CONTAINER) {
		key.container = stack->cgroup ? stack->container : NOT_KNOWN;
	} else {
		key.process = stack->process;
		key.pid = view == HOT_PID ? stack->pid : 0;
		key.thread = view == HOT_THREAD ? stack->thread : NO_TEXT;
		key.tid = view == HOT_THREAD ? stack->tid : 0;
	}
	return key;
}

static void charge_stack(struct tally *tally, const struct profile_stack *stack)
{
	enum hot_view view = tally->options->view;

	if (view >= HOT_CALLERS) {
		if (tally->function)
			charge_neighbours(tally, stack);
	} else if (view == HOT_FUNCTION || view == HOT_IMAGE || view == HOT_LINE) {
		for (uint32_t at = 0, running = running_at(tally, stack); at < stack->depth; at++)
			charge_frame(tally, stack->frames[at], at == running);
	} else {
		const struct row_key key = key_of_owner(stack, view);

		charge(tally, &key, true, false);
	}
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : !a ? -1 : !b ? 1 : strcmp(a, b);
}

static int compare_number(double a, double b)
{
	return (a > b) - (a < b);
}

static int by_names(const void *left, const void *right)
{
	const struct hot_row *a = left, *b = right;
	int order = compare_text(a->file, b->file);

	order = order ? order : compare_number(a->line, b->line);
	order = order ? order : compare_text(a->symbol, b->symbol);
	order = order ? order : compare_text(a->image, b->image);
	order = order ? order : compare_text(a->process, b->process);
	order = order ? order : compare_text(a->label, b->label);
	order = order ? order : compare_text(a->thread, b->thread);
	order = order ? order : compare_text(a->container, b->container);
	order = order ? order : compare_number(a->tid, b->tid);
	order = order ? order : compare_number(a->label_uid, b->label_uid);
	return order ? order : compare_number(a->pid, b->pid);
}

/* Sums of times differ in their last bits with the order of adding, which must not decide ties. */
static int by_heat(const void *left, const void *right, void *context)
{
	const struct hot_options *options = context;
	const struct hot_row *a = left, *b = right;
	int self = compare_number(round(b->time / 1000), round(a->time / 1000));
	int total = compare_number(round(b->total_time / 1000), round(a->total_time / 1000));
	int order = options->by_total ? 2 * total + self : 2 * self + total;

	return order && options->view != HOT_LISTING ? order : by_names(a, b);
}

void hot_table_build(struct hot_table *table, const struct profile *profile,
		     const struct hot_options *options)
{
	struct tally tally = { .profile = profile, .options = options, .table = table };

	*table = (struct hot_table){ .samples = profile->samples, .lost = profile->lost };
	table->losses = profile->other_losses;
	table->losses.count[LOSS_SAMPLES] = profile->lost;
	if (options->function)
		tally.function = intern_find(&profile->strings, options->function,
					     strlen(options->function));
	for (tally.stack = 1; tally.stack <= profile->stacks.count; tally.stack++) {
		const struct profile_stack *stack = profile_stack(profile, tally.stack);
		uint64_t count = profile_count(profile, tally.stack);

		table->time += profile_time(profile, tally.stack);
		table->cut += stack->flags & PROFILE_STACK_CUT ? count : 0;
		table->guessed_stacks += stack->flags & PROFILE_STACK_GUESSED ? count : 0;
		table->leaf_only += stack->flags & PROFILE_STACK_LEAF_ONLY ? count : 0;
		table->time_estimated |= stack->flags & PROFILE_STACK_TIME_ESTIMATED;
		if (profile_running(profile, stack)->flags & PROFILE_FRAME_UNNAMED)
			table->unnamed += count;
		charge_stack(&tally, stack);
	}
	intern_free(&tally.keys);
	if (table->rows)
		qsort_r(table->rows, table->count, sizeof(*table->rows), by_heat, (void *)options);
}

void hot_table_free(struct hot_table *table)
{
	free(table->rows);
}

static int by_row_names(const void *a, const void *b)
{
	return by_names(((const struct hot_change *)a)->row, ((const struct hot_change *)b)->row);
}

static int by_change(const void *left, const void *right)
{
	const struct hot_change *a = left, *b = right;
	int order =
		compare_number(fabs(b->share[1] - b->share[0]), fabs(a->share[1] - a->share[0]));

	return order ? order : by_row_names(a, b);
}

/* A test of two proportions, corrected for continuity, and for being one of @tests. */
static bool is_significant(const struct hot_change *change, const struct hot_table tables[2],
			   size_t tests)
{
	double first = (double)tables[0].samples, second = (double)tables[1].samples;
	double pooled = (double)(change->samples[0] + change->samples[1]) / (first + second);
	double step = 1 / first + 1 / second, spread = sqrt(pooled * (1 - pooled) * step);
	double gap = fabs(change->share[1] - change->share[0]) - step / 2;

	return spread > 0 && gap > 0 && erfc(gap / spread / M_SQRT2) < 0.05 / (double)tests;
}

size_t hot_compare(const struct hot_table tables[2], bool by_total, struct hot_change **changes)
{
	struct hot_change *list = xcalloc(tables[0].count + tables[1].count + 1, sizeof(*list));
	size_t count = 0, kept = 0;

	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < tables[side].count; i++) {
			const struct hot_row *row = &tables[side].rows[i];

			if (!by_total && !row->samples)
				continue;
			list[count].row = row;
			list[count].samples[side] = by_total ? row->total : row->samples;
			list[count++].share[side] =
				(by_total ? row->total_time : row->time) / tables[side].time;
		}
	}
	qsort(list, count, sizeof(*list), by_row_names);
	for (size_t i = 0; i < count; i++) {
		if (!kept || by_row_names(&list[kept - 1], &list[i])) {
			list[kept++] = list[i];
			continue;
		}
		for (int side = 0; side < 2; side++) {
			list[kept - 1].samples[side] += list[i].samples[side];
			list[kept - 1].share[side] += list[i].share[side];
		}
	}
	for (size_t i = 0; i < kept; i++)
		list[i].significant = is_significant(&list[i], tables, kept);
	qsort(list, kept, sizeof(*list), by_change);
	*changes = list;
	return kept;
}
