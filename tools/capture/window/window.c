// SPDX-License-Identifier: MIT
/* Copies a stretch of the monitored buffers to a file, through a reader of its own. */
#include "capture/window/window.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/cli.h"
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

static int save(struct windows *windows, uint64_t from)
{
	int fd = open(windows->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), error;
	struct trace *trace;

	if (fd < 0)
		return -errno;
	error = trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL);
	if (!error) {
		error = copy(windows, trace, fd, from);
		trace_close(trace);
	}
	if (close(fd) && !error)
		error = -errno;
	if (error)
		unlink(windows->path);
	return error;
}

int windows_prepare(const struct windows *windows)
{
	if ((mkdir(windows->folder, 0777) && errno != EEXIST) ||
	    access(windows->folder, W_OK | X_OK))
		return cli_error(
			"cannot save windows in %s: %m; name another folder with --save, or use --keep 0",
			windows->folder);
	return 0;
}

const char *windows_save(struct windows *windows, const struct why_request *request)
{
	time_t now = time(NULL);
	char stamp[32] = "";
	struct tm local;
	int error;

	if (windows->path && windows->from <= request->start &&
	    request->start + request->latency <= windows->to)
		return windows->path;
	if (windows->count >= windows->limit) {
		if (windows->limit && windows->count++ == windows->limit)
			cli_note("no more windows are saved; raise --keep for more");
		return NULL;
	}
	if (localtime_r(&now, &local))
		strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", &local);
	windows_free(windows);
	windows->path = xasprintf("%s/why-%s-%llu.etap", windows->folder, stamp,
				  (unsigned long long)request->number);
	error = save(windows, request->start > LEAD_IN ? request->start - LEAD_IN : 0);
	if (error) {
		errno = -error;
		cli_warn("cannot save %s: %m", windows->path);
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
