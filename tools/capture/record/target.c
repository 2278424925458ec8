// SPDX-License-Identifier: MIT
/* Writes a recording as the capture goes on, within a size that the disk can spare. */
#include "capture/record/target.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "trace/clock.h"
#include "util/options.h"

/* With a round of reading every quarter second, a kill loses at most about a second. */
#define FLUSH_INTERVAL (700 * NS_PER_MS)
/* Several hundred million records: more than an analysis reads in a few minutes. */
#define DEFAULT_MAX_SIZE (4ULL << 30)
/* Other programs keep this much of the disk, or half of what was free if that is less. */
#define DISK_RESERVE (1ULL << 30)

/* UINT64_MAX where the file system gives no sizes. */
static uint64_t free_space(const struct target *target)
{
	struct statvfs disk;

	if (!target->on_disk || fstatvfs(target->file.out.fd, &disk) || !disk.f_blocks)
		return UINT64_MAX;
	return (uint64_t)disk.f_bavail * disk.f_frsize;
}

/* Others write to the disk too, so this is done again and again. */
static void update_limit(struct target *target)
{
	const uint64_t space = free_space(target), written = trace_writer_bytes(target->writer);
	const uint64_t bound = target->max_size ?: target->on_disk ? DEFAULT_MAX_SIZE : UINT64_MAX;
	const uint64_t spare = space - MIN(space, target->reserve);

	target->disk_is_limit = space != UINT64_MAX && written + spare < bound;
	trace_writer_limit(target->writer, target->disk_is_limit ? written + spare : bound);
}

int target_open(struct target *target, const char *path)
{
	struct stat status;

	if (outfile_open_recording(&target->file, path))
		return 1;
	target->open = true;
	target->name = target->file.owns_fd ? path : "standard output";
	if (isatty(target->file.out.fd))
		return cli_error("a recording is not text; send it to a file or a pipe");
	target->on_disk = !fstat(target->file.out.fd, &status) && S_ISREG(status.st_mode);
	target->reserve = MIN(free_space(target) / 2, DISK_RESERVE);
	return 0;
}

static int explain(const struct target *target, int error)
{
	const char *hint = cli_takes(OPT_MAX_SIZE) ? "; --max-size sets another limit" : "";

	errno = -error;
	if (error != -EOVERFLOW && !target->kept)
		return cli_error("cannot write %s: %m", target->name);
	if (error != -EOVERFLOW)
		return cli_error(
			"cannot write %s: %m; recording stopped, and its first %s can be read",
			target->name, BYTESIZE(target->bytes));
	if (!target->kept)
		return cli_error("cannot write %s: %s", target->name,
				 target->disk_is_limit ? "its disk is nearly full" :
							 "even its head is larger than --max-size");
	if (target->disk_is_limit)
		return cli_error(
			"the disk of %s is nearly full; recording stopped, and its first %s can be read",
			target->name, BYTESIZE(target->bytes));
	cli_warn("%s has reached its limit of %s; recording stopped%s", target->name,
		 BYTESIZE(target->max_size ?: DEFAULT_MAX_SIZE), target->max_size ? "" : hint);
	return !target->max_size;
}

int target_start(struct target *target, struct trace *trace)
{
	int error;

	/* The command was forked before, and keeps the signals as they were. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	trace_leave_positions(trace);
	error = trace_writer_open(&target->writer, target->file.out.fd, trace);
	if (error)
		return explain(target, error);
	trace_writer_threads(target->writer, get_nprocs());
	update_limit(target);
	error = trace_writer_flush(target->writer);
	return error ? explain(target, error) : 0;
}

void target_publish(struct target *target)
{
	outfile_publish(&target->file);
}

void target_keep(struct target *target, bool keep_former)
{
	outfile_settle(&target->file, keep_former);
	target->kept = true;
}

int target_idle(struct target *target, uint64_t time)
{
	update_limit(target);
	if (time - target->flushed_at < FLUSH_INTERVAL)
		return 0;
	target->flushed_at = time;
	return trace_writer_flush(target->writer);
}

int target_close(struct target *target)
{
	int error = 0, status;

	if (!target->open)
		return 0;
	if (target->writer) {
		trace_writer_flush(target->writer);
		target->bytes = trace_writer_bytes(target->writer);
		error = trace_writer_close(target->writer);
	}
	target->writer = NULL;
	target->open = false;
	if (!target->kept) {
		outfile_discard(&target->file);
		return 0;
	}
	status = error ? explain(target, error) : 0;
	return outfile_commit(&target->file) ?: status;
}
