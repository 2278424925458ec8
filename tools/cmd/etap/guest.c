// SPDX-License-Identifier: MIT
/* etap guest: runs a command in a throw-away virtual machine that has the module loaded. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/installed.h"
#include "util/options.h"
#include "util/parse.h"
#include "util/word_list.h"

#define MAX_SHARES 8

static const struct cli_help help[] = {
	TEXT("Usage: etap guest [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	     "Runs COMMAND, or a shell, as root in a QEMU guest with ETAP loaded. It needs no root\n"
	     "here. The guest has no network. It sees /usr and /etc read-only, and may change this\n"
	     "folder. The exit status is COMMAND's, or 99 if the guest failed or its kernel warned.\n"
	     "\n"),
	TAKES(ICOUNT),
	TAKES(KVM),
	TAKES(GUEST_KERNEL),
	TAKES(CPUS),
	TAKES(MEMORY),
	TAKES(SHARE),
	TAKES(ENV),
	TAKES_AS(TIMEOUT, "give up after this long (10min)"),
	TAKES(CONSOLE),
	TEXT("\n"
	     "Examples:\n"
	     "  etap guest --icount -- etap record -o new.etap -- ./bench\n"
	     "  etap guest -- sh -c 'insmod mydrv.ko && etap record --tracepoint mydrv -- ./test'\n"),
	{},
};

struct guest {
	struct words words; /* of the launcher's command */
	const char *accelerator;
	uint64_t cpus, memory, timeout;
	unsigned int shares;
};

/* Takes over @word. */
static void add_word(struct guest *guest, char *word)
{
	struct words *words = &guest->words;

	words->list = xreallocarray(words->list, words->count + 2, sizeof(*words->list));
	words->list[words->count++] = word;
	words->list[words->count] = NULL;
}

static void add_share(struct guest *guest, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISDIR(status.st_mode))
		cli_usage("--share takes a folder, and '%s' is none", path);
	if (++guest->shares > MAX_SHARES)
		cli_usage("at most %d folders can be shared", MAX_SHARES);
	add_word(guest, xasprintf("--share=%s", path));
}

static void add_variable(struct guest *guest, const char *text)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
	const size_t length = strspn(text, letters);

	if (!length || (*text >= '0' && *text <= '9') || (text[length] && text[length] != '='))
		cli_usage("--env takes NAME=VALUE, or the NAME of a variable, not '%s'", text);
	if (text[length])
		add_word(guest, xasprintf("--env=%s", text));
	else if (getenv(text))
		add_word(guest, xasprintf("--env=%s=%s", text, getenv(text)));
}

static void take_option(struct guest *guest, enum option_id option)
{
	if ((option == OPT_ICOUNT || option == OPT_KVM) && guest->accelerator)
		cli_usage("give --icount or --kvm once, and not both");
	if (option == OPT_ICOUNT)
		guest->accelerator = "icount";
	else if (option == OPT_KVM)
		guest->accelerator = "kvm";
	else if (option == OPT_CPUS)
		guest->cpus = cli_count("--cpus", optarg, 1, 64);
	else if (option == OPT_MEMORY)
		guest->memory = cli_size("--memory", optarg, 256 << 20, 1ULL << 40);
	else if (option == OPT_TIMEOUT)
		guest->timeout = cli_duration("--timeout", optarg, NS_PER_S);
	else if (option == OPT_SHARE)
		add_share(guest, optarg);
	else if (option == OPT_ENV)
		add_variable(guest, optarg);
	else if (option == OPT_CONSOLE)
		add_word(guest, xasprintf("--console=%s", optarg));
	else
		add_word(guest, xasprintf("--kernel=%s", parse_trim(optarg)));
}

static void add_machine(struct guest *guest)
{
	const bool counts = guest->accelerator && !strcmp(guest->accelerator, "icount");
	char *program = realpath("/proc/self/exe", NULL);

	if (!program)
		cli_die("cannot find this program: /proc/self/exe: %m");
	*strrchr(program, '/') = '\0';
	add_word(guest, xasprintf("--programs=%s", program));
	free(program);
	add_word(guest, xasprintf("--accel=%s", guest->accelerator ?: "tcg-in-turn"));
	add_word(guest, xasprintf("--cpus=%" PRIu64, guest->cpus ?: counts ? 1 : 2));
	add_word(guest, xasprintf("--mem=%" PRIu64, guest->memory >> 20));
	add_word(guest, xasprintf("--timeout=%llu", (guest->timeout + NS_PER_S - 1) / NS_PER_S));
}

static int guest_main(int argc, char **argv)
{
	struct guest guest = { .memory = 2ULL << 30, .timeout = 600 * NS_PER_S };
	int status = 1;

	add_word(&guest, NULL);
	for (enum option_id option; (option = cli_leading_option(argc, argv));)
		take_option(&guest, option);
	if (optind == argc && !isatty(STDIN_FILENO))
		cli_usage("a shell needs a terminal; give a COMMAND after --");
	add_machine(&guest);
	add_word(&guest, xstrdup("--"));
	while (optind < argc)
		add_word(&guest, xstrdup(argv[optind++]));
	guest.words.list[0] = installed_file("guest/launch", "the package etap-guest");
	if (guest.words.list[0])
		status = cli_exec(guest.words.list);
	while (guest.words.count)
		free(guest.words.list[--guest.words.count]);
	free(guest.words.list);
	return status;
}

ETAP_COMMAND(guest, CLI_CAPTURE, "run a command in a virtual machine, with no root", help,
	     guest_main);
