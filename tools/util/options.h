/* SPDX-License-Identifier: MIT */
/* Reads a command's options, which are rows of option_table.h, and prints its help. */
#ifndef ETAP_UTIL_OPTIONS_H
#define ETAP_UTIL_OPTIONS_H

#include <getopt.h>

#include "util/cli.h"

enum option_id {
	OPT_NONE,
#define OPTION(id, ...) OPT_##id,
#define SPELLING(id, name)
#include "util/option_table.h"
#undef OPTION
#undef SPELLING
	OPTION_IDS
};

/*
 * A command's help is an array of these, in the order of printing, and ends with {}. The options
 * in it are the ones that the command takes.
 */
struct cli_help {
	enum option_id option; /* OPT_NONE for text that is printed as it is */
	const char *text; /* of an option: in place of the table's help, or NULL */
};

/* clang-format off */
#define TEXT(text) { OPT_NONE, text }
#define TAKES(id) { OPT_##id, NULL }
#define TAKES_AS(id, help) { OPT_##id, help }
/* clang-format on */

/*
 * The next option of the command that cli_start() named, or OPT_NONE. As with getopt(), its value
 * is in optarg, and the operands then start at optind. Answers --help and --version itself, and
 * ends with a usage error on an unknown option or a missing value.
 */
enum option_id cli_option(int argc, char **argv);
/* The same, but it stops at the first operand. */
enum option_id cli_leading_option(int argc, char **argv);
/* The latest option's long name, with its dashes and as the user spelled it, for messages. */
const char *cli_option_name(void);
/* Whether the running command takes @option. Shared code asks before a hint names it. */
bool cli_takes(enum option_id option);
void cli_print_help(const struct cli_command *command);

#endif
