// SPDX-License-Identifier: MIT
/* The child that writes a window as a recording and explains that, and how its results come back. */
#include "watch/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace/clock.h"
#include "util/alloc.h"
#include "util/memory_file.h"
#include "util/worker.h"
#include "watch/slow.h"

/* At first it takes only idle CPUs. So that a busy machine does not starve it, it then gets a small share. */
#define IDLE_FOR (2 * NS_PER_S)
#define NICENESS 10
#define MAX_SECONDS 300

static int explain(const struct explanation *explanation, const struct explain_job *job,
		   struct explain_report *report)
{
	struct trace *window = lookback_seal(job->lookback);
	struct trace *recording;
	struct out lines;
	int error = window ? 0 : -errno;

	if (window)
		trace_set_command(window, program_invocation_short_name, 0);
	if (!error && job->enrich)
		error = job->enrich(job->context, window, lookback_window(job->lookback));
	error = error ?: lookback_write(job->lookback, window, explanation->window);
	if (error)
		return error;
	lookback_discard(job->lookback);
	worker_drop_privileges();
	if (lseek(explanation->window, 0, SEEK_SET))
		return -errno;
	error = trace_open_fd(&recording, explanation->window);
	if (error)
		return error;
	out_open(&lines, explanation->lines, "the verdicts");
	error = find_slow_requests(recording, job, &lines);
	report->lost_records = trace_counts(recording)->lost;
	return error ?: out_flush(&lines) ? 0 : -lines.error;
}

int explain_start(struct explanation *explanation, const struct explain_job *job)
{
	struct explain_report report = { 0 };
	int error;

	*explanation = (struct explanation){ .window = memfd_create("window", MFD_CLOEXEC),
					     .lines = memfd_create("verdicts", MFD_CLOEXEC),
					     .idle_until = monotonic_ns() + IDLE_FOR,
					     .done = -1 };
	if (explanation->window >= 0 && explanation->lines >= 0)
		explanation->child = worker_fork(&explanation->done, MAX_SECONDS);
	else
		explanation->child = -1;
	if (explanation->child > 0)
		return 0;
	if (explanation->child < 0) {
		error = -errno;
		explanation->child = 0;
		explain_free(explanation);
		return error;
	}
	setpriority(PRIO_PROCESS, 0, NICENESS);
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
	report.error = explain(explanation, job, &report);
	report.cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	worker_exit(explanation->done, &report, sizeof(report));
}

void explain_tend(struct explanation *explanation, uint64_t now)
{
	if (!explanation->child || now < explanation->idle_until)
		return;
	explanation->idle_until = UINT64_MAX;
	sched_setscheduler(explanation->child, SCHED_BATCH, &(struct sched_param){ 0 });
}

static void read_verdicts(struct explanation *explanation)
{
	size_t size, capacity = 0;
	char *text = memory_file_read(explanation->lines, &size);

	for (const char *line = text, *end; line && *line; line = end + !!*end) {
		struct verdict *verdict;

		end = strchrnul(line, '\n');
		verdict = verdict_read(line, (size_t)(end - line));
		if (!verdict)
			continue;
		GROW(explanation->verdicts, capacity, explanation->count + 1);
		explanation->verdicts[explanation->count++] = verdict;
	}
	free(text);
}

void explain_collect(struct explanation *explanation)
{
	struct explain_report *report = &explanation->report;

	while (poll(&(struct pollfd){ .fd = explanation->done, .events = POLLIN }, 1, 100) <= 0)
		explain_tend(explanation, monotonic_ns());
	if (!worker_collect(explanation->child, explanation->done, report, sizeof(*report)))
		*report = (struct explain_report){ .error = -ECHILD };
	explanation->child = 0;
	explanation->done = -1;
	if (!report->error)
		read_verdicts(explanation);
}

void explain_free(struct explanation *explanation)
{
	if (explanation->child)
		worker_kill(explanation->child, explanation->done);
	while (explanation->count)
		verdict_free(explanation->verdicts[--explanation->count]);
	free(explanation->verdicts);
	close(explanation->window);
	close(explanation->lines);
	*explanation = (struct explanation){ .done = -1, .window = -1, .lines = -1 };
}
