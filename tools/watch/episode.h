/* SPDX-License-Identifier: MIT */
/*
 * An episode is a stretch of time in which some request is late. It decides, from the module's
 * notices, which of them are worth a window, and when that window is due to be explained.
 */
#ifndef ETAP_WATCH_EPISODE_H
#define ETAP_WATCH_EPISODE_H

#include "watch/budget.h"
#include "watch/services.h"

/* A zeroed one has not begun. */
struct episode {
	uint64_t began; /* when its first request did; 0 if there is none */
	uint64_t latest; /* up to which it must go on */
	uint64_t allowed_bytes;
	struct map open; /* overdue exchanges: by channel and end -> when each began */
	uint64_t oldest_open;
	struct episode_part {
		struct service *service;
		struct service_trust *trust;
	} * parts;
	size_t nr_parts, capacity;
	uint64_t told_to; /* the end of its provisional window, or 0 */
};

enum episode_answer {
	EPISODE_TAKEN,
	EPISODE_NOT_WORTH_IT,
	EPISODE_OVER_BUDGET,
};

/* @awaited says that an unfinished verdict waits for this notice. */
enum episode_answer episode_take(struct episode *episode, const struct etap_notice *notice,
				 struct service *service, bool awaited, const struct budget *budget,
				 uint64_t now);
/* A SYN was dropped or sent again at @time. The module times no connect, so this stands for it. */
enum episode_answer episode_take_connect(struct episode *episode, uint64_t time, bool resent,
					 struct service *connects, const struct budget *budget,
					 uint64_t now);
bool episode_is_over(const struct episode *episode, uint64_t now);
/* Whether a request has hung for so long that it should be told of before it ends. */
bool episode_has_a_hang(const struct episode *episode, uint64_t now);
/* A window up to @time has these verdicts, so no other exchange that was open then is a request. */
void episode_keep_only(struct episode *episode, struct verdict *const *verdicts, size_t count,
		       uint64_t time);
/* Tells its services whether their notices have led to any of these, and frees it. */
void episode_end(struct episode *episode, struct verdict *const *verdicts, size_t count,
		 uint64_t now);
/* Frees it, when it has had no window that could say so. */
void episode_abandon(struct episode *episode);

#endif
