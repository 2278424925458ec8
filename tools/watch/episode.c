// SPDX-License-Identifier: MIT
/* Which notices start or prolong an episode. */
#include "watch/episode.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "util/xtable.h"

/* A client reads its reply, and more pieces of it come, within this. */
#define TAIL (50 * NS_PER_MS)
#define HANG NS_PER_S
/* A look may come this late. */
#define LOOK_LAG NS_PER_S
/* The first SYN is sent again after a second, and the next ones after one, two or four. */
#define SYN_WAIT (1200 * NS_PER_MS)
#define EARLIER_SYNS (4 * NS_PER_S)
#define MAX_OPEN 100000

/* A service is news again after this, or with a request so many times slower. */
#define NEWS_AFTER (60 * NS_PER_S)
#define NEWS_FACTOR 4
#define LONGEST_MUTING (600 * NS_PER_S)

static uint64_t key_of(const struct etap_notice *notice)
{
	return 2 * notice->channel + (notice->end & 1);
}

static bool is_news(const struct service *service, const struct service_trust *trust,
		    uint64_t latency, uint64_t now)
{
	if (trust->fruitless)
		return false;
	return !service->explained_at || now - service->explained_at >= NEWS_AFTER ||
	       latency / NEWS_FACTOR >= service->explained_latency;
}

static void add_part(struct episode *episode, struct service *service, struct service_trust *trust)
{
	for (size_t i = 0; i < episode->nr_parts; i++)
		if (episode->parts[i].trust == trust)
			return;
	GROW(episode->parts, episode->capacity, episode->nr_parts + 1);
	episode->parts[episode->nr_parts++] = (struct episode_part){ service, trust };
	service->episodes++;
}

static enum episode_answer join(struct episode *episode, struct service *service,
				struct service_trust *trust, uint64_t began, uint64_t time,
				const struct budget *budget, uint64_t now)
{
	uint64_t allowed;

	if (now < trust->muted_until)
		return EPISODE_NOT_WORTH_IT;
	allowed = budget_allows(budget, is_news(service, trust, time - began, now));
	if (!allowed)
		return EPISODE_OVER_BUDGET;
	if (allowed > episode->allowed_bytes)
		episode->allowed_bytes = allowed;
	if (!episode->began || began < episode->began)
		episode->began = began ?: 1;
	if (time + TAIL > episode->latest)
		episode->latest = time + TAIL;
	add_part(episode, service, trust);
	return EPISODE_TAKEN;
}

enum episode_answer episode_take(struct episode *episode, const struct etap_notice *notice,
				 struct service *service, bool awaited, const struct budget *budget,
				 uint64_t now)
{
	const uint64_t latency = notice->time > notice->began ? notice->time - notice->began : 0;
	const uint64_t threshold = service->counts.threshold;
	const bool is_answer = notice->kind == ETAP_NOTICE_ANSWERED;
	const bool has_reply = is_answer || notice->kind == ETAP_NOTICE_PIECE;
	enum episode_answer answer;

	if (notice->kind != ETAP_NOTICE_OVERDUE && map_remove(&episode->open, key_of(notice))) {
		if (notice->time + TAIL > episode->latest)
			episode->latest = notice->time + TAIL;
		return EPISODE_TAKEN;
	}
	if (threshold == OVER_OFF || (notice->kind != ETAP_NOTICE_OVERDUE && latency < threshold))
		return EPISODE_NOT_WORTH_IT;
	/* An earlier window has found that nobody waits for this one. */
	if (!has_reply && !awaited && latency > threshold + LOOK_LAG)
		return EPISODE_NOT_WORTH_IT;
	answer = join(episode, service, is_answer ? &service->answered : &service->doubtful,
		      notice->began, notice->began + latency, budget, now);
	if (answer == EPISODE_TAKEN && notice->kind == ETAP_NOTICE_OVERDUE &&
	    episode->open.count < MAX_OPEN) {
		if (!episode->open.count || notice->began < episode->oldest_open)
			episode->oldest_open = notice->began;
		xmap_insert(&episode->open, key_of(notice))->value = notice->began;
	}
	return answer;
}

enum episode_answer episode_take_connect(struct episode *episode, uint64_t time, bool resent,
					 struct service *connects, const struct budget *budget,
					 uint64_t now)
{
	const uint64_t before = resent && time > EARLIER_SYNS ? EARLIER_SYNS : 0;

	return join(episode, connects, &connects->doubtful, time - before, time + SYN_WAIT, budget,
		    now);
}

bool episode_is_over(const struct episode *episode, uint64_t now)
{
	return !episode->open.count && now >= episode->latest;
}

bool episode_has_a_hang(const struct episode *episode, uint64_t now)
{
	return episode->open.count && !episode->told_to && now >= episode->oldest_open + HANG;
}

struct unfinished {
	struct map channels;
	uint64_t time;
};

static bool is_no_request(struct map_slot *slot, void *context)
{
	const struct unfinished *unfinished = context;

	return slot->value + HANG / 2 < unfinished->time &&
	       !map_find(&unfinished->channels, slot->key / 2);
}

void episode_keep_only(struct episode *episode, struct verdict *const *verdicts, size_t count,
		       uint64_t time)
{
	struct unfinished unfinished = { .time = time };

	for (size_t i = 0; i < count; i++)
		if (verdicts[i]->request.unfinished)
			xmap_insert(&unfinished.channels, verdicts[i]->request.channel);
	map_remove_if(&episode->open, is_no_request, &unfinished);
	map_free(&unfinished.channels);
}

/* Connects, and the services that found no room, have no address: any verdict may be theirs. */
static uint64_t slowest_of(const struct service *service, struct verdict *const *verdicts,
			   size_t count)
{
	const char *address = service->counts.address;
	uint64_t slowest = 0;

	for (size_t i = 0; i < count; i++)
		if ((!*address || !strcmp(verdicts[i]->address, address)) &&
		    verdicts[i]->request.latency > slowest)
			slowest = verdicts[i]->request.latency;
	return slowest;
}

/* One window in vain may be chance. After that, each doubles the time for which none is made. */
static void distrust(struct service_trust *trust, uint64_t now)
{
	const uint64_t muting = NS_PER_S << (trust->fruitless < 10 ? trust->fruitless : 10);

	if (trust->fruitless++)
		trust->muted_until = now + (muting < LONGEST_MUTING ? muting : LONGEST_MUTING);
}

void episode_end(struct episode *episode, struct verdict *const *verdicts, size_t count,
		 uint64_t now)
{
	for (const struct episode_part *part = episode->parts;
	     part < episode->parts + episode->nr_parts; part++) {
		const uint64_t slowest = slowest_of(part->service, verdicts, count);

		if (!slowest) {
			distrust(part->trust, now);
			continue;
		}
		*part->trust = (struct service_trust){ 0 };
		part->service->explained_at = now;
		part->service->explained_latency = slowest;
	}
	episode_abandon(episode);
}

void episode_abandon(struct episode *episode)
{
	for (size_t i = 0; i < episode->nr_parts; i++)
		episode->parts[i].service->episodes--;
	map_free(&episode->open);
	free(episode->parts);
	*episode = (struct episode){ 0 };
}
