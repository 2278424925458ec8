/* SPDX-License-Identifier: MIT */
/* Writes made-up recordings of threads that run, sleep and talk. Each thread has a CPU of its own. */
#ifndef TESTS_STORY_H
#define TESTS_STORY_H

#include <etap/cgroup.h>
#include <etap/hooks.h>
#include <etap/ipc.h>
#include <etap/stall.h>

#include "trace/loss.h"
#include "trace/writer.h"

#define STORY_CPUS 64
#define CLIENT_END 0
#define SERVER_END 1

struct story {
	struct trace_writer *writer;
	uint64_t now, records, last_message;
	uint64_t blind_from, blind_until; /* records in between are lost */
	uint64_t lost;
};

/* An event that stories opened from now on do not have, as older recordings do not. */
static unsigned int story_lacks;

static inline void story_open(struct story *story, int fd)
{
	static const unsigned int events[] = {
		ETAP_EV_IPC_SEND,      ETAP_EV_IPC_RECV,	ETAP_EV_IPC_ADOPT,
		ETAP_EV_TIMER_TIMEOUT, ETAP_EV_TIMER_DONE,	ETAP_EV_IRQ_ENTER,
		ETAP_EV_IRQ_EXIT,      ETAP_EV_LOCK_WAIT,	ETAP_EV_LOCK_WAITED,
		ETAP_EV_FUTEX_WAIT,    ETAP_EV_FUTEX_WAITED,	ETAP_EV_BLOCK_COMPLETE,
		ETAP_EV_MEM_FAULT,     ETAP_EV_QUOTA_STOP,	ETAP_EV_QUOTA_RESUME,
		ETAP_EV_STALL_THAW,    ETAP_EV_STALL_STEAL,	ETAP_EV_STALL_FILE_LOCK,
		ETAP_EV_STALL_RECLAIM, ETAP_EV_STALL_RECLAIMED, ETAP_EV_STALL_FILE_UNLOCK,
	};

	*story = (struct story){ .now = 1000000000 };
	trace_writer_open(&story->writer, fd, NULL);
	trace_writer_core_events(story->writer);
	for (size_t i = 0; i < sizeof(events) / sizeof(*events); i++)
		if (events[i] != story_lacks)
			trace_writer_builtin(story->writer, events[i]);
}

/* Each record takes a microsecond. */
static inline void story_add(struct story *story, uint32_t cpu, uint32_t thread, unsigned int id,
			     const void *data, size_t size)
{
	story->now += 1000;
	if (story->now >= story->blind_from && story->now < story->blind_until) {
		if (!story->lost++)
			trace_writer_add(story->writer, story->blind_from, 0, 0, ETAP_EV_LOST,
					 &(struct trace_wide_gap){ { 1, story->blind_until }, 1 },
					 sizeof(struct trace_wide_gap));
		return;
	}
	story->records++;
	trace_writer_add(story->writer, story->now, cpu % STORY_CPUS, thread, id, data, size);
}

#define STORY(story, thread, id, type, ...) \
	story_add(story, thread, thread, id, &(struct type){ __VA_ARGS__ }, sizeof(struct type))

/* A TCP connection to port 80, whose @far_end, unless that is -1, is on 192.0.2.9. */
static inline void story_connect_far(struct story *story, uint64_t channel, int far_end)
{
	struct etap_channel_name name = {
		.type = ETAP_CHANNEL_TCP,
		.ends = { { .flags = ETAP_END_CONNECTED },
			  { .flags = ETAP_END_ACCEPTED, .port = 80 } },
	};

	if (far_end >= 0) {
		name.ends[far_end].flags |= ETAP_END_REMOTE;
		memcpy(name.ends[far_end].address + 10, (uint8_t[]){ 255, 255, 192, 0, 2, 9 }, 6);
	}
	trace_writer_name(story->writer, &(struct trace_name){ .kind = ETAP_NAME_CHANNEL,
							       .key = channel,
							       .size = sizeof(name),
							       .data = &name });
}

static inline void story_connect(struct story *story, uint64_t channel)
{
	story_connect_far(story, channel, -1);
}

static inline void story_sleep(struct story *story, uint32_t thread, enum etap_wait wait)
{
	STORY(story, thread, ETAP_EV_SCHED_SWITCH, etap_ev_switch,
	      .prev_state = ETAP_STATE_SLEEPING, .wait = wait);
}

static inline void story_run(struct story *story, uint32_t thread)
{
	story_add(story, thread, 0, ETAP_EV_SCHED_SWITCH,
		  &(struct etap_ev_switch){ .next = thread }, sizeof(struct etap_ev_switch));
}

static inline void story_wake(struct story *story, uint32_t waker, uint32_t thread)
{
	STORY(story, waker, ETAP_EV_SCHED_WAKING, etap_ev_waking, .target = thread,
	      .last_cpu = thread % STORY_CPUS);
	story_run(story, thread);
}

/* A timer interrupts @bystander, which may be 0, and wakes @thread. */
static inline void story_ring(struct story *story, uint32_t bystander, uint32_t thread)
{
	STORY(story, bystander, ETAP_EV_TIMER_TIMEOUT, etap_ev_timeout, 0);
	STORY(story, bystander, ETAP_EV_SCHED_WAKING, etap_ev_waking, .target = thread,
	      .by = ETAP_BY_IRQ, .last_cpu = thread % STORY_CPUS);
	STORY(story, bystander, ETAP_EV_TIMER_DONE, etap_ev_timer_done, 0);
	story_run(story, thread);
}

static inline uint64_t story_send(struct story *story, uint32_t thread, uint64_t channel, int end)
{
	STORY(story, thread, ETAP_EV_IPC_SEND, etap_ev_message, .id = ++story->last_message,
	      .channel = channel, .bytes = 10, .end = end);
	return story->last_message;
}

static inline void story_read(struct story *story, uint32_t thread, uint64_t channel, int end,
			      uint64_t message)
{
	STORY(story, thread, ETAP_EV_IPC_RECV, etap_ev_message, .id = message, .channel = channel,
	      .bytes = 10, .end = end);
}

/* @from sends, and goes to sleep in poll(); @to, which slept, wakes up and reads. */
static inline void story_pass(struct story *story, uint32_t from, uint32_t to, uint64_t channel,
			      int end)
{
	uint64_t message = story_send(story, from, channel, end);

	story_wake(story, from, to);
	story_sleep(story, from, ETAP_WAIT_POLL);
	story_read(story, to, channel, !end, message);
}

#endif
