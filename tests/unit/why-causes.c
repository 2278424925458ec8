// SPDX-License-Identifier: MIT
/* Each cause of a slow request, and what must not be taken for it, on made-up recordings. */
#include <signal.h>
#include <stdio.h>

#include "explained.h"

/* More threads of the server's process. */
enum {
	WORKER = THREADS,
	SECOND,
	THIRD,
};

#define MUTEX ((struct etap_ev_futex){ .address = 0x1000, .value = 2 })
#define CONDITION ((struct etap_ev_futex){ .address = 0x2000, .timed = true, .bitset = true })

static void sibling(uint32_t thread, const char *name)
{
	trace_writer_thread(story.writer, SERVER, thread, name);
	story_run(&story, thread);
}

static void ask(void)
{
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
}

static const struct why_request *answer(void)
{
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	explain();
	return slowest_of(CLIENT);
}

static void park(uint32_t thread, struct etap_ev_futex futex)
{
	story_add(&story, thread, thread, ETAP_EV_FUTEX_WAIT, &futex, sizeof(futex));
	story_sleep(&story, thread, ETAP_WAIT_OTHER);
}

static void unpark(uint32_t waker, uint32_t thread)
{
	if (waker)
		story_wake(&story, waker, thread);
	else
		story_ring(&story, 0, thread);
	STORY(&story, thread, ETAP_EV_FUTEX_WAITED, etap_ev_futex, .waker = waker);
}

static void leave_as(uint32_t thread, enum etap_thread_state state, enum etap_wait wait)
{
	STORY(&story, thread, ETAP_EV_SCHED_SWITCH, etap_ev_switch, .prev_state = state,
	      .wait = wait);
}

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
					  (open && at[1] && strchr("cdfmnot", at[1])));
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

static void next_is(const struct why_request *request, const char *wanted)
{
	struct out out;

	out_memory(&out);
	words_next(&out, request);
	ck_assert_str_eq(out_string(&out), wanted);
	out_close(&out);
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

static void finish_io(uint32_t owner, uint64_t ns)
{
	STORY(&story, 0, ETAP_EV_BLOCK_COMPLETE, etap_ev_block, .ns = ns, .owner = owner,
	      .disk = "vda");
}

static const struct why_request *after_disk_wait(uint64_t gap, uint64_t latency)
{
	uint64_t start;

	begin();
	story_run(&story, HOLDER);
	ask();
	finish_io(SERVER, 1);
	leave_as(SERVER, ETAP_STATE_IOWAIT, ETAP_WAIT_OTHER);
	start = story.now;
	story.now += 200 * MS - 4 * gap;
	for (int i = 0; i < 4; i++) {
		finish_io(HOLDER, latency);
		story.now += gap;
	}
	finish_io(SERVER, story.now - start);
	story_wake(&story, 0, SERVER);
	return answer();
}

TEST(a_disk_names_those_who_keep_it_busy_and_not_its_other_victims)
{
	verdict_is(after_disk_wait(40 * MS, 200 * MS),
		   "99% in server (4), which was waiting for disk vda, kept busy by holder (5)");
	/* It stalled, and then finished all at once. */
	verdict_is(after_disk_wait(0, 200 * MS),
		   "99% in server (4), which was waiting for disk vda");
	/* It served the other's quick requests on the side. */
	verdict_is(after_disk_wait(40 * MS, MS),
		   "99% in server (4), which was waiting for disk vda");
}

TEST(a_thaw_shows_a_freeze_from_before_the_capture)
{
	uint64_t message;

	begin();
	message = story_send(&story, CLIENT, CLIENT, CLIENT_END);
	story.now += 200 * MS;
	STORY(&story, OTHER, ETAP_EV_STALL_THAW, etap_ev_thaw, SERVER, ETAP_THAW_STOPPED);
	story_wake(&story, OTHER, SERVER);
	story_read(&story, SERVER, CLIENT, SERVER_END, message);
	verdict_is(answer(),
		   "99% in server (4), which was stopped by a signal until other (2) let it go on");
}

static void tick(uint32_t cpu, uint64_t late)
{
	story_add(&story, cpu, 0, ETAP_EV_IRQ_ENTER, &(struct etap_ev_irq){ -1, 0 }, 8);
	if (late)
		story_add(&story, cpu, 0, ETAP_EV_STALL_STEAL,
			  &(struct etap_ev_steal){ .ns = late, .evidence = ETAP_STEAL_LATE_TIMER },
			  16);
	story_add(&story, cpu, 0, ETAP_EV_IRQ_EXIT, &(struct etap_ev_irq_exit){ -1, 0, 1000 }, 16);
}

TEST(a_paused_guest_is_steal_and_a_timer_set_in_the_past_is_not)
{
	for (int paused = 0; paused < 2; paused++) {
		const struct why_request *request;

		begin();
		tick(0, 0);
		ask();
		story_sleep(&story, SERVER, ETAP_WAIT_SLEEP);
		for (int i = 0; i < 600; i++) {
			story.now += 10 * MS;
			if (!paused)
				tick(0, 0);
		}
		tick(0, 5900 * MS);
		story_ring(&story, 0, SERVER);
		request = answer();
		ck_assert_uint_eq((request->by_cause[WHY_STEAL] + MS / 2) / MS, paused ? 5900 : 0);
		ck_assert_int_eq(request->culprit.guess, paused);
	}
}

TEST(steal_that_the_hypervisor_counts_is_taken_from_running)
{
	begin();
	ask();
	for (int i = 0; i < 50; i++) {
		story.now += 4 * MS;
		STORY(&story, SERVER, ETAP_EV_STALL_STEAL, etap_ev_steal, .ns = 3 * MS);
	}
	verdict_is(
		answer(),
		"74% in server (4), which was held up by the hypervisor, which did not run its CPU (a guess)");
}

TEST(a_safepoint_is_a_collection_for_sure_only_if_collectors_worked)
{
	for (int parallel = 0; parallel < 2; parallel++) {
		begin();
		sibling(WORKER, "VM Thread");
		sibling(SECOND, "GC Thread#0");
		park(WORKER, CONDITION);
		park(SECOND, CONDITION);
		ask();
		unpark(SERVER, WORKER);
		park(SERVER, CONDITION);
		if (parallel) {
			unpark(WORKER, SECOND);
			park(WORKER, CONDITION);
		}
		story.now += 200 * MS;
		if (parallel)
			unpark(SECOND, WORKER);
		unpark(WORKER, SERVER);
		verdict_is(
			answer(),
			parallel ?
				"99% in server (4), which was paused for garbage collection by VM Thread (4/7)" :
				"99% in server (4), which was paused for a safepoint of the JVM by VM Thread (4/7) (a guess)");
	}
}

static void monitor_naps(uint64_t ns)
{
	story_sleep(&story, WORKER, ETAP_WAIT_SLEEP);
	story.now += ns;
	story_ring(&story, 0, WORKER);
}

static void go_begins(void)
{
	begin();
	sibling(WORKER, "server");
	sibling(SECOND, "server");
	for (int i = 0; i < 5; i++)
		monitor_naps(MS);
	ask();
	park(SECOND, (struct etap_ev_futex){ .address = 0x3000, .timed = true });
	unpark(SERVER, SECOND);
}

TEST(a_go_thread_that_ignores_preemption_after_a_stop_is_collecting)
{
	for (int every = 1; every <= 2; every++) {
		go_begins();
		for (int tick = 0; tick < 20; tick++) {
			monitor_naps(10 * MS);
			if (tick % every == 0)
				STORY(&story, WORKER, ETAP_EV_IPC_SEND, etap_ev_message,
				      .signal = SIGURG, .target = SERVER);
		}
		ck_assert_int_eq(answer()->culprit.cause, every == 1 ? WHY_GC : WHY_CPU);
	}
}

TEST(a_go_process_is_paused_until_its_stopper_wakes_the_monitor)
{
	go_begins();
	park(SERVER, (struct etap_ev_futex){ .address = 0x4000 });
	park(WORKER, (struct etap_ev_futex){ .address = 0x5000, .timed = true });
	story.now += 200 * MS;
	unpark(SECOND, WORKER);
	unpark(SECOND, SERVER);
	verdict_is(answer(),
		   "99% in server (4), which was paused for garbage collection (a guess)");
}

enum {
	ROOT_CGROUP = 1,
	POD,
	APP
};

static void name_cgroup(uint64_t id, uint64_t parent, const char *folder)
{
	struct etap_cgroup_name name = { .parent = parent };

	snprintf(name.name, sizeof(name.name), "%s", folder);
	trace_writer_name(story.writer, &(struct trace_name){ .kind = ETAP_NAME_CGROUP,
							      .key = id,
							      .size = sizeof(name),
							      .data = &name });
}

/* The server is in /pod/app. */
static void begin_in_cgroup(void)
{
	struct etap_thread_in_cgroup name = { .thread = { .serial = SERVER,
							  .pid = SERVER,
							  .tid = SERVER,
							  .process = SERVER,
							  .comm = "server" },
					      .cgroup = APP };

	begin();
	name_cgroup(ROOT_CGROUP, 0, "");
	name_cgroup(POD, ROOT_CGROUP, "pod");
	name_cgroup(APP, POD, "app");
	trace_writer_name(story.writer, &(struct trace_name){ .kind = ETAP_NAME_THREAD,
							      .key = SERVER,
							      .from = story.now,
							      .size = sizeof(name),
							      .data = &name });
	ask();
}

static void switch_on_servers_cpu(uint32_t from, uint32_t to)
{
	story_add(&story, SERVER, from, ETAP_EV_SCHED_SWITCH,
		  &(struct etap_ev_switch){ .next = to }, 8);
}

TEST(a_parents_quota_is_the_culprit_on_the_cpu_where_it_ran_out)
{
	for (uint32_t cpu = SERVER; cpu <= SERVER + 1; cpu++) {
		const struct why_request *request;

		begin_in_cgroup();
		STORY(&story, SERVER, ETAP_EV_QUOTA_STOP, etap_ev_quota, POD, 10 * MS, 100 * MS,
		      cpu, 0);
		switch_on_servers_cpu(SERVER, HOLDER);
		story.now += 90 * MS;
		STORY(&story, 0, ETAP_EV_QUOTA_RESUME, etap_ev_quota, POD, 10 * MS, 100 * MS, cpu,
		      0);
		switch_on_servers_cpu(HOLDER, SERVER);
		request = answer();
		if (cpu != SERVER) {
			ck_assert_int_eq(request->culprit.cause, WHY_RUNQUEUE);
			continue;
		}
		verdict_is(
			request,
			"99% in server (4), which was throttled by the CPU quota (10 ms in every 100) of cgroup /pod");
		ck_assert_str_eq(request->culprit.cgroup, "/pod");
		next_is(request,
			"/sys/fs/cgroup/pod/cpu.max, the limit to raise, and cpu.stat beside it");
	}
}

TEST(without_records_of_quotas_a_long_wait_for_a_cpu_is_a_guess)
{
	for (int idle = 0; idle < 2; idle++) {
		const struct why_culprit *culprit;

		story_lacks = ETAP_EV_QUOTA_STOP;
		begin();
		story_lacks = 0;
		ask();
		switch_on_servers_cpu(SERVER, idle ? 0 : HOLDER);
		story.now += 90 * MS;
		switch_on_servers_cpu(idle ? 0 : HOLDER, SERVER);
		culprit = &answer()->culprit;
		ck_assert_int_eq(culprit->cause, idle ? WHY_QUOTA : WHY_RUNQUEUE);
		ck_assert(culprit->guess);
	}
}

TEST(reclaim_and_the_sleep_after_it_are_memory)
{
	begin_in_cgroup();
	STORY(&story, SERVER, ETAP_EV_STALL_RECLAIM, etap_ev_reclaim, .cgroup = POD,
	      .reason = ETAP_RECLAIM_HIGH);
	story.now += 100 * MS;
	story_add(&story, SERVER, SERVER, ETAP_EV_STALL_RECLAIMED, "", 0);
	leave_as(SERVER, ETAP_STATE_BLOCKED, ETAP_WAIT_MEMORY);
	story.now += 100 * MS;
	story_ring(&story, 0, SERVER);
	verdict_is(answer(),
		   "99% in server (4), which was stalled for memory: memory.high of cgroup /pod");
}

TEST(a_major_fault_is_memory_only_if_it_swaps_in)
{
	for (int swap = 0; swap < 2; swap++) {
		begin();
		ask();
		leave_as(SERVER, ETAP_STATE_IOWAIT, ETAP_WAIT_OTHER);
		story.now += 200 * MS;
		story_wake(&story, 0, SERVER);
		STORY(&story, SERVER, ETAP_EV_MEM_FAULT, etap_ev_fault, .ns = 201 * MS,
		      .swap = swap);
		ck_assert_int_eq(answer()->culprit.cause, swap ? WHY_MEMORY : WHY_FAULT);
	}
}
