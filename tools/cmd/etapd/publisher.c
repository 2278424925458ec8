// SPDX-License-Identifier: MIT
/* Starts etapd-publish for --metrics and --otlp, and starts it again if it ends. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon.h"
#include "util/worker.h"

#define RESTART_AFTER (5 * NS_PER_S)
/* The descriptors that it starts with, beside the standard ones. */
#define READY_FD 3
#define SOCKET_FD 4
#define PATH_OF(fd) PATH_OF_(fd)
#define PATH_OF_(fd) "/proc/self/fd/" #fd

/* It gives up its user, and so could not find its own way to a socket in a private folder. */
static _Noreturn void become_publisher(const struct settings *settings, int ready)
{
	const char *words[10] = { "etapd-publish", "--socket", PATH_OF(SOCKET_FD), "--ready",
				  PATH_OF(READY_FD) };
	const int socket = open(settings->socket, O_PATH | O_CLOEXEC);
	const int spare[] = { fcntl(ready, F_DUPFD, SOCKET_FD + 1),
			      fcntl(socket, F_DUPFD, SOCKET_FD + 1) };
	size_t count = 5;

	if (settings->metrics) {
		words[count++] = "--metrics";
		words[count++] = settings->metrics;
	}
	if (settings->otlp) {
		words[count++] = "--otlp";
		words[count++] = settings->otlp;
	}
	if (dup2(spare[0], READY_FD) >= 0 && dup2(spare[1], SOCKET_FD) >= 0 &&
	    !close_range(SOCKET_FD + 1, ~0U, 0)) {
		signal(SIGTERM, SIG_DFL);
		execv(settings->publisher, (char *const *)words);
	}
	cli_error("cannot run %s: %m", settings->publisher);
	_exit(1);
}

static bool spawn(struct daemon *daemon)
{
	struct publisher *publisher = &daemon->watching.publisher;

	publisher->restart_at = monotonic_ns() + RESTART_AFTER;
	publisher->child = worker_fork(&publisher->done, 0);
	if (!publisher->child)
		become_publisher(&daemon->settings, publisher->done);
	if (publisher->child < 0) {
		publisher->child = 0;
		daemon_log("cannot start etapd-publish: %m");
	}
	return publisher->child;
}

/* It writes a line once it serves, and the pipe ends when it does. */
static bool is_alive(struct publisher *publisher)
{
	char line[32];

	if (read(publisher->done, line, sizeof(line)) > 0)
		return true;
	worker_kill(publisher->child, publisher->done);
	publisher->child = 0;
	return false;
}

bool publisher_start(struct daemon *daemon)
{
	struct settings *settings = &daemon->settings;
	char *self;

	if (!settings->metrics && !settings->otlp)
		return true;
	self = realpath("/proc/self/exe", NULL);
	if (!self)
		return !cli_error("cannot find etapd-publish: /proc/self/exe: %m");
	settings->publisher =
		xasprintf("%.*s/etapd-publish", (int)(strrchr(self, '/') - self), self);
	free(self);
	return spawn(daemon) && is_alive(&daemon->watching.publisher);
}

void publisher_work(struct daemon *daemon, bool child_ended)
{
	struct publisher *publisher = &daemon->watching.publisher;

	if (child_ended && publisher->child && !is_alive(publisher))
		daemon_log("etapd-publish has ended, and will be started again");
	if (daemon->settings.publisher && !publisher->child &&
	    monotonic_ns() >= publisher->restart_at)
		spawn(daemon);
}

void publisher_end(struct daemon *daemon)
{
	struct publisher *publisher = &daemon->watching.publisher;

	if (publisher->child)
		worker_kill(publisher->child, publisher->done);
	publisher->child = 0;
}
