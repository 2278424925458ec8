// SPDX-License-Identifier: MIT
/* Reads etapd's options, then starts and runs it. */
#include <stdlib.h>

#include "daemon.h"

#define DOWNLOAD_SECONDS 30

static const char help[] =
	"Usage: etapd [OPTION]...\n"
	"Samples every CPU, and adds the samples up in a database that `etap prof` reads.\n"
	"It returns once it is sampling. `etapctl quit` ends it.\n"
	"\n"
	"      --db DIR            the database (root: /var/lib/etap; others: ~/.local/state/etap)\n"
	"      --socket PATH       where etapctl finds it (root: /run/etap/etapd.sock)\n"
	"  -f, --foreground        stay, and log to standard error\n"
	"  -F, --rate HZ           samples a second on each busy CPU (99)\n"
	"      --no-stacks         record only the running function, not its callers\n"
	"      --stack-size SIZE   how much of a thread's stack to look at (32K; up to 60K)\n"
	"      --cpu-clock         use the CPU clock even where cycles can be counted\n"
	"      --save-every TIME   how often to save (5min)\n"
	"      --epoch-every TIME  how often to start a new epoch (1d, also the longest)\n"
	"      --keep TIME         remove epochs older than this (7d)\n"
	"      --max-size SIZE     and the oldest ones beyond this size (1G); three always stay\n"
	"      --debug-dir DIR     look for debug files here too, as in /usr/lib/debug\n"
	"      --debuginfod URL    download missing debug files, for up to 30 s a save\n"
	"      --max-debug SIZE    read no source lines from more debug data than this (64M)\n"
	"\n"
	"Examples:\n"
	"  sudo etapd                       profile the machine from now on\n"
	"  etapd --db ./prof --rate 999     a closer look, in a database of its own\n";

static const struct cli_command command = { .summary = "the always-on profiler", .help = help };

enum {
	DB = 256,
	SOCKET,
	NO_STACKS,
	STACK_SIZE,
	CPU_CLOCK,
	SAVE_EVERY,
	EPOCH_EVERY,
	KEEP,
	MAX_SIZE,
	DEBUG_DIR,
	DEBUGINFOD,
	MAX_DEBUG
};

static const struct option options[] = {
	{ "db", required_argument, NULL, DB },
	{ "socket", required_argument, NULL, SOCKET },
	{ "foreground", no_argument, NULL, 'f' },
	{ "rate", required_argument, NULL, 'F' },
	{ "no-stacks", no_argument, NULL, NO_STACKS },
	{ "stack-size", required_argument, NULL, STACK_SIZE },
	{ "cpu-clock", no_argument, NULL, CPU_CLOCK },
	{ "save-every", required_argument, NULL, SAVE_EVERY },
	{ "epoch-every", required_argument, NULL, EPOCH_EVERY },
	{ "keep", required_argument, NULL, KEEP },
	{ "max-size", required_argument, NULL, MAX_SIZE },
	{ "debug-dir", required_argument, NULL, DEBUG_DIR },
	{ "debuginfod", required_argument, NULL, DEBUGINFOD },
	{ "max-debug", required_argument, NULL, MAX_DEBUG },
	{ 0 },
};

static uint64_t interval(const char *option, const char *text)
{
	uint64_t ns = cli_duration(option, text, NS_PER_S);

	if (ns < NS_PER_S || ns > DATABASE_DAY)
		cli_usage("%s must be from 1s to 1d, not '%s'", option, text);
	return ns;
}

static void take_symbol_option(struct sym_cache *cache, int option)
{
	char *dir = option == DEBUG_DIR ? realpath(optarg, NULL) : NULL;

	if (option == MAX_DEBUG)
		sym_cache_limit_dwarf(cache, cli_size("--max-debug", optarg, 1, UINT64_MAX));
	if (option == DEBUG_DIR && (!dir || sym_cache_debug_dir(cache, dir)))
		cli_die("--debug-dir %s: %m", optarg);
	if (option == DEBUGINFOD && sym_cache_debuginfod(cache, optarg, DOWNLOAD_SECONDS))
		cli_die("--debuginfod needs libdebuginfod.so.1; install the package libdebuginfod1");
	free(dir);
}

static void take_option(struct daemon *daemon, int option)
{
	struct settings *settings = &daemon->settings;

	switch (option) {
	case DB:
		settings->database = optarg;
		break;
	case SOCKET:
		settings->socket = optarg;
		break;
	case 'f':
		settings->foreground = true;
		break;
	case 'F':
		settings->sampling.hz =
			(unsigned int)cli_count("--rate", optarg, 1, SAMPLER_MAX_HZ);
		break;
	case NO_STACKS:
		settings->sampling.stack_bytes = 0;
		break;
	case STACK_SIZE:
		settings->sampling.stack_bytes = (unsigned int)cli_size("--stack-size", optarg, 256,
									SAMPLER_MAX_STACK_BYTES);
		break;
	case CPU_CLOCK:
		settings->sampling.clock = true;
		break;
	case SAVE_EVERY:
		settings->save_every = interval("--save-every", optarg);
		break;
	case EPOCH_EVERY:
		settings->epoch_every = interval("--epoch-every", optarg);
		break;
	case KEEP:
		settings->keep = cli_duration("--keep", optarg, 0);
		break;
	case MAX_SIZE:
		settings->max_bytes = cli_size("--max-size", optarg, 1, UINT64_MAX);
		break;
	default:
		take_symbol_option(daemon->cache, option);
	}
}

int main(int argc, char **argv)
{
	static struct daemon daemon;

	cli_start("etapd", &command);
	daemon.settings = (struct settings){
		.sampling = { .hz = 99, .stack_bytes = SAMPLER_STACK_BYTES },
		.save_every = 300 * NS_PER_S,
		.epoch_every = DATABASE_DAY,
		.keep = 7 * DATABASE_DAY,
		.max_bytes = 1 << 30,
	};
	daemon.cache = sym_cache_new();
	if (!daemon.cache)
		out_of_memory();
	sym_cache_limit_dwarf(daemon.cache, 64 << 20);
	for (int option; (option = cli_option(argc, argv, "fF:", options)) != -1;)
		take_option(&daemon, option);
	if (optind < argc)
		cli_usage("unexpected '%s'; commands go to etapctl, and a database after --db",
			  argv[optind]);
	daemon_start(&daemon);
	return daemon_run(&daemon);
}
