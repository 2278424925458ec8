// SPDX-License-Identifier: MIT
/* etap why --over, live: watches the machine as etapd does, and prints each incident. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "capture/child/child.h"
#include "util/cli.h"
#include "util/privacy.h"
#include "watch/print.h"
#include "watch/switch.h"
#include "watch/watcher.h"
#include "why.h"

struct live {
	const struct verdict_filter *filter;
	struct windows *windows;
	struct out out;
	uint64_t shown;
	bool json;
};

static void print_as_text(struct live *live, const struct incidents *incidents,
			  struct verdict *const *verdicts, size_t count)
{
	for (const struct incident *at = incidents->all; at < incidents->all + incidents->count;
	     at++) {
		for (size_t i = 0; i < count; i++) {
			if (verdicts[i]->request.number != at->worst)
				continue;
			out_str(&live->out, live->shown++ ? "\n" : "");
			print_incident(&live->out, at, verdicts[i]);
		}
	}
}

static void found(void *context, struct findings *findings)
{
	struct live *live = context;
	struct verdict **verdicts = xcalloc(findings->count + 1, sizeof(struct verdict *));
	uint64_t *numbers = xcalloc(findings->count + 1, sizeof(*numbers));
	struct incidents incidents = { 0 };
	const char *saved = NULL;
	size_t count = 0;

	for (size_t i = 0; i < findings->count; i++)
		if (verdict_passes(findings->verdicts[i], live->filter))
			verdicts[count++] = findings->verdicts[i];
	if (count && findings->window >= 0 && !findings->provisional)
		saved = windows_keep(live->windows, findings->window, verdicts[0]->request.number);
	incidents_add_all(&incidents, verdicts, count, numbers);
	for (size_t i = 0; i < count; i++) {
		verdicts[i]->saved = saved;
		if (live->json)
			print_verdict_json(&live->out, verdicts[i], numbers[i]);
	}
	if (live->json)
		live->shown += count;
	else
		print_as_text(live, &incidents, verdicts, count);
	out_flush(&live->out);
	incidents_free(&incidents);
	free(verdicts);
	free(numbers);
}

static void warn(const char *text)
{
	cli_warn("%s", text);
}

static int explain_error(int error)
{
	char text[1024];

	watch_explain_error(text, sizeof(text), error);
	return cli_error("%s", text);
}

static bool targets_are_gone(const struct source *source)
{
	for (unsigned int i = 0; i < source->nr_pids; i++)
		if (!kill((pid_t)source->pids[i], 0) || errno != ESRCH)
			return false;
	return source->nr_pids;
}

/* Returns 0 or a negative errno. */
static int watch(struct watcher *watcher, const struct source *source, const struct live *live)
{
	struct pollfd fds[WATCHER_FDS];
	int result;

	do {
		watcher_fds(watcher, fds);
		poll(fds, WATCHER_FDS, watcher_timeout(watcher));
		result = watcher_work(watcher, fds);
	} while (!result && !live->out.error && (source->child || !targets_are_gone(source)));
	return result < 0 ? result : 0;
}

static void sum_up(struct live *live, struct watcher *watcher)
{
	struct overview overview;
	uint64_t requests = 0, unexplained = 0;

	watcher_overview(watcher, &overview);
	for (uint32_t i = 0; i < overview.nr_services; i++) {
		requests += buckets_count(overview.services[i].buckets);
		unexplained += service_unexplained(&overview.services[i]);
	}
	if (!live->shown && !requests)
		cli_note("no requests: no socket got a reply in that time");
	else if (!live->shown && verdict_filter_is_set(live->filter))
		cli_note("no slow request matches, of %s requests in all", COUNT(requests));
	else if (!live->shown && !unexplained)
		cli_note("none of %s requests was that slow", COUNT(requests));
	if (!live->json)
		print_services(&live->out, overview.services, overview.nr_services);
	if (unexplained && overview.over_budget)
		cli_warn("%s slow requests were not explained; --budget allows more time for that",
			 COUNT(unexplained));
	if (overview.missed)
		cli_warn("%s deadlines were missed, as more requests were open than can be listed",
			 COUNT(overview.missed));
	overview_free(&overview);
}

static int run(struct watcher *watcher, struct source *source, struct live *live,
	       const struct watch_rules *rules)
{
	int status, error;

	source->trace = watcher_trace(watcher);
	source_warn_of_hooks(source);
	if (child_prepare(source))
		return 1;
	if (rules->over == OVER_AUTO)
		cli_note("watching for requests that are slow for their service; Ctrl-C ends");
	else
		cli_note("watching for requests over %s; Ctrl-C ends", DURATION(rules->over));
	source->started = true;
	source->status = child_release(source);
	error = source->status ? 0 : watch(watcher, source, live);
	child_disarm();
	watcher_finish(watcher);
	if (!source->status)
		sum_up(live, watcher);
	watcher_detach(watcher);
	if (error)
		source->status = explain_error(error);
	status = child_finish(source);
	return source->status ?: status;
}

int why_watch(struct source *source, const struct verdict_filter *filter,
	      const struct watch_rules *rules, struct windows *windows, bool json)
{
	struct live live = { .filter = filter, .windows = windows, .json = json };
	struct watcher *watcher = watcher_new(&(struct watcher_options){ .rules = rules,
									 .found = found,
									 .warn = warn,
									 .context = &live,
									 .first_number = 1,
									 .keep_all = true });
	int status = 0, error, closed;

	privacy_note_input(NULL);
	out_stdout(&live.out);
	if (targets_are_gone(source))
		status = cli_error("there is no process %u", source->pids[0]);
	if (!status && windows->limit)
		status = windows_prepare(windows);
	error = status ? 0 : watcher_attach(watcher);
	if (error) {
		status = explain_error(error);
		source_hint_default_file(source);
	}
	status = status ?: run(watcher, source, &live, rules);
	watcher_free(watcher);
	windows_free(windows);
	source_free_options(source);
	closed = out_close(&live.out);
	return status ?: closed;
}
