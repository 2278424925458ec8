// SPDX-License-Identifier: MIT
/* Which step gets which stack, and how stacks are put into words, on made-up recordings. */
#include <stdio.h>

#include "one-request.h"
#include "print/why/stacks.h"
#include "profile/stack_records.h"

#define WAIT_EVENT ETAP_MAX_EVENTS
#define RUN_EVENT (ETAP_MAX_EVENTS + 1)

static uint32_t last_frame, last_stack;
static struct out text;

static void begin_with_stacks(void)
{
	struct trace_event wait = stack_wait_event, run = stack_run_event;

	begin();
	wait.id = WAIT_EVENT;
	run.id = RUN_EVENT;
	trace_writer_event(story.writer, &wait);
	trace_writer_event(story.writer, &run);
}

/* "k:NAME" is of the kernel, "c:NAME" of the C library, and a name with + in it is a bare offset. */
static uint32_t add_frame(const char *word)
{
	const bool kernel = !strncmp(word, "k:", 2), libc = !strncmp(word, "c:", 2);
	const struct sample_frame head = { .line = kernel || libc ? 0 : 7,
					   .flags = strchr(word, '+') ? PROFILE_FRAME_UNNAMED : 0,
					   .image_flags = kernel ? PROFILE_IMAGE_KERNEL : 0 };
	char data[256];
	const int size = snprintf(data + sizeof(head), sizeof(data) - sizeof(head), "%s%c%s%c%s%c",
				  kernel || libc ? word + 2 : word, 0, head.line ? "app.c" : "", 0,
				  libc ? "/lib/libc.so.6" : "/bin/app", 0);

	memcpy(data, &head, sizeof(head));
	trace_writer_name(story.writer, &(struct trace_name){ .kind = STACK_NAME_FRAME,
							      .key = ++last_frame,
							      .data = data,
							      .size = sizeof(head) + size + 1 });
	return last_frame;
}

/* @words are its frames, innermost first. */
static uint32_t add_stack(const char *words)
{
	char *copy = xstrdup(words), *rest = copy;
	uint32_t data[32], at = ARRAY_SIZE(data);

	for (const char *word; (word = strsep(&rest, " "));)
		data[--at] = add_frame(word);
	data[--at] = 0;
	trace_writer_name(story.writer, &(struct trace_name){ .kind = STACK_NAME,
							      .key = ++last_stack,
							      .data = data + at,
							      .size = sizeof(data) - 4UL * at });
	free(copy);
	return last_stack;
}

/* Sleeps until a timer rings. With a @stack of 0, its record was dropped. */
static void sleep_in(uint32_t thread, enum etap_wait wait, uint32_t stack, uint64_t ns)
{
	story_sleep(&story, thread, wait);
	story.now += ns / 2;
	if (stack)
		STORY(&story, thread, WAIT_EVENT, stack_payload, .stack = stack);
	story.now += ns / 2;
	story_ring(&story, 0, thread);
}

static void run_in(uint32_t stack, unsigned int samples)
{
	while (samples--) {
		story.now += 10 * MS;
		STORY(&story, SERVER, RUN_EVENT, stack_payload, .stack = stack);
	}
}

static const char *printed(void (*print)(struct out *out, const struct why_request *request),
			   const struct why_request *request)
{
	if (text.data)
		out_close(&text);
	out_memory(&text);
	print(&text, request);
	return out_string(&text);
}

TEST(the_victim_and_the_culprit_each_say_where_they_waited)
{
	const struct why_request *request;

	begin_with_stacks();
	story_run(&story, HOLDER);
	ask();
	story_sleep(&story, SERVER, ETAP_WAIT_POLL);
	STORY(&story, SERVER, WAIT_EVENT, stack_payload,
	      .stack =
		      add_stack("k:do_epoll_wait c:epoll_wait WaitEventSetWait WaitLatch ProcSleep "
				"app+0x10 LockAcquireExtended XactLockTableWait heap_update main"));
	sleep_in(HOLDER, ETAP_WAIT_POLL, add_stack("c:epoll_wait WaitLatch pg_sleep main _start"),
		 200 * MS);
	story_wake(&story, HOLDER, SERVER);
	request = answer();
	verdict_is(request, "99% waiting for holder (5), which slept in pg_sleep");
	ck_assert_str_eq(printed(stacks_in_brief, request),
			 "waited in  WaitLatch < ProcSleep < XactLockTableWait < heap_update\n"
			 "holder (5) waited in  WaitLatch < pg_sleep < main\n");
	ck_assert(strstr(printed(stacks_in_full, request),
			 "server (4) waited for 200 ms in\n    do_epoll_wait  [kernel]\n"
			 "    epoll_wait\n    WaitEventSetWait  app.c:7\n"));
}

TEST(the_words_for_a_timeout_go_by_its_stack)
{
	static const struct {
		const char *stack, *deed, *brief;
	} cases[] = {
		{ "c:poll do_sleep retry", "in do_sleep", "do_sleep < retry" },
		{ "c:poll ProcSleep LockAcquire", "in ProcSleep (a guess)",
		  "ProcSleep < LockAcquire" },
		{ "c:poll is_asleep", "in is_asleep (a guess)", "is_asleep" },
		{ "c:poll waiter parking", "in waiter (a guess)", "waiter < parking" },
		{ "c:poll app+0x10 main", "on a timer (a guess)", "main" },
		{ "k:do_poll k:do_syscall_64 c:poll app+0x10", "on a timer (a guess)", "do_poll" },
		{ "c:poll app+0x10", "on a timer (a guess)", "poll < app+0x10" },
		{ "c:poll a\033[2J", "in a\\x1b[2J (a guess)", "a\\x1b[2J" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct why_request *request;
		char wanted[128];

		begin_with_stacks();
		ask();
		sleep_in(SERVER, ETAP_WAIT_POLL, add_stack(cases[i].stack), 200 * MS);
		request = answer();
		snprintf(wanted, sizeof(wanted), "99%% in server (4), which slept %s",
			 cases[i].deed);
		verdict_is(request, wanted);
		snprintf(wanted, sizeof(wanted), "waited in  %s\n", cases[i].brief);
		ck_assert_str_eq(printed(stacks_in_brief, request), wanted);
	}
}

TEST(a_run_shows_the_commonest_stack_of_its_hottest_function)
{
	const struct why_request *request;

	begin_with_stacks();
	ask();
	run_in(add_stack("parse serve"), 5);
	run_in(add_stack("c:memcpy render serve"), 4);
	run_in(add_stack("c:memcpy log serve"), 3);
	request = answer();
	verdict_is(request, "99% in server (4), which was on the CPU, hottest in memcpy");
	ck_assert_str_eq(printed(stacks_in_brief, request), "ran in  memcpy < render < serve\n");
}

TEST(one_sample_names_no_function)
{
	begin_with_stacks();
	ask();
	run_in(add_stack("parse serve"), 1);
	verdict_is(answer(), "99% in server (4), which was on the CPU");
}

TEST(a_stack_without_a_name_is_none)
{
	begin_with_stacks();
	ask();
	sleep_in(SERVER, ETAP_WAIT_SLEEP, 9999, 200 * MS);
	verdict_is(answer(), "99% in server (4), which slept on a timer");
}

/* No sleep borrows the stack of another, whichever of them lost theirs. */
TEST(each_stack_gets_the_time_of_its_own_sleeps)
{
	unsigned int seed = strtoul(getenv("ETAP_TEST_SEED") ?: "1", NULL, 10);

	for (int round = 0; round < 50; round++) {
		uint64_t planted[4] = { 0 }, found[4] = { 0 };
		const struct why_request *request;
		uint32_t stacks[4] = { 0 };

		begin_with_stacks();
		for (int i = 1; i < 4; i++)
			stacks[i] = add_stack((const char[]){ (char)('0' + i), 0 });
		ask();
		for (int sleeps = 1 + rand_r(&seed) % 30; sleeps--;) {
			const int which = rand_r(&seed) % 4;
			const uint64_t ms = 2UL * (1 + rand_r(&seed) % 100);

			sleep_in(SERVER, ETAP_WAIT_SLEEP, stacks[which], ms * MS);
			planted[which] += ms;
		}
		request = answer();
		for (uint32_t i = 0; i < request->nr_steps; i++) {
			const struct why_step *step = &request->steps[i];

			if (step->state == WHY_ON_TIMER)
				found[step->stack ? step->stack->frames[0].function[0] - '0' : 0] +=
					step->ns;
		}
		for (int i = 0; i < 4; i++)
			ck_assert_uint_eq(found[i] / MS, planted[i]);
	}
}
