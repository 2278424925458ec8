// SPDX-License-Identifier: MIT
/* A reader that leaps by the index gives the same messages, with the same senders, as the writer meant. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <etap/position.h>

#include "trace/limit.h"
#include "trace/writer.h"
#include "unit.h"

#define CHANNELS 150
#define STEPS 60000
#define START 1000000

/* At each step one channel is written if it is empty, and else read. */
static struct step {
	uint64_t id;
	uint32_t thread;
	bool is_read;
} steps[STEPS];

static uint64_t time_of(size_t step)
{
	return START + step * 1000;
}

static int write_story(void)
{
	static const struct etap_channel_name pipe = { .type = ETAP_CHANNEL_PIPE };
	uint64_t unread[CHANNELS + 1] = { 0 }, positions[CHANNELS + 1] = { 0 };
	const int fd = memfd_create("story", 0);
	struct trace_writer *writer;

	ck_assert_int_eq(trace_writer_open(&writer, fd, NULL), 0);
	trace_writer_builtin(writer, ETAP_EV_POSITION_SEND);
	trace_writer_builtin(writer, ETAP_EV_POSITION_READ);
	for (uint64_t key = 1; key <= CHANNELS; key++)
		trace_writer_name(writer, &(struct trace_name){ .kind = ETAP_NAME_CHANNEL,
								.key = key,
								.size = sizeof(pipe),
								.data = &pipe });
	for (size_t i = 0; i < STEPS; i++) {
		/* Most channels are used so rarely that their messages lie unread across checkpoints. */
		const uint64_t channel = 1 + unit_random() % (unit_random() % 200 ? 3 : CHANNELS);
		const bool is_read = unread[channel];
		const struct etap_ev_position position = { .channel = channel,
							   .id = is_read ? 0 : i + 1,
							   .position = positions[channel],
							   .bytes = 7,
							   .flags = is_read ? ETAP_POSITION_END :
									      0 };

		/* Threads come and go, so that a reader needs names from all over the file. */
		steps[i] = (struct step){ unread[channel] ?: i + 1, 1 + i / 5000, is_read };
		if (i % 5000 == 0)
			trace_writer_thread(writer, steps[i].thread, steps[i].thread, "worker");
		trace_writer_add(writer, time_of(i), 0, steps[i].thread,
				 is_read ? ETAP_EV_POSITION_READ : ETAP_EV_POSITION_SEND, &position,
				 sizeof(position));
		unread[channel] = position.id;
		positions[channel] += is_read ? 7 : 0;
	}
	ck_assert_int_eq(trace_writer_close(writer), 0);
	return fd;
}

/* Returns whether the reader leapt. */
static bool check_window(int fd, size_t first, size_t last, bool knows_senders)
{
	const struct trace_record *record;
	struct trace *trace;
	size_t at = first;
	bool leapt;

	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(trace_open_fd(&trace, dup(fd)), 0);
	trace_filter_time(trace, time_of(first), time_of(last));
	trace_skip_to(trace, time_of(first));
	for (; trace_next(trace, &record) > 0; at++) {
		const struct etap_ev_message *message = record->data;

		if (at > last || record->time != time_of(at) ||
		    record->task->tid != steps[at].thread ||
		    (record->id == ETAP_EV_IPC_RECV) != steps[at].is_read ||
		    (message->id != steps[at].id && (knows_senders || message->id)))
			ck_abort_msg("step %zu of the window from %zu is wrong", at, first);
	}
	ck_assert_uint_eq(at, last + 1);
	if (knows_senders)
		ck_assert_uint_eq(trace_counts(trace)->read + trace_counts(trace)->filtered, STEPS);
	leapt = trace_meta(trace)->resumed;
	trace_close(trace);
	return leapt;
}

TEST(any_window_is_whole_after_a_leap)
{
	unsigned int leaps = 0;
	int fd;

	limit_ceiling = 20;
	fd = write_story();
	for (int i = 0; i < 25; i++) {
		const size_t first = unit_random() % (STEPS - 3000);

		leaps += check_window(fd, first, first + unit_random() % 3000, true);
	}
	ck_assert_uint_gt(leaps, 10);

	/* With its end cut off, the file has no index. */
	ck_assert_int_eq(ftruncate(fd, lseek(fd, 0, SEEK_END) - 1), 0);
	ck_assert(!check_window(fd, STEPS - 2000, STEPS - 1000, false));
	close(fd);
	limit_ceiling = 0;
}
