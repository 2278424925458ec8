/* SPDX-License-Identifier: MIT */
/*
 * The one way to open output. It appears under its name only when it is whole, or is published.
 * Until then it has a temporary name beside it, which is removed at exit, and by a fatal signal
 * that the program does not handle. privacy.h says who may read it. It never replaces an input, a
 * program, a database, or a file that another etap is writing; only a recording replaces one.
 * Each function that returns int returns the exit status, and has printed a message if that is 1.
 */
#ifndef ETAP_UTIL_OUTFILE_H
#define ETAP_UTIL_OUTFILE_H

#include <sys/stat.h>

#include "util/out.h"

struct outfile {
	struct out out;
	char *path, *temporary; /* NULL when written in place */
	char *former; /* where the file that had the name waits for outfile_settle() */
	struct stat found; /* what had the name at the opening; zeros if nothing did */
	bool owns_fd, published, misplaced;
};

/* NULL and "-" are standard output. A device or a FIFO is written in place. */
int outfile_open(struct outfile *file, const char *path);
int outfile_open_recording(struct outfile *file, const char *path);
/* Whether outfile_open() would succeed, for a file that is to be made later. */
int outfile_check(const char *path);
/*
 * Gives a growing file its name now, so that what is written survives a kill. If it cannot have
 * that name, it gets another, and outfile_commit() fails.
 */
void outfile_publish(struct outfile *file);
/*
 * Removes the file that had the name, or with @keep_former adds .old to its name. Before this,
 * outfile_discard() puts it back.
 */
void outfile_settle(struct outfile *file, bool keep_former);
/* Both end the use of @file. */
int outfile_commit(struct outfile *file);
void outfile_discard(struct outfile *file);
/* Whether writing to @output would replace @input. */
bool outfile_same(const char *output, const char *input);

/* A folder of plain files, which the caller makes with openat(). */
struct outdir {
	int fd;
	mode_t mode;
	char *path, *temporary;
};

/* A folder that exists is replaced only if it is empty, or @is_ours says so of every entry. */
int outdir_open(struct outdir *dir, const char *path, bool (*is_ours)(int fd, const char *name));
int outdir_commit(struct outdir *dir);
void outdir_discard(struct outdir *dir);
/* Makes the folder that outputs are to go to, unless it is there. Returns 0 or a negative errno. */
int outdir_ensure(const char *path);

#endif
