/* SPDX-License-Identifier: MIT */
/* For stories in which the client asks the server once, and something holds that up. */
#ifndef TESTS_ONE_REQUEST_H
#define TESTS_ONE_REQUEST_H

#include "explained.h"

/* More threads of the server's process. */
enum {
	WORKER = THREADS,
	SECOND,
	THIRD,
};

#define MUTEX ((struct etap_ev_futex){ .address = 0x1000, .value = 2 })
#define CONDITION ((struct etap_ev_futex){ .address = 0x2000, .timed = true, .bitset = true })

static inline void sibling(uint32_t thread, const char *name)
{
	trace_writer_thread(story.writer, SERVER, thread, name);
	story_run(&story, thread);
}

static inline void ask(void)
{
	story_pass(&story, CLIENT, SERVER, CLIENT, CLIENT_END);
}

static inline const struct why_request *answer(void)
{
	story_pass(&story, SERVER, CLIENT, CLIENT, SERVER_END);
	explain();
	return slowest_of(CLIENT);
}

static inline void park(uint32_t thread, struct etap_ev_futex futex)
{
	story_add(&story, thread, thread, ETAP_EV_FUTEX_WAIT, &futex, sizeof(futex));
	story_sleep(&story, thread, ETAP_WAIT_OTHER);
}

static inline void unpark(uint32_t waker, uint32_t thread)
{
	if (waker)
		story_wake(&story, waker, thread);
	else
		story_ring(&story, 0, thread);
	STORY(&story, thread, ETAP_EV_FUTEX_WAITED, etap_ev_futex, .waker = waker);
}

static inline void leave_as(uint32_t thread, enum etap_thread_state state, enum etap_wait wait)
{
	STORY(&story, thread, ETAP_EV_SCHED_SWITCH, etap_ev_switch, .prev_state = state,
	      .wait = wait);
}

#endif
