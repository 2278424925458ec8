// SPDX-License-Identifier: MIT
/* Reads etapd's options, then starts and runs it. */
#include <stdlib.h>

#include "daemon.h"
#include "util/options.h"

static const struct cli_help help[] = {
	TEXT("Usage: etapd [OPTION]...\n"
	     "Samples every CPU, and adds the samples up in a database that `etap prof` reads.\n"
	     "With --over, it also explains slow requests, for `etap why --since` and `etap top`.\n"
	     "It returns once it is at work. `etapctl quit` ends it.\n"
	     "\n"),
	TAKES_AS(DB, "the database (root: /var/lib/etap; others: ~/.local/state/etap)"),
	TAKES_AS(SOCKET, "where etapctl finds it (root: /run/etap/etapd.sock)"),
	TAKES(FOREGROUND),
	TAKES_AS(CONFIG, "read thresholds and rules from FILE; options win over it"),
	TEXT("Requests:\n"),
	TAKES_AS(OVER, "explain those slower than TIME, or with auto each service's own outliers"),
	TAKES_AS(BUDGET, "spend at most this share of one CPU on that (5%)"),
	TAKES_AS(BUFFER_SIZE,
		 "give each CPU's buffer this size, not what the machine's pace needs"),
	TAKES(PRODUCER),
	TAKES(NO_OPERATIONS),
	TAKES(METRICS),
	TAKES(OTLP),
	TAKES(NO_PUBLISH),
	TEXT("Samples:\n"),
	TAKES_AS(RATE, "samples a second on each busy CPU (99); 0 takes none"),
	TAKES_AS(NO_STACKS, "record only the running function, and no stack of a wait"),
	TAKES(STACK_SIZE),
	TAKES(CPU_CLOCK),
	TEXT("The database:\n"),
	TAKES(SAVE_EVERY),
	TAKES(EPOCH_EVERY),
	TAKES(KEEP_EPOCHS),
	TAKES_AS(MAX_SIZE, "and the oldest ones beyond this size (1G); three always stay"),
	TAKES(DEBUG_DIR),
	TAKES_AS(DEBUGINFOD, "download missing debug files, for up to 30 s a save"),
	TAKES(MAX_DEBUG),
	TEXT("\n"
	     "Examples:\n"
	     "  sudo etapd                       profile the machine from now on\n"
	     "  sudo etapd --over auto --metrics 9464\n"
	     "                                   and explain its slow requests\n"
	     "  etapd --db ./prof --rate 999     a closer look, in a database of its own\n"),
	{},
};

static const struct cli_command command = { .summary = "the always-on profiler and watcher",
					    .help = help };

static uint64_t interval(const char *option, const char *text)
{
	uint64_t ns = cli_duration(option, text, NS_PER_S);

	if (ns < NS_PER_S || ns > DATABASE_DAY)
		cli_usage("%s must be from 1s to 1d, not '%s'", option, text);
	return ns;
}

static void take_option(struct daemon *daemon, int option)
{
	struct settings *settings = &daemon->settings;
	struct watch_rules *rules = &settings->config.rules;

	switch (option) {
	case OPT_DB:
		settings->database = optarg;
		break;
	case OPT_SOCKET:
		settings->socket = optarg;
		break;
	case OPT_FOREGROUND:
		settings->foreground = true;
		break;
	case OPT_RATE:
		settings->sampling.hz =
			(unsigned int)cli_count(cli_option_name(), optarg, 0, SAMPLER_MAX_HZ);
		break;
	case OPT_NO_STACKS:
		settings->sampling.stack_bytes = 0;
		rules->no_stacks = true;
		break;
	case OPT_OVER:
		rules->over = cli_threshold("--over", optarg);
		break;
	case OPT_BUDGET:
		rules->budget = cli_budget("--budget", optarg);
		break;
	case OPT_BUFFER_SIZE:
		rules->buffer_size = cli_size("--buffer-size", optarg, ETAP_MIN_BUFFER_SIZE,
					      ETAP_MAX_BUFFER_SIZE);
		break;
	case OPT_NO_OPERATIONS:
		rules->no_operations = true;
		break;
	case OPT_METRICS:
		settings->metrics = optarg;
		break;
	case OPT_OTLP:
		settings->otlp = optarg;
		break;
	case OPT_NO_PUBLISH:
		settings->metrics = settings->otlp = NULL;
		break;
	case OPT_STACK_SIZE:
		settings->sampling.stack_bytes = (unsigned int)cli_size("--stack-size", optarg, 256,
									SAMPLER_MAX_STACK_BYTES);
		break;
	case OPT_CPU_CLOCK:
		settings->sampling.clock = true;
		break;
	case OPT_SAVE_EVERY:
		settings->save_every = interval("--save-every", optarg);
		break;
	case OPT_EPOCH_EVERY:
		settings->epoch_every = interval("--epoch-every", optarg);
		break;
	case OPT_KEEP_EPOCHS:
		settings->keep = cli_duration("--keep", optarg, 0);
		break;
	case OPT_MAX_SIZE:
		settings->max_bytes = cli_size("--max-size", optarg, 1, UINT64_MAX);
		break;
	case OPT_MAX_DEBUG:
		sym_cache_limit_dwarf(daemon->cache,
				      cli_size("--max-debug", optarg, 1, UINT64_MAX));
		break;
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
		.config.rules = watch_default_rules(),
	};
	daemon.cache = sym_cache_new();
	if (!daemon.cache)
		out_of_memory();
	sym_cache_limit_dwarf(daemon.cache, 64 << 20);
	for (enum option_id option; (option = cli_option(argc, argv));)
		if (option == OPT_CONFIG)
			watch_read_config(&daemon.settings.config, optarg);
	daemon.settings.metrics = daemon.settings.config.metrics;
	daemon.settings.otlp = daemon.settings.config.otlp;
	optind = 0;
	for (enum option_id option; (option = cli_option(argc, argv));)
		take_option(&daemon, option);
	if (optind < argc)
		cli_usage("unexpected '%s'; commands go to etapctl, and a database after --db",
			  argv[optind]);
	if (!watch_is_on(&daemon.settings.config.rules) && daemon.settings.otlp)
		cli_usage("--otlp pushes slow requests, so it needs --over");
	if (!watch_is_on(&daemon.settings.config.rules) && !daemon.settings.sampling.hz)
		cli_usage("with --rate 0 and no --over, there is nothing to do");
	daemon_start(&daemon);
	return daemon_run(&daemon);
}
