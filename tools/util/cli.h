/* SPDX-License-Identifier: MIT */
/* What every command-line program shares: subcommands, values and messages. */
#ifndef ETAP_UTIL_CLI_H
#define ETAP_UTIL_CLI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/alloc.h"

#define EXIT_USAGE 2

/* The headings of `etap help`, in their order. */
enum cli_group {
	CLI_CAPTURE,
	CLI_EXPLAIN,
	CLI_SHARE,
	CLI_CONTROL,
	CLI_GROUPS
};

struct cli_help;

struct cli_command {
	const char *name; /* NULL for a program without subcommands */
	enum cli_group group;
	const char *summary; /* a few words, with no full stop */
	const struct cli_help *help; /* its usage, options and examples: see options.h */
	int (*run)(int argc, char **argv); /* argv[0] is the command; returns the exit status */
};

/* ETAP_COMMAND(spy, CLI_EXPLAIN, "show who talks to whom", help, spy_main); */
#define ETAP_COMMAND(word, ...)                                                  \
	static const struct cli_command command_##word = { #word, __VA_ARGS__ }; \
	static const struct cli_command *const command_row_##word                \
		__attribute__((used, section("etap_commands"))) = &command_##word

/* Names the program and its command (or NULL) for messages and --help. Call it first. */
void cli_start(const char *program, const struct cli_command *command);
const struct cli_command *cli_current(void);
void cli_print_version(void);

/* Points @command at the words after "--", if it is there. Returns how many come before. */
int cli_split_command(int argc, char **argv, char *const **command);
/* Becomes @command. If it cannot, says why, and returns the status that a shell would. */
int cli_exec(char *const *command);

/* The value of @option, as parse.h reads it, or a usage error that shows the right form. */
uint64_t cli_count(const char *option, const char *text, uint64_t min, uint64_t max);
uint64_t cli_size(const char *option, const char *text, uint64_t min, uint64_t max);
/* In nanoseconds. A bare number counts @unit nanoseconds; with @unit 0 it is refused. */
uint64_t cli_duration(const char *option, const char *text, uint64_t unit);
/* The index in @words, which ends with NULL. */
int cli_keyword(const char *option, const char *text, const char *const words[]);

/*
 * "PROGRAM: message\n" on standard error, with control codes escaped. Say what failed, why, and
 * what to do: cli_die("%s: %m; run as root or join the group etap", path).
 */
#define CLI_PRINTF __attribute__((format(printf, 1, 2)))
CLI_PRINTF void cli_note(const char *format, ...);
CLI_PRINTF void cli_warn(const char *format, ...); /* adds "warning: " */
CLI_PRINTF int cli_error(const char *format, ...); /* returns 1 */
CLI_PRINTF _Noreturn void cli_die(const char *format, ...); /* exits with 1 */
CLI_PRINTF _Noreturn void cli_usage(const char *format, ...); /* points to --help, exits with 2 */

/* Finds the likeliest meaning of a mistyped word: zero it, set @typed, offer each candidate. */
struct cli_suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	unsigned int distance;
};
void cli_suggest(struct cli_suggestion *suggestion, const char *candidate);
/* The closest of @words, which ends with NULL, or NULL. */
const char *cli_closest(const char *typed, const char *const words[]);

#endif
