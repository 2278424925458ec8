// SPDX-License-Identifier: MIT
/* Makes, reads and copies files in memory. */
#include "util/memory_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

int memory_file_of(const void *bytes, size_t size)
{
	const int fd = memfd_create("etap", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes, size) == (ssize_t)size)
		return fd;
	close(fd);
	errno = ENOMEM;
	return -1;
}

char *memory_file_read(int fd, size_t *size)
{
	struct stat status;
	ssize_t got;
	char *text;

	if (fstat(fd, &status))
		return NULL;
	text = xmalloc((size_t)status.st_size + 1);
	got = pread(fd, text, (size_t)status.st_size, 0);
	if (got < 0) {
		free(text);
		return NULL;
	}
	text[got] = '\0';
	*size = (size_t)got;
	return text;
}

int memory_file_copy(int fd, int to)
{
	off_t offset = 0;
	ssize_t copied;

	while ((copied = sendfile(to, fd, &offset, 1 << 20)) > 0)
		;
	return copied ? -errno : 0;
}
