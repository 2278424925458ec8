// SPDX-License-Identifier: MIT
/* The lock and leak analyses, on recordings whose right answers are known. */
#include <etap/hooks.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/leaks/leaks.h"
#include "analysis/locks/locks.h"
#include "trace/writer.h"
#include "unit.h"

enum {
	MALLOC = 2000,
	FREE,
	REALLOC,
	KEPT,
	STACK,
	WAIT,
	WAITED,
	LOCK,
	UNLOCK,
	FUTEX,
	IMAGE,
	LOST,
	CHECKED,
	BLOCKED,
	UNBLOCKED,
	END
};
enum {
	PID = 100,
	SITES = 6,
	ADDRESSES = 40
};

static struct trace_writer *writer;
static struct subjects subjects;
static int fd;

/* Each field takes a word; one whose name starts with * is a slice. */
static void define(uint16_t id, const char *name, const char *const *names)
{
	struct trace_field fields[8];
	uint16_t count = 0;

	for (; names[count]; count++) {
		const bool slice = names[count][0] == '*';

		fields[count] = (struct trace_field){ .name = names[count] + slice,
						      .offset = 8 * count,
						      .size = slice ? 4 : 8,
						      .type = slice ? ETAP_TYPE_BYTES :
								      ETAP_TYPE_UNSIGNED };
	}
	ck_assert(!trace_writer_event(writer, &(struct trace_event){ .id = id,
								     .name = name,
								     .fixed_size = 8 * count,
								     .nfields = count,
								     .fields = fields }));
}

#define DEFINE(id, name, ...) define(id, name, (const char *const[]){ __VA_ARGS__, NULL })
#define ADD(time, tid, id, ...)                                                 \
	trace_writer_add(writer, time, 0, tid, id, (uint64_t[]){ __VA_ARGS__ }, \
			 sizeof((uint64_t[]){ __VA_ARGS__ }))

static void begin(void)
{
	fd = memfd_create("recording", 0);
	ck_assert(!trace_writer_open(&writer, fd, NULL) && !trace_writer_core_events(writer));
	DEFINE(MALLOC, "heap.malloc", "ptr", "bytes", "stack");
	DEFINE(FREE, "heap.free", "ptr");
	DEFINE(REALLOC, "heap.realloc", "ptr");
	DEFINE(KEPT, "heap.kept", "ptr");
	DEFINE(STACK, "heap.stack", "stack", "space", "cut", "*frames");
	DEFINE(IMAGE, "heap.image", "space", "start", "size", "offset", "bias", "*path",
	       "*build_id");
	DEFINE(WAIT, "pthread.wait", "lock", "kind", "stack");
	DEFINE(WAITED, "pthread.waited", "lock", "error");
	DEFINE(LOCK, "pthread.lock", "lock", "kind", "stack");
	DEFINE(UNLOCK, "pthread.unlock", "lock");
	DEFINE(FUTEX, "pthread.futex", "lock", "stack");
	DEFINE(LOST, "heap.lost", "ptr", "kind");
	DEFINE(CHECKED, "heap.checked", "blocks");
	DEFINE(BLOCKED, "futex.blocked", "address", "value", "kind", "bitset", "timed", "holder",
	       "stack");
	DEFINE(UNBLOCKED, "futex.unblocked", "address");
	for (uint32_t tid = PID; tid < PID + 4; tid++)
		trace_writer_thread(writer, PID, tid, "thread");
}

/* Stack N is one frame at N + 1. They come last, as after a loss of their first description. */
static void replay(uint64_t time, struct leaks **leaks, struct locks **locks, bool kernel)
{
	const struct trace_record *record;

	for (uint64_t site = 0; site < SITES; site++)
		ADD(time, PID, STACK, site, 1, 0, 32 | 8 << 16, site + 1);
	ck_assert(!trace_writer_close(writer));
	lseek(fd, 0, SEEK_SET);
	subjects = (struct subjects){};
	ck_assert(!trace_open_fd(&subjects.trace, fd));
	*leaks = leaks_new(&subjects, kernel);
	*locks = locks_new(&subjects);
	while (trace_next(subjects.trace, &record) > 0) {
		leaks_feed(*leaks, record);
		locks_feed(*locks, record);
	}
}

static void end(struct leaks *leaks, struct locks *locks)
{
	leaks_free(leaks);
	locks_free(locks);
	trace_close(subjects.trace);
	subjects_free(&subjects);
}

static uint64_t site_of(struct stacks *stacks, uint32_t path)
{
	static struct frames frames;

	stacks_name(stacks, path, &frames);
	ck_assert_uint_eq(frames.count, 1);
	return frames.at[0].offset;
}

TEST(leaks_and_peak_match_a_plain_model)
{
	uint64_t sizes[ADDRESSES] = {}, live[SITES] = {}, at_peak[SITES] = {}, sum = 0, peak = 0,
		 time;
	const struct leak_report *report;
	unsigned int owners[ADDRESSES];
	struct leaks *leaks;
	struct locks *locks;

	begin();
	for (time = 1; time < 5000; time++) {
		const uint64_t at = unit_random() % ADDRESSES, tid = PID + unit_random() % 4;

		if (!sizes[at]) {
			sizes[at] = 1 + unit_random() % (time % 50 ? 1000 : 1ULL << 34);
			owners[at] = unit_random() % SITES;
			ADD(time, tid, MALLOC, 16 + at, sizes[at], owners[at]);
			live[owners[at]] += sizes[at];
			sum += sizes[at];
		} else if (unit_random() % 4) {
			ADD(time, tid, time % 2 ? FREE : REALLOC, 16 + at);
			live[owners[at]] -= sizes[at];
			sum -= sizes[at];
			sizes[at] = 0;
		} else {
			ADD(time, tid, REALLOC, 16 + at);
			ADD(time, tid, KEPT, 16 + at);
		}
		if (sum > peak)
			memcpy(at_peak, live, sizeof(live));
		peak = sum > peak ? sum : peak;
	}
	replay(time, &leaks, &locks, false);
	report = leaks_finish(leaks);
	ck_assert_uint_eq(report->leaked.bytes, sum);
	ck_assert_uint_eq(report->peak.bytes, peak);
	ck_assert_uint_eq(report->nr_rows, SITES);
	for (size_t i = 0; i < SITES; i++) {
		const uint64_t site = site_of(report->stacks, report->rows[i].path);

		ck_assert_uint_eq(report->rows[i].leaked.bytes, live[site]);
		ck_assert_uint_eq(report->rows[i].at_peak.bytes, at_peak[site]);
	}
	end(leaks, locks);
}

TEST(each_holder_is_charged_the_waiting_that_it_caused)
{
	const struct lock_report *report;
	const struct lock_row *row;
	struct leaks *leaks;
	struct locks *locks;

	begin();
	ADD(100, PID, LOCK, 8, PRELOAD_MUTEX, 0);
	ADD(105, PID, LOCK, 8, PRELOAD_MUTEX, 3);
	ADD(110, PID + 1, WAIT, 8, PRELOAD_MUTEX, 1);
	ADD(120, PID, UNLOCK, 8);
	ADD(150, PID + 2, WAIT, 8, PRELOAD_MUTEX, 2);
	ADD(200, PID, UNLOCK, 8);
	ADD(200, PID + 1, WAITED, 8, 0);
	ADD(200, PID + 1, LOCK, 8, PRELOAD_MUTEX, 1);
	ADD(230, PID + 1, UNLOCK, 8);
	ADD(230, PID + 2, WAITED, 8, 110);
	/* The ends of these are lost, so nothing is known of them. */
	ADD(300, PID, LOCK, 8, PRELOAD_MUTEX, 0);
	ADD(310, PID + 3, WAIT, 8, PRELOAD_MUTEX, 1);
	ADD(320, 0, ETAP_EV_LOST, 4, 330);
	replay(9000, &leaks, &locks, false);
	report = locks_finish(locks, 1);
	ck_assert_uint_eq(report->nr_rows, 1);
	row = report->rows;
	ck_assert(row->waits == 2 && row->waited == 90 + 80 && row->failed == 1 &&
		  !row->unfinished);
	ck_assert(row->holds == 2 && row->held == 100 + 30 && row->nr_holders == 2);
	ck_assert(row->holders[0].ns == 90 + 50 && row->holders[0].thread.tid == PID);
	ck_assert_uint_eq(site_of(report->stacks, row->holders[0].path), 0);
	ck_assert(row->holders[1].ns == 30 && row->holders[1].thread.tid == PID + 1);
	end(leaks, locks);
}

TEST(a_condition_is_idle_but_getting_its_mutex_back_is_not)
{
	const struct etap_ev_futex sleep = {
		.address = 72, .ns = 500, .kind = ETAP_LOCK_FUTEX, .bitset = 1
	};
	const struct etap_ev_futex retake = {
		.address = 8, .ns = 40, .value = 2, .kind = ETAP_LOCK_FUTEX
	};
	const struct lock_report *report;
	struct leaks *leaks;
	struct locks *locks;

	begin();
	DEFINE(ETAP_EV_FUTEX_WAITED, "futex.waited", "address");
	ADD(100, PID, UNLOCK, 8);
	ADD(100, PID, WAIT, 64, PRELOAD_CONDITION, 1);
	trace_writer_add(writer, 600, 0, PID, ETAP_EV_FUTEX_WAITED, &sleep, sizeof(sleep));
	trace_writer_add(writer, 640, 0, PID, ETAP_EV_FUTEX_WAITED, &retake, sizeof(retake));
	ADD(640, PID, WAITED, 64, 0);
	replay(700, &leaks, &locks, false);
	report = locks_finish(locks, 1);
	ck_assert_uint_eq(report->nr_rows, 2);
	ck_assert(report->rows[0].idle && report->rows[0].waited == 540);
	ck_assert(!report->rows[1].idle && report->rows[1].waited == 40);
	ck_assert_str_eq(report->rows[1].kind, "pthread mutex");
	end(leaks, locks);
}

TEST(a_block_is_not_reachable_just_because_its_verdict_is_missing)
{
	for (uint64_t verdicts = 1; verdicts <= 2; verdicts++) {
		const struct leak_report *report;
		struct leaks *leaks;
		struct locks *locks;

		begin();
		ADD(1, PID, MALLOC, 16, 100, 0);
		ADD(2, PID, MALLOC, 32, 7, 0);
		ADD(3, PID, LOST, 16, PRELOAD_LOST);
		ADD(4, PID, CHECKED, verdicts);
		replay(5, &leaks, &locks, false);
		report = leaks_finish(leaks);
		ck_assert_uint_eq(report->by_kind[LEAK_REACHABLE].bytes, verdicts == 1 ? 7 : 0);
		ck_assert_uint_eq(report->by_kind[LEAK_UNCHECKED].bytes, verdicts == 1 ? 0 : 107);
		end(leaks, locks);
	}
}

TEST(a_circle_of_waits_is_a_deadlock_unless_one_has_a_timeout)
{
	for (uint8_t timed = 0; timed <= 1; timed++) {
		const struct lock_report *report;
		struct leaks *leaks;
		struct locks *locks;

		begin();
		DEFINE(ETAP_EV_FUTEX_WAIT, "futex.wait", "address");
		for (uint64_t i = 0; i < 3; i++)
			ADD(10, PID + i, LOCK, 64 + 64 * i, i == 1 ? PRELOAD_READ : PRELOAD_MUTEX,
			    0);
		/* The fourth thread waits too, but nobody waits for it. */
		for (uint64_t i = 0; i < 4; i++) {
			const struct etap_ev_futex sleep = { .address = 64 + 64 * ((i + 1) % 3),
							     .value = 2,
							     .timed = timed && i == 2 };

			ADD(20 + i, PID + i, WAIT, sleep.address, PRELOAD_MUTEX, 1);
			trace_writer_add(writer, 20 + i, 0, PID + i, ETAP_EV_FUTEX_WAIT, &sleep,
					 sizeof(sleep));
		}
		replay(100, &leaks, &locks, false);
		report = locks_finish(locks, 1);
		ck_assert_uint_eq(report->nr_links, timed ? 0 : 3);
		for (size_t i = 0; i < report->nr_links; i++)
			ck_assert_uint_eq(report->links[i].lock->address,
					  64 + 64 * (report->links[(i + 1) % 3].thread.tid - PID));
		end(leaks, locks);
	}
}

TEST(records_in_any_order_do_no_harm)
{
	static const uint16_t kernel_ids[] = {
		ETAP_EV_MEM_MALLOC, ETAP_EV_MEM_FREE,	ETAP_EV_LOCK_WAIT,    ETAP_EV_LOCK_WAITED,
		ETAP_EV_LOCK_HELD,  ETAP_EV_FUTEX_WAIT, ETAP_EV_FUTEX_WAITED, ETAP_EV_TASK_FORK,
		ETAP_EV_TASK_EXEC,  ETAP_EV_TASK_EXIT,	ETAP_EV_LOST
	};
	static struct frames frames;

	for (int round = 0; round < 20; round++) {
		const struct leak_report *left;
		const struct lock_report *ranking;
		struct leaks *leaks;
		struct locks *locks;
		uint64_t sum = 0;

		begin();
		for (int i = 0; i < 7; i++)
			DEFINE(kernel_ids[i], "kernel.event", "first");
		for (uint64_t time = 1000; time < 3000; time++) {
			const uint64_t pick =
				unit_random() % (END - MALLOC + ARRAY_SIZE(kernel_ids));
			uint64_t words[8];

			for (int i = 0; i < 8; i++)
				words[i] = unit_random() >>
					   (unit_random() % 8 ? 62 : unit_random() % 64);
			trace_writer_add(writer, time - unit_random() % 3, 0,
					 PID + unit_random() % 5,
					 pick < END - MALLOC ? MALLOC + pick :
							       kernel_ids[pick - (END - MALLOC)],
					 words, 8 * (1 + unit_random() % 8));
		}
		replay(3000, &leaks, &locks, round % 2);
		left = leaks_finish(leaks);
		ranking = locks_finish(locks, 10);
		for (size_t i = 0; i < left->nr_rows; i++) {
			stacks_name(left->stacks, left->rows[i].path, &frames);
			sum += left->rows[i].leaked.bytes;
		}
		ck_assert_uint_eq(sum, left->leaked.bytes);
		ck_assert_uint_gt(ranking->nr_rows, 0);
		end(leaks, locks);
	}
}
