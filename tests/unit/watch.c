// SPDX-License-Identifier: MIT
/* The parts of a watcher that need no module: rules, thresholds, budget, incidents and the store. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <etap/exchange.h>
#include <etap/ipc.h>

#include "trace/clock.h"
#include "unit.h"
#include "util/memory_file.h"
#include "watch/budget.h"
#include "watch/config.h"
#include "watch/incidents.h"
#include "watch/services.h"
#include "watch/store.h"

#define MS NS_PER_MS

TEST(each_latency_is_within_its_bucket)
{
	for (int i = 0; i < 10000; i++) {
		const uint32_t units = (uint32_t)(unit_random() % (1U << 24)) >> unit_random() % 24;
		const unsigned int bucket = etap_latency_bucket(units);
		const uint64_t ns = (uint64_t)units * MS / ETAP_UNITS_PER_MS;

		ck_assert_uint_le(etap_bucket_start(bucket), ns);
		ck_assert_uint_lt(ns, etap_bucket_start(bucket + 1));
	}
}

TEST(a_request_in_pieces_is_answered_once)
{
	const struct etap_exchange_times times = { ETAP_PAUSE_NS, ETAP_PIECES_NS };
	struct etap_exchange exchange = { 0 };
	uint64_t now = 1;

	for (int i = 0; i < 10000; i++) {
		const uint64_t began = now += unit_random() % NS_PER_S;
		struct etap_exchange_step step;

		for (uint64_t pieces = 1 + unit_random() % 3; pieces--; now += unit_random() % MS)
			ck_assert(!etap_exchange_ask(&exchange, now, 1, &times).began);
		now += unit_random() % NS_PER_S;
		step = etap_exchange_answer(&exchange, now, &times);
		ck_assert(step.kind == ETAP_NOTICE_ANSWERED && step.began == began);
		for (uint64_t pieces = unit_random() % 3; pieces--;) {
			step = etap_exchange_answer(&exchange, now += unit_random() % NS_PER_S,
						    &times);
			ck_assert(step.kind == ETAP_NOTICE_PIECE && step.began == began);
		}
	}
}

TEST(a_file_as_people_save_it_gives_its_rules)
{
	struct watch_config config = { .rules = watch_default_rules() };
	const struct watch_rules *rules = &config.rules;
	FILE *file = fopen("conf", "w");

	fputs("\xef\xbb\xbf[Watch]\r\n  Over = AUTO # learnt\r\nmax_buffers: 4MiB\r\nbudget = 2 %\r\n"
	      "[service Postgres*]\r\nover = 0.25 s\r\n[service :8443]\r\nignore = Yes\r\n"
	      "[service nginx /run/*.sock]\r\nover=\"1s\"\r\n[publish]\r\nmetrics = 9464",
	      file);
	fclose(file);
	watch_read_config(&config, "conf");
	ck_assert_uint_eq(rules->max_buffers, 4 << 20);
	ck_assert_double_eq_tol(rules->budget, 0.02, 1e-9);
	ck_assert_str_eq(config.metrics, "9464");
	ck_assert_uint_eq(watch_rule_for(rules, "postgresql.service", "pg", "tcp :5432"), 250 * MS);
	ck_assert_uint_eq(watch_rule_for(rules, "postgresql.service", "pg", "tcp :8443"), OVER_OFF);
	ck_assert_uint_eq(watch_rule_for(rules, "nginx.service", "x", "unix /run/a.sock"),
			  1000 * MS);
	ck_assert_uint_eq(watch_rule_for(rules, "nginx.service", "x", "tcp :84430"), OVER_AUTO);
	for (size_t i = 0; i < rules->count; i++)
		free(rules->rules[i].pattern);
	free(rules->rules);
	free(config.metrics);
}

static const struct etap_service web = {
	.slot = 1, .serial = 1, .name = { .type = ETAP_CHANNEL_TCP, .port = 80, .program = "web" }
};

TEST(a_bad_minute_does_not_raise_the_threshold)
{
	struct etap_service seen = web;
	struct watch_rules rules = watch_default_rules();
	struct services services;

	rules.over = OVER_AUTO;
	services_init(&services, &rules);
	for (uint64_t minute = 1; minute <= 10; minute++) {
		seen.buckets[etap_latency_bucket(ETAP_UNITS_PER_MS)] += 950;
		seen.buckets[etap_latency_bucket((minute == 9 ? 5000 : 64) * ETAP_UNITS_PER_MS)] +=
			50;
		services_update(&services, &seen, 1, minute * 60 * NS_PER_S);
	}
	/* Four times a percentile that lies in the bucket from 64 to 80 ms. */
	ck_assert_uint_ge(services.all[0]->counts.threshold, 256 * MS);
	ck_assert_uint_le(services.all[0]->counts.threshold, 320 * MS);
	ck_assert_uint_eq(buckets_count(services.all[0]->counts.buckets), 9000);
	services_free(&services);
}

TEST(a_cold_start_does_not_raise_the_threshold)
{
	struct etap_service seen = web;
	struct watch_rules rules = watch_default_rules();
	struct services services;

	rules.over = OVER_AUTO;
	services_init(&services, &rules);
	services_update(&services, &seen, 1, NS_PER_S);
	seen.buckets[etap_latency_bucket(400 * ETAP_UNITS_PER_MS)] = 20 + unit_random() % 100;
	services_update(&services, &seen, 1, 2 * NS_PER_S);
	ck_assert_uint_eq(services.all[0]->counts.threshold, 50 * MS);
	services_free(&services);
}

TEST(a_storm_keeps_to_the_budget_and_leaves_room_for_news)
{
	const uint64_t length = 3600 * NS_PER_S, ns_per_byte = 5 + unit_random() % 200;
	struct budget budget = budget_start(0.05, 0);
	uint64_t spent = 0;

	for (uint64_t now = 0; now < length; now += 25 * MS) {
		const uint64_t bytes = budget_allows(&budget, false);

		if (bytes)
			budget_spend_on(&budget, bytes * ns_per_byte, bytes);
		spent += bytes * ns_per_byte;
		budget_earn(&budget, now);
		ck_assert(now < length / 2 || budget_allows(&budget, true));
	}
	ck_assert_uint_le(spent, length / 20);
	ck_assert_uint_ge(spent, length / 40);
}

static struct verdict *made_verdict(uint64_t number, int64_t ms, const char *culprit,
				    bool for_another)
{
	struct why_stack *stack = calloc(1, sizeof(*stack) + sizeof(struct why_frame));
	struct why_step step = { .ns = 300 * MS, .cause = WHY_TIMER, .stack = stack };
	struct verdict made = { .request = { .number = number,
					     .latency = 300 * MS,
					     .nr_steps = 1,
					     .steps = &step,
					     .operation.text = "GET /\"\x1b/{id}",
					     .culprit = { .who.key = 7,
							  .client.key = for_another,
							  .cause = WHY_TIMER } },
				.time = ms * (int64_t)MS,
				.service = "web",
				.address = "tcp :80",
				.spent[WHY_TIMER] = 300 * MS },
		       *copy;

	*stack = (struct why_stack){ .depth = 1, .cut = true };
	stack->frames[0] = (struct why_frame){ .function = "nap", .file = "a.c", .line = 9 };
	snprintf(made.request.culprit.who.program, sizeof(made.request.culprit.who.program), "%s",
		 culprit);
	copy = verdict_copy(&made);
	free(stack);
	return copy;
}

TEST(a_verdict_comes_back_whole_and_a_damaged_one_not_at_all)
{
	struct verdict *verdict = made_verdict(UINT64_MAX, 5, "hog", false);
	const struct why_stack *stack = verdict->request.steps[0].stack;
	struct verdict_line *line = verdict_line_of(verdict);

	ck_assert_uint_eq(verdict->request.number, UINT64_MAX);
	ck_assert_str_eq(verdict->request.operation.text, "GET /\"\x1b/{id}");
	ck_assert(stack->depth == 1 && stack->cut && stack->frames[0].line == 9);
	ck_assert_uint_eq(verdict->spent[WHY_TIMER], 300 * MS);
	for (size_t size = 0; size + 2 < line->size; size++)
		ck_assert_ptr_null(verdict_read(line->text, size));
	for (int i = 0; i < 3000; i++) {
		char *at = &line->text[unit_random() % line->size];
		const char was = *at;
		struct incidents incidents = { 0 };
		struct verdict *changed;

		*at = "019az\"{[,"[unit_random() % 9];
		changed = verdict_read(line->text, line->size);
		if (changed)
			incidents_add(&incidents, changed);
		incidents_free(&incidents);
		verdict_free(changed);
		*at = was;
	}
	free(line);
	verdict_free(verdict);
}

TEST(an_incident_is_one_culprit_with_no_gap_and_its_hog_is_no_victim)
{
	struct verdict *verdicts[] = { made_verdict(5, 2600, "hog", true),
				       made_verdict(1, 0, "hog", false),
				       made_verdict(2, 100, "hog", true),
				       made_verdict(3, 150, "other", true),
				       made_verdict(4, 1200, "hog", true) };
	struct incidents incidents = { 0 };

	incidents_add_all(&incidents, verdicts, 5, NULL);
	ck_assert_uint_eq(incidents.count, 3);
	ck_assert_uint_eq(incidents.all[0].victims, 2);
	ck_assert_uint_eq(incidents.all[0].worst, 2);
	ck_assert_int_eq(incidents.all[0].end, 1500 * MS);
	ck_assert_uint_eq(incidents.all[2].number, 5);
	incidents_free(&incidents);
	for (size_t i = 0; i < 5; i++)
		verdict_free(verdicts[i]);
}

static void store(uint64_t number, int64_t oldest, uint64_t max_bytes)
{
	static const char recording[10000];
	struct verdict *verdict = made_verdict(number, (int64_t)number * 1000, "hog", false);
	struct verdict_line *line = verdict_line_of(verdict);
	const struct store_entry entry = { .lines = &line,
					   .count = 1,
					   .window = memory_file_of(recording, sizeof(recording)) };
	struct database_error error;

	line->in_window = true;
	ck_assert_int_eq(store_save(".",
				    &(struct store_batch){ &entry, 1, NULL, oldest, max_bytes },
				    &error),
			 DATABASE_OK);
	close(entry.window);
	free(line);
	verdict_free(verdict);
}

TEST(the_store_keeps_to_its_age_and_size_and_never_reuses_a_number)
{
	struct store_query query = { .dir = "." };
	uint64_t *numbers, next;
	size_t count;

	for (uint64_t number = 1; number <= 20; number++)
		store(number, 0, 128 << 10);
	ck_assert_uint_le(store_bytes("."), 128 << 10);
	ck_assert_uint_ge(store_bytes("."), 60000);
	store(21, 19 * (int64_t)NS_PER_S, 128 << 10);
	ck_assert(!store_list(&query, &numbers, &count));
	ck_assert(count == 3 && numbers[0] == 19);
	free(numbers);
	store(22, INT64_MAX, 128 << 10);
	ck_assert(!store_next_number(".", &next, &query.error));
	ck_assert_uint_eq(next, 23);
	ck_assert_int_eq(rmdir(STORE_WINDOWS), 0);
}
