// SPDX-License-Identifier: MIT
/* Gets services and verdicts from etapd, or else from a watcher of its own. */
#include <stdio.h>
#include <stdlib.h>

#include "top.h"
#include "util/cli.h"
#include "util/xtable.h"
#include "watch/switch.h"

/* The latest so many are kept. */
#define MAX_VERDICTS 2000

static void keep(struct top_feed *feed, struct verdict *verdict)
{
	struct map_slot *slot = xmap_insert(&feed->verdicts, verdict->request.number);

	verdict_free(slot->pointer);
	slot->pointer = verdict;
	feed->has_changed = true;
}

static void withdraw(struct top_feed *feed, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		verdict_free(map_take(&feed->verdicts, numbers[i]));
	feed->has_changed |= count;
}

static void found(void *context, struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		keep(context, findings->verdicts[i]);
	findings->count = 0;
	withdraw(context, findings->withdrawn, findings->nr_withdrawn);
}

/* The screen shows how many windows have failed. */
static void warn(const char *text)
{
	(void)text;
}

int top_feed_open(struct top_feed *feed)
{
	const bool asks_etapd = feed->rules.over == OVER_OFF;
	const char *why_not = asks_etapd ? etapd_overview(feed->socket, feed->overviews) : NULL;
	int error;

	why_not = why_not ?: feed->overviews[0].trouble;
	if (asks_etapd && why_not && feed->socket)
		return cli_error("%s", why_not);
	if (asks_etapd && !why_not)
		return 0;
	feed->rules.over = asks_etapd ? OVER_AUTO : feed->rules.over;
	feed->watcher = watcher_new(&(struct watcher_options){ .rules = &feed->rules,
							       .found = found,
							       .warn = warn,
							       .context = feed,
							       .first_number = 1 });
	error = watcher_attach(feed->watcher);
	if (!error)
		return 0;
	watch_explain_error(feed->trouble, sizeof(feed->trouble), error);
	return cli_error("%s", feed->trouble);
}

void top_feed_wait(struct top_feed *feed, int fd, int ms)
{
	struct pollfd fds[WATCHER_FDS + 1] = { [WATCHER_FDS] = { .fd = fd, .events = POLLIN } };
	int error;

	if (!feed->watcher || !watcher_is_attached(feed->watcher)) {
		poll(&fds[WATCHER_FDS], 1, ms);
		return;
	}
	watcher_fds(feed->watcher, fds);
	poll(fds, WATCHER_FDS + 1, watcher_timeout(feed->watcher));
	error = watcher_work(feed->watcher, fds);
	if (error < 0)
		watch_explain_error(feed->trouble, sizeof(feed->trouble), error);
}

static const char *ask_for_verdicts(struct top_feed *feed)
{
	for (;;) {
		struct recent_verdicts recent;
		const char *why_not = etapd_verdicts(feed->socket, feed->cursor, false, &recent);
		const bool has_more = recent.count || recent.nr_withdrawn;

		for (size_t i = 0; i < recent.count; i++)
			keep(feed, recent.verdicts[i]);
		recent.count = 0;
		withdraw(feed, recent.withdrawn, recent.nr_withdrawn);
		feed->cursor = recent.after;
		recent_verdicts_free(&recent);
		if (why_not || !has_more)
			return why_not;
	}
}

static void make_incidents(struct top_feed *feed)
{
	struct verdict **all = xcalloc(feed->verdicts.count + 1, sizeof(struct verdict *));
	size_t count = 0;

	map_for_each(slot, &feed->verdicts)
		all[count++] = slot->pointer;
	incidents_free(&feed->incidents);
	incidents_add_all(&feed->incidents, all, count, NULL);
	feed->has_changed = count > MAX_VERDICTS;
	for (size_t i = 0; i + MAX_VERDICTS < count; i++)
		verdict_free(map_take(&feed->verdicts, all[i]->request.number));
	free(all);
}

void top_feed_refresh(struct top_feed *feed)
{
	struct overview overview;
	const char *why_not = NULL;

	if (feed->watcher)
		watcher_overview(feed->watcher, &overview);
	else
		why_not = etapd_overview(feed->socket, &overview) ?: ask_for_verdicts(feed);
	if (!feed->watcher)
		snprintf(feed->trouble, sizeof(feed->trouble), "%s",
			 why_not		  ?:
				 overview.trouble ?:
						    "");
	/* A daemon that was started anew counts from zero. */
	if (!why_not && feed->refreshes && overview.started != top_feed_latest(feed)->started)
		feed->refreshes = 0;
	if (why_not) {
		overview_free(&overview);
	} else {
		struct overview *place =
			&feed->overviews[feed->refreshes++ % ARRAY_SIZE(feed->overviews)];

		overview_free(place);
		*place = overview;
	}
	while (feed->has_changed)
		make_incidents(feed);
}

const struct overview *top_feed_latest(const struct top_feed *feed)
{
	return &feed->overviews[((feed->refreshes ?: 1) - 1) % ARRAY_SIZE(feed->overviews)];
}

const struct overview *top_feed_oldest(const struct top_feed *feed)
{
	const size_t kept = ARRAY_SIZE(feed->overviews);

	return &feed->overviews[feed->refreshes < kept ? 0 : feed->refreshes % kept];
}

void top_feed_close(struct top_feed *feed)
{
	watcher_free(feed->watcher);
	for (size_t i = 0; i < ARRAY_SIZE(feed->overviews); i++)
		overview_free(&feed->overviews[i]);
	map_free_with(&feed->verdicts, verdict_free);
	incidents_free(&feed->incidents);
}
