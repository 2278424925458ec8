// SPDX-License-Identifier: MIT
/* Knows a request again by its client and its start, and gives verdicts their numbers. */
#include "watch/ledger.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "util/xtable.h"

/* One stamp may convert a little differently in two windows. */
#define SAME_TIME (10 * NS_PER_US)
#define MAX_OPEN 512

static void forget_open(struct ledger *ledger, struct ledger_entry *entry)
{
	ledger->nr_open -= !!entry->open;
	verdict_free(entry->open);
	entry->open = NULL;
	entry->has_news = false;
}

static bool is_same(const struct ledger_entry *entry, const struct why_request *request)
{
	return entry->client == request->client.key &&
	       (entry->client || entry->channel == request->channel) &&
	       entry->start - request->start + SAME_TIME <= 2 * SAME_TIME;
}

/* Of a request that outlasted its window, a later one has only the end. */
static bool is_its_end(const struct ledger_entry *entry, const struct why_request *request)
{
	return entry->open && request->channel && entry->channel == request->channel &&
	       why_latency_is_lower_bound(request) && request->start > entry->start &&
	       (request->began_earlier || request->start_unknown);
}

static struct ledger_entry *find(struct ledger *ledger, const struct why_request *request)
{
	for (size_t i = 0; i < LEDGER_SIZE && i < ledger->added; i++) {
		struct ledger_entry *entry = &ledger->entries[i];

		if (entry->number && (is_same(entry, request) || is_its_end(entry, request)))
			return entry;
	}
	return NULL;
}

static struct ledger_entry *add(struct ledger *ledger, const struct why_request *request)
{
	struct ledger_entry *entry = &ledger->entries[ledger->added++ % LEDGER_SIZE];

	forget_open(ledger, entry);
	*entry = (struct ledger_entry){ .number = ledger->next_number++,
					.start = request->start,
					.client = request->client.key };
	return entry;
}

/* A verdict that comes again adds only the time by which it has grown. */
static void count(struct ledger_entry *entry, const struct services *services,
		  const struct verdict *verdict)
{
	struct service *service = services_of_verdict(services, verdict);
	const uint64_t latency = verdict_latency(verdict), requests = 1 + (uint64_t)verdict->alike;
	const bool unanswered = verdict->request.outcome != WHY_ANSWERED && !verdict->took;
	struct service_counts *counts = service ? &service->counts : NULL;

	if (counts && !entry->counted_ns) {
		counts->explained += requests;
		counts->unanswered += unanswered ? requests : 0;
		for (int cause = 0; cause < WHY_CAUSES; cause++)
			counts->spent[cause] += verdict->spent[cause];
		entry->counted_ns = verdict->request.latency;
		entry->counted_unanswered = unanswered;
	}
	if (!counts)
		return;
	if (latency > entry->counted_ns) {
		/* What it did after its window is not known. */
		counts->spent[verdict->took ? WHY_UNKNOWN : verdict->request.culprit.cause] +=
			latency - entry->counted_ns;
		entry->counted_ns = latency;
	}
	counts->answered_later += entry->counted_unanswered && !unanswered;
	entry->counted_unanswered &= unanswered;
}

static void tell(struct findings *findings, struct verdict *verdict)
{
	GROW(findings->verdicts, findings->capacity, findings->count + 1);
	findings->verdicts[findings->count++] = verdict;
}

static void renumber(struct verdict *verdict, const struct map *numbers)
{
	struct why_request *request = &verdict->request;

	request->number = map_value(numbers, request->number);
	request->parent = map_value(numbers, request->parent);
	request->root = map_value(numbers, request->root) ?: request->parent ?: request->number;
	request->origin = map_value(numbers, request->origin) ?: request->number;
	request->culprit.request = map_value(numbers, request->culprit.request);
	for (uint32_t i = 0; i < request->nr_steps; i++)
		request->steps[i].request = map_value(numbers, request->steps[i].request);
}

/* Returns whether the end of a request says more than its first window did. */
static bool take_over(struct verdict *end, const struct verdict *first)
{
	if (first->request.culprit.cause != WHY_UNKNOWN)
		return false;
	end->took = end->request.start + end->request.latency - first->request.start;
	end->time = first->time;
	return true;
}

static void withdraw(struct ledger *ledger, struct findings *findings)
{
	size_t capacity = 0;

	for (struct ledger_entry *at = ledger->entries; at < ledger->entries + LEDGER_SIZE; at++) {
		if (!at->provisional)
			continue;
		GROW(findings->withdrawn, capacity, findings->nr_withdrawn + 1);
		findings->withdrawn[findings->nr_withdrawn++] = at->number;
		forget_open(ledger, at);
		*at = (struct ledger_entry){ 0 };
	}
}

void ledger_enter(struct ledger *ledger, struct services *services, struct verdict **verdicts,
		  size_t nr_verdicts, struct findings *findings)
{
	struct map numbers = { 0 }, entries = { 0 };
	const size_t first = findings->count;

	for (size_t i = 0; i < nr_verdicts; i++) {
		struct verdict *verdict = verdicts[i];
		struct ledger_entry *entry;

		if (findings->provisional && !verdict->request.unfinished)
			continue;
		entry = find(ledger, &verdict->request);
		/* Two requests of one window are never one, however close their starts. */
		if (!entry || map_find(&entries, entry->number))
			entry = add(ledger, &verdict->request);
		else if (!is_same(entry, &verdict->request) && !take_over(verdict, entry->open))
			continue;
		entry->channel = verdict->request.channel;
		entry->provisional = verdict->request.provisional = findings->provisional;
		if (!findings->provisional)
			count(entry, services, verdict);
		xmap_insert(&numbers, verdict->request.number)->value = entry->number;
		xmap_insert(&entries, entry->number)->pointer = entry;
		tell(findings, verdict);
		verdicts[i] = NULL;
	}
	for (size_t i = first; i < findings->count; i++) {
		struct verdict *verdict = findings->verdicts[i];
		struct ledger_entry *entry;

		renumber(verdict, &numbers);
		entry = map_get(&entries, verdict->request.number);
		if (entry->number != verdict->request.number)
			continue;
		forget_open(ledger, entry);
		if (verdict->request.unfinished && !findings->provisional &&
		    ledger->nr_open < MAX_OPEN) {
			entry->open = verdict_copy(verdict);
			ledger->nr_open += !!entry->open;
		}
	}
	if (!findings->provisional)
		withdraw(ledger, findings);
	map_free(&numbers);
	map_free(&entries);
}

bool ledger_note_end(struct ledger *ledger, const struct etap_notice *notice)
{
	bool found = false;

	for (size_t i = 0; ledger->nr_open && i < LEDGER_SIZE; i++) {
		struct ledger_entry *entry = &ledger->entries[i];

		if (!entry->open || entry->channel != notice->channel ||
		    notice->time <= entry->start + entry->open->request.latency)
			continue;
		/* The next request, or more of an earlier reply, says nothing of this one's end. */
		if (notice->kind != ETAP_NOTICE_ANSWERED && notice->kind != ETAP_NOTICE_CLOSED)
			continue;
		found = true;
		if (!entry->has_news &&
		    notice->began < entry->start + entry->open->request.latency) {
			entry->open->took = notice->time - entry->start;
			entry->has_news = true;
		}
	}
	return found;
}

void ledger_add_news(struct ledger *ledger, struct services *services, struct findings *findings)
{
	for (size_t i = 0; ledger->nr_open && i < LEDGER_SIZE; i++) {
		struct ledger_entry *entry = &ledger->entries[i];

		if (!entry->has_news)
			continue;
		count(entry, services, entry->open);
		tell(findings, entry->open);
		entry->open = NULL;
		entry->has_news = false;
		ledger->nr_open--;
	}
}

void ledger_free(struct ledger *ledger)
{
	for (size_t i = 0; i < LEDGER_SIZE; i++)
		forget_open(ledger, &ledger->entries[i]);
}

void findings_free(struct findings *findings)
{
	while (findings->count)
		verdict_free(findings->verdicts[--findings->count]);
	free(findings->verdicts);
	free(findings->withdrawn);
	*findings = (struct findings){ .window = -1 };
}
