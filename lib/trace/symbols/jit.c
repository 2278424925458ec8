// SPDX-License-Identifier: MIT
/* Follows the /tmp/perf-PID.map in which a JIT names its code: "START SIZE NAME" in hex. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "internal.h"

#define LOOK_EVERY_NS 100000000
#define MAX_FUNCTIONS 250000
#define BYTES_PER_LOOK (4 << 20)
#define MAX_LINE 4096
#define TAIL_BYTES 4096
/* Comparing a byte takes about 1 ns, so this pause keeps that under 0.5% of a CPU. */
#define PAUSE_NS_PER_BYTE 250

/* The pid by which the process knows itself, and the user whose files it creates. */
static bool read_identity(pid_t pid, long *inner, unsigned long *user)
{
	char line[512];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	status = fopen(line, "re");
	if (!status)
		return false;
	*inner = pid;
	*user = -1UL;
	while (fgets(line, sizeof(line), status)) {
		const char *last = strrchr(line, '\t');

		if (last && !strncmp(line, "Uid:", 4))
			*user = strtoul(last, NULL, 10);
		if (last && !strncmp(line, "NSpid:", 6))
			*inner = strtol(last, NULL, 10);
	}
	fclose(status);
	return true;
}

/* Only the process's own file counts: nobody can have us read another user's by a link. */
static int open_map(pid_t pid, struct stat *status)
{
	unsigned long user;
	char path[64];
	long inner;
	int fd;

	if (!read_identity(pid, &inner, &user))
		return -1;
	snprintf(path, sizeof(path), "/tmp/perf-%ld.map", inner);
	fd = sym_open_under(OFFLOAD_PROCESS(pid), pid, path, false, status);
	if (fd < 0 || status->st_uid == user)
		return fd;
	close(fd);
	return -1;
}

static void add_line(struct sym_jit *jit, char *line)
{
	char *after_start, *name;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &name, 16);

	if (name == after_start || (*name != ' ' && *name != '\t'))
		return;
	name += strspn(name, " \t");
	name[strcspn(name, "\r")] = 0;
	/* Past the limit new code has no name, rather than that of the code that it replaced. */
	if (*name)
		sym_ranges_put(&jit->code, start, size, 0,
			       jit->code.count < MAX_FUNCTIONS ? name : NULL);
}

static void read_new_lines(struct sym_jit *jit, int fd)
{
	for (off_t end = jit->read_to + BYTES_PER_LOOK; jit->read_to < end;) {
		char block[4 * MAX_LINE], *line = block, *newline;
		ssize_t got = pread(fd, block, sizeof(block), jit->read_to);
		const char *last = got > 0 ? memrchr(block, '\n', (size_t)got) : NULL;
		const ssize_t used = last ? last + 1 - block : got;

		if (!last && got != sizeof(block))
			return;
		jit->checksum = crc32(jit->checksum, (const Bytef *)block, (uInt)used);
		jit->read_to += used;
		while ((newline = memchr(line, '\n', (size_t)(block + used - line)))) {
			*newline = 0;
			if (newline - line <= MAX_LINE)
				add_line(jit, line);
			line = newline + 1;
		}
	}
}

static unsigned long tail_checksum(const struct sym_jit *jit, int fd)
{
	return sym_checksum(fd, jit->read_to > TAIL_BYTES ? jit->read_to - TAIL_BYTES : 0,
			    jit->read_to);
}

/*
 * Most JITs append to their map, but the JVM writes it anew in the same file. That nearly always
 * shows at the end of what was read; the rest is compared as often as its size allows.
 */
static bool was_rewritten(struct sym_jit *jit, int fd, const struct stat *status, uint64_t now)
{
	if (status->st_ino != jit->inode || status->st_size < jit->read_to ||
	    tail_checksum(jit, fd) != jit->tail_checksum)
		return true;
	if (now < jit->next_comparison ||
	    !memcmp(&status->st_ctim, &jit->changed, sizeof(jit->changed)))
		return false;
	jit->next_comparison = now + (uint64_t)jit->read_to * PAUSE_NS_PER_BYTE;
	/* File times are coarse, so a file that has just changed may do so again unseen. */
	if (status->st_ctime < time(NULL) - 1)
		jit->changed = status->st_ctim;
	return sym_checksum(fd, 0, jit->read_to) != jit->checksum;
}

static void look_at_map(struct sym_jit *jit, pid_t pid, uint64_t now)
{
	struct stat status;
	int fd = open_map(pid, &status);

	if (fd >= 0) {
		if (was_rewritten(jit, fd, &status, now)) {
			sym_ranges_free(&jit->code);
			*jit = (struct sym_jit){ .inode = status.st_ino };
		}
		read_new_lines(jit, fd);
		jit->tail_checksum = tail_checksum(jit, fd);
		close(fd);
	}
	jit->next_look = now + LOOK_EVERY_NS;
}

const char *sym_jit_find(struct sym_jit *jit, pid_t pid, uint64_t address)
{
	const uint64_t now = monotonic_ns();
	const struct sym_range *range;

	if (now >= jit->next_look)
		look_at_map(jit, pid, now);
	range = sym_ranges_find(&jit->code, address);
	return range ? range->content->text : NULL;
}
