/* SPDX-License-Identifier: MIT */
/* Threads as the viewers of Linux traces expect them: by a 32-bit id, with the kernel's states. */
#ifndef ETAP_EXPORT_IDS_H
#define ETAP_EXPORT_IDS_H

#include "trace/record.h"

/* Above any real pid: a task with no id in the recorder's namespace gets this plus its key. */
#define EXPORT_FOREIGN 1000000000U
/* Stand-ins on a CPU, for the threads that --pid left out and for the time that was lost. */
#define EXPORT_OTHERS (EXPORT_FOREIGN - 1)
#define EXPORT_GAP (EXPORT_FOREIGN - 2)

static inline uint32_t export_tid(const struct trace_task *task)
{
	if (task->tid || !task->key)
		return task->tid;
	return EXPORT_FOREIGN + task->key % EXPORT_FOREIGN;
}

static inline uint32_t export_pid(const struct trace_task *task)
{
	if (task->pid || !task->key)
		return task->pid;
	return EXPORT_FOREIGN + (task->process ?: task->key) % EXPORT_FOREIGN;
}

/* prev_state as the sched_switch tracepoint has reported it since Linux 4.14. */
static inline uint32_t export_state(uint8_t state)
{
	static const uint8_t bits[] = {
		[ETAP_STATE_SLEEPING] = 0x1, [ETAP_STATE_BLOCKED] = 0x2, [ETAP_STATE_IOWAIT] = 0x2,
		[ETAP_STATE_IDLE] = 0x80,    [ETAP_STATE_STOPPED] = 0x4, [ETAP_STATE_DEAD] = 0x10,
	};

	return state < sizeof(bits) ? bits[state] : 0x1;
}

static inline int export_prio(uint8_t prio)
{
	return prio == UINT8_MAX ? -1 : prio;
}

#endif
