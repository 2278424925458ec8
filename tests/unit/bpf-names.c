// SPDX-License-Identifier: MIT
/* The names that are made of what BPF programs publish, against a plain model of threads. */
#include "unit.h"

#include <stdio.h>

#include "trace/producers/frequent/internal.h"

#define THREADS 24
#define STEPS 1000

/* Thread number N has the key N + 1, and belongs to the process of thread N / 4 * 4. */
struct model {
	uint64_t life; /* the step of its birth, or 0 while it does not exist */
	uint64_t cgroup;
	char comm[16];
};

static struct model history[STEPS + 1][THREADS];

static void publish(struct name_feed *feed, int number, uint64_t time, enum thread_news news)
{
	const struct model *model = &history[time][number];
	struct {
		struct name_record header;
		struct thread_record thread;
	} record = {
		{ .key = 0x1000 + number,
		  .time = time,
		  .kind = ETAP_NAME_THREAD,
		  .ends = !model->life },
		{ .name = { { .tid = number + 1, .process = number / 4 * 4 + 1 }, model->cgroup },
		  .key = number + 1,
		  .news = news },
	};

	memcpy(record.thread.name.thread.comm, model->comm, sizeof(model->comm));
	name_feed_take(feed, &record.header);
}

static void take_step(struct name_feed *feed, uint64_t time)
{
	const int number = unit_random() % THREADS, choice = unit_random() % 4;
	struct model *all = history[time], *thread = &all[number];
	enum thread_news news = THREAD_RENAMED;

	memcpy(all, history[time - 1], sizeof(history[0]));
	if (!thread->life) {
		*thread = (struct model){ .life = time, .cgroup = 1, .comm = "new" };
		news = THREAD_BORN;
	} else if (choice == 0) {
		thread->life = 0;
	} else if (choice == 1) {
		snprintf(thread->comm, sizeof(thread->comm), "at %d", (int)time);
	} else {
		news = choice == 2 ? THREAD_MOVED : PROCESS_MOVED;
		for (int i = 0; i < THREADS; i++)
			if (i == number || (news == PROCESS_MOVED && i / 4 == number / 4))
				all[i].cgroup = time;
	}
	publish(feed, number, time, news);
}

TEST(each_thread_has_the_name_of_each_moment)
{
	static uint64_t serial_of_life[STEPS + 1], life_of_serial[STEPS + 1];
	static struct names names;
	struct name_feed feed = { .names = &names };

	for (uint64_t time = 1; time <= STEPS; time++)
		take_step(&feed, time);
	for (uint64_t time = 1; time <= STEPS; time++) {
		for (int number = 0; number < THREADS; number++) {
			const struct model *model = &history[time][number];
			const struct name_entry *entry =
				names_find(&names, ETAP_NAME_THREAD, number + 1, time);

			/* A name still holds at the moment of its end. */
			ck_assert(!!entry == (model->life || history[time - 1][number].life));
			if (!model->life)
				continue;
			ck_assert_str_eq(entry->task.comm, model->comm);
			ck_assert_uint_eq(entry->task.cgroup, model->cgroup);
			if (model->life == time) {
				ck_assert_uint_eq(life_of_serial[entry->task.serial], 0);
				life_of_serial[entry->task.serial] = time;
				serial_of_life[time] = entry->task.serial;
			}
			ck_assert_uint_eq(entry->task.serial, serial_of_life[model->life]);
		}
	}
	ck_assert_uint_eq(feed.lost, 0);
	name_feed_free(&feed);
	names_free(&names);
}
