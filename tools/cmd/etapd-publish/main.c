// SPDX-License-Identifier: MIT
/* etapd-publish: the one part of ETAP that uses the network. It first gives up every privilege. */
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "publish.h"
#include "util/options.h"
#include "util/worker.h"
#include "watch/config.h"

static const struct cli_help help[] = {
	TEXT("Usage: etapd-publish [OPTION]...\n"
	     "Serves the counts of a running etapd to Prometheus, and pushes its verdicts as spans.\n"
	     "etapd starts it for --metrics and --otlp. As a service, it runs beside etapd.\n"
	     "\n"),
	TAKES(METRICS),
	TAKES(OTLP),
	TAKES_AS(CONFIG, "take those from the section [publish] of FILE"),
	TAKES(SOCKET),
	TAKES_AS(READY, "write a line to FILE once it serves, and end with its parent"),
	TEXT("\n"
	     "Examples:\n"
	     "  etapd-publish --metrics 9464\n"
	     "  etapd-publish --otlp http://localhost:4318\n"),
	{},
};

static const struct cli_command command = { .summary = "hand etapd's findings on", .help = help };

struct settings {
	const char *metrics, *otlp, *socket, *config, *ready;
};

static void read_settings(struct settings *settings, int argc, char **argv)
{
	static struct watch_config config;

	for (enum option_id option; (option = cli_option(argc, argv));)
		*(option == OPT_METRICS ? &settings->metrics :
		  option == OPT_OTLP	? &settings->otlp :
		  option == OPT_CONFIG	? &settings->config :
		  option == OPT_READY	? &settings->ready :
					  &settings->socket) = optarg;
	if (optind < argc)
		cli_usage("unexpected '%s'", argv[optind]);
	if (settings->config)
		watch_read_config(&config, settings->config);
	settings->metrics = settings->metrics ?: config.metrics;
	settings->otlp = settings->otlp ?: config.otlp;
}

/* etapd knows its own child by its pid. It answers any other only in the group etap. */
static void become_nobody(bool keeps_group)
{
	const struct group *readers = keeps_group ? getgrnam("etap") : NULL;
	const gid_t group = readers ? readers->gr_gid : 0;
	const struct passwd *nobody = getpwnam("nobody");

	if (!nobody)
		cli_die("there is no user nobody to run as");
	if (keeps_group && !readers)
		cli_die("there is no group etap to run in; give --metrics or --otlp to etapd instead");
	if (setgroups(keeps_group, &group) || setgid(nobody->pw_gid) || setuid(nobody->pw_uid))
		cli_die("cannot become the user nobody: %m");
}

int main(int argc, char **argv)
{
	const pid_t parent = getppid();
	struct settings settings = { 0 };
	struct collector collector;
	int listener = -1, ready = -1;

	cli_start("etapd-publish", &command);
	read_settings(&settings, argc, argv);
	if (!settings.metrics && !settings.otlp && !settings.config)
		cli_usage("give --metrics or --otlp");
	if (!settings.metrics && !settings.otlp) {
		cli_note("nothing to do: [publish] in %s sets neither metrics nor otlp",
			 settings.config);
		return 0;
	}
	if (settings.ready && (ready = open(settings.ready, O_WRONLY | O_CLOEXEC)) < 0)
		cli_die("cannot open %s: %m", settings.ready);
	if (settings.metrics)
		listener = server_listen(settings.metrics);
	if (!geteuid())
		become_nobody(!settings.ready);
	worker_drop_privileges();
	/* A change of user has cleared it. */
	if (settings.ready && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent))
		return 1;
	signal(SIGPIPE, SIG_IGN);
	if (settings.otlp)
		collector_open(&collector, settings.otlp);
	if (settings.metrics)
		server_start(listener, settings.socket);
	if (settings.ready && write(ready, "ready\n", 6) < 0)
		return 1;
	if (settings.otlp)
		push_forever(&collector, settings.socket);
	for (;;)
		pause();
}
