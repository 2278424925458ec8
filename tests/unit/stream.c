// SPDX-License-Identifier: MIT
/* Names of the moment, filters, the live merge and the printed forms of a stream. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/parse.h"
#include "capture/source/source.h"
#include "print/dump/print.h"
#include "trace/producer.h"
#include "trace/internal.h"
#include "trace/writer.h"
#include "unit.h"

#define SPAN 2000

static struct trace_writer *writer;
static struct trace *trace;
static int fd;

static void begin(void)
{
	fd = memfd_create("recording", 0);
	ck_assert_int_eq(trace_writer_open(&writer, fd, NULL), 0);
	trace_writer_core_events(writer);
}

static void end(void)
{
	ck_assert_int_eq(trace_writer_close(writer), 0);
	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(trace_open_fd(&trace, fd), 0);
}

static void name(uint32_t key, uint32_t parent, uint64_t from, uint64_t until, const char *comm)
{
	struct etap_thread_name thread = { .serial = from << 16 | key,
					   .start_time = from,
					   .pid = key + 100,
					   .tid = key + 100,
					   .process = key,
					   .parent = parent };

	strcpy(thread.comm, comm);
	trace_writer_name(writer, &(struct trace_name){ key, from, until, ETAP_NAME_THREAD,
							sizeof(thread), &thread });
}

static void probe(uint64_t time, uint32_t key)
{
	trace_writer_add(writer, time, 0, key, ETAP_EV_USER_PROBE, &(struct etap_ev_probe){ 0 }, 8);
}

/* Checks the comm of each record that is delivered, and closes the trace. */
static void expect_comms(const char *expected)
{
	const struct trace_record *record;
	char got[256] = "", *at = got;

	while (trace_next(trace, &record) > 0)
		at = stpcpy(stpcpy(at, record->task->comm), " ");
	ck_assert_str_eq(got, expected);
	trace_close(trace);
}

TEST(a_record_has_the_name_of_its_moment)
{
	begin();
	name(5, 1, 10, 0, "sh");
	probe(9, 5);
	probe(10, 5);
	trace_writer_flush(writer);
	name(5, 1, 20, 30, "cat");
	name(5, 1, 10, 20, "sh");
	name(5, 1, 40, 0, "reused");
	for (uint64_t time = 19; time <= 44; time += 5)
		probe(time, 5);
	probe(15, 5);
	probe(50, 0);
	end();
	ck_assert_uint_eq(trace_task_by_tid(trace, 105, 10)->key, 5);
	ck_assert_ptr_null(trace_task_by_tid(trace, 5, 10));
	expect_comms("??? sh sh cat cat ??? ??? reused sh swapper ");
}

TEST(a_pid_filter_keeps_descendants_and_no_one_who_reuses_an_id)
{
	begin();
	name(4, 3, 3, 0, "grandchild");
	name(3, 2, 2, 20, "child");
	name(2, 1, 1, 0, "target");
	name(1, 0, 1, 0, "parent");
	name(3, 1, 30, 0, "stranger");
	name(6, 3, 31, 0, "its-child");
	for (uint32_t key = 1; key <= 4; key++)
		probe(10, key);
	probe(40, 3);
	probe(40, 6);
	trace_writer_add(writer, 41, 0, 1, ETAP_EV_SCHED_WAKING,
			 &(struct etap_ev_waking){ .target = 4 }, sizeof(struct etap_ev_waking));
	end();
	trace_filter_pid(trace, 102);
	expect_comms("target child grandchild parent ");
}

TEST(a_time_filter_keeps_a_gap_that_reaches_into_it)
{
	const struct trace_record *record;

	begin();
	trace_writer_add(writer, 5, 0, 0, ETAP_EV_LOST, &(struct etap_ev_lost){ 1, 9 }, 16);
	trace_writer_add(writer, 6, 1, 0, ETAP_EV_LOST, &(struct etap_ev_lost){ 7, 25 }, 16);
	for (uint64_t time = 10; time <= 50; time += 10) {
		trace_writer_flush(writer);
		probe(time, 0);
	}
	end();
	trace_filter_time(trace, 20, 30);
	trace_filter_event(trace, "USER.*");
	while (trace_next(trace, &record) > 0)
		ck_assert(record->time == 20 || record->time == 30);
	ck_assert_uint_eq(trace_counts(trace)->lost, 7);
	ck_assert_uint_eq(trace_counts(trace)->read, 2);
	ck_assert_uint_eq(trace_meta(trace)->end, 50);
	trace_close(trace);
}

TEST(names_of_dead_threads_do_not_pile_up)
{
	const struct trace_record *record;
	size_t most = 0;

	begin();
	for (uint64_t i = 1; i <= 30000; i++) {
		name(i % 999 + 1, 0, i * NS_PER_S, i * NS_PER_S + 5, "brief");
		probe(i * NS_PER_S + 1, i % 999 + 1);
		if (i % 500 == 0)
			trace_writer_flush(writer);
	}
	end();
	while (trace_next(trace, &record) > 0) {
		if (record->task->start_time + 1 != record->time)
			ck_abort_msg("the wrong thread");
		most = trace->names.count > most ? trace->names.count : most;
	}
	ck_assert_uint_lt(most, 3000);
	trace_close(trace);
}

static int push_shuffled(void *context, struct trace *live)
{
	static uint64_t data[TRACE_MAX_PAYLOAD / 8];
	unsigned int *left = context;

	for (; *left; --*left) {
		data[0] = trace_meta(live)->start + unit_random() % 1000;
		if (trace_push(live, data[0], unit_random() % 3, 7, ETAP_MAX_EVENTS, data,
			       *left % 500 ? 8 : sizeof(data)))
			return -1;
	}
	trace_stop(live);
	return 0;
}

TEST(producers_are_merged_by_time_without_the_module)
{
	const struct trace_record *record;
	unsigned int left = 20000;
	uint64_t time = 0;
	int step;

	ck_assert_int_eq(trace_open_live(&trace, TRACE_LIVE_NO_MODULE), 0);
	ck_assert_int_eq(trace_define(trace, &(struct trace_event){ .name = "test.fed" }),
			 ETAP_MAX_EVENTS);
	trace_add_producer(trace, &(struct trace_producer){
					  .context = &left, .fd = -1, .drain = push_shuffled });
	while ((step = trace_next(trace, &record)) > 0) {
		if (step == TRACE_IDLE)
			continue;
		if (record->time < time || *(const uint64_t *)record->data != record->time)
			ck_abort_msg("out of order");
		time = record->time;
	}
	ck_assert_int_eq(step, TRACE_END);
	ck_assert_uint_eq(trace_counts(trace)->read, 20000);
	trace_close(trace);
}

static void edge(uint64_t time, uint8_t phase, uint16_t depth, uint32_t number)
{
	trace_writer_add(writer, time, 1, 5, SPAN,
			 &(struct etap_ev_span){ phase, 0, depth, number }, 8);
}

static void expect_print(unsigned int flags, const char *expected)
{
	const struct trace_record *record;
	struct printer *printer;
	struct out out;

	out_memory(&out);
	printer = printer_new(&out, trace, flags);
	while (trace_next(trace, &record) > 0)
		printer_record(printer, record);
	printer_free(printer);
	ck_assert_str_eq(out_string(&out), expected);
	out_close(&out);
	trace_close(trace);
}

TEST(a_lost_end_marks_that_span_alone)
{
	static const struct trace_field phase = {
		"phase", 0, 1, ETAP_TYPE_UNSIGNED, ETAP_FORMAT_ENUM, 0, "begin,end"
	};

	begin();
	trace_writer_event(writer, &(struct trace_event){ .id = SPAN,
							  .name = "user.s",
							  .kind = ETAP_KIND_SPAN,
							  .fixed_size = 8,
							  .nfields = 1,
							  .fields = &phase });
	trace_writer_thread(writer, 5, 5, "app");
	edge(10, ETAP_SPAN_BEGIN, 0, 1);
	edge(20, ETAP_SPAN_BEGIN, 0, 2);
	edge(50, ETAP_SPAN_END, 0, 2);
	edge(60, ETAP_SPAN_END, 0, 3);
	end();
#define LINE(time, fields) \
	"      0.0000000" time " 001       5       5 app              user.s           " fields "\n"
	expect_print(0,
		     LINE("10", "phase=begin") LINE("20", "phase=missing depth=0 incomplete=true")
			     LINE("20", "phase=begin") LINE("50", "phase=end duration=30ns")
				     LINE("60", "phase=end incomplete=true"));
}

TEST(fields_print_by_their_definitions)
{
	static const struct trace_field fields[] = {
		{ "who", 0, 4, ETAP_TYPE_UNSIGNED, ETAP_FORMAT_THREAD, 0, NULL },
		{ "delta", 4, 2, ETAP_TYPE_SIGNED, 0, 0, NULL },
		{ "bits", 6, 1, ETAP_TYPE_UNSIGNED, ETAP_FORMAT_FLAGS, 0, "a,,c" },
		{ "novel", 7, 1, 99, 0, 0, NULL },
		{ "beyond", 16, 8, ETAP_TYPE_UNSIGNED, 0, 0, NULL },
		{ "text", 8, 4, ETAP_TYPE_STRING, 0, 0, NULL },
		{ "astray", 12, 4, ETAP_TYPE_BYTES, 0, 0, NULL },
	};
	static const uint8_t data[] = { 5, 0, 0, 0,  0xfe, 0xff, 7, 0,	 16,
					0, 2, 0, 16, 0,	   9,	 0, '"', '\n' };

	begin();
	trace_writer_event(writer, &(struct trace_event){ .id = SPAN,
							  .name = "new.e",
							  .fixed_size = 16,
							  .nfields = 7,
							  .fields = fields });
	name(5, 0, 1, 0, "a b");
	trace_writer_add(writer, 3, 2, 0, SPAN, data, sizeof(data));
	trace_writer_add(writer, 4, 2, 0, SPAN, data, 8);
	end();
	expect_print(
		PRINT_JSON,
		"{\"time\":3,\"cpu\":2,\"pid\":0,\"tid\":0,\"comm\":\"swapper\",\"event\":\"new.e\","
		"\"fields\":{\"who\":105,\"who_comm\":\"a b\",\"delta\":-2,\"bits\":[\"a\",\"0x2\",\"c\"],"
		"\"text\":\"\\\"\\n\",\"astray\":\"\",\"astray_cut\":true}}\n");
}
