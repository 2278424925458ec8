// SPDX-License-Identifier: MIT
/* Joins each verdict to its culprit's latest incident, or starts one. */
#include "watch/incidents.h"

#include <stdlib.h>

#include "print/why/words.h"
#include "trace/clock.h"
#include "util/xtable.h"

#define GAP ((int64_t)NS_PER_S)

/* A hog's own request spends its time on the CPU, and those behind it queue: both are its doing. */
static uint32_t culprit_key(struct incidents *incidents, const struct verdict *verdict)
{
	const struct why_culprit *culprit = &verdict->request.culprit;
	char *key = xasprintf("%s\n%s\n%s\n%u\n%s", culprit->who.host ?: "", culprit->who.program,
			      culprit->cgroup ?: "", verdict->request.steps[culprit->step].cause,
			      culprit->who.key ? "" : verdict->address);
	const uint32_t id = xintern(&incidents->latest, key, strlen(key));

	free(key);
	return id;
}

static bool is_held_up_by_another(const struct why_request *request)
{
	return request->culprit.client.key || request->culprit.request;
}

static char *take_words(struct out *words)
{
	char *text = xstrdup(out_string(words));

	out_reset(words);
	return text;
}

static void choose_worst(struct incident *incident, const struct verdict *verdict)
{
	const unsigned int standing =
		1 + 2 * is_held_up_by_another(&verdict->request) + !verdict->inner;
	struct out words;

	if (standing < incident->worst_standing ||
	    (standing == incident->worst_standing &&
	     verdict_latency(verdict) <= incident->worst_latency))
		return;
	incident->worst_standing = standing;
	incident->worst = verdict->request.number;
	incident->worst_latency = verdict_latency(verdict);
	free(incident->service);
	free(incident->culprit);
	out_memory(&words);
	verdict_service_words(&words, verdict);
	incident->service = take_words(&words);
	words_culprit(&words, &verdict->request.culprit);
	out_str(&words, verdict->request.culprit.guess ? " (guess)" : "");
	incident->culprit = take_words(&words);
	out_close(&words);
}

/* Where some were held up for another's request, the slow requests that were not are the hogs. */
static void count_victims(struct incident *incident, const struct verdict *verdict)
{
	struct incident_share *share = &incident->own;

	if (verdict->inner)
		share = &incident->inner;
	else if (is_held_up_by_another(&verdict->request))
		share = &incident->outer;
	share->requests += 1 + (uint64_t)verdict->alike;
	share->waited += verdict_latency(verdict) - verdict->request.latency;
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		share->waited += verdict->spent[cause];
	share = incident->outer.requests ? &incident->outer : &incident->own;
	share = share->requests ? share : &incident->inner;
	incident->victims = share->requests;
	incident->waited = share->waited;
}

uint64_t incidents_add(struct incidents *incidents, const struct verdict *verdict)
{
	uint64_t *latest = intern_value(&incidents->latest, culprit_key(incidents, verdict));
	const int64_t end = verdict->time + (int64_t)verdict_latency(verdict);
	struct incident *incident;

	if (!*latest || verdict->time - GAP > incidents->all[*latest - 1].end) {
		GROW(incidents->all, incidents->capacity, incidents->count + 1);
		incidents->all[incidents->count] =
			(struct incident){ .number = verdict->request.number,
					   .start = verdict->time };
		*latest = ++incidents->count;
	}
	incident = &incidents->all[*latest - 1];
	if (end > incident->end)
		incident->end = end;
	incident->open |= verdict->request.unfinished && !verdict->took;
	count_victims(incident, verdict);
	choose_worst(incident, verdict);
	return incident->number;
}

static int by_start(const void *left, const void *right)
{
	const struct verdict *a = *(struct verdict *const *)left;
	const struct verdict *b = *(struct verdict *const *)right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->request.number > b->request.number) - (a->request.number < b->request.number);
}

void incidents_add_all(struct incidents *incidents, struct verdict **verdicts, size_t count,
		       uint64_t *numbers)
{
	if (count)
		qsort(verdicts, count, sizeof(struct verdict *), by_start);
	for (size_t i = 0; i < count; i++) {
		const uint64_t number = incidents_add(incidents, verdicts[i]);

		if (numbers)
			numbers[i] = number;
	}
}

void incidents_free(struct incidents *incidents)
{
	for (size_t i = 0; i < incidents->count; i++) {
		free(incidents->all[i].service);
		free(incidents->all[i].culprit);
	}
	free(incidents->all);
	intern_free(&incidents->latest);
	*incidents = (struct incidents){ 0 };
}
