/* SPDX-License-Identifier: MIT */
/*
 * Output that appears under its name only when it is whole. Until then it has a temporary name
 * beside it, which is removed at exit, and by a fatal signal that the program does not handle.
 * Each function that returns int returns the exit status, and has printed a message if that is 1.
 */
#ifndef ETAP_UTIL_OUTFILE_H
#define ETAP_UTIL_OUTFILE_H

#include "util/out.h"

struct outfile {
	struct out out;
	char *path, *temporary; /* NULL when written in place */
	bool owns_fd;
};

/* NULL and "-" are standard output. A device or a FIFO is written in place. */
int outfile_open(struct outfile *file, const char *path);
/* Both end the use of @file. */
int outfile_commit(struct outfile *file);
void outfile_discard(struct outfile *file);
/* Whether writing to @output would replace @input. */
bool outfile_same(const char *output, const char *input);

/* A folder of plain files, which the caller makes with openat(). */
struct outdir {
	int fd;
	char *path, *temporary;
};

/* A folder that exists is replaced only if it is empty, or @is_ours says so of every entry. */
int outdir_open(struct outdir *dir, const char *path, bool (*is_ours)(int fd, const char *name));
int outdir_commit(struct outdir *dir);
void outdir_discard(struct outdir *dir);

#endif
