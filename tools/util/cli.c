// SPDX-License-Identifier: MIT
/* Messages, and the values of options. */
#include "util/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/out.h"
#include "util/parse.h"
#include "util/progress.h"

static const char *program_name = "etap";
static const struct cli_command *current;

void cli_start(const char *program, const struct cli_command *command)
{
	program_name = program;
	current = command;
	optind = 0;
}

const struct cli_command *cli_current(void)
{
	return current;
}

void cli_print_version(void)
{
	printf("%s %s\n", program_name, ETAP_VERSION);
}

/* Allocates nothing, as it also says that memory ran out. */
__attribute__((format(printf, 2, 0))) static void say(const char *prefix, const char *format,
						      va_list args)
{
	char text[4096], line[4 * sizeof(text) + 256];
	struct out out = {
		.data = line, .pos = line, .end = line + sizeof(line), .fd = STDERR_FILENO
	};
	int saved = errno;

	vsnprintf(text, sizeof(text), format, args);
	progress_clear();
	out_str(&out, program_name);
	out_str(&out, ": ");
	out_str(&out, prefix);
	out_text(&out, text);
	out_char(&out, '\n');
	out_flush(&out);
	errno = saved;
}

#define SAY(prefix, format)                \
	do {                               \
		va_list args;              \
		va_start(args, format);    \
		say(prefix, format, args); \
		va_end(args);              \
	} while (0)

void cli_note(const char *format, ...)
{
	SAY("", format);
}

void cli_warn(const char *format, ...)
{
	SAY("warning: ", format);
}

int cli_error(const char *format, ...)
{
	SAY("", format);
	return EXIT_FAILURE;
}

void cli_die(const char *format, ...)
{
	SAY("", format);
	exit(EXIT_FAILURE);
}

void cli_usage(const char *format, ...)
{
	const char *name = current ? current->name : NULL;

	SAY("", format);
	fprintf(stderr, "Try '%s%s%s --help'.\n", program_name, name ? " " : "", name ?: "");
	exit(EXIT_USAGE);
}

uint64_t cli_count(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t count = 0;
	int error = parse_count(text, &count);

	if (error == -EINVAL)
		cli_usage("%s: '%s' is not a whole number", option, text);
	if (error || count < min || count > max)
		cli_usage("%s: %s is not between %s and %s", option, text, COUNT(min), COUNT(max));
	return count;
}

uint64_t cli_size(const char *option, const char *text, uint64_t min, uint64_t max)
{
	uint64_t size = 0;
	int error = parse_size(text, &size);

	if (error == -EINVAL)
		cli_usage("%s: '%s' is not a size such as 512, 64K or 4MiB", option, text);
	if (error || size < min || size > max)
		cli_usage("%s: %s is not between %s and %s", option, text, BYTESIZE(min),
			  BYTESIZE(max));
	return size;
}

uint64_t cli_duration(const char *option, const char *text, uint64_t unit)
{
	uint64_t ns = 0;
	int error = parse_duration(text, unit, &ns);

	if (error == -EINVAL)
		cli_usage("%s: '%s' is not a time such as 250us, 100ms, 1.5s or 2min", option,
			  text);
	if (error == -EDOM)
		cli_usage("%s: '%s' could be minutes or months; write min, or count days with d",
			  option, text);
	if (error)
		cli_usage("%s: %s is too long a time", option, text);
	return ns;
}

int cli_keyword(const char *option, const char *text, const char *const words[])
{
	int index = parse_keyword(text, words);
	const char *closest;
	struct out list;

	if (index >= 0)
		return index;
	out_memory(&list);
	for (index = 0; words[index]; index++) {
		if (index)
			out_str(&list, words[index + 1] ? ", " : " or ");
		out_str(&list, words[index]);
	}
	closest = cli_closest(text, words);
	if (closest)
		out_printf(&list, "; did you mean %s?", closest);
	cli_usage("%s: '%s' is not %s", option, text, out_string(&list));
}

int cli_split_command(int argc, char **argv, char *const **command)
{
	int words = 1;

	while (words < argc && strcmp(argv[words], "--") != 0)
		words++;
	if (words + 1 == argc)
		cli_usage("a command must follow --");
	if (words < argc)
		*command = argv + words + 1;
	return words;
}

int cli_exec(char *const *command)
{
	execvp(*command, command);
	cli_error("cannot run %s: %m", *command);
	return errno == ENOENT ? 127 : 126;
}
