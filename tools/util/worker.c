// SPDX-License-Identifier: MIT
/* Forks a worker, with a pipe for its report. */
#include "util/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t worker_fork(int *fd, unsigned int seconds)
{
	const pid_t parent = getpid();
	sigset_t none;
	pid_t child;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	child = fork();
	close(ends[child != 0]);
	if (child < 0)
		close(ends[0]);
	else
		*fd = ends[child == 0];
	if (child)
		return child;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGALRM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	alarm(seconds);
	return 0;
}

void worker_exit(int fd, const void *report, size_t size)
{
	_exit(write(fd, report, size) != (ssize_t)size);
}

void worker_drop_privileges(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || syscall(SYS_capset, &header, none))
		_exit(1);
}

bool worker_collect(pid_t child, int fd, void *report, size_t size)
{
	const bool reported = TEMP_FAILURE_RETRY(read(fd, report, size)) == (ssize_t)size;

	close(fd);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return reported;
}

bool worker_has_ended(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

/* One that has ended may have been reaped, and its id may be another's by now. */
void worker_kill(pid_t child, int fd)
{
	char byte;

	if (!worker_has_ended(fd))
		kill(child, SIGKILL);
	worker_collect(child, fd, &byte, sizeof(byte));
}
