// SPDX-License-Identifier: MIT
/* Reads and prints scripts. */
#include "script.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/alloc.h"

static const struct script_word *find_word(const char *text, size_t size)
{
	for (size_t i = 0; i < script_nr_words; i++) {
		const char *word = script_words[i].word;

		if (*word == *text && !strncmp(word, text, size) && !word[size])
			return &script_words[i];
	}
	return NULL;
}

void script_parse(struct script *script, const void *text, size_t size)
{
	char *copy = xstrndup(text, size), *rest = copy, *at;

	script->count = 0;
	while (script->count < SCRIPT_LINES && (at = strsep(&rest, "\n"))) {
		struct script_line *line = &script->lines[script->count];
		size_t length = strcspn(at, " ");

		*line = (struct script_line){ .word = find_word(at, length) };
		at += length;
		for (size_t i = 0; *at && i < SCRIPT_NUMBERS; i++)
			line->numbers[i] = strtoull(at, &at, 0);
		script->count += line->word != NULL;
	}
	free(copy);
}

size_t script_print(const struct script *script, char *text, size_t room)
{
	size_t size = 0;

	for (const struct script_line *line = script->lines; line < script->lines + script->count;
	     line++) {
		char buffer[32 + 21 * SCRIPT_NUMBERS], *end = stpcpy(buffer, line->word->word);
		unsigned int count = SCRIPT_NUMBERS;

		while (count && !line->numbers[count - 1])
			count--;
		for (unsigned int i = 0; i < count; i++)
			end += sprintf(end, " %" PRId64, (int64_t)line->numbers[i]);
		*end++ = '\n';
		if ((size_t)(end - buffer) > room - size)
			break;
		memcpy(text + size, buffer, end - buffer);
		size += end - buffer;
	}
	return size;
}

unsigned int script_arity(const struct script_word *word)
{
	unsigned int count = word->role == SCRIPT_META ? 6 : word->role == SCRIPT_COMMAND ? 1 : 3;

	for (const char *at = word->layout; (at = strchr(at, ':')); at++)
		count += at[-1] != '_';
	return count;
}

uint64_t script_command(const struct script *script)
{
	for (size_t i = 0; i < script->count; i++)
		if (script->lines[i].word->role == SCRIPT_COMMAND)
			return script->lines[i].numbers[0];
	return 0;
}
