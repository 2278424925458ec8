// SPDX-License-Identifier: MIT
/* The life of a window: it opens at a notice, is copied while its episode lasts, and is explained. */
#include "watch/watcher.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>

#include <etap/network.h>

#include "capture/source/source.h"
#include "trace/clock.h"
#include "trace/producers/choice.h"
#include "util/alloc.h"
#include "util/worker.h"
#include "watch/buffers.h"
#include "watch/details.h"
#include "watch/episode.h"
#include "watch/explain.h"
#include "watch/switch.h"
#include "watch/timing.h"

/* Deadlines are looked at four times in the lowest threshold, within these bounds. */
#define LOOKS_PER_THRESHOLD 4
#define SHORTEST_LOOK (5 * NS_PER_MS)
#define LONGEST_LOOK (25 * NS_PER_MS)
#define RARE_EVERY (250 * NS_PER_MS)
#define UPDATE_EVERY NS_PER_S
/* What a culprit was working for may have begun well before its victim did. */
#define LONGEST_LEAD (10 * NS_PER_S)
#define LEAST_LEAD_BYTES (128UL << 10)
#define MOST_LEAD_BYTES (2UL << 20)
#define LEAD_SHARE 16
/* The module keeps the name of what has ended for 10 seconds more than its records. */
#define LONGEST_COPYING (8 * NS_PER_S)
/* However little budget is left, a window may grow to so many times what it began with. */
#define LEAST_GROWTH 3
/* Each is an open file. */
#define MAX_IMAGES 512

struct watcher {
	struct watcher_options options;
	struct services services;
	struct service connects;
	struct ledger ledger;
	struct budget budget;
	struct overview counts;

	struct lookback *lookback; /* NULL while it is not attached */
	struct timing timing;
	struct buffers buffers;
	struct details details;
	struct sym_cache *own_cache;
	uint64_t parser_cpu_ns; /* as far as the budget has paid for it */
	uint64_t look_at, rare_at, update_at, fit_at;
	bool stopped;

	struct episode episode;
	uint64_t opened_at, gather_at, explained_to;

	/* What the child is working on. Unless that is provisional, its episode is over. */
	struct explanation explanation;
	struct episode closed;
	struct lookback_window window;
	bool provisional;
};

struct watcher *watcher_new(const struct watcher_options *options)
{
	struct watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->options = *options;
	if (!options->cache && !(watcher->own_cache = sym_cache_new()))
		out_of_memory();
	services_init(&watcher->services, options->rules);
	watcher->ledger.next_number = options->first_number;
	watcher->budget = budget_start(options->rules->budget, monotonic_ns());
	watcher->explanation = (struct explanation){ .done = -1, .window = -1, .lines = -1 };
	return watcher;
}

/* Loading BPF programs takes long, so what is likely to fail is tried first. */
int watcher_attach(struct watcher *watcher)
{
	const struct watch_rules *rules = watcher->options.rules;
	const struct details_options of_details = {
		.rules = rules,
		.cache = watcher->options.cache ?: watcher->own_cache,
		.lowest_threshold = services_first_limit(&watcher->services),
		.samples_runs = watcher->own_cache,
		.warn = watcher->options.warn,
	};
	int error = producer_chosen() == PRODUCER_MODULE ? module_check() : 0;

	if (error)
		return error;
	details_open(&watcher->details, &of_details);
	watcher->parser_cpu_ns = 0;
	error = lookback_open(&watcher->lookback, source_default_patterns,
			      buffers_fixed_size(rules));
	error = error ?: buffers_start(&watcher->buffers, watcher->lookback, rules);
	error = error ?: timing_start(&watcher->timing, watcher->lookback, &watcher->services);
	if (error)
		watcher_detach(watcher);
	return error;
}

bool watcher_is_attached(const struct watcher *watcher)
{
	return watcher->lookback;
}

bool watcher_uses_bpf(const struct watcher *watcher)
{
	return watcher->lookback && lookback_frequent(watcher->lookback);
}

void watcher_detach(struct watcher *watcher)
{
	/* The child holds the BPF programs too, so it cannot be left to finish. */
	watcher->counts.failed_windows += !!watcher->episode.began + !!watcher->closed.began;
	explain_free(&watcher->explanation);
	episode_abandon(&watcher->episode);
	episode_abandon(&watcher->closed);
	details_close(&watcher->details);
	timing_end(&watcher->timing);
	services_forget_slots(&watcher->services);
	lookback_close(watcher->lookback);
	watcher->lookback = NULL;
	watcher->buffers = (struct buffers){ 0 };
}

void watcher_leave_to_child(struct watcher *watcher)
{
	lookback_close(watcher->lookback);
	watcher->lookback = NULL;
}

void watcher_free(struct watcher *watcher)
{
	if (!watcher)
		return;
	watcher_detach(watcher);
	ledger_free(&watcher->ledger);
	services_free(&watcher->services);
	sym_cache_free(watcher->own_cache);
	free(watcher);
}

struct trace *watcher_trace(const struct watcher *watcher)
{
	return lookback_rare_events(watcher->lookback);
}

static void take_notice(void *context, const struct etap_notice *notice, struct service *service)
{
	struct watcher *watcher = context;
	const bool awaited = ledger_note_end(&watcher->ledger, notice);

	watcher->counts.over_budget +=
		episode_take(&watcher->episode, notice, service, awaited, &watcher->budget,
			     watcher->budget.earned_at) == EPISODE_OVER_BUDGET;
}

static void take_rare_event(void *context, const struct trace_record *record)
{
	struct watcher *watcher = context;
	const struct etap_ev_tcp *tcp = record->data;
	const bool resent = record->id == ETAP_EV_NET_RETRANSMIT && tcp->syn;

	if (resent || record->id == ETAP_EV_NET_OVERFLOW)
		watcher->counts.over_budget +=
			episode_take_connect(&watcher->episode, record->time, resent,
					     &watcher->connects, &watcher->budget,
					     watcher->budget.earned_at) == EPISODE_OVER_BUDGET;
}

static int read_rare_events(struct watcher *watcher, uint64_t now)
{
	const int result = watcher->stopped ?
				   1 :
				   lookback_keep_up(watcher->lookback, take_rare_event, watcher);

	watcher->rare_at = now + RARE_EVERY;
	watcher->stopped = result > 0;
	return trace_was_switched_off(watcher_trace(watcher)) ? -ESHUTDOWN : MIN(result, 0);
}

/* Returns @error if the producer is of no more use, and otherwise counts the window as failed. */
static int fail_window(struct watcher *watcher, int error)
{
	char *text;

	if (error == -ESHUTDOWN)
		return error;
	/* The first few, and then ever fewer. */
	if (!(watcher->counts.failed_windows & (watcher->counts.failed_windows + 1))) {
		text = xasprintf("cannot explain a window: %s",
				 error == -EPERM  ? "the buffers hold payloads, which need root" :
				 error == -ECHILD ? "the process that explains it was killed" :
						    strerror(-error));
		watcher->options.warn(text);
		free(text);
	}
	watcher->counts.failed_windows++;
	return 0;
}

static void drop_window(struct watcher *watcher)
{
	lookback_discard(watcher->lookback);
	episode_abandon(&watcher->episode);
	malloc_trim(0);
}

static void plan_gathering(struct watcher *watcher, uint64_t now)
{
	buffers_learn_from(&watcher->buffers, lookback_window(watcher->lookback));
	watcher->gather_at = now + buffers_patience(&watcher->buffers);
}

static int open_window(struct watcher *watcher, uint64_t now)
{
	struct episode *episode = &watcher->episode;
	const struct lookback_reach reach = {
		.needed = episode->began,
		.wanted = episode->began - MIN(episode->began, LONGEST_LEAD),
		.lead_bytes = MAX(MIN(episode->allowed_bytes / LEAD_SHARE, MOST_LEAD_BYTES),
				  LEAST_LEAD_BYTES),
		.max_bytes = buffers_window_bytes(&watcher->buffers),
	};
	const int error = lookback_begin(watcher->lookback, &reach);

	if (error)
		return error;
	episode->allowed_bytes = MAX(episode->allowed_bytes,
				     LEAST_GROWTH * lookback_window(watcher->lookback)->bytes);
	watcher->opened_at = now;
	plan_gathering(watcher, now);
	return 0;
}

static bool is_at_its_limit(const struct watcher *watcher)
{
	const struct lookback_window *window = lookback_window(watcher->lookback);

	return window->full || window->bytes >= watcher->episode.allowed_bytes ||
	       window->to >= watcher->opened_at + LONGEST_COPYING;
}

static int start_explaining(struct watcher *watcher, bool provisional, uint64_t now)
{
	const struct explain_job job = { .lookback = watcher->lookback,
					 .services = &watcher->services,
					 .enrich = details_add,
					 .context = &watcher->details,
					 .after = watcher->explained_to,
					 .keep_all = watcher->options.keep_all };
	int error = read_rare_events(watcher, now);

	error = error ?: timing_update(&watcher->timing, now);
	details_keep_up(&watcher->details, now, true);
	error = error ?: explain_start(&watcher->explanation, &job);
	if (error)
		return error;
	watcher->window = *lookback_window(watcher->lookback);
	watcher->provisional = provisional;
	if (provisional) {
		watcher->episode.told_to = watcher->window.to;
		return 0;
	}
	watcher->closed = watcher->episode;
	watcher->episode = (struct episode){ 0 };
	drop_window(watcher);
	return 0;
}

static int tend_window(struct watcher *watcher, uint64_t now)
{
	struct episode *episode = &watcher->episode;
	const bool may_explain = !watcher->explanation.child;
	bool ends, hangs;
	int error = 0;

	if (!lookback_window(watcher->lookback))
		return episode->began ? open_window(watcher, now) : 0;
	ends = episode_is_over(episode, now);
	hangs = episode_has_a_hang(episode, now);
	if (!is_at_its_limit(watcher) &&
	    (now >= watcher->gather_at || (may_explain && (ends || hangs)))) {
		error = lookback_gather(watcher->lookback);
		plan_gathering(watcher, now);
	}
	if (error || !may_explain)
		return error;
	if (ends || is_at_its_limit(watcher))
		return start_explaining(watcher, false, now);
	return hangs ? start_explaining(watcher, true, now) : 0;
}

static void deliver(struct watcher *watcher, struct findings *findings)
{
	if (findings->count || findings->nr_withdrawn)
		watcher->options.found(watcher->options.context, findings);
	findings_free(findings);
}

/* A provisional window that leaves nothing open, and that nothing has come after, is the last. */
static void review_provisional(struct watcher *watcher)
{
	const struct explanation *result = &watcher->explanation;
	struct episode *episode = &watcher->episode;

	if (episode->told_to != watcher->window.to)
		return;
	episode_keep_only(episode, result->verdicts, result->count, watcher->window.to);
	episode->allowed_bytes -= MIN(episode->allowed_bytes / 2, watcher->window.bytes);
	if (!episode_is_over(episode, watcher->window.to))
		return;
	watcher->provisional = false;
	watcher->closed = *episode;
	*episode = (struct episode){ 0 };
	drop_window(watcher);
}

static uint64_t new_parser_time(struct watcher *watcher)
{
	const uint64_t before = watcher->parser_cpu_ns;

	watcher->parser_cpu_ns = MAX(details_cpu_ns(&watcher->details), before);
	return watcher->parser_cpu_ns - before;
}

static int take_explanation(struct watcher *watcher, uint64_t now)
{
	struct explanation *result = &watcher->explanation;
	struct findings findings = { 0 };
	int error;

	explain_collect(result);
	error = result->report.error;
	if (error) {
		/* A child that was killed has not said what it cost. */
		budget_spend(&watcher->budget,
			     (uint64_t)(watcher->budget.per_byte * (double)watcher->window.bytes));
		episode_end(&watcher->closed, NULL, 0, now);
		explain_free(result);
		return fail_window(watcher, error);
	}
	budget_spend_on(&watcher->budget, result->report.cpu_ns + new_parser_time(watcher),
			watcher->window.bytes);
	if (watcher->provisional)
		review_provisional(watcher);
	if (!watcher->provisional) {
		episode_end(&watcher->closed, result->verdicts, result->count, now);
		watcher->explained_to = watcher->window.to;
		watcher->counts.windows++;
		watcher->counts.lost_records += result->report.lost_records;
	}
	findings.window = result->window;
	findings.provisional = watcher->provisional;
	ledger_enter(&watcher->ledger, &watcher->services, result->verdicts, result->count,
		     &findings);
	deliver(watcher, &findings);
	explain_free(result);
	return 0;
}

static void tell_news(struct watcher *watcher)
{
	struct findings findings = { .window = -1 };

	ledger_add_news(&watcher->ledger, &watcher->services, &findings);
	deliver(watcher, &findings);
}

static int look(struct watcher *watcher, uint64_t now)
{
	const uint64_t period = services_first_limit(&watcher->services) / LOOKS_PER_THRESHOLD;
	int error = timing_look(&watcher->timing, take_notice, watcher, now);

	watcher->look_at = now + MAX(MIN(period, LONGEST_LOOK), SHORTEST_LOOK);
	if (!error && now >= watcher->update_at) {
		watcher->update_at = now + UPDATE_EVERY;
		if (watcher->own_cache && sym_cache_images(watcher->own_cache) > MAX_IMAGES)
			sym_cache_trim(watcher->own_cache);
		error = timing_update(&watcher->timing, now);
	}
	if (!error && now >= watcher->fit_at && !watcher->episode.began) {
		watcher->fit_at = now + UPDATE_EVERY;
		error = buffers_fit(&watcher->buffers,
				    services_highest_threshold(&watcher->services), now);
	}
	return error;
}

static bool is_busy(const struct watcher *watcher)
{
	return watcher->episode.began || watcher->explanation.child;
}

static int work(struct watcher *watcher, uint64_t now)
{
	int error = 0;

	budget_earn(&watcher->budget, now);
	if (watcher->explanation.child && worker_has_ended(watcher->explanation.done))
		error = take_explanation(watcher, now);
	explain_tend(&watcher->explanation, now);
	if (!error && now >= watcher->look_at)
		error = look(watcher, now);
	if (!error && now >= watcher->rare_at)
		error = read_rare_events(watcher, now);
	if (error)
		return error;
	details_keep_up(&watcher->details, now, false);
	error = tend_window(watcher, now);
	if (error)
		drop_window(watcher);
	if (!is_busy(watcher))
		tell_news(watcher);
	return error ? fail_window(watcher, error) : 0;
}

int watcher_work(struct watcher *watcher, const struct pollfd fds[WATCHER_FDS])
{
	const uint64_t before = is_busy(watcher) ? clock_ns(CLOCK_THREAD_CPUTIME_ID) : 0;
	int error;

	if (fds[1].revents)
		watcher->rare_at = 0;
	error = work(watcher, monotonic_ns());
	if (before)
		budget_spend(&watcher->budget, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	if (error)
		watcher_detach(watcher);
	return error ?: watcher->stopped;
}

void watcher_finish(struct watcher *watcher)
{
	const uint64_t now = monotonic_ns();
	int error;

	if (!watcher->lookback)
		return;
	if (watcher->explanation.child)
		take_explanation(watcher, now);
	error = look(watcher, now);
	error = error ?: read_rare_events(watcher, now);
	if (!error && watcher->episode.began && !lookback_window(watcher->lookback))
		error = open_window(watcher, now);
	if (!error && watcher->episode.began) {
		error = is_at_its_limit(watcher) ? 0 : lookback_gather(watcher->lookback);
		error = error ?: start_explaining(watcher, false, now);
		error = error ?: take_explanation(watcher, now);
	}
	error = error ?: timing_update(&watcher->timing, now);
	if (error)
		fail_window(watcher, error);
	tell_news(watcher);
}

void watcher_fds(const struct watcher *watcher, struct pollfd fds[WATCHER_FDS])
{
	fds[0] = (struct pollfd){ .fd = watcher->explanation.done, .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = watcher->lookback ? lookback_fd(watcher->lookback) : -1,
				  .events = POLLIN };
}

int watcher_timeout(const struct watcher *watcher)
{
	const uint64_t now = monotonic_ns();

	return watcher->look_at > now ? (int)((watcher->look_at - now - 1) / NS_PER_MS + 1) : 0;
}

void watcher_keep_sample(struct watcher *watcher, const struct sample *sample)
{
	if (watcher->details.stacks)
		stacks_keep_sample(watcher->details.stacks, sample);
}

void watcher_overview(struct watcher *watcher, struct overview *overview)
{
	const struct services *services = &watcher->services;

	if (watcher->lookback)
		timing_update(&watcher->timing, monotonic_ns());
	*overview = watcher->counts;
	overview->time = monotonic_ns();
	overview->cpu_ns = details_cpu_ns(&watcher->details);
	overview->missed = watcher->timing.missed;
	overview->buffer_bytes = watcher->buffers.pace.buffer_size * watcher->buffers.pace.cpus;
	overview->services = owned_add(&overview->owned,
				       xcalloc(services->count + 1, sizeof(*overview->services)));
	for (size_t i = 0; i < services->count; i++) {
		const struct service_counts *counts = &services->all[i]->counts;
		const bool is_unused = !counts->address[0] && !buckets_count(counts->buckets);

		if (services->all[i]->is_address || services->all[i]->is_own || is_unused)
			continue;
		overview->services[overview->nr_services] = *counts;
		overview->services[overview->nr_services++].name =
			owned_add(&overview->owned, xstrdup(counts->name));
	}
}
