// SPDX-License-Identifier: MIT
/* Timeouts, locks and signals as causes, and what must not be taken for them, on made-up recordings. */
#include <signal.h>
#include <stdio.h>

#include "one-request.h"

static void time_out_often(void)
{
	for (int i = 0; i < 40; i++) {
		park(SERVER, CONDITION);
		story.now += 5 * MS;
		unpark(0, SERVER);
	}
}

TEST(every_state_has_a_row_with_whole_phrases)
{
	for (int state = 0; state < WHY_STATES; state++) {
		const struct why_state_row *row = &why_states[state];
		const char *phrases[] = { row->phrase, row->deed ?: "", row->next ?: "" };

		ck_assert(row->name && row->phrase);
		for (int i = 0; i < 3; i++) {
			int open = 0;

			for (const char *at = phrases[i]; *at; at++) {
				open += (*at == '[') - (*at == ']');
				ck_assert(open == 0 || open == 1);
				ck_assert(*at != '|' || open);
				ck_assert(*at != '%' ||
					  (open && at[1] && strchr("cdfhmnortw", at[1])));
			}
			ck_assert_int_eq(open, 0);
		}
	}
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		ck_assert(why_causes[cause].name && why_causes[cause].colour);
}

TEST(timeouts_on_one_condition_are_one_wait_for_its_holder)
{
	begin();
	sibling(WORKER, "worker");
	story_pass(&story, OTHER, WORKER, OTHER, CLIENT_END);
	ask();
	time_out_often();
	park(SERVER, CONDITION);
	unpark(WORKER, SERVER);
	story_pass(&story, WORKER, OTHER, OTHER, SERVER_END);
	verdict_is(
		answer(),
		"99% waiting for a lock held by worker (4/7), which was on the CPU for other (2)");
	ck_assert_int_eq(slowest_of(CLIENT)->culprit.cause, WHY_LOCK);
	ck_assert_uint_eq(slowest_of(CLIENT)->by_cause[WHY_TIMER], 0);
}

TEST(polling_for_the_result_of_ones_own_task_is_no_lock)
{
	begin();
	sibling(WORKER, "worker");
	park(WORKER, MUTEX);
	ask();
	unpark(SERVER, WORKER);
	time_out_often();
	park(SERVER, CONDITION);
	unpark(WORKER, SERVER);
	verdict_is(answer(), "99% waiting for worker (4/7), which was on the CPU");
}

TEST(timeouts_that_never_succeed_name_the_only_busy_thread_as_a_guess)
{
	for (int busy = 1; busy <= 2; busy++) {
		begin();
		for (int i = 0; i < busy; i++)
			sibling(WORKER + i, "worker");
		ask();
		time_out_often();
		verdict_is(
			answer(),
			busy == 1 ?
				"99% waiting for a lock held by worker (4/7), which was on the CPU (a guess)" :
				"99% in server (4), which was waiting on a futex, again and again, until a timeout");
	}
}

TEST(one_timeout_beside_a_long_request_is_a_lock_unless_both_may_be_asleep)
{
	for (int woken_before = 0; woken_before < 2; woken_before++) {
		const struct why_culprit *culprit;

		begin();
		sibling(WORKER, "worker");
		if (woken_before) {
			park(SERVER, CONDITION);
			unpark(WORKER, SERVER);
		}
		story_pass(&story, OTHER, WORKER, OTHER, CLIENT_END);
		park(WORKER,
		     (struct etap_ev_futex){ .address = 0x3000, .timed = true, .bitset = true });
		ask();
		park(SERVER, CONDITION);
		story.now += 200 * MS;
		unpark(0, SERVER);
		culprit = &answer()->culprit;
		ck_assert_uint_eq(culprit->who.tid, woken_before ? WORKER : SERVER);
		ck_assert(culprit->guess);
	}
}

TEST(whoever_freezes_a_sleeper_is_not_what_it_waited_for)
{
	begin();
	ask();
	story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
	story.now += 150 * MS;
	story_wake(&story, OTHER, SERVER);
	story_sleep(&story, SERVER, ETAP_WAIT_FROZEN);
	story.now += 50 * MS;
	story_wake(&story, OTHER, SERVER);
	verdict_is(answer(), "74% in server (4), which slept on a timer");
	ck_assert_uint_eq(slowest_of(CLIENT)->by_cause[WHY_FROZEN] / MS, 50);
}

/* Another process sleeps for 200 ms, and then wakes the server with a signal. */
static void signal_the_server(int signal)
{
	story_sleep(&story, OTHER, ETAP_WAIT_SLEEP);
	story.now += 200 * MS;
	story_ring(&story, 0, OTHER);
	story_wake(&story, OTHER, SERVER);
	STORY(&story, OTHER, ETAP_EV_IPC_SEND, etap_ev_message, .signal = signal, .target = SERVER);
}

TEST(whoever_interrupts_or_kills_a_waiter_is_not_what_it_waited_for)
{
	static const struct {
		enum etap_wait wait;
		int signal;
		const char *verdict;
	} cases[] = {
		{ ETAP_WAIT_POLL, SIGURG, "99% waiting for other (2), which slept on a timer" },
		{ ETAP_WAIT_OTHER, SIGCHLD, "99% waiting for other (2), which slept on a timer" },
		{ ETAP_WAIT_POLL, SIGABRT,
		  "99% in server (4), which was asleep in poll; nothing shows what for" },
		{ ETAP_WAIT_RECEIVE, SIGUSR1,
		  "99% in server (4), which was asleep in a receive or accept; nothing shows what for" },
		{ ETAP_WAIT_SLEEP, SIGUSR1, "99% in server (4), which slept on a timer" },
		{ ETAP_WAIT_FILE_LOCK, SIGTERM,
		  "99% in server (4), which was waiting for a file lock held by holder (5)" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		begin();
		story_sleep(&story, HOLDER, ETAP_WAIT_OTHER);
		ask();
		if (cases[i].wait == ETAP_WAIT_FILE_LOCK)
			STORY(&story, SERVER, ETAP_EV_STALL_FILE_LOCK, etap_ev_file_lock,
			      .inode = 9, .holder = HOLDER, .waits = true);
		story_sleep(&story, SERVER, cases[i].wait);
		signal_the_server(cases[i].signal);
		verdict_is(answer(), cases[i].verdict);
	}
}

TEST(a_thread_that_ends_its_process_is_not_what_the_others_waited_for)
{
	begin();
	sibling(WORKER, "watchdog");
	ask();
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 200 * MS;
	story_wake(&story, WORKER, SERVER);
	STORY(&story, SERVER, ETAP_EV_IPC_RECV, etap_ev_message, .signal = SIGKILL);
	ck_assert_int_eq(answer()->culprit.cause, WHY_UNKNOWN);
	next_is(slowest_of(CLIENT),
		"what it waits for, while it does: /proc/4/stack and /proc/4/syscall");
}

TEST(a_condition_with_the_word_of_a_lock_is_one)
{
	for (uint32_t value = 0; value <= 2; value += 2) {
		begin();
		sibling(WORKER, "sweeper");
		ask();
		park(SERVER,
		     (struct etap_ev_futex){ .address = 0x2000, .value = value, .bitset = true });
		story.now += 200 * MS;
		unpark(WORKER, SERVER);
		ck_assert_int_eq(answer()->culprit.cause, value ? WHY_LOCK : WHY_CPU);
	}
}

/* The server has waited for the holder's file lock since before the capture. */
static const struct why_request *after_holder_did(uint64_t sleep, uint64_t disk, uint64_t work)
{
	uint64_t message;

	begin();
	story_run(&story, HOLDER);
	message = story_send(&story, CLIENT, CLIENT, CLIENT_END);
	story_sleep(&story, HOLDER, ETAP_WAIT_SLEEP);
	story.now += sleep;
	story_ring(&story, 0, HOLDER);
	leave_as(HOLDER, ETAP_STATE_IOWAIT, ETAP_WAIT_OTHER);
	story.now += disk;
	story_wake(&story, 0, HOLDER);
	story.now += work;
	STORY(&story, HOLDER, ETAP_EV_STALL_FILE_UNLOCK, etap_ev_file_unlock, .inode = 9,
	      .waiter = SERVER);
	story_wake(&story, HOLDER, SERVER);
	story_read(&story, SERVER, CLIENT, SERVER_END, message);
	return answer();
}

TEST(a_holder_that_did_many_things_is_itself_the_culprit)
{
	const struct why_request *request = after_holder_did(150 * MS, 25 * MS, 25 * MS);

	verdict_is(request,
		   "74% waiting for a file lock held by holder (5), which slept on a timer");
	next_is(request, "why holder (5) keeps the lock so long");
	request = after_holder_did(80 * MS, 60 * MS, 60 * MS);
	verdict_is(request,
		   "99% in server (4), which was waiting for a file lock held by holder (5)");
	ck_assert_uint_eq(request->by_cause[WHY_LOCK] / MS, 200);
}

TEST(only_a_sleep_is_a_timer_for_sure)
{
	static const struct {
		enum etap_thread_state state;
		enum etap_wait wait;
		enum why_cause cause;
		bool guess;
	} cases[] = {
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_SLEEP, WHY_TIMER, false },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_POLL, WHY_TIMER, true },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_OTHER, WHY_TIMER, true },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_RECEIVE, WHY_UNKNOWN, false },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_SEND, WHY_UNKNOWN, false },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_FILE_LOCK, WHY_LOCK, false },
		{ ETAP_STATE_SLEEPING, ETAP_WAIT_FROZEN, WHY_FROZEN, false },
		{ ETAP_STATE_STOPPED, ETAP_WAIT_OTHER, WHY_FROZEN, false },
		{ ETAP_STATE_BLOCKED, ETAP_WAIT_OTHER, WHY_UNKNOWN, false },
		{ ETAP_STATE_BLOCKED, ETAP_WAIT_MEMORY, WHY_MEMORY, false },
		{ ETAP_STATE_IOWAIT, ETAP_WAIT_OTHER, WHY_DISK, false },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const struct why_culprit *culprit;

		begin();
		ask();
		leave_as(SERVER, cases[i].state, cases[i].wait);
		story.now += 200 * MS;
		story_ring(&story, 0, SERVER);
		culprit = &answer()->culprit;
		ck_assert_msg(culprit->cause == cases[i].cause && culprit->guess == cases[i].guess,
			      "case %zu is %s", i, why_cause_name(culprit->cause));
	}
}

TEST(a_timeout_that_leads_to_work_is_not_part_of_the_next_wait)
{
	begin();
	story_sleep(&story, HOLDER, ETAP_WAIT_OTHER);
	ask();
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 200 * MS;
	story_ring(&story, 0, SERVER);
	story_wake(&story, SERVER, HOLDER);
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	story.now += 50 * MS;
	story_wake(&story, HOLDER, SERVER);
	ck_assert_uint_eq(answer()->by_cause[WHY_TIMER] / MS, 200);
}

TEST(waiters_of_one_mutex_are_a_line_and_not_nested_locks)
{
	const struct why_request *request;

	begin();
	sibling(WORKER, "first");
	sibling(SECOND, "second");
	sibling(THIRD, "third");
	park(SECOND, MUTEX);
	park(THIRD, MUTEX);
	ask();
	park(SERVER, MUTEX);
	story.now += 180 * MS;
	unpark(WORKER, SECOND);
	story.now += 10 * MS;
	unpark(SECOND, THIRD);
	story.now += 10 * MS;
	unpark(THIRD, SERVER);
	request = answer();
	verdict_is(
		request,
		"99% waiting for a mutex held by first (4/7) (waiters ahead: 2), which was on the CPU");
	for (size_t i = 0; i < request->nr_steps; i++)
		ck_assert(request->steps[i].state != WHY_LOCKED_OUT || !request->steps[i].depth);
}

TEST(backing_off_from_a_file_lock_is_waiting_for_its_holder)
{
	begin();
	story_sleep(&story, HOLDER, ETAP_WAIT_OTHER);
	ask();
	for (int i = 0; i < 10; i++) {
		STORY(&story, SERVER, ETAP_EV_STALL_FILE_LOCK, etap_ev_file_lock, .inode = 9,
		      .holder = HOLDER);
		story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
		story.now += 20 * MS;
		story_ring(&story, 0, SERVER);
	}
	verdict_is(
		answer(),
		"99% in server (4), which was waiting for a file lock held by holder (5) (a guess)");
	ck_assert_uint_eq(slowest_of(CLIENT)->culprit.who.pid, HOLDER);
}

TEST(like_processes_add_up_to_one_culprit)
{
	const struct why_request *request;
	uint32_t running = SERVER;

	begin();
	ask();
	story.now += 80 * MS;
	for (uint32_t hog = 20; hog <= 24; hog++) {
		trace_writer_thread(story.writer, hog, hog, "compress");
		story_add(&story, SERVER, running, ETAP_EV_SCHED_SWITCH,
			  &(struct etap_ev_switch){ .next = hog < 24 ? hog : SERVER }, 8);
		story.now += hog < 24 ? 30 * MS : 0;
		running = hog;
	}
	request = answer();
	ck_assert_str_eq(request->culprit.who.comm, "compress");
	ck_assert_uint_eq(request->culprit.processes, 4);
	ck_assert_uint_eq(request->culprit.ns / MS, 120);
	verdict_is(request, "59% in server (4), which was runnable, behind 4 x compress");
}
