// SPDX-License-Identifier: MIT
/* Runs a command under capture, and turns signals into a clean end of the stream. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "capture/child/child.h"
#include "util/cli.h"
#include "util/parse.h"

/* After a signal, the capture goes on this long for the command to end. */
#define GRACE_SECONDS 2
#define STUCK_SECONDS 3

static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGCHLD };
static struct sigaction saved[ARRAY_SIZE(signals)];
static struct trace *volatile running;
static volatile pid_t child;
static volatile sig_atomic_t interrupted, timed_out;
static volatile time_t first_signal;
static int gate = -1;
static uint64_t linger;

static void set_timer(uint64_t ns)
{
	uint64_t us = (ns + NS_PER_US - 1) / NS_PER_US;
	struct itimerval limit = { .it_value = { us / 1000000, us % 1000000 } };

	setitimer(ITIMER_REAL, &limit, NULL);
}

static bool child_has_ended(void)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) && info.si_pid;
}

/* Whether an earlier signal should long have ended the capture, as when its output is blocked. */
static bool is_stuck(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!first_signal)
		first_signal = now.tv_sec + 1;
	return now.tv_sec - first_signal > STUCK_SECONDS;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int error = errno;

	(void)context;
	if (number == SIGCHLD) {
		if (child && child_has_ended() && linger)
			set_timer(linger);
		else if (child && child_has_ended())
			trace_stop(running);
	} else if (number == SIGALRM) {
		timed_out = !interrupted;
		trace_stop(running);
	} else if (is_stuck()) {
		signal(number, SIG_DFL);
		raise(number);
	} else if (child && !interrupted++) {
		/* The terminal has sent its own signals to the command too. */
		if (info->si_code != SI_KERNEL)
			kill(child, number);
		alarm(GRACE_SECONDS);
	} else {
		trace_stop(running);
	}
	errno = error;
}

static _Noreturn void run_child(const struct source *source, int fd)
{
	int error;
	char go;

	if (read(fd, &go, 1) != 1)
		_exit(1);
	if (source->in_child)
		source->in_child(source->context);
	execvp(source->command[0], source->command);
	error = errno;
	send(fd, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? 127 : 126);
}

static int fork_child(struct source *source)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return cli_error("cannot start %s: %m", source->command[0]);
	fflush(NULL);
	source->child = fork();
	if (!source->child) {
		close(ends[0]);
		run_child(source, ends[1]);
	}
	if (source->child < 0) {
		source->child = 0;
		cli_error("cannot start %s: %m", source->command[0]);
		close(ends[0]);
	} else {
		gate = ends[0];
	}
	close(ends[1]);
	return !source->child;
}

int child_prepare(struct source *source)
{
	struct sigaction action = {
		.sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP,
	};
	sigset_t handled;

	if (source->command && source->command[0] && fork_child(source))
		return 1;
	child = source->child;
	running = source->trace;
	linger = source->linger;
	interrupted = 0;
	timed_out = 0;
	first_signal = 0;
	sigemptyset(&handled);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaction(signals[i], NULL, &saved[i]);
		/* Under nohup, stay. A script's background job ignores SIGINT, yet is stopped by it. */
		if (signals[i] == SIGHUP && saved[i].sa_handler == SIG_IGN)
			continue;
		sigaction(signals[i], &action, NULL);
		sigaddset(&handled, signals[i]);
	}
	sigprocmask(SIG_UNBLOCK, &handled, NULL);
	return 0;
}

int child_release(const struct source *source)
{
	int error = 0;

	if (source->duration)
		set_timer(source->duration);
	if (gate < 0)
		return 0;
	/* A successful exec closes the other end. */
	if (send(gate, "", 1, MSG_NOSIGNAL) != 1 || read(gate, &error, sizeof(error)) <= 0)
		error = 0;
	close(gate);
	gate = -1;
	if (!error)
		return 0;
	errno = error;
	cli_error("cannot run %s: %m", source->command[0]);
	return error == ENOENT ? 127 : 126;
}

void child_disarm(void)
{
	if (!running)
		return;
	alarm(0);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		/* An ignored SIGCHLD would throw the command's status away. */
		if (signals[i] == SIGCHLD && saved[i].sa_handler == SIG_IGN)
			saved[i].sa_handler = SIG_DFL;
		sigaction(signals[i], &saved[i], NULL);
	}
	running = NULL;
}

int child_finish(const struct source *source)
{
	bool cut_short = false;
	int status = 0;

	if (!source->child || !child)
		return 0;
	if (gate >= 0) {
		close(gate);
		gate = -1;
	} else if (source->started && !child_has_ended()) {
		cut_short = timed_out;
		if (cut_short)
			kill(child, SIGTERM);
		else if (source->status < 126)
			cli_note("the capture has ended; waiting for %s", source->command[0]);
	}
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		;
	child = 0;
	if (WIFSIGNALED(status))
		return cut_short && WTERMSIG(status) == SIGTERM ? 0 : 128 + WTERMSIG(status);
	return WEXITSTATUS(status);
}
