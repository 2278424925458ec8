// SPDX-License-Identifier: MIT
/* Tells a program's own frames from the machinery of waiting. */
#include "analysis/why/frames.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Words split at punctuation, at digits, and where a capital follows a small letter. */
static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalpha((unsigned char)text[length]) &&
	       !(length && isupper((unsigned char)text[length]) &&
		 islower((unsigned char)text[length - 1])))
		length++;
	return length;
}

/* @words ends with NULL. */
static bool has_word(const char *name, const char *const *words)
{
	while (*name) {
		const size_t length = word_length(name);

		for (const char *const *word = words; *word; word++)
			if (length == strlen(*word) && !strncasecmp(name, *word, length))
				return true;
		name += length ?: 1;
	}
	return false;
}

bool why_frame_is_means_of_waiting(const struct why_frame *frame)
{
	static const char *const words[] = { "wait", "timedwait", "await", "poll",    "epoll",
					     "park", "futex",	  "yield", "acquire", NULL };

	return has_word(frame->function, words);
}

bool why_frame_is_programs_own(const struct why_frame *frame)
{
	return !frame->kernel && !frame->libc && !frame->unnamed &&
	       strcmp(frame->function, "_start") != 0;
}

/* The JVM's stubs have no class. */
bool why_frame_is_of_runtime(const struct why_frame *frame)
{
	return frame->of_runtime && !frame->unnamed &&
	       (frame->file || strchr(frame->function, '.'));
}

bool why_frame_is_applications_line(const struct why_frame *frame)
{
	static const char *const libraries[] = { "<frozen ", "java/", "javax/",
						 "jdk/",     "sun/",  "com/sun/" };

	if (!why_frame_is_of_runtime(frame) || !frame->file || strstr(frame->file, "/lib/python3"))
		return false;
	for (size_t i = 0; i < sizeof(libraries) / sizeof(*libraries); i++)
		if (!strncmp(frame->file, libraries[i], strlen(libraries[i])))
			return false;
	return true;
}

const struct why_frame *why_first_frame(const struct why_stack *stack, const struct why_frame *at,
					why_frame_test *test)
{
	while (at < stack->frames + stack->depth && !test(at))
		at++;
	return at < stack->frames + stack->depth ? at : NULL;
}

static bool has_purpose(const struct why_frame *frame)
{
	return why_frame_is_programs_own(frame) && !why_frame_is_means_of_waiting(frame);
}

const struct why_frame *why_stack_waiter(const struct why_stack *stack)
{
	const struct why_frame *at;

	if (!stack)
		return NULL;
	/* What a runtime does to wait is the same for all its callers. */
	at = why_first_frame(stack, stack->frames, why_frame_is_of_runtime) ?: stack->frames;
	at = why_first_frame(stack, at, has_purpose);
	/* Everything happens in main(). */
	return at && strcmp(at->function, "main") != 0 ? at : NULL;
}

bool why_stack_is_of_sleep(const struct why_stack *stack)
{
	static const char *const words[] = { "sleep", "usleep", "msleep", NULL };
	const struct why_frame *waiter = why_stack_waiter(stack);

	return waiter && has_word(waiter->function, words) &&
	       !why_first_frame(stack, waiter, why_frame_is_means_of_waiting);
}
