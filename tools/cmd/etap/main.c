// SPDX-License-Identifier: MIT
/* The etap program: finds the subcommand and runs it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/options.h"
#include "util/parse.h"

/* The linker gathers the rows of ETAP_COMMAND() between these two. */
extern const struct cli_command *const __start_etap_commands[], *const __stop_etap_commands[];

#define COMMANDS ((size_t)(__stop_etap_commands - __start_etap_commands))

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const struct cli_command *const *)a)->name,
		      (*(const struct cli_command *const *)b)->name);
}

static void print_overview(FILE *to)
{
	static const char *const headings[CLI_GROUPS] = {
		[CLI_CAPTURE] = "Capture",
		[CLI_EXPLAIN] = "Explain",
		[CLI_SHARE] = "Share",
		[CLI_CONTROL] = "Set up",
	};
	const struct cli_command **sorted = xcalloc(COMMANDS, sizeof(*sorted));

	memcpy(sorted, __start_etap_commands, COMMANDS * sizeof(*sorted));
	qsort(sorted, COMMANDS, sizeof(*sorted), by_name);
	fputs("Usage: etap COMMAND [OPTION]...\n"
	      "Show what this machine was doing, and why a request was slow.\n",
	      to);
	for (enum cli_group group = 0; group < CLI_GROUPS; group++) {
		fprintf(to, "\n%s:\n", headings[group]);
		for (size_t i = 0; i < COMMANDS; i++)
			if (sorted[i]->group == group)
				fprintf(to, "  %-9s %s\n", sorted[i]->name, sorted[i]->summary);
	}
	fputs("\nExamples:\n"
	      "  etap record -o slow.etap -- curl -s localhost   record while a command runs\n"
	      "  etap why slow.etap                              see where the time went\n"
	      "  etap report -o slow.html slow.etap              make a page to pass around\n"
	      "\n'etap help COMMAND' shows a command's options.\n",
	      to);
	free(sorted);
}

static const struct cli_command *find_command(const char *word)
{
	struct cli_suggestion suggestion = { .typed = word };

	for (size_t i = 0; i < COMMANDS; i++) {
		const struct cli_command *command = __start_etap_commands[i];

		if (!parse_keyword(word, (const char *const[]){ command->name, NULL }))
			return command;
		cli_suggest(&suggestion, command->name);
	}
	if (*word == '-')
		cli_usage("unknown option %s; a command's options come after its name", word);
	if (suggestion.best)
		cli_usage("unknown command '%s'; did you mean '%s'?", word, suggestion.best);
	if (strchr(word, '.') && !access(word, F_OK))
		cli_usage("'%s' is not a command; 'etap dump %s' prints a recording", word, word);
	cli_usage("unknown command '%s'", word);
}

static int help_main(int argc, char **argv)
{
	cli_option(argc, argv);
	cli_start("etap", NULL);
	if (argc > 2)
		cli_usage("help takes one command");
	if (argc == 2)
		cli_print_help(find_command(argv[1]));
	else
		print_overview(stdout);
	return 0;
}

static const struct cli_help help[] = {
	TEXT("Usage: etap help [COMMAND]\n"
	     "Show the commands, or the options of one.\n"),
	{},
};

ETAP_COMMAND(help, CLI_CONTROL, "show the commands, or the options of one", help, help_main);

static int dispatch(int argc, char **argv)
{
	const struct cli_command *command;

	if (argc && !strcmp(basename(argv[0]), "etapdump")) {
		command = find_command("dump");
	} else if (argc < 2) {
		print_overview(stderr);
		return EXIT_USAGE;
	} else if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V") ||
		   !strcmp(argv[1], "version")) {
		cli_print_version();
		return 0;
	} else {
		argc--;
		argv++;
		command = find_command(strcmp(*argv, "--help") && strcmp(*argv, "-h") ? *argv :
											"help");
	}
	cli_start("etap", command);
	return command->run(argc, argv);
}

int main(int argc, char **argv)
{
	int status = dispatch(argc, argv);

	if (fflush(stdout) && errno != EPIPE && !status)
		return cli_error("cannot write standard output: %m");
	return status;
}
