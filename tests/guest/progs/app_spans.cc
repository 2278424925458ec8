// SPDX-License-Identifier: MIT
/*
 * Spans with fields, with handles and in coroutines, and names made at run time. It prints the clock
 * before and after each edge of a coroutine's span.
 * Build: -std=c++20
 */
#include <coroutine>
#include <cstdio>
#include <ctime>
#include <string>
#include <string_view>
#include <thread>
#include <unistd.h>
#include <vector>

#include <etap.h>

struct task {
	struct promise_type {
		task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_never initial_suspend()
		{
			return {};
		}
		std::suspend_never final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<promise_type> handle;
};

static long long now()
{
	timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static task coroutine(int id)
{
	const long long before_begin = now();
	long long after_begin, before_end;

	{
		ETAP_SCOPE("coroutine");
		ETAP_EVENT("began", ETAP_I64("id", id));
		ETAP_NAMED_SCOPE(std::string("step"), ETAP_I64("id", id));
		after_begin = now();
		co_await std::suspend_always{};
		before_end = now();
	}
	printf("%d %lld %lld\n", id, before_end - after_begin, now() - before_begin);
}

static void coroutines()
{
	const task first = coroutine(1);
	usleep(100000);
	const task second = coroutine(2);
	usleep(50000);
	first.handle.resume();
	usleep(250000);
	second.handle.resume();
	const task third = coroutine(3);
	std::thread([&] { third.handle.resume(); }).join();
}

static void fields()
{
	const std::string_view line = "GET /index.html";
	ETAP_SCOPE("job", ETAP_U64("id", 77), ETAP_STR("verb", line.substr(0, 3)));

	ETAP_BEGIN("query", ETAP_STR("table", std::string(40, 't')));
	ETAP_END("query", ETAP_I64("rows", -3), ETAP_BOOL("cached", 2));
	ETAP_BEGIN("big", ETAP_STR("text", std::string(5000, 'x')));
	ETAP_END("big");
	ETAP_NAMED_SCOPE(line.substr(4, 6), ETAP_F64("depth", 0.5));
	ETAP_NAMED_COUNTER(std::string("depth of ") + "queue", 4);
}

static void handed_over()
{
	etap_handle_t span;

	ETAP_START(span, "parcel", ETAP_U64("id", 5));
	ETAP_RESUME(span);
	ETAP_EVENT("packed");
	ETAP_SUSPEND(span);
	ETAP_EVENT("other work");
	std::thread([&] {
		ETAP_RESUME(span);
		ETAP_EVENT("delivered");
		ETAP_FINISH_WITH(span, "parcel", ETAP_STR("to", "door"));
	}).join();
	ETAP_START(span, "forgotten");
	ETAP_FINISH(~0ULL);
	ETAP_FINISH(1ULL << 32 | 1);
}

static void many_names()
{
	std::vector<std::thread> threads;

	for (int i = 0; i < 2; i++)
		threads.emplace_back([] {
			for (int n = 0; n < ETAP_MAX_NAMES + 10; n++)
				ETAP_NAMED_EVENT("name " + std::to_string(n), ETAP_I64("n", n));
		});
	for (std::thread &thread : threads)
		thread.join();
}

int main(int argc, char **)
{
	if (argc > 1) {
		many_names();
		return 0;
	}
	coroutines();
	fields();
	handed_over();
	return 0;
}
