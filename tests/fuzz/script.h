/* SPDX-License-Identifier: MIT */
/*
 * A script is a recording as text, so that a fuzzer changes what happened and not how it is stored.
 * Each line is a word from script_words[] and numbers; those that are missing are 0.
 *
 *	EVENT    NANOSECONDS-SINCE-THE-LAST CPU THREAD FIELD...
 *	NAME     KEY FROM UNTIL FIELD...       times count from the last record; 0 is for ever
 *	meta     START END COVERED CPUS PARTIAL COMMAND-PID
 *	section                                starts another section of records
 *	command  NUMBER                        the one that the fuzzer runs on it
 *
 * In a field of text, a number picks one of a few texts. In a stack, each hex digit is a frame.
 */
#ifndef TESTS_FUZZ_SCRIPT_H
#define TESTS_FUZZ_SCRIPT_H

#include "util/out.h"

#define SCRIPT_NUMBERS 14
#define SCRIPT_LINES 512

enum script_role {
	SCRIPT_EVENT,
	SCRIPT_NAME,
	SCRIPT_META,
	SCRIPT_SECTION,
	SCRIPT_COMMAND,
};

struct script_word {
	const char *word;
	enum script_role role;
	uint16_t id; /* of the event, or the kind of name */
	const char *layout; /* words.c explains it */
	uint16_t size; /* of the struct that the layout must match, or 0 */
	uint8_t kind; /* enum etap_event_kind */
};

extern const struct script_word script_words[];
extern const size_t script_nr_words;

struct script {
	size_t count;
	struct script_line {
		const struct script_word *word;
		uint64_t numbers[SCRIPT_NUMBERS];
	} lines[SCRIPT_LINES];
};

/* Skips lines that start with no known word, such as comments. */
void script_parse(struct script *script, const void *text, size_t size);
/* Prints the lines that fit, and returns their size. */
size_t script_print(const struct script *script, char *text, size_t room);
/* How many numbers have a meaning after @word. */
unsigned int script_arity(const struct script_word *word);
uint64_t script_command(const struct script *script);
/* Appends the recording to @file. It is not compressed, and its checksums are 0 unless @sealed. */
void script_render(const struct script *script, struct out *file, bool sealed);

#endif
