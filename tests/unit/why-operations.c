// SPDX-License-Identifier: MIT
/* How the records of operations are joined to exchanges. */
#include "analysis/operation.h"
#include "analysis/why/growth.h"
#include "explained.h"

#define REQUEST_EVENT ETAP_MAX_EVENTS
#define REPLY_EVENT (ETAP_MAX_EVENTS + 1)
#define STREAM (OPERATION_OVERLAPS | OPERATION_STREAM)

enum text {
	GET = 1,
	SET,
	ERROR
};

static void begin_with_operations(void)
{
	static const char *const texts[] = { [GET] = "GET", [SET] = "SET", [ERROR] = "ERR" };
	struct trace_event event = { .id = REQUEST_EVENT,
				     .name = OPERATION_REQUEST_EVENT,
				     .fixed_size = sizeof(struct operation_record) };

	begin();
	trace_writer_event(story.writer, &event);
	event.id = REPLY_EVENT;
	event.name = OPERATION_REPLY_EVENT;
	trace_writer_event(story.writer, &event);
	for (unsigned int key = GET; key <= ERROR; key++)
		trace_writer_name(story.writer, &(struct trace_name){ .kind = OPERATION_NAME_TEXT,
								      .key = key,
								      .size = 3,
								      .data = texts[key] });
}

static void asks(uint32_t thread, uint32_t number, enum text text, uint8_t flags)
{
	STORY(&story, thread, REQUEST_EVENT, operation_record, .number = number, .text = text,
	      .protocol = OPERATION_REDIS, .flags = flags);
}

static void answers(uint32_t number, uint32_t text, uint8_t flags)
{
	STORY(&story, SERVER, REPLY_EVENT, operation_record, .number = number, .text = text,
	      .flags = flags);
}

static void to_server(uint32_t client)
{
	story_pass(&story, client, SERVER, client, CLIENT_END);
}

static void to_client(uint32_t client)
{
	story_pass(&story, SERVER, client, client, SERVER_END);
}

/* The server goes on running, and the client goes back to sleep. */
static void piece_after(uint64_t ms, uint32_t number, uint32_t text, uint8_t flags)
{
	uint64_t message;

	story.now += ms * MS;
	answers(number, text, flags);
	message = story_send(&story, SERVER, CLIENT, SERVER_END);
	story_wake(&story, SERVER, CLIENT);
	story_read(&story, CLIENT, CLIENT, CLIENT_END, message);
	story_sleep(&story, CLIENT, ETAP_WAIT_POLL);
}

static void is(size_t rank, const char *operation, uint64_t ms)
{
	ck_assert_uint_gt(summary.nr_slowest, rank);
	ck_assert_pstr_eq(summary.slowest[rank]->operation.text, operation);
	ck_assert_uint_eq(summary.slowest[rank]->latency / MS, ms);
}

TEST(usually_goes_by_operation)
{
	begin_with_operations();
	for (uint32_t i = 0; i < 20; i++) {
		asks(CLIENT, i, i % 4 ? GET : SET, 0);
		to_server(CLIENT);
		story.now += i % 4 ? MS : 64 * MS;
		to_client(CLIENT);
	}
	ck_assert_uint_ge(why_group_usual(why_summary_group(&summary, explain())), 60 * MS);
	ck_assert_uint_eq(summary.nr_groups, 2);
	is(0, "SET", 64);
}

TEST(each_command_of_a_pipeline_ends_with_its_own_reply)
{
	begin_with_operations();
	asks(CLIENT, 0, GET, 0);
	asks(CLIENT, 1, SET, OPERATION_OVERLAPS);
	asks(CLIENT, 2, GET, OPERATION_OVERLAPS);
	to_server(CLIENT);
	piece_after(1, 0, 0, 0);
	piece_after(200, 1, ERROR, OPERATION_FAILED);
	story.now += 100 * MS;
	story_run(&story, BYSTANDER);
	explain();
	is(0, "GET", 301);
	is(1, "SET", 201);
	is(2, "GET", 1);
	ck_assert(summary.slowest[0]->outcome == WHY_UNANSWERED &&
		  summary.slowest[1]->operation.failed);
	ck_assert_uint_eq(summary.slowest[1]->by_cause[WHY_CPU] / MS, 201);
}

TEST(streams_end_in_any_order_and_other_frames_are_no_requests)
{
	begin_with_operations();
	asks(CLIENT, 1, SET, STREAM);
	to_server(CLIENT);
	story.now += 20 * MS;
	story_run(&story, CLIENT);
	asks(CLIENT, 3, GET, STREAM);
	story_read(&story, SERVER, CLIENT, SERVER_END,
		   story_send(&story, CLIENT, CLIENT, CLIENT_END));
	piece_after(5, 3, 0, 0);
	story_run(&story, CLIENT);
	story_read(&story, SERVER, CLIENT, SERVER_END,
		   story_send(&story, CLIENT, CLIENT, CLIENT_END));
	piece_after(50, 1, 0, 0);
	/* The one guess is that the first waited for the second. */
	ck_assert(explain()->guesses == 1 && summary.nr_slowest == 2);
	is(0, "SET", 75);
	is(1, "GET", 5);
}

TEST(a_pipeline_whose_replies_are_lost_track_of_is_a_guess)
{
	begin_with_operations();
	asks(CLIENT, 0, GET, 0);
	asks(CLIENT, 1, GET, OPERATION_OVERLAPS);
	to_server(CLIENT);
	piece_after(30, 0, 0, OPERATION_LOST_TRACK);
	ck_assert(explain()->guesses);
	is(0, "GET", 30);
	is(1, "GET", 30);
}

TEST(a_culprit_has_an_operation_only_if_that_is_sure)
{
	for (enum text second = GET; second <= SET; second++) {
		uint64_t queued;

		begin_with_operations();
		asks(OTHER, 0, GET, 0);
		asks(OTHER, 1, second, OPERATION_OVERLAPS);
		to_server(OTHER);
		queued = story_send(&story, CLIENT, CLIENT, CLIENT_END);
		story_sleep(&story, CLIENT, ETAP_WAIT_POLL);
		story.now += 100 * MS;
		answers(0, 0, 0);
		answers(1, 0, 0);
		story_send(&story, SERVER, OTHER, SERVER_END);
		story_read(&story, SERVER, CLIENT, SERVER_END, queued);
		to_client(CLIENT);
		explain();
		ck_assert_uint_eq(slowest_of(CLIENT)->culprit.client.pid, OTHER);
		ck_assert_pstr_eq(slowest_of(CLIENT)->culprit.operation,
				  second == GET ? "GET" : NULL);
	}
}

TEST(the_record_of_a_send_that_failed_goes_to_no_other_connection)
{
	begin_with_operations();
	STORY(&story, CLIENT, REQUEST_EVENT, operation_record, .conversation = 77, .text = GET);
	to_server(CLIENT);
	to_client(CLIENT);
	ck_assert_pstr_eq(explain()->operation.protocol, NULL);
}

TEST(a_baseline_without_operations_is_compared_by_service)
{
	for (unsigned int old_has_them = 0; old_has_them < 2; old_has_them++) {
		struct why_request request = { .latency = MS, .name = "tcp :80" };
		struct why_growth growth = { 0 };

		request.operation.text = old_has_them ? "GET" : NULL;
		why_growth_add(&growth, WHY_OLD, &request);
		request.operation.text = (char[]){ "GET" };
		why_growth_add(&growth, WHY_NEW, &request);
		why_growth_finish(&growth);
		ck_assert(growth.nr_kinds == 1 && why_kind_is_in_both(growth.kinds[0]));
		ck_assert_pstr_eq(growth.kinds[0]->names.operation, old_has_them ? "GET" : NULL);
		why_growth_free(&growth);
	}
}

/* explain() checks the sums, and the sanitizers the rest. */
TEST(any_records_give_requests_that_add_up)
{
	for (unsigned int round = 0; round < 40; round++) {
		uint64_t unread[2] = { 0 };

		limit_ceiling = round % 2 ? 3 + round % 7 : 0;
		begin_with_operations();
		story_connect_far(&story, OTHER, round / 2 % 2);
		for (unsigned int step = 0; step < 1500; step++) {
			const unsigned int end = unit_random() % 2, choice = unit_random() % 8;
			const uint32_t thread = end ? SERVER : CLIENT;
			const uint64_t channel = round % 8 < 4 ? CLIENT : OTHER;

			story.now +=
				unit_random() % 16 ? 0 : (unit_random() % 30 * MS) << (step % 8);
			if (choice < 4)
				STORY(&story, thread,
				      (unit_random() % 8 ? end : !end) ? REPLY_EVENT :
									 REQUEST_EVENT,
				      operation_record, .number = unit_random() % 4,
				      .text = unit_random() % 5, .protocol = unit_random() % 8,
				      .flags = (unit_random() & unit_random()) |
					       (unit_random() % 4 ? OPERATION_OVERLAPS : 0));
			else if (choice < 6)
				unread[end] = story_send(&story, thread, channel, end);
			else
				story_read(&story, thread, channel, end,
					   channel == CLIENT ? unread[!end] : 0);
		}
		explain();
	}
	ck_assert_uint_gt(explained, 2000);
}
