// SPDX-License-Identifier: MIT
/* Fuzzes what a recording says: changes a script line by line, and runs a command on the result. */
#include "fuzz/script.h"
#include "util/alloc.h"
#include "fuzz/commands.h"
#include "fuzz/target.h"

#define MAX_RUN 12

static struct script script, other;
static unsigned int state;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *fault;
	struct out file;
	uint64_t command;

	script_parse(&script, data, size);
	command = script_command(&script);
	out_memory(&file);
	script_render(&script, &file, false);
	fault = run_command(command, file.data, out_size(&file));
	out_close(&file);
	return target_verdict(command_line(command), fault);
}

static size_t below(size_t limit)
{
	return limit ? rand_r(&state) % limit : 0;
}

/* Mostly small, so that threads, messages and locks meet again; sometimes at the edge of a type. */
static uint64_t pick_number(unsigned int column)
{
	static const unsigned int edges[] = { 7, 8, 15, 16, 31, 32, 62, 63, 63 };

	switch (below(12)) {
	case 0:
		return (1ULL << edges[below(ARRAY_SIZE(edges))]) + below(3) - 1;
	case 1:
		return -(1ULL << below(below(2) ? 2 : 40));
	case 2:
	case 3:
		return 1ULL << below(below(4) ? 9 : 64);
	case 4:
		return below(512);
	case 5:
	case 6:
		return script.lines[below(script.count)].numbers[column];
	default:
		return below(below(3) ? 5 : 16);
	}
}

static void insert(size_t at, const struct script_line *lines, size_t count)
{
	struct script_line copy[MAX_RUN];

	if (script.count + count > SCRIPT_LINES)
		return;
	memcpy(copy, lines, count * sizeof(*lines));
	memmove(script.lines + at + count, script.lines + at, (script.count - at) * sizeof(*lines));
	memcpy(script.lines + at, copy, count * sizeof(*lines));
	script.count += count;
}

static void erase(size_t at, size_t count)
{
	script.count -= count;
	memmove(script.lines + at, script.lines + at + count,
		(script.count - at) * sizeof(*script.lines));
}

static size_t run_from(const struct script *from, size_t at)
{
	const size_t count = 1 + below(below(2) ? 1 : MAX_RUN);

	return count < from->count - at ? count : from->count - at;
}

static void invent(void)
{
	struct script_line line = { .word = &script_words[below(script_nr_words)] };

	if (script.count && below(2))
		line.word = script.lines[below(script.count)].word;
	for (unsigned int i = 0, count = script_arity(line.word); i < count; i++)
		line.numbers[i] = below(4) ? below(4) : pick_number(i);
	insert(below(script.count + 1), &line, 1);
}

static void change_number(struct script_line *line)
{
	const unsigned int column = below(script_arity(line->word));

	line->numbers[column] = pick_number(column);
}

/* Repeats lines with one column counting up, which makes many threads, or many requests. */
static void multiply(size_t at, size_t count)
{
	const unsigned int column = 1 + below(5);

	for (size_t times = 1 + below(24); times && script.count + count <= SCRIPT_LINES; times--) {
		insert(at + count, script.lines + at, count);
		at += count;
		for (size_t i = 0; i < count; i++)
			script.lines[at + i].numbers[column] +=
				script.lines[at + i].numbers[column] != 0;
	}
}

static void choose_command(void)
{
	const struct script_line line = { &script_words[0], { below(nr_commands) } };

	if (script.count && script.lines[0].word == line.word)
		erase(0, 1);
	insert(0, &line, 1);
}

static void mutate(void)
{
	const size_t at = below(script.count), count = run_from(&script, at);
	const size_t choice = script.count ? below(32) : 0;

	if (choice < 5)
		invent();
	else if (choice < 9)
		erase(at, count);
	else if (choice < 14)
		insert(below(script.count + 1), script.lines + at, count);
	else if (choice < 15)
		multiply(at, count);
	else if (choice < 18)
		choose_command();
	else
		change_number(&script.lines[at]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed)
{
	state = seed;
	script_parse(&script, data, size);
	for (size_t times = 1 + below(4); times; times--)
		mutate();
	return script_print(&script, (char *)data, room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *data, size_t room, unsigned int seed)
{
	size_t at;

	state = seed;
	script_parse(&script, first, first_size);
	script_parse(&other, second, second_size);
	at = below(other.count);
	insert(below(script.count + 1), other.lines + at, run_from(&other, at));
	return script_print(&script, (char *)data, room);
}
