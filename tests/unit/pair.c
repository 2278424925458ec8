// SPDX-License-Identifier: MIT
/* Messages made of positions, against made-up traffic whose every byte has a known sender. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <etap/position.h>

#include "trace/loss.h"
#include "trace/map.h"
#include "trace/pair/skips.h"
#include "trace/writer.h"
#include "unit.h"

#define CLIENT 100
#define SERVER 200
/* Just before the sequence numbers wrap. */
#define FIRST_BYTE 0xfffffff0U
#define MAX_RECORDS 40000

static struct trace_writer *writer;
static uint64_t now;

/* What a reader got. */
static struct seen {
	uint64_t time;
	uint16_t event;
	union {
		struct etap_ev_message message;
		struct etap_ev_importance importance;
	};
} seen[MAX_RECORDS];
static size_t nr_seen;

static void begin(void)
{
	static const uint16_t events[] = { ETAP_EV_POSITION_SEND, ETAP_EV_POSITION_READ,
					   ETAP_EV_IPC_ARRIVE, ETAP_EV_IPC_SEND };

	ck_assert(!trace_writer_open(&writer, creat("made.etap", 0600), NULL));
	trace_writer_core_events(writer);
	trace_writer_event(writer, &trace_missed_event);
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		trace_writer_builtin(writer, events[i]);
	trace_writer_thread(writer, CLIENT, CLIENT, "client");
	trace_writer_thread(writer, SERVER, SERVER, "server");
	now = 1000;
}

static void name_connection(uint64_t key)
{
	const struct etap_channel_name name = {
		.type = ETAP_CHANNEL_TCP,
		.ends = { { .flags = ETAP_END_CONNECTED }, { .flags = ETAP_END_ACCEPTED } },
		.first = { FIRST_BYTE, FIRST_BYTE },
	};

	trace_writer_name(writer, &(struct trace_name){ .key = key,
							.kind = ETAP_NAME_CHANNEL,
							.size = sizeof(name),
							.data = &name });
}

static void add(uint32_t thread, unsigned int event, const void *data, size_t size)
{
	ck_assert(!trace_writer_add(writer, ++now, 0, thread, event, data, size));
}

static void place(uint32_t thread, unsigned int event, struct etap_ev_position position)
{
	position.flags |= thread == SERVER ? ETAP_POSITION_END : 0;
	add(thread, event, &position, sizeof(position));
}

/* By a gap, or by programs that the kernel skipped. */
static void lose(uint64_t duration)
{
	const struct etap_ev_lost gap = { 1, now + 1 + duration };
	const struct trace_ev_missed skips = { 1, gap.until, LOSS_SKIPPED, MISSED_POSITIONS };

	if (unit_random() % 2)
		add(0, ETAP_EV_LOST, &gap, sizeof(gap));
	else
		add(0, TRACE_EV_MISSED, &skips, sizeof(skips));
}

/* @only, unless 0, is the one process whose records are wanted. */
static void read_back(uint32_t only)
{
	const struct trace_record *record;
	struct trace *trace;

	ck_assert(!writer || !trace_writer_close(writer));
	writer = NULL;
	ck_assert(!trace_open_file(&trace, "made.etap"));
	ck_assert(!only || !trace_filter_pid(trace, only));
	for (nr_seen = 0; trace_next(trace, &record) > 0;) {
		if (strcmp(record->event->subsystem, "ipc") != 0 ||
		    record->id == ETAP_EV_IPC_ARRIVE)
			continue;
		if (nr_seen == MAX_RECORDS)
			ck_abort_msg("too many records");
		seen[nr_seen] = (struct seen){ .time = record->time, .event = record->id };
		memcpy(&seen[nr_seen++].message, record->data, sizeof(struct etap_ev_message));
	}
	trace_close(trace);
}

enum kind {
	STREAM,
	BUFFERS,
	NUMBERED,
	KINDS
};

#define STEPS 6000
#define MAX_UNREAD 6
/* So few that a buffer's number soon comes again. */
#define BUFFER_NUMBERS (MAX_UNREAD + 1)

struct unread {
	uint64_t id, position;
	uint32_t bytes;
	bool must_pair;
};

/* What one read took of one send. */
struct truth {
	uint64_t time, id;
	uint32_t bytes;
	bool must_pair;
};

static struct unread queues[KINDS][MAX_UNREAD];
static unsigned int queued[KINDS];
static struct truth truths[STEPS * MAX_UNREAD];
static size_t nr_truths;
static uint64_t blind_until;

static const uint16_t kind_flags[KINDS] = { ETAP_POSITION_TCP, ETAP_POSITION_IN_BUFFER,
					    ETAP_POSITION_NUMBERED };

/* In a gap, the other CPUs still record. Returns whether the record was kept. */
static bool place_or_lose(uint32_t thread, unsigned int event, struct etap_ev_position position)
{
	if (now < blind_until && unit_random() % 2) {
		now++;
		return false;
	}
	place(thread, event, position);
	return true;
}

static bool buffer_is_free(uint64_t number)
{
	for (unsigned int i = 0; i < queued[BUFFERS]; i++) {
		if (queues[BUFFERS][i].position >> 32 == number)
			return false;
	}
	return true;
}

static void send_one(enum kind kind)
{
	static uint64_t last_id, written = FIRST_BYTE;
	struct unread send = { .id = ++last_id, .bytes = 1 + unit_random() % 4 };
	const bool in_gap = now < blind_until;
	uint64_t buffer;

	if (kind == STREAM) {
		send.position = written;
		written += send.bytes;
	} else if (kind == BUFFERS) {
		do
			buffer = 1 + unit_random() % BUFFER_NUMBERS;
		while (!buffer_is_free(buffer));
		send.position = buffer << 32;
	}
	send.must_pair = place_or_lose(CLIENT, ETAP_EV_POSITION_SEND,
				       (struct etap_ev_position){ .channel = 1 + kind,
								  .id = send.id,
								  .position = send.position,
								  .bytes = send.bytes,
								  .flags = kind_flags[kind] }) &&
			 !(kind == BUFFERS && in_gap);
	queues[kind][queued[kind]++] = send;
}

static void read_some(enum kind kind)
{
	struct unread *oldest = &queues[kind][0];
	struct etap_ev_position read = { .channel = 1 + kind,
					 .id = kind == NUMBERED ? oldest->id : 0,
					 .position = oldest->position,
					 .flags = kind_flags[kind] };
	uint32_t wanted = kind == NUMBERED ? oldest->bytes : 1 + unit_random() % 8;
	const size_t before = nr_truths;

	do {
		const uint32_t taken = wanted < oldest->bytes ? wanted : oldest->bytes;

		truths[nr_truths++] =
			(struct truth){ now + 1, oldest->id, taken, oldest->must_pair };
		read.bytes += taken;
		wanted -= taken;
		oldest->position += taken;
		oldest->bytes -= taken;
		if (!oldest->bytes)
			memmove(oldest, oldest + 1, --queued[kind] * sizeof(*oldest));
	} while (kind == STREAM && wanted && queued[kind]);
	if (!place_or_lose(SERVER, ETAP_EV_POSITION_READ, read))
		nr_truths = before;
}

static void play_with_gaps(void)
{
	for (unsigned int step = 0; step < STEPS; step++) {
		const enum kind kind = unit_random() % KINDS;

		if (now > blind_until && !(unit_random() % 150)) {
			const uint64_t duration = 1 + unit_random() % 100;

			lose(duration);
			blind_until = now + duration;
			for (unsigned int i = 0; i < queued[BUFFERS]; i++)
				queues[BUFFERS][i].must_pair = false;
		}
		if (queued[kind] == MAX_UNREAD || (queued[kind] && unit_random() % 2))
			read_some(kind);
		else
			send_one(kind);
	}
}

TEST(across_gaps_a_receive_is_right_or_unknown_and_channels_recover)
{
	size_t next = 0, unknown = 0, known = 0;

	begin();
	name_connection(1 + STREAM);
	play_with_gaps();
	read_back(0);
	for (const struct seen *got = seen; got < seen + nr_seen; got++) {
		if (got->event != ETAP_EV_IPC_RECV)
			continue;
		/* An unknown receive may cover several sends. */
		for (uint32_t left = got->message.bytes; left; left -= truths[next++].bytes) {
			const struct truth *truth = &truths[next];

			ck_assert(next < nr_truths && truth->time == got->time &&
				  truth->bytes <= left);
			if (got->message.id || truth->must_pair)
				ck_assert_uint_eq(got->message.id, truth->id);
		}
		*(got->message.id ? &known : &unknown) += 1;
	}
	ck_assert_uint_eq(next, nr_truths);
	ck_assert(unknown > 50 && known > 1000);
}

static void tcp(uint32_t thread, unsigned int event, uint64_t id, uint64_t offset, uint32_t bytes,
		uint16_t flags)
{
	place(thread, event,
	      (struct etap_ev_position){ .channel = 1,
					 .id = id,
					 .position = FIRST_BYTE + offset,
					 .bytes = bytes,
					 .flags = ETAP_POSITION_TCP | flags,
					 .priority = thread == SERVER ? 0 : -5 });
}

static void arrive(uint64_t offset, uint32_t bytes)
{
	add(0, ETAP_EV_IPC_ARRIVE,
	    &(struct etap_ev_arrive){ .channel = 1, .offset = offset, .bytes = bytes, .end = 1 },
	    sizeof(struct etap_ev_arrive));
}

static const struct seen *nth(unsigned int event, unsigned int index)
{
	for (const struct seen *got = seen; got < seen + nr_seen; got++) {
		if (got->event == event && !index--)
			return got;
	}
	return NULL;
}

TEST(an_arrival_is_its_own_record_or_the_send_or_unknown)
{
	uint64_t resent;

	begin();
	name_connection(1);
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 1, 0, 10, 0);
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 2, 10, 10, 0);
	arrive(10, 10);
	arrive(10, 10);
	resent = now;
	tcp(SERVER, ETAP_EV_POSITION_READ, 0, 0, 20, ETAP_POSITION_ARRIVAL_SEEN);
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 3, 20, 10, 0);
	tcp(SERVER, ETAP_EV_POSITION_READ, 0, 20, 10, 0);
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 4, 30, 10, 0);
	lose(0);
	tcp(SERVER, ETAP_EV_POSITION_READ, 0, 30, 10, ETAP_POSITION_ARRIVAL_SEEN);
	read_back(0);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 0)->message.arrived,
			  nth(ETAP_EV_IPC_SEND, 0)->time);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 1)->message.arrived, resent);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 2)->message.arrived, 0);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 3)->message.arrived, 0);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 3)->message.id, 4);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 3)->message.offset, 30);
}

TEST(a_request_counts_as_important_until_its_reply_whatever_the_filter)
{
	begin();
	name_connection(1);
	tcp(SERVER, ETAP_EV_POSITION_SEND, 1, 0, 5, 0);
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 2, 0, 10, 0);
	tcp(SERVER, ETAP_EV_POSITION_READ, 0, 0, 4, 0);
	tcp(SERVER, ETAP_EV_POSITION_READ, 0, 4, 6, 0);
	tcp(SERVER, ETAP_EV_POSITION_SEND, 3, 5, 20, 0);
	read_back(SERVER);
	ck_assert_uint_eq(nr_seen, 7);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_SEND, 0)->message.flags, 0);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 0)->message.id, 2);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 0)->message.flags, ETAP_IPC_IMPORTANCE);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_RECV, 1)->message.flags,
			  ETAP_IPC_IMPORTANCE | ETAP_IPC_PART);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_SEND, 1)->message.flags, ETAP_IPC_REPLY);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_IMPORTANCE, 0)->importance.count, 1);
	ck_assert_uint_eq(nth(ETAP_EV_IPC_IMPORTANCE, 1)->importance.count, 0);
}

TEST(a_message_that_the_kernel_paired_too_comes_once)
{
	struct etap_ev_message twin = { .id = 1, .bytes = 10, .flags = ETAP_IPC_HAS_POSITION };

	begin();
	tcp(CLIENT, ETAP_EV_POSITION_SEND, 1, 0, 10, 0);
	add(CLIENT, ETAP_EV_IPC_SEND, &twin, sizeof(twin));
	twin = (struct etap_ev_message){ .id = 2, .bytes = 10 };
	add(CLIENT, ETAP_EV_IPC_SEND, &twin, sizeof(twin));
	read_back(0);
	ck_assert_uint_eq(nr_seen, 2);
	ck_assert(seen[0].message.id == 1 && seen[1].message.id == 2);
}

/* The sanitizers judge this one: a file may hold anything. */
TEST(positions_that_make_no_sense_do_no_harm)
{
	static const uint64_t positions[] = { 0, 3, 1ULL << 32, (1ULL << 32) + 3, UINT64_MAX - 2 };

	begin();
	name_connection(1);
	for (unsigned int i = 0; i < STEPS; i++) {
		const struct etap_ev_position position = {
			.channel = unit_random() % 3,
			.id = unit_random() % 4,
			.position = positions[unit_random() % 5],
			.bytes = unit_random() % 8 ? unit_random() % 6 : UINT32_MAX,
			.flags = unit_random(),
			.priority = (int8_t)unit_random(),
		};

		add(CLIENT, ETAP_EV_POSITION_SEND + unit_random() % 2, &position, sizeof(position));
	}
	read_back(0);
	ck_assert(nth(ETAP_EV_IPC_SEND, STEPS / 3));
}
