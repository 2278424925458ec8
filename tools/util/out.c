// SPDX-License-Identifier: MIT
/* The writer's buffer. */
#include "util/out.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/cli.h"

#define FILE_BUFFER (64 * 1024)
#define MEMORY_BUFFER 256

static void resize(struct out *out, size_t capacity)
{
	size_t size = out_size(out);

	out->data = xreallocarray(out->data, capacity, 1);
	out->pos = out->data + size;
	out->end = out->data + capacity;
}

void out_open(struct out *out, int fd, const char *name)
{
	*out = (struct out){ .fd = fd, .name = name };
	resize(out, fd < 0 ? MEMORY_BUFFER : FILE_BUFFER);
}

void out_stdout(struct out *out)
{
	out_open(out, STDOUT_FILENO, "standard output");
}

void out_memory(struct out *out)
{
	out_open(out, -1, "memory");
}

bool out_flush(struct out *out)
{
	if (out->fd < 0)
		return true;
	for (const char *at = out->data; at < out->pos && !out->error;) {
		ssize_t written = write(out->fd, at, out->pos - at);

		if (written > 0)
			at += written;
		else if (!written)
			out->error = ENOSPC;
		else if (errno == EAGAIN) /* whoever shares the descriptor made it non-blocking */
			poll(&(struct pollfd){ .fd = out->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			out->error = errno;
	}
	out->flushed += out_size(out);
	out_reset(out);
	return !out->error;
}

int out_close(struct out *out)
{
	out_flush(out);
	free(out->data);
	out->data = out->pos = out->end = NULL;
	if (!out->error || out->error == EPIPE)
		return 0;
	return cli_error("cannot write %s: %s", out->name, strerror(out->error));
}

void out_make_room(struct out *out, size_t size)
{
	size_t capacity = out->end - out->data;

	out_flush(out);
	if (size > capacity - out_size(out))
		resize(out, size > capacity ? capacity + size : 2 * capacity);
}

void out_repeat(struct out *out, char c, size_t count)
{
	memset(out_room(out, count), c, count);
	out->pos += count;
}

void out_printf(struct out *out, const char *format, ...)
{
	for (size_t needed = 1;;) {
		char *to = out_room(out, needed);
		size_t room = out->end - to;
		va_list args;
		int size;

		va_start(args, format);
		size = vsnprintf(to, room, format, args);
		va_end(args);
		if (size < 0)
			return;
		if ((size_t)size < room) {
			out->pos += size;
			return;
		}
		needed = (size_t)size + 1;
	}
}
