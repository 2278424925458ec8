/* SPDX-License-Identifier: MIT */
/* What `etap top` shows, and where it gets that from. */
#ifndef ETAP_CMD_ETAP_TOP_H
#define ETAP_CMD_ETAP_TOP_H

#include "trace/map.h"
#include "watch/client.h"
#include "watch/incidents.h"
#include "watch/watcher.h"

/* Rates and percentiles are of so many of the latest refreshes. */
#define TOP_REFRESHES 10

/* Set the first two, and zero the rest. */
struct top_feed {
	const char *socket; /* or NULL */
	struct watch_rules rules; /* unless its threshold is OVER_OFF, etapd is not asked */
	struct watcher *watcher; /* its own, or NULL */
	struct verdict_cursor cursor;
	struct overview overviews[TOP_REFRESHES + 1];
	uint64_t refreshes;
	struct map verdicts; /* by number */
	struct incidents incidents;
	bool has_changed; /* since the incidents were made */
	char trouble[1024];
};

/* top_feed.c */
/* Returns the exit status, after a message. */
int top_feed_open(struct top_feed *feed);
/* Waits up to @ms, or until @fd is readable. */
void top_feed_wait(struct top_feed *feed, int fd, int ms);
void top_feed_refresh(struct top_feed *feed);
const struct overview *top_feed_latest(const struct top_feed *feed);
const struct overview *top_feed_oldest(const struct top_feed *feed);
void top_feed_close(struct top_feed *feed);

#endif
