// SPDX-License-Identifier: MIT
/* The analysis of requests, on made-up recordings whose truth is known. */
#include "explained.h"

static void quick_exchange(uint32_t client, uint32_t server)
{
	story_pass(&story, client, server, client, CLIENT_END);
	story_pass(&story, server, client, client, SERVER_END);
}

/* The server sleeps for 200 ms, and then answers. */
static void slow_exchange(uint32_t bystander)
{
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	story.now += 200 * MS;
	story_ring(&story, bystander, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
}

TEST(a_timer_is_not_the_thread_that_it_interrupts)
{
	begin();
	story_run(&story, BYSTANDER);
	slow_exchange(BYSTANDER);
	verdict_is(explain(), "99% in server (4), which slept on a timer");
	ck_assert_uint_eq(summary.slowest[0]->latency, 200 * MS + 10000);
}

TEST(a_device_is_named_and_its_bystander_is_not)
{
	begin();
	story_run(&story, BYSTANDER);
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_OTHER);
	story.now += 200 * MS;
	STORY(&story, BYSTANDER, ETAP_EV_IRQ_ENTER, etap_ev_irq, 4, 0);
	STORY(&story, BYSTANDER, ETAP_EV_SCHED_WAKING, etap_ev_waking, .target = SERVER,
	      .by = ETAP_BY_IRQ);
	STORY(&story, BYSTANDER, ETAP_EV_IRQ_EXIT, etap_ev_irq_exit, 4, 0, 2000);
	story_run(&story, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "99% in server (4), which was waiting for an interrupt");
}

TEST(waiting_for_a_cpu_that_is_in_an_interrupt_blames_the_interrupt)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	STORY(&story, SERVER, ETAP_EV_SCHED_SWITCH, etap_ev_switch, .next = HOLDER);
	story.now += 50 * MS;
	story_add(&story, SERVER, HOLDER, ETAP_EV_IRQ_ENTER, &(struct etap_ev_irq){ 4, 0 }, 8);
	story.now += 150 * MS;
	story_add(&story, SERVER, HOLDER, ETAP_EV_IRQ_EXIT,
		  &(struct etap_ev_irq_exit){ 4, 0, 150 * MS }, 16);
	story_add(&story, SERVER, HOLDER, ETAP_EV_SCHED_SWITCH,
		  &(struct etap_ev_switch){ .next = SERVER }, 8);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "74% in server (4), which was interrupted");
	ck_assert_uint_eq(summary.slowest[0]->by_cause[WHY_RUNQUEUE] / MS, 50);
}

TEST(a_lock_holder_is_followed_over_the_whole_wait)
{
	begin();
	story_pass(&story, OTHER, HOLDER, OTHER, CLIENT_END);
	story_sleep(&story, HOLDER, ETAP_WAIT_POLL);
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	STORY(&story, SERVER, ETAP_EV_LOCK_WAIT, etap_ev_lock, .kind = ETAP_LOCK_MUTEX);
	story_sleep(&story, SERVER, ETAP_WAIT_OTHER);
	story.now += 200 * MS;
	story_ring(&story, 0, HOLDER);
	story_pass(&story, HOLDER, OTHER, OTHER, SERVER_END);
	story_pass(&story, OTHER, HOLDER, OTHER, CLIENT_END);
	story_wake(&story, HOLDER, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	explain();
	verdict_is(
		slowest_of(CLIENT),
		"99% waiting for a kernel mutex held by holder (5), which slept on a timer for other (2) (a guess)");
	ck_assert_uint_eq(slowest_of(CLIENT)->culprit.request, slowest_of(OTHER)->number);
	ck_assert_int_eq(slowest_of(CLIENT)->culprit.through, WHY_LOCK);
}

TEST(a_server_that_reads_both_and_sleeps_for_one_queues_the_other)
{
	uint64_t first, second;

	begin();
	story_run(&story, SERVER);
	first = story_send(&story, CLIENT, CLIENT, CLIENT_END);
	second = story_send(&story, OTHER, OTHER, CLIENT_END);
	story_read(&story, SERVER, CLIENT, SERVER_END, first);
	story_read(&story, SERVER, OTHER, SERVER_END, second);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	story.now += 200 * MS;
	story_ring(&story, 0, SERVER);
	story_send(&story, SERVER, OTHER, SERVER_END);
	story_send(&story, SERVER, CLIENT, SERVER_END);
	explain();
	verdict_is(slowest_of(CLIENT),
		   "99% queued at server (4), which slept on a timer for other (2)");
	verdict_is(slowest_of(OTHER), "99% in server (4), which slept on a timer");
}

static void through_proxy(void)
{
	story_pass(&story, OTHER, PROXY, OTHER, CLIENT_END);
	story_pass(&story, PROXY, SERVER, HOLDER, CLIENT_END);
	story_pass(&story, SERVER, PROXY, HOLDER, SERVER_END);
	story_pass(&story, PROXY, OTHER, OTHER, SERVER_END);
}

TEST(an_event_loops_timer_wait_is_whole_despite_other_requests)
{
	begin();
	story_pass(&story, CLIENT, PROXY, CLIENT, CLIENT_END);
	story_pass(&story, PROXY, SERVER, PROXY, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	for (int i = 0; i < 200; i++) {
		story.now += MS;
		through_proxy();
	}
	story_ring(&story, 0, SERVER);
	story_pass(&story, SERVER, PROXY, PROXY, SERVER_END);
	story_pass(&story, PROXY, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "99% in server (4), which slept on a timer (a guess)");
	ck_assert_uint_eq(summary.slowest[1]->parent, summary.slowest[0]->number);
	ck_assert_uint_eq(summary.latency.count, 402);
}

TEST(a_busy_loop_that_shows_no_reason_blames_nobody)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	for (int i = 0; i < 100; i++) {
		story.now += MS;
		quick_exchange(OTHER, SERVER);
	}
	story_pass(&story, OTHER, SERVER, OTHER, CLIENT_END);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	ck_assert_int_eq(explain()->culprit.cause, WHY_UNKNOWN);
}

TEST(a_loop_that_never_sleeps_blames_later_requests_only_as_a_guess)
{
	begin();
	story_run(&story, OTHER);
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	for (int i = 0; i < 200; i++) {
		story_read(&story, SERVER, OTHER, SERVER_END,
			   story_send(&story, OTHER, OTHER, CLIENT_END));
		story.now += MS;
		story_read(&story, OTHER, OTHER, CLIENT_END,
			   story_send(&story, SERVER, OTHER, SERVER_END));
	}
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	ck_assert_int_eq(explain()->culprit.cause, WHY_QUEUED);
	ck_assert(summary.slowest[0]->culprit.guess);
}

TEST(a_message_that_wants_no_answer_starts_no_long_request)
{
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 3000 * MS;
	story_ring(&story, 0, CLIENT);
	quick_exchange(CLIENT, SERVER);
	ck_assert_uint_lt(explain()->latency, MS);
}

TEST(a_late_body_is_part_of_a_reply_and_a_stream_is_not)
{
	for (int pieces = 1; pieces <= 10; pieces += 9) {
		begin();
		quick_exchange(CLIENT, SERVER);
		for (int i = 0; i < pieces; i++) {
			story_sleep(&story, CLIENT, ETAP_WAIT_POLL);
			story.now += 100 * MS;
			story_ring(&story, 0, SERVER);
			story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
		}
		ck_assert_uint_eq(explain()->latency / MS, pieces == 1 ? 100 : 0);
		ck_assert_uint_eq(summary.slowest[0]->streamed / MS, pieces == 1 ? 0 : 1000);
		ck_assert_uint_eq(summary.latency.count, 1);
	}
}

static void arrive_from_afar(uint32_t thread, uint64_t channel, int end)
{
	STORY(&story, BYSTANDER, ETAP_EV_SCHED_WAKING, etap_ev_waking, .target = thread,
	      .by = ETAP_BY_SOFTIRQ);
	story_run(&story, thread);
	story_read(&story, thread, channel, end, 0);
}

TEST(a_server_between_two_other_machines_waits_for_the_far_one)
{
	struct out out;

	begin();
	story_connect_far(&story, 20, CLIENT_END);
	story_connect_far(&story, 21, SERVER_END);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 1000 * MS;
	arrive_from_afar(SERVER, 20, SERVER_END);
	story_send(&story, SERVER, 21, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 200 * MS;
	arrive_from_afar(SERVER, 21, CLIENT_END);
	story_send(&story, SERVER, 20, SERVER_END);
	verdict_is(explain(), "99% waiting for 192.0.2.9");
	ck_assert_uint_eq(summary.slowest[0]->latency, 200 * MS + 8000);
	ck_assert_uint_eq(summary.slowest[1]->parent, summary.slowest[0]->number);
	out_memory(&out);
	words_title(&out, summary.slowest[0]);
	ck_assert_str_eq(out_string(&out), "192.0.2.9 -> server (4), tcp :80");
	out_close(&out);
}

TEST(a_request_is_followed_into_the_worker_that_answers_it)
{
	begin();
	story_sleep(&story, HOLDER, ETAP_WAIT_OTHER);
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story.now += 50 * MS;
	story_wake(&story, SERVER, HOLDER);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 150 * MS;
	story_pass(&story, HOLDER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "74% in holder (5), which was on the CPU");
	ck_assert_uint_eq(summary.slowest[0]->by_cause[WHY_CPU] / MS, 200);
}

TEST(a_voucher_lives_on_in_the_reader_of_a_pipe)
{
	begin();
	STORY(&story, CLIENT, ETAP_EV_IPC_ADOPT, etap_ev_adopt, .voucher = 7);
	STORY(&story, CLIENT, ETAP_EV_IPC_SEND, etap_ev_message, .id = 1, .voucher = 7,
	      .channel = 30, .bytes = 1, .flags = ETAP_IPC_ONEWAY);
	story_wake(&story, CLIENT, SERVER);
	STORY(&story, CLIENT, ETAP_EV_IPC_ADOPT, etap_ev_adopt, .voucher = 0);
	STORY(&story, SERVER, ETAP_EV_IPC_RECV, etap_ev_message, .id = 1, .voucher = 7,
	      .channel = 30, .bytes = 1, .flags = ETAP_IPC_ONEWAY, .end = 1);
	story.now += 200 * MS;
	story_sleep(&story, SERVER, ETAP_WAIT_OTHER);
	story.now += 900 * MS;
	story_sleep(&story, CLIENT, ETAP_WAIT_OTHER);
	verdict_is(explain(), "99% in server (4), which was on the CPU");
	ck_assert_uint_eq(summary.slowest[0]->latency / MS, 200);
}

TEST(the_end_that_accepted_is_the_client_if_it_hands_out_work)
{
	begin();
	story_run(&story, SERVER);
	STORY(&story, SERVER, ETAP_EV_IPC_ADOPT, etap_ev_adopt, .voucher = 7);
	story_pass(&story, SERVER, HOLDER, HOLDER, SERVER_END);
	story.now += 200 * MS;
	story_pass(&story, HOLDER, SERVER, HOLDER, CLIENT_END);
	STORY(&story, SERVER, ETAP_EV_IPC_ADOPT, etap_ev_adopt, .voucher = 0);
	story.now += 900 * MS;
	story_pass(&story, SERVER, HOLDER, HOLDER, SERVER_END);
	explain();
	ck_assert_uint_eq(summary.latency.count, 2);
	ck_assert_uint_eq(summary.slowest[1]->server.pid, HOLDER);
	verdict_is(summary.slowest[1], "99% in holder (5), which was on the CPU");
}

TEST(the_summary_says_what_slow_requests_have_more_of)
{
	begin();
	for (int i = 0; i < 100; i++) {
		if (i % 50)
			quick_exchange(CLIENT, SERVER);
		else
			slow_exchange(0);
	}
	explain();
	ck_assert_uint_eq(summary.nr_groups, 1);
	ck_assert_uint_eq(why_group_usual(summary.groups[0]) / 100, 50);
	ck_assert_uint_eq(summary.groups[0]->nr_slow, 2);
	ck_assert_uint_eq(summary.groups[0]->slow[WHY_TIMER] / MS, 200);
	ck_assert_uint_eq(summary.groups[0]->usual[WHY_TIMER], 0);
	ck_assert_uint_eq(summary.nr_blames, 1);
	ck_assert_uint_eq(summary.blames[0].victims, 2);
}

TEST(skipping_usual_requests_changes_no_count_and_no_slow_one)
{
	skims = true;
	begin();
	for (unsigned int i = 0; i < 2 * WHY_SLOW_LIMIT; i++)
		quick_exchange(CLIENT, SERVER);
	slow_exchange(0);
	verdict_is(explain(), "99% in server (4), which slept on a timer");
	ck_assert_uint_eq(summary.latency.count, 2 * WHY_SLOW_LIMIT + 1);
	ck_assert_uint_lt(explained, WHY_SLOW_LIMIT + 1000);
	ck_assert_uint_eq(summary.groups[0]->usual[WHY_CPU], 3000);
}

/* In truth the server sleeps twice, and between those the gap hides an exchange with another. */
TEST(a_lost_stretch_is_unknown)
{
	for (int round = 0; round < 20; round++) {
		uint64_t gap = (1 + unit_random() % 90) * MS;
		const struct why_request *request;
		uint64_t lost = 0;

		begin();
		story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
		story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
		story.now += 100 * MS;
		story.blind_from = story.now - gap / 2;
		story.blind_until = story.blind_from + gap;
		story_wake(&story, OTHER, SERVER);
		story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
		story.now += 100 * MS;
		story_ring(&story, 0, SERVER);
		story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
		request = explain();
		for (size_t i = 0; i < request->nr_steps; i++)
			lost += request->steps[i].state == WHY_LOST ? request->steps[i].ns : 0;
		ck_assert_uint_eq(lost, gap);
		ck_assert_uint_eq(request->lost, 1);
		/* Only the sleep after the gap is known to have ended with the timer. */
		ck_assert_uint_eq(request->by_cause[WHY_TIMER], 100 * MS - gap / 2 + 5000);
	}
}

TEST(a_long_quiet_wait_outlasts_a_small_history)
{
	history = 200000;
	begin();
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	for (int i = 0; i < 20000; i++)
		quick_exchange(OTHER, PROXY);
	story_ring(&story, 0, SERVER);
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	verdict_is(explain(), "99% in server (4), which slept on a timer");
	ck_assert_uint_eq(summary.latency.count, 20001);
}

static void random_record(void)
{
	uint32_t a = unit_random() % THREADS, b = unit_random() % THREADS;
	uint64_t id = story.last_message - unit_random() % 3;
	uint16_t flags = unit_random() % 8 ? 0 : unit_random();
	uint8_t end = unit_random() % 2;

	story.now += unit_random() % 8 ? 0 : unit_random() % (30 * MS);
	switch (unit_random() % 20) {
	case 0:
	case 1:
		story_add(&story, end, a, ETAP_EV_SCHED_SWITCH,
			  &(struct etap_ev_switch){ b, unit_random() % 7, unit_random() % 8, 0, 0 },
			  8);
		break;
	case 2:
		story_sleep(&story, a, unit_random() % 8);
		break;
	case 3:
	case 4:
		story_wake(&story, a, b);
		break;
	case 5:
		story_ring(&story, a, b);
		break;
	case 6:
		STORY(&story, a, ETAP_EV_IPC_SEND, etap_ev_message, .id = ++story.last_message,
		      .channel = b, .bytes = 10, .end = end, .flags = flags, .voucher = id % 3,
		      .signal = flags % 2, .target = b);
		break;
	case 7:
		STORY(&story, a, ETAP_EV_IPC_RECV, etap_ev_message, .id = flags % 2 ? 0 : id,
		      .channel = b, .bytes = 5, .end = end, .flags = flags, .voucher = id % 3);
		break;
	case 8:
		STORY(&story, a, ETAP_EV_IPC_ADOPT, etap_ev_adopt, id % 3, flags % 8, 0);
		break;
	case 9:
		if (flags % 4 == 1)
			STORY(&story, a, ETAP_EV_LOST, etap_ev_lost, 1, story.now + id * 1000);
		else if (flags)
			STORY(&story, a, ETAP_EV_TASK_FORK + flags % 3, etap_ev_exec, .old = b);
		break;
	case 10:
		STORY(&story, a, end ? ETAP_EV_IRQ_ENTER : ETAP_EV_IRQ_EXIT, etap_ev_irq_exit, 1, 1,
		      id * 1000);
		break;
	case 11:
		STORY(&story, a, end ? ETAP_EV_FUTEX_WAIT : ETAP_EV_FUTEX_WAITED, etap_ev_futex,
		      .address = 8 * (id % 2), .value = id % 3, .timed = true, .bitset = b % 2);
		break;
	case 12:
		STORY(&story, a, ETAP_EV_STALL_FILE_LOCK, etap_ev_file_lock, .inode = 1,
		      .holder = b, .waits = end);
		break;
	case 13:
		STORY(&story, a, ETAP_EV_BLOCK_COMPLETE, etap_ev_block, .ns = id * MS, .owner = b,
		      .disk = "vda");
		break;
	case 14:
		if (end)
			STORY(&story, a, ETAP_EV_STALL_STEAL, etap_ev_steal, .ns = id * 1000,
			      .evidence = b % 2);
		else
			STORY(&story, a, ETAP_EV_STALL_THAW, etap_ev_thaw, .target = b,
			      .from = id % 3);
		break;
	default:
		story_pass(&story, a, b, unit_random() % THREADS, end);
	}
}

/* done() checks the sums. */
TEST(any_records_give_steps_that_add_up_and_print_as_text)
{
	uint64_t requests = 0;
	struct out out;

	out_memory(&out);
	for (int round = 0; round < 24; round++) {
		history = round % 2 ? 20000 : 0;
		begin();
		for (int i = 0; i < 2000; i++)
			random_record();
		explain();
		requests += summary.latency.count;
		for (size_t i = 0; i < summary.nr_slowest; i++)
			print_request(&out, summary.slowest[i], 0, i % 2);
		print_slowest(&out, &summary, 0);
		print_summary(&out, &summary);
		ck_assert(!memchr(out.data, '\033', out_size(&out)));
		out_reset(&out);
	}
	ck_assert_uint_gt(requests, 1000);
	out_close(&out);
}

static const struct trace_losses no_losses;

static void spool_requests(struct out *out, size_t memory, uint64_t count)
{
	spool = spool_new(memory);
	begin();
	for (uint64_t n = 0; n < count; n++) {
		story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
		story.now += n * 7919 % 500 * 1000;
		story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	}
	explain();
	out_memory(out);
	spool_finish(spool, out, UINT64_MAX, &no_losses);
}

/* With no memory each request is a run, so the last run meets every size of the table of runs. */
TEST(the_spool_merges_any_number_of_runs)
{
	for (uint64_t count = 1; count < 70; count++) {
		struct out outs[2];

		spool_requests(&outs[0], SIZE_MAX, count);
		spool_requests(&outs[1], 0, count);
		ck_assert(!strcmp(out_string(&outs[0]), out_string(&outs[1])));
		out_close(&outs[0]);
		out_close(&outs[1]);
	}
}

TEST(the_spool_sorts_alike_in_memory_and_on_disk)
{
	struct out outs[2];

	spool_requests(&outs[0], SIZE_MAX, 900);
	spool_requests(&outs[1], 100000, 900);
	ck_assert(!strcmp(out_string(&outs[0]), out_string(&outs[1])));
	out_reset(&outs[1]);
	for (size_t i = 0; i < summary.nr_slowest; i++) {
		print_json_start(&outs[1], summary.slowest[i]);
		print_json_end(&outs[1], why_group_usual(summary.groups[0]), NULL, &no_losses);
	}
	ck_assert(!strcmp(out_string(&outs[0]), out_string(&outs[1])));
	out_close(&outs[0]);
	out_close(&outs[1]);
}
