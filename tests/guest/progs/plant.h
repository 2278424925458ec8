/* SPDX-License-Identifier: MIT */
/*
 * What a slow request with a known reason is staged with. Its client is called c-CASE, its server
 * s-CASE, and any third party x-CASE.
 */
#ifndef TESTS_PLANT_H
#define TESTS_PLANT_H

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define HOLD_MS 300
#define MUST(call) ((call) < 0 ? err(1, "%s: %s", plant, #call) : (void)0)

static const char *plant;

static inline void become(char role)
{
	char name[16];

	snprintf(name, sizeof(name), "%c-%s", role, plant);
	prctl(PR_SET_NAME, name);
}

static inline void say(int fd)
{
	MUST(write(fd, "x", 1));
}

static inline void hear(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		errx(1, "%s: nothing to read", plant);
}

static inline void put(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	MUST(write(fd, text, strlen(text)));
	close(fd);
}

static inline pid_t spawn(char role)
{
	pid_t pid = fork();

	MUST(pid);
	if (!pid)
		become(role);
	return pid;
}

static inline int listener(struct sockaddr_in *address)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	MUST(bind(fd, (struct sockaddr *)address, sizeof(*address)));
	MUST(getsockname(fd, (struct sockaddr *)address, &(socklen_t){ sizeof(*address) }));
	MUST(listen(fd, 4));
	return fd;
}

static inline int dial(const struct sockaddr_in *address, int type)
{
	int fd = socket(AF_INET, type, 0);

	MUST(connect(fd, (const struct sockaddr *)address, sizeof(*address)));
	return fd;
}

/* One after another, each in a client of its own, which waits for all that it has started. */
static inline void plant_each(int count, char **cases, void (*run)(void))
{
	for (int i = 0, status; i < count; i++) {
		plant = cases[i];
		if (!spawn('c')) {
			run();
			while (wait(NULL) > 0)
				continue;
			_exit(0);
		}
		if (wait(&status) < 0 || status)
			errx(1, "%s failed", plant);
	}
}

#endif
