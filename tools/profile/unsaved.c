// SPDX-License-Identifier: MIT
/* Writes and reads the note of unsaved samples. Its daemon holds a lock on it. */
#include "profile/unsaved.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "profile/database.h"
#include "trace/offload.h"

struct stored_note {
	struct unsaved_batch batches[UNSAVED_BATCHES];
	uint64_t checksum;
};

struct writing {
	int fd;
	bool done;
	struct stored_note stored;
};

static uint64_t checksum_of(const struct stored_note *stored)
{
	return crc32(0, (const Bytef *)stored->batches, sizeof(stored->batches));
}

static void write_note(void *data)
{
	struct writing *writing = data;

	writing->done = pwrite(writing->fd, &writing->stored, sizeof(writing->stored), 0) > 0;
}

static bool create(struct unsaved_note *note, const char *path)
{
	struct writing first = { .fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
					    0644) };
	struct flock lock = { .l_type = F_WRLCK };

	if (first.fd < 0)
		return false;
	if (!fcntl(first.fd, F_SETLK, &lock))
		write_note(&first);
	if (first.done)
		note->fd = first.fd;
	else
		close(first.fd);
	return first.done;
}

bool unsaved_move(struct unsaved_note *note, const char *dir, const char *name)
{
	char *path = database_path(dir, name, UNSAVED_SUFFIX);
	struct unsaved_note before = *note;

	if (before.path && !rename(before.path, path)) {
		free(before.path);
	} else if (create(note, path)) {
		unsaved_remove(&before);
	} else {
		free(path);
		return false;
	}
	note->path = path;
	return true;
}

void unsaved_write(const struct unsaved_note *note,
		   const struct unsaved_batch batches[UNSAVED_BATCHES])
{
	struct writing writing = { .fd = note->fd };

	memcpy(writing.stored.batches, batches, sizeof(writing.stored.batches));
	writing.stored.checksum = checksum_of(&writing.stored);
	/* A frozen file system holds up writes alone, so its device is not the subject. */
	if (note->path)
		offload_run(&(struct offload_job){ OFFLOAD_PROCESS(0), write_note, NULL, &writing,
						   sizeof(writing) });
}

void unsaved_remove(struct unsaved_note *note)
{
	if (!note->path)
		return;
	unlink(note->path);
	close(note->fd);
	free(note->path);
	note->path = NULL;
}

bool unsaved_read(const char *dir, const char *name, struct unsaved_batch batches[UNSAVED_BATCHES])
{
	char *path = database_path(dir, name, UNSAVED_SUFFIX);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct flock lock = { .l_type = F_RDLCK };
	struct stored_note stored;
	bool abandoned, whole;

	free(path);
	if (fd < 0)
		return false;
	abandoned = !fcntl(fd, F_GETLK, &lock) && lock.l_type == F_UNLCK;
	whole = read(fd, &stored, sizeof(stored)) == sizeof(stored) &&
		stored.checksum == checksum_of(&stored);
	close(fd);
	if (whole)
		memcpy(batches, stored.batches, sizeof(stored.batches));
	return abandoned && whole;
}
