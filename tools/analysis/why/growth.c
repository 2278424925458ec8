// SPDX-License-Identifier: MIT
/* Sums requests by what two runs have in common: names, and never ids. */
#include "analysis/why/growth.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/operation.h"
#include "util/xtable.h"

#define MAX_KINDS LIMIT(4000)
#define MAX_STEPS LIMIT(2000)
/* A server that is given any free port has another in each run. Linux starts those here. */
#define FIRST_PASSING_PORT 32768

static void hide_passing_port(char *name)
{
	char *colon = strrchr(name, ':'), *end;

	if (colon && strtoul(colon + 1, &end, 10) >= FIRST_PASSING_PORT && !*end)
		memcpy(colon + 1, "*", 2);
}

static struct why_kind_sum *kind_of(struct why_growth *growth, const struct why_request *request,
				    const char *operation)
{
	struct why_group names = { .kind = request->kind };
	const size_t names_size = offsetof(struct why_group, kind) + sizeof(names.kind);
	const size_t size = names_size + (operation ? strnlen(operation, OPERATION_MAX_TEXT) : 0);
	char key[sizeof(names) + OPERATION_MAX_TEXT];
	uint32_t id;

	if (request->kind == WHY_EXCHANGE)
		snprintf(names.client, sizeof(names.client), "%s", request->client.program);
	snprintf(names.server, sizeof(names.server), "%s", request->server.program);
	snprintf(names.name, sizeof(names.name), "%s", request->name);
	if (request->kind == WHY_EXCHANGE) {
		hide_passing_port(names.name);
		memset(names.name + strlen(names.name), 0, sizeof(names.name) - strlen(names.name));
	}
	memcpy(mempcpy(key, &names, names_size), operation ?: "", size - names_size);
	id = intern_find(&growth->keys, key, size);
	if (id || growth->nr_kinds >= (operation ? MAX_KINDS / 2 : MAX_KINDS))
		return id ? growth->kinds[id - 1] : NULL;
	xintern(&growth->keys, key, size);
	names.operation = operation;
	GROW(growth->kinds, growth->kinds_capacity, growth->nr_kinds + 1);
	growth->kinds[growth->nr_kinds] = xcalloc(1, sizeof(struct why_kind_sum));
	growth->kinds[growth->nr_kinds]->names = names;
	return growth->kinds[growth->nr_kinds++];
}

/* Threads of a pool differ by name, so a step belongs to its program. */
static struct why_who by_program(const struct why_who *who)
{
	struct why_who named = { .key = !!who->key, .arguments = who->arguments };

	memcpy(named.comm, who->program, sizeof(named.comm));
	/* "kworker/3:1" */
	if (!strncmp(named.comm, "kworker/", 8))
		named.comm[7] = '\0';
	return named;
}

static void add_step(struct why_kind_sum *kind, enum why_run run, const struct why_step *step)
{
	struct why_step example = { .who = by_program(&step->who),
				    .other = by_program(&step->other),
				    .detail = step->detail,
				    .span = step->span,
				    .work = step->work,
				    .state = step->state,
				    .cause = step->cause };
	char *key = xasprintf("%d\n%s\n%s\n%s\n%s\n%s\n%s", step->state, example.who.comm,
			      example.other.comm, step->detail ?: "", step->span ?: "",
			      step->work ?: "", step->who.arguments ?: "");
	uint32_t id = intern_find(&kind->step_keys, key, strlen(key));
	struct why_step_sum *sum;

	if (!id && kind->nr_steps >= MAX_STEPS) {
		example = (struct why_step){ .state = WHY_OTHERS, .cause = WHY_UNKNOWN };
		*key = '\0';
	}
	id = id ?: xintern(&kind->step_keys, key, strlen(key));
	free(key);
	if (id > kind->nr_steps) {
		GROW(kind->steps, kind->steps_capacity, id);
		kind->steps[kind->nr_steps++].example = example;
	}
	sum = &kind->steps[id - 1];
	sum->ns[run] += step->ns;
	sum->example.guess |= step->guess;
}

static void add_request(struct why_kind_sum *kind, enum why_run run,
			const struct why_request *request)
{
	const struct why_step *end = request->steps + request->nr_steps;

	histogram_add(&kind->latency[run], request->latency);
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		kind->by_cause[run][cause] += request->by_cause[cause];
	/* Those with none below them are where the time was finally spent, and sum to the latency. */
	for (const struct why_step *step = request->steps; step < end; step++) {
		if (step + 1 == end || step[1].depth <= step->depth)
			add_step(kind, run, step);
	}
}

void why_growth_add(struct why_growth *growth, enum why_run run, const struct why_request *request)
{
	struct why_kind_sum *service = kind_of(growth, request, NULL), *operation;

	if (!service) {
		growth->left_out++;
		return;
	}
	add_request(service, run, request);
	operation =
		request->operation.text ? kind_of(growth, request, request->operation.text) : NULL;
	if (operation) {
		operation->service = service;
		add_request(operation, run, request);
	}
}

static void free_kind(struct why_kind_sum *kind)
{
	histogram_free(&kind->latency[WHY_OLD]);
	histogram_free(&kind->latency[WHY_NEW]);
	intern_free(&kind->step_keys);
	free(kind->steps);
	free(kind);
}

static uint64_t count_of(const struct why_kind_sum *kind)
{
	return kind->latency[WHY_OLD].count + kind->latency[WHY_NEW].count;
}

/* One run may have no operations, or other ones. Then their service as a whole is compared too. */
static void choose_kinds(struct why_growth *growth)
{
	size_t kept = 0;

	for (size_t i = 0; i < growth->nr_kinds; i++)
		if (growth->kinds[i]->service && why_kind_is_in_both(growth->kinds[i]))
			growth->kinds[i]->service->told_apart += count_of(growth->kinds[i]);
	for (size_t i = 0; i < growth->nr_kinds; i++) {
		struct why_kind_sum *kind = growth->kinds[i];

		if (kind->names.operation ? why_kind_is_in_both(kind) :
					    kind->told_apart < count_of(kind))
			growth->kinds[kept++] = kind;
		else
			free_kind(kind);
	}
	growth->nr_kinds = kept;
}

static int by_step_growth(const void *left, const void *right, void *kind)
{
	const struct why_step_sum *a = left, *b = right;
	const int64_t first = why_kind_growth(kind, a->ns[WHY_OLD], a->ns[WHY_NEW]);
	const int64_t second = why_kind_growth(kind, b->ns[WHY_OLD], b->ns[WHY_NEW]);

	return (first < second) - (first > second);
}

/* How much longer all of the new run's requests took than they would have before. */
static double harm_of(const struct why_kind_sum *kind)
{
	const struct histogram *latency = kind->latency;

	return (double)why_kind_growth(kind, latency[WHY_OLD].sum, latency[WHY_NEW].sum) *
	       (double)latency[WHY_NEW].count;
}

static int by_harm(const void *left, const void *right)
{
	const struct why_kind_sum *a = *(struct why_kind_sum *const *)left;
	const struct why_kind_sum *b = *(struct why_kind_sum *const *)right;

	if (why_kind_is_in_both(a) != why_kind_is_in_both(b))
		return why_kind_is_in_both(b) - why_kind_is_in_both(a);
	return (harm_of(a) < harm_of(b)) - (harm_of(a) > harm_of(b));
}

void why_growth_finish(struct why_growth *growth)
{
	choose_kinds(growth);
	for (size_t i = 0; i < growth->nr_kinds; i++) {
		struct why_kind_sum *kind = growth->kinds[i];

		if (kind->nr_steps)
			qsort_r(kind->steps, kind->nr_steps, sizeof(*kind->steps), by_step_growth,
				kind);
	}
	if (growth->nr_kinds)
		qsort(growth->kinds, growth->nr_kinds, sizeof(struct why_kind_sum *), by_harm);
}

void why_growth_free(struct why_growth *growth)
{
	for (size_t i = 0; i < growth->nr_kinds; i++)
		free_kind(growth->kinds[i]);
	free(growth->kinds);
	intern_free(&growth->keys);
}
