// SPDX-License-Identifier: MIT
/* What stays known of a request when records are missing: lost on one CPU, or leapt over. */
#include "explained.h"
#include "trace/limit.h"

#define FAR_CPU 40

static void lose_on(uint32_t cpu, uint64_t ns)
{
	story_add(&story, cpu, 0, ETAP_EV_LOST, &(struct etap_ev_lost){ 1, story.now + 1000 + ns },
		  sizeof(struct etap_ev_lost));
}

static uint64_t time_in(const struct why_request *request, enum why_state state)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < request->nr_steps; i++)
		ns += request->steps[i].state == state ? request->steps[i].ns : 0;
	return ns;
}

/* The whole wait lies in a gap of @lossy. The server's wake-up says that it was last on @last. */
static const struct why_request *sleep_in_gap(uint32_t lossy, uint16_t last)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	lose_on(lossy, 200 * MS);
	story.now += 200 * MS;
	STORY(&story, BYSTANDER, ETAP_EV_SCHED_WAKING, etap_ev_waking, .target = SERVER,
	      .by = ETAP_BY_IRQ, .last_cpu = last, .source = ETAP_WOKEN_BY_TIMER);
	story_run(&story, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	return explain();
}

TEST(a_sleep_is_known_only_if_its_thread_cannot_have_run_where_records_were_lost)
{
	verdict_is(sleep_in_gap(FAR_CPU, SERVER), "99% in server (4), which slept on a timer");
	ck_assert_uint_eq(time_in(sleep_in_gap(FAR_CPU, FAR_CPU), WHY_LOST), 200 * MS);
	ck_assert_uint_eq(time_in(sleep_in_gap(SERVER, SERVER), WHY_LOST), 200 * MS);
}

static const struct why_request *run_in_gap(uint32_t lossy)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	lose_on(lossy, 200 * MS);
	story.now += 200 * MS;
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	return explain();
}

TEST(a_running_thread_is_touched_only_by_a_gap_of_its_own_cpu)
{
	ck_assert_uint_ge(run_in_gap(FAR_CPU)->by_cause[WHY_CPU], 200 * MS);
	ck_assert_uint_eq(time_in(run_in_gap(SERVER), WHY_LOST), 200 * MS);
}

TEST(a_sleep_whose_end_was_lost_is_unknown)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	lose_on(FAR_CPU, 300 * MS);
	story.now += 200 * MS;
	story_run(&story, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	ck_assert_uint_ge(time_in(explain(), WHY_LOST), 200 * MS);
	ck_assert_uint_eq(summary.slowest[0]->by_cause[WHY_TIMER], 0);
}

TEST(a_request_that_began_before_a_leap_keeps_its_start_and_its_cause)
{
	uint64_t start;

	limit_ceiling = 100;
	begin();
	start = story.now + 1000;
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	for (int i = 0; i < 5000; i++) {
		story.now += MS;
		story_pass(&story, OTHER, PROXY, OTHER, CLIENT_END);
		story_pass(&story, PROXY, OTHER, OTHER, SERVER_END);
	}
	skips_to = story.now;
	story_ring(&story, 0, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "99% in server (4), which slept on a timer");
	ck_assert_uint_eq(summary.slowest[0]->start, start);
	ck_assert(summary.slowest[0]->began_earlier);
	/* Most of the others lie before the leap, and none of those seems to have hung. */
	ck_assert_uint_lt(summary.latency.count, 1000);
	ck_assert_uint_lt(summary.slowest[1]->latency, MS);
	forget();
	limit_ceiling = skips_to = 0;
}
