// SPDX-License-Identifier: MIT
/* Copies a stretch of the monitored buffers to a file, through a reader of its own. */
#include "capture/window/window.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/memory_file.h"
#include "util/outfile.h"
#include "trace/clock.h"
#include "trace/writer.h"

/* What the culprit was working for may have begun well before its victim did. */
#define LEAD_IN NS_PER_S

static int copy(struct windows *windows, struct trace *trace, int fd, uint64_t from)
{
	const struct trace_meta *meta = trace_meta(trace);
	const struct trace_record *record;
	struct trace_writer *writer;
	int step, error = trace_writer_open(&writer, fd, trace);

	if (error)
		return error;
	windows->from = from > meta->covered ? from : meta->covered;
	windows->to = monotonic_ns();
	trace_filter_time(trace, windows->from, UINT64_MAX);
	trace_writer_window(writer, windows->from, windows->to);
	while ((step = trace_next(trace, &record)) > 0)
		if (step == TRACE_RECORD)
			trace_writer_record(writer, record);
	error = trace_writer_close(writer);
	return step ?: error;
}

/* Returns whether it did, after a message if not. */
static bool save(struct windows *windows, uint64_t from)
{
	struct outfile file;
	struct trace *trace;
	int error;

	if (outfile_open(&file, windows->path))
		return false;
	error = trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL);
	if (!error) {
		trace_set_command(trace, "etap why", 0);
		error = copy(windows, trace, file.out.fd, from);
		trace_close(trace);
	}
	if (!error)
		return !outfile_commit(&file);
	outfile_discard(&file);
	cli_warn("cannot save %s: %s", windows->path, strerror(-error));
	return false;
}

int windows_prepare(const struct windows *windows)
{
	errno = -outdir_ensure(windows->folder);
	if (errno)
		return cli_error(
			"cannot save windows in %s: %m; name another folder with --save, or use --keep 0",
			windows->folder);
	return 0;
}

/* Returns false past the limit. */
static bool name_next(struct windows *windows, uint64_t number)
{
	time_t now = time(NULL);
	char stamp[32] = "";
	struct tm local;

	if (windows->count >= windows->limit) {
		if (windows->limit && windows->count++ == windows->limit)
			cli_note("no more windows are saved; raise --keep for more");
		return false;
	}
	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
	windows_free(windows);
	windows->path = xasprintf("%s/why-%s-%llu.etap", windows->folder, stamp,
				  (unsigned long long)number);
	return true;
}

const char *windows_keep(struct windows *windows, int fd, uint64_t number)
{
	struct outfile file;

	if (!name_next(windows, number) || outfile_open_recording(&file, windows->path))
		return NULL;
	file.out.error = -memory_file_copy(fd, file.out.fd);
	if (outfile_commit(&file))
		return NULL;
	windows->count++;
	return windows->path;
}

const char *windows_save(struct windows *windows, const struct why_request *request)
{
	if (windows->path && windows->from <= request->start &&
	    request->start + request->latency <= windows->to)
		return windows->path;
	if (!name_next(windows, request->number))
		return NULL;
	if (!save(windows, request->start > LEAD_IN ? request->start - LEAD_IN : 0)) {
		windows_free(windows);
		return NULL;
	}
	if (windows->from > request->start)
		cli_warn(
			"%s lacks the start of request %llu, which was overwritten; `etap resize` makes the buffers larger",
			windows->path, (unsigned long long)request->number);
	windows->count++;
	return windows->path;
}

void windows_free(struct windows *windows)
{
	free(windows->path);
	windows->path = NULL;
}
