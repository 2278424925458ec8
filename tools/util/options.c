// SPDX-License-Identifier: MIT
/* Turns a command's rows of the option table into its parser, its help and its completions. */
#include "util/options.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "trace/producers/choice.h"
#include "util/symbols.h"

#define HELP_INDENT 22
#define HELP_WIDTH 92
/* getopt_long() returns this plus an id for a long option, to tell it from a letter. */
#define LONG_BASE 256

static const struct row {
	const char *name;
	char letter;
	const char *value, *help;
} rows[OPTION_IDS] = {
#define OPTION(id, ...) [OPT_##id] = { __VA_ARGS__ },
#define SPELLING(id, name)
#include "util/option_table.h"
#undef OPTION
#undef SPELLING
};

static const struct spelling {
	enum option_id option;
	const char *name;
} spellings[] = {
#define OPTION(id, name, ...) { OPT_##id, name },
#define SPELLING(id, name) { OPT_##id, name },
#include "util/option_table.h"
#undef OPTION
#undef SPELLING
};

/* What getopt_long() needs for one command. */
struct syntax {
	struct option longs[ARRAY_SIZE(spellings) + 1];
	char letters[2 * OPTION_IDS + 3];
	enum option_id by_letter[LONG_BASE];
};

static char latest_name[64];

static bool is_end(const struct cli_help *line)
{
	return !line || (!line->option && !line->text);
}

bool cli_takes(enum option_id option)
{
	const struct cli_command *command = cli_current();

	for (const struct cli_help *line = command ? command->help : NULL; !is_end(line); line++)
		if (line->option == option)
			return true;
	return option == OPT_HELP || option == OPT_VERSION;
}

static int argument_kind(const struct row *row)
{
	if (!row->value)
		return no_argument;
	return *row->value == '[' ? optional_argument : required_argument;
}

static void build_syntax(struct syntax *syntax, bool leading)
{
	char *letters = stpcpy(syntax->letters, leading ? "+:" : ":");
	struct option *longs = syntax->longs;

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const enum option_id id = spellings[i].option;
		const struct row *row = &rows[id];

		if (!cli_takes(id))
			continue;
		*longs++ = (struct option){ spellings[i].name, argument_kind(row), NULL,
					    LONG_BASE + (int)id };
		if (!row->letter || syntax->by_letter[(unsigned char)row->letter])
			continue;
		syntax->by_letter[(unsigned char)row->letter] = id;
		*letters++ = row->letter;
		if (argument_kind(row) == required_argument)
			*letters++ = ':';
	}
}

static void print_wrapped(const char *text, int column)
{
	while (*text) {
		const int size = (int)strcspn(text, " \n");

		if (column > HELP_INDENT && column + 1 + size > HELP_WIDTH)
			column = printf("\n%*s", HELP_INDENT, "") - 1;
		column += printf("%s%.*s", column > HELP_INDENT ? " " : "", size, text);
		text += size;
		if (*text == '\n')
			column = HELP_WIDTH;
		text += *text != '\0';
	}
	putchar('\n');
}

static void print_option(enum option_id id, const char *help)
{
	const struct row *row = &rows[id];
	int column = row->letter ? printf("  -%c, ", row->letter) : printf("      ");

	column += printf("--%s%s%s", row->name, argument_kind(row) == required_argument ? " " : "",
			 row->value ?: "");
	if (column >= HELP_INDENT)
		printf("\n%*s", HELP_INDENT, "");
	else
		printf("%*s", HELP_INDENT - column, "");
	print_wrapped(help ?: row->help, HELP_INDENT);
}

void cli_print_help(const struct cli_command *command)
{
	const struct cli_help *last_option = NULL;

	for (const struct cli_help *line = command->help; !is_end(line); line++)
		if (line->option)
			last_option = line;
	for (const struct cli_help *line = command->help; !is_end(line); line++) {
		if (line->option)
			print_option(line->option, line->text);
		else
			fputs(line->text, stdout);
		if (line == last_option) {
			print_option(OPT_HELP, NULL);
			print_option(OPT_VERSION, NULL);
		}
	}
}

/* For the shell's completion: a line for each spelling, with its option, letter and value. */
static void list_options(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		const struct row *row = &rows[spellings[i].option];

		if (cli_takes(spellings[i].option))
			printf("--%s\t--%s\t-%.1s\t%s\n", spellings[i].name, row->name,
			       &row->letter, row->value ?: "");
	}
}

static _Noreturn void finish_printing(void)
{
	if (fflush(stdout) && errno != EPIPE)
		cli_die("standard output: %m");
	exit(EXIT_SUCCESS);
}

static _Noreturn void bad_long_option(const char *argument, const struct option *options)
{
	char *name = xstrndup(argument + 2, strcspn(argument + 2, "="));
	struct cli_suggestion suggestion = { .typed = name };
	const char *begun = NULL;

	for (const struct option *option = options; option->name; option++) {
		if (!strcmp(option->name, name))
			cli_usage("--%s takes no value", name);
		if (*name && !strncmp(option->name, name, strlen(name))) {
			if (begun)
				cli_usage("--%s could be --%s or --%s", name, begun, option->name);
			begun = option->name;
		}
		cli_suggest(&suggestion, option->name);
	}
	if (suggestion.best)
		cli_usage("unknown option --%s; did you mean --%s?", name, suggestion.best);
	cli_usage("unknown option --%s", name);
}

static enum option_id next_option(int argc, char **argv, bool leading)
{
	struct syntax syntax = { 0 };
	int found, index = -1, before = optind;
	enum option_id id;

	if (argc == 2 && !strcmp(argv[1], "--list-options")) {
		list_options();
		finish_printing();
	}
	build_syntax(&syntax, leading);
	found = getopt_long(argc, argv, syntax.letters, syntax.longs, &index);
	if (found < 0)
		return OPT_NONE;
	if (found == ':')
		cli_usage("%s needs a value", argv[optind - 1]);
	if (found == '?' && optind > before && !strncmp(argv[optind - 1], "--", 2))
		bad_long_option(argv[optind - 1], syntax.longs);
	if (found == '?')
		cli_usage("unknown option -%c", optopt);
	id = found < LONG_BASE ? syntax.by_letter[found] : (enum option_id)(found - LONG_BASE);
	if (id == OPT_HELP)
		cli_print_help(cli_current());
	if (id == OPT_VERSION)
		cli_print_version();
	if (id == OPT_HELP || id == OPT_VERSION)
		finish_printing();
	snprintf(latest_name, sizeof(latest_name), "--%s",
		 found < LONG_BASE ? rows[id].name : syntax.longs[index].name);
	return id;
}

static void choose_producer(const char *source, const char *name)
{
	if (!producer_choose(name))
		cli_usage("%s: '%s' is none of auto, module and bpf", source, name);
}

/* These hold for the whole process, so no command has to pass them on. */
static enum option_id next_own_option(int argc, char **argv, bool leading)
{
	const char *variable = getenv(PRODUCER_VARIABLE);

	if (variable && *variable && !producer_is_known(variable) && cli_takes(OPT_PRODUCER))
		choose_producer(PRODUCER_VARIABLE, variable);
	for (;;) {
		const enum option_id option = next_option(argc, argv, leading);

		if (option == OPT_DEBUG_DIR)
			symbols_add_debug_dir(optarg);
		else if (option == OPT_DEBUGINFOD)
			symbols_allow_downloads(optarg);
		else if (option == OPT_PRODUCER)
			choose_producer("--producer", optarg);
		else
			return option;
	}
}

enum option_id cli_option(int argc, char **argv)
{
	return next_own_option(argc, argv, false);
}

enum option_id cli_leading_option(int argc, char **argv)
{
	return next_own_option(argc, argv, true);
}

const char *cli_option_name(void)
{
	return latest_name;
}
