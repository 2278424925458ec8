// SPDX-License-Identifier: MIT
/* Requests that are hard to stage in a guest. */
#include "explained.h"

#define SECONDS (1000 * MS)

static void exchange(uint32_t client, uint32_t server, uint64_t ns)
{
	story_pass(&story, client, server, client, CLIENT_END);
	story.now += ns;
	story_pass(&story, server, client, client, SERVER_END);
}

/* Enough traffic between two others that the analysis sweeps its tables meanwhile. */
static void let_pass(uint64_t ns)
{
	for (const uint64_t until = story.now + ns; story.now < until; story.now += SECONDS / 10)
		exchange(OTHER, HOLDER, 0);
}

TEST(a_request_of_twenty_minutes_is_listed_with_or_without_its_reply)
{
	for (int answered = 0; answered < 2; answered++) {
		const struct why_request *request;

		begin();
		exchange(CLIENT, SERVER, 0);
		story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
		story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
		let_pass(1200 * SECONDS);
		if (answered) {
			story_ring(&story, 0, SERVER);
			story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
		}
		request = explain();
		ck_assert_uint_eq((request->latency + SECONDS / 2) / SECONDS, 1200);
		ck_assert_int_eq(request->outcome, answered ? WHY_ANSWERED : WHY_UNANSWERED);
		ck_assert_uint_eq(request->culprit.who.pid, SERVER);
		ck_assert_int_eq(request->culprit.cause, WHY_TIMER);
	}
}

TEST(a_reply_that_pauses_for_long_is_whole_and_hides_no_later_request)
{
	begin();
	exchange(CLIENT, SERVER, 0);
	story_sleep(&story, CLIENT, ETAP_WAIT_POLL);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	let_pass(20 * SECONDS);
	story_ring(&story, 0, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	exchange(CLIENT, SERVER, 50 * MS);
	ck_assert_uint_eq(explain()->latency / SECONDS, 20);
	ck_assert_uint_eq(summary.slowest[0]->streamed, 0);
	ck_assert_uint_eq(summary.slowest[1]->latency / MS, 50);
}

TEST(a_remote_clients_time_in_the_socket_counts)
{
	uint64_t arrived;

	begin();
	story_connect_far(&story, 20, CLIENT_END);
	story_pass(&story, OTHER, SERVER, OTHER, CLIENT_END);
	arrived = story.now;
	story.now += 200 * MS;
	story_send(&story, SERVER, OTHER, SERVER_END);
	STORY(&story, SERVER, ETAP_EV_IPC_RECV, etap_ev_message, .channel = 20, .bytes = 10,
	      .end = SERVER_END, .arrived = arrived);
	story.now += MS;
	story_send(&story, SERVER, 20, SERVER_END);
	verdict_is(explain(), "99% queued at server (4), which was on the CPU for other (2)");
	ck_assert_uint_eq(summary.slowest[0]->latency / MS, 201);
}

TEST(a_busy_event_loop_waits_for_the_child_that_it_started)
{
	const uint64_t pipe = 30, output = 1000000;

	begin();
	exchange(OTHER, SERVER, 0);
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	STORY(&story, SERVER, ETAP_EV_TASK_FORK, etap_ev_fork, .child = HOLDER);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story_run(&story, HOLDER);
	for (int i = 0; i < 200; i++) {
		story.now += MS;
		exchange(OTHER, SERVER, 0);
	}
	story_pass(&story, OTHER, SERVER, OTHER, CLIENT_END);
	STORY(&story, HOLDER, ETAP_EV_IPC_SEND, etap_ev_message, .id = output, .channel = pipe,
	      .bytes = 1, .flags = ETAP_IPC_ONEWAY);
	story_send(&story, SERVER, OTHER, SERVER_END);
	STORY(&story, SERVER, ETAP_EV_IPC_RECV, etap_ev_message, .id = output, .channel = pipe,
	      .bytes = 1, .flags = ETAP_IPC_ONEWAY, .end = 1);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "99% in holder (5), which was on the CPU");
}

TEST(a_stopped_server_is_not_stopped_for_the_client_that_it_had_in_hand)
{
	uint64_t request;

	begin();
	story_pass(&story, OTHER, SERVER, OTHER, CLIENT_END);
	STORY(&story, SERVER, ETAP_EV_SCHED_SWITCH, etap_ev_switch,
	      .prev_state = ETAP_STATE_STOPPED);
	request = story_send(&story, CLIENT, CLIENT, CLIENT_END);
	story.now += 200 * MS;
	story_run(&story, SERVER);
	story_send(&story, SERVER, OTHER, SERVER_END);
	story_read(&story, SERVER, CLIENT, SERVER_END, request);
	story_send(&story, SERVER, CLIENT, SERVER_END);
	explain();
	ck_assert_int_eq(slowest_of(CLIENT)->culprit.cause, WHY_FROZEN);
	ck_assert_uint_eq(slowest_of(CLIENT)->culprit.client.pid, 0);
}

TEST(five_milliseconds_are_not_slow)
{
	for (uint64_t ms = 5; ms <= 50; ms += 45) {
		begin();
		for (int i = 0; i < 20; i++)
			exchange(CLIENT, SERVER, i ? 0 : ms * MS);
		explain();
		ck_assert_int_eq(summary.any_slow, ms == 50);
	}
}

TEST(a_goodbye_that_is_read_after_the_close_is_no_request)
{
	uint64_t goodbye;

	begin();
	trace_writer_builtin(story.writer, ETAP_EV_IPC_SOCKET);
	exchange(CLIENT, SERVER, MS);
	goodbye = story_send(&story, CLIENT, CLIENT, CLIENT_END);
	STORY(&story, CLIENT, ETAP_EV_IPC_SOCKET, etap_ev_socket, .channel = CLIENT,
	      .end = CLIENT_END, .change = ETAP_SOCKET_CLOSE);
	story_read(&story, SERVER, CLIENT, SERVER_END, goodbye);
	story.now += 200 * MS;
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	ck_assert_uint_eq(explain()->latency / MS, 1);
	ck_assert_uint_eq(summary.latency.count, 1);
}
