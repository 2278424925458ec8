// SPDX-License-Identifier: MIT
/* Takes the database and the socket, starts sampling, and goes into the background. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

#include "util/out.h"
#include "daemon.h"
#include "profile/sampling.h"
#include "watch/switch.h"

/* A daemon that was just killed needs a moment to let go. */
#define TRIES 40
#define PAUSE_US 50000

static bool detached;

void daemon_log(const char *format, ...)
{
	char text[1024];
	va_list arguments;
	struct out line;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (!detached) {
		cli_warn("%s", text);
		return;
	}
	out_memory(&line);
	out_text(&line, text);
	syslog(LOG_DAEMON | LOG_WARNING, "%s", out_string(&line));
	out_close(&line);
}

/* Profiles show what every user ran, so the system's are for root and the group etap. */
static void make_database_folder(char *path)
{
	const struct group *readers = geteuid() ? NULL : getgrnam("etap");
	size_t length = strlen(path);

	while (length > 1 && path[length - 1] == '/')
		path[--length] = 0;
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0755);
	}
	if (mkdir(path, 0700)) {
		if (errno != EEXIST)
			cli_die("cannot make the database %s: %m; name another with --db", path);
	} else if (readers && !chown(path, 0, readers->gr_gid)) {
		chmod(path, 02750);
	}
}

static void take_database(struct daemon *daemon)
{
	struct settings *settings = &daemon->settings;
	char *given = settings->database ? xstrdup(settings->database) : control_own_database();
	struct flock lock = { .l_type = F_WRLCK };
	char *path;

	if (!given || !*given)
		cli_usage("there is no default place for the database; name one with --db");
	make_database_folder(given);
	settings->database = realpath(given, NULL);
	path = xasprintf("%s/etapd.lock", given);
	daemon->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (!settings->database || daemon->lock < 0)
		cli_die("cannot write to the database %s: %m; name another with --db", given);
	for (int tries = 0; fcntl(daemon->lock, F_SETLK, &lock); tries++) {
		if (errno != EAGAIN && errno != EACCES)
			cli_die("cannot lock %s: %m", path);
		if (tries == TRIES && !fcntl(daemon->lock, F_GETLK, &lock))
			cli_die("another etapd (pid %d) is already running on %s; end it with "
				"`etapctl quit`, or name another database with --db",
				lock.l_pid, settings->database);
		usleep(PAUSE_US);
	}
	free(given);
	free(path);
}

static char *default_socket(void)
{
	char *path = control_own_socket(), *slash = strrchr(path, '/');
	struct stat status;

	*slash = 0;
	if (mkdir(path, control_is_system_user() ? 0755 : 0700) && errno != EEXIST)
		cli_die("cannot make %s: %m; name a socket with --socket", path);
	if (lstat(path, &status) || !S_ISDIR(status.st_mode) ||
	    (geteuid() && status.st_uid != geteuid()))
		cli_die("%s is not a folder of yours; name a socket with --socket", path);
	*slash = '/';
	return path;
}

static void clear_stale_socket(const char *path)
{
	struct stat status;

	for (int tries = 0; !lstat(path, &status); tries++) {
		int other = S_ISSOCK(status.st_mode) ? control_connect(path) : -ENOTSOCK;

		if (other == -ENOTSOCK)
			cli_die("%s exists and is not a socket; name another with --socket", path);
		if (other == -ECONNREFUSED && !unlink(path))
			return;
		if (other < 0 || tries == TRIES)
			cli_die("another daemon is already running at %s; end it with "
				"`etapctl quit`, or name another socket with --socket",
				path);
		close(other);
		usleep(PAUSE_US);
	}
}

static void take_socket(struct daemon *daemon)
{
	const char *given =
		daemon->settings.socket ? daemon->settings.socket : getenv("ETAPD_SOCKET");
	char *path = given && *given ? xstrdup(given) : default_socket();
	struct sockaddr_un address;
	mode_t mask;

	if (!control_address(path, &address))
		cli_die("%s: a socket's path may have at most %zu bytes", path,
			sizeof(address.sun_path) - 1);
	clear_stale_socket(path);
	daemon->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	/* Anyone may connect: each command checks who asks. */
	mask = umask(0111);
	if (bind(daemon->listener, (const struct sockaddr *)&address, sizeof(address)) ||
	    listen(daemon->listener, MAX_CLIENTS))
		cli_die("cannot listen at %s: %m; name another socket with --socket", path);
	umask(mask);
	daemon->settings.socket = realpath(path, NULL);
	if (!daemon->settings.socket)
		cli_die("%s: %m", path);
	free(path);
}

/* Returns in the child, with the pipe on which it says that it is ready. */
static int go_into_background(void)
{
	int ready[2], status = 0;
	pid_t child;
	char byte;

	close_range(3, ~0U, 0);
	child = pipe2(ready, O_CLOEXEC) ? -1 : fork();
	if (child < 0)
		cli_die("cannot start a process: %m");
	if (!child) {
		close(ready[0]);
		setsid();
		return ready[1];
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1) == 1)
		exit(0);
	waitpid(child, &status, 0);
	if (WIFSIGNALED(status))
		cli_die("ended while starting: %s", strsignal(WTERMSIG(status)));
	exit(WEXITSTATUS(status) ? WEXITSTATUS(status) : 1);
}

static void detach(int ready)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; null >= 0 && fd <= 2; fd++)
		dup2(null, fd);
	if (null > 2)
		close(null);
	openlog("etapd", LOG_PID, LOG_DAEMON);
	detached = true;
	if (write(ready, "", 1) != 1)
		daemon_log("the command that started this daemon has gone");
	close(ready);
}

static void note_cgroup(void *cgroups, uint64_t id, const char *path)
{
	cgroup_directory_add(cgroups, id, path);
}

static void say_what_it_does(const struct daemon *daemon)
{
	const struct settings *settings = &daemon->settings;

	if (daemon->off)
		cli_warn("ETAP is switched off, so the daemon waits for `etap on`");
	if (daemon->sampler)
		cli_note("sampling %u times a second into %s, epoch %s", settings->sampling.hz,
			 settings->database, daemon->epoch);
	if (daemon->watching.watcher && watcher_is_attached(daemon->watching.watcher))
		cli_note("watching requests; `etap why --since 1h` reads the slow ones from %s",
			 settings->database);
}

void daemon_leave_to_child(struct daemon *daemon)
{
	close(daemon->listener);
	if (daemon->watching.watcher)
		watcher_leave_to_child(daemon->watching.watcher);
}

void daemon_start(struct daemon *daemon)
{
	const struct settings *settings = &daemon->settings;
	sigset_t handled;
	int ready;

	signal(SIGCHLD, SIG_DFL);
	ready = settings->foreground ? -1 : go_into_background();
	daemon_signals(&handled);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	umask(022);
	daemon->settings.sampling.on_cgroup = note_cgroup;
	daemon->settings.sampling.context = &daemon->cgroups;
	/* First, so that a user who may not sample is left with no empty database. */
	daemon->off = daemon->watching.module_was_off = module_switch_state() == MODULE_OFF;
	if (settings->sampling.hz && !daemon->off &&
	    !(daemon->sampler = sampling_start(&settings->sampling, daemon->cache)))
		exit(1);
	take_database(daemon);
	take_socket(daemon);
	umask(027);
	if (!writer_start(daemon) || chdir("/") || !watching_start(daemon)) {
		daemon_release(daemon);
		exit(1);
	}
	say_what_it_does(daemon);
	if (ready >= 0)
		detach(ready);
}

void daemon_release(struct daemon *daemon)
{
	if (daemon->listener < 0)
		return;
	unlink(daemon->settings.socket);
	close(daemon->listener);
	if (ftruncate(daemon->lock, 0))
		daemon_log("cannot give back the space in etapd.lock: %m");
	close(daemon->lock);
	daemon->listener = -1;
}
