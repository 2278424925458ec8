// SPDX-License-Identifier: MIT
/* The default places of etapd's socket and database, and the packets that go over that socket. */
#include "profile/control.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"

#define SYSTEM_SOCKET CONTROL_SYSTEM_FOLDER "/etapd.sock"

union file_room {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

static bool is_own_folder(const char *path)
{
	struct stat status;

	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

bool control_is_system_user(void)
{
	return !geteuid() || is_own_folder(CONTROL_SYSTEM_FOLDER);
}

char *control_own_socket(void)
{
	char *folder, *path;

	if (control_is_system_user())
		return xstrdup(SYSTEM_SOCKET);
	folder = xasprintf("/run/user/%u", geteuid());
	path = is_own_folder(folder) ? xasprintf("%s/etapd.sock", folder) :
				       xasprintf("/tmp/etapd-%u/etapd.sock", geteuid());
	free(folder);
	return path;
}

char *control_own_database(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (control_is_system_user())
		return xstrdup(CONTROL_SYSTEM_DATABASE);
	if (state && state[0] == '/')
		return xasprintf("%s/etap", state);
	return home && home[0] == '/' ? xasprintf("%s/.local/state/etap", home) : NULL;
}

bool control_address(const char *path, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	if (!*path || strlen(path) >= sizeof(address->sun_path))
		return false;
	memcpy(address->sun_path, path, strlen(path));
	return true;
}

int control_connect(const char *path)
{
	struct timeval patience = { .tv_sec = CONTROL_SILENCE_SECONDS };
	struct sockaddr_un address;
	int fd, error;

	if (!control_address(path, &address))
		return *path ? -ENAMETOOLONG : -ENOENT;
	fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (!connect(fd, (const struct sockaddr *)&address, sizeof(address)))
		return fd;
	error = errno == EAGAIN ? ETIMEDOUT : errno;
	close(fd);
	return -error;
}

int control_find(char **path)
{
	const char *chosen = getenv("ETAPD_SOCKET");
	socklen_t size = sizeof(struct ucred);
	struct ucred daemon;
	int fd;

	if (chosen && *chosen) {
		*path = xstrdup(chosen);
		return control_connect(*path);
	}
	*path = control_own_socket();
	fd = control_connect(*path);
	if (control_is_system_user())
		return fd;
	/* Anyone can make a folder in /tmp. */
	if (fd >= 0 && !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &size) &&
	    daemon.uid == geteuid())
		return fd;
	if (fd >= 0)
		close(fd);
	free(*path);
	*path = xstrdup(SYSTEM_SOCKET);
	return control_connect(*path);
}

int control_ask_usual(const char *command, unsigned int seconds, struct control_message *reply)
{
	char *path;
	const int fd = control_find(&path);
	const int error =
		fd < 0 ? fd :
			 control_ask(fd, (const char *[]){ command, NULL }, -1, seconds, reply);

	if (fd >= 0)
		close(fd);
	free(path);
	return error;
}

const char *control_number(char text[24], uint64_t value)
{
	snprintf(text, 24, "%llu", (unsigned long long)value);
	return text;
}

int control_send(int fd, const char *const words[], int file)
{
	struct iovec parts[CONTROL_MAX_WORDS];
	struct msghdr packet = { .msg_iov = parts };
	union file_room control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
						.cmsg_level = SOL_SOCKET,
						.cmsg_type = SCM_RIGHTS } };

	for (size_t i = 0; i < CONTROL_MAX_WORDS && words[i]; i++)
		parts[packet.msg_iovlen++] =
			(struct iovec){ (void *)words[i], strlen(words[i]) + 1 };
	if (file >= 0) {
		memcpy(CMSG_DATA(&control.header), &file, sizeof(file));
		packet.msg_control = &control;
		packet.msg_controllen = sizeof(control);
	}
	return sendmsg(fd, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

int control_receive(int fd, struct control_message *message)
{
	struct iovec text = { message->text, sizeof(message->text) - 1 };
	union file_room control = { 0 };
	/* Room for exactly one file: the kernel closes any more. */
	struct msghdr packet = { .msg_iov = &text,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t size = recvmsg(fd, &packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	message->fd = -1;
	message->count = 0;
	for (size_t i = 0; i < CONTROL_MAX_WORDS; i++)
		message->words[i] = "";
	if (size < 0)
		return -errno;
	if (control.header.cmsg_type == SCM_RIGHTS &&
	    control.header.cmsg_len == CMSG_LEN(sizeof(int)))
		memcpy(&message->fd, CMSG_DATA(&control.header), sizeof(int));
	if (!size || packet.msg_flags & MSG_TRUNC)
		return size ? -EMSGSIZE : -ECONNRESET;
	message->text[size] = 0;
	for (const char *at = message->text;
	     at < message->text + size && message->count < CONTROL_MAX_WORDS; at += strlen(at) + 1)
		message->words[message->count++] = at;
	return 0;
}

int control_ask(int fd, const char *const words[], int file, unsigned int seconds,
		struct control_message *reply)
{
	unsigned int silence =
		seconds < CONTROL_SILENCE_SECONDS ? seconds : CONTROL_SILENCE_SECONDS;
	struct pollfd wait = { .fd = fd, .events = POLLIN };
	int error = control_send(fd, words, file);
	struct timespec start, now;

	clock_gettime(CLOCK_MONOTONIC, &start);
	while (!error) {
		int ready = poll(&wait, 1, (int)silence * 1000);

		if (ready <= 0)
			return ready ? -errno : -ETIMEDOUT;
		error = control_receive(fd, reply);
		if (error || strcmp(reply->words[0], "working") != 0)
			break;
		clock_gettime(CLOCK_MONOTONIC, &now);
		if (now.tv_sec - start.tv_sec > seconds)
			error = -ETIME;
	}
	return error;
}

const char *control_value(const struct control_message *reply, const char *key)
{
	for (size_t i = 1; i + 1 < reply->count; i += 2)
		if (!strcmp(reply->words[i], key))
			return reply->words[i + 1];
	return "";
}
