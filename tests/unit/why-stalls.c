// SPDX-License-Identifier: MIT
/* Disks, freezers, hypervisors, collectors, quotas and memory as causes, on made-up recordings. */
#include <signal.h>
#include <stdio.h>

#include "one-request.h"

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

TEST(a_stop_that_needs_no_signal_shows_in_the_monitors_parking)
{
	for (int parks = 0; parks < 2; parks++) {
		begin();
		sibling(WORKER, "server");
		for (int i = 0; i < 5; i++)
			monitor_naps(MS);
		ask();
		if (parks) {
			park(WORKER, (struct etap_ev_futex){ .address = 0x4000, .timed = true });
			unpark(SERVER, WORKER);
		}
		for (int tick = 0; tick < 20; tick++) {
			monitor_naps(10 * MS);
			STORY(&story, WORKER, ETAP_EV_IPC_SEND, etap_ev_message, .signal = SIGURG,
			      .target = SERVER);
		}
		ck_assert_int_eq(answer()->culprit.cause, parks ? WHY_GC : WHY_CPU);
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
