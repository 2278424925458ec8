// SPDX-License-Identifier: MIT
/* The core events' definitions, for streams that no module describes. */
#include "trace/internal.h"

#define FIELD(payload, member, field_type, ...)                                                \
	{                                                                                      \
		.name = #member, .offset = offsetof(struct payload, member),                   \
		.size = sizeof(((struct payload *)0)->member), .type = ETAP_TYPE_##field_type, \
		__VA_ARGS__                                                                    \
	}
#define THREAD(payload, member) FIELD(payload, member, UNSIGNED, .format = ETAP_FORMAT_THREAD)
#define BOOL(payload, member) FIELD(payload, member, UNSIGNED, .format = ETAP_FORMAT_BOOL)
#define ENUM(payload, member, texts) \
	FIELD(payload, member, UNSIGNED, .format = ETAP_FORMAT_ENUM, .labels = texts)

#define EVENT(number, text, payload, list)                                        \
	{                                                                         \
		.id = number, .name = text, .fixed_size = sizeof(struct payload), \
		.nfields = sizeof(list) / sizeof(list[0]), .fields = list         \
	}

static const struct trace_field lost_fields[] = {
	FIELD(etap_ev_lost, count, UNSIGNED),
	FIELD(etap_ev_lost, until, UNSIGNED),
};

static const struct trace_field corrupt_fields[] = {
	FIELD(etap_ev_corrupt, bytes, UNSIGNED),
};

static const struct trace_field switch_fields[] = {
	ENUM(etap_ev_switch, prev_state, "runnable,sleeping,blocked,iowait,idle,stopped,dead"),
	FIELD(etap_ev_switch, prev_prio, UNSIGNED),
	THREAD(etap_ev_switch, next),
	FIELD(etap_ev_switch, next_prio, UNSIGNED),
	ENUM(etap_ev_switch, wait, "other,poll,sleep"),
};

static const struct trace_field waking_fields[] = {
	THREAD(etap_ev_waking, target),
	ENUM(etap_ev_waking, by, "task,irq,softirq"),
	FIELD(etap_ev_waking, prio, UNSIGNED),
	FIELD(etap_ev_waking, last_cpu, UNSIGNED),
};

static const struct trace_field fork_fields[] = {
	THREAD(etap_ev_fork, child),
	BOOL(etap_ev_fork, thread),
};

static const struct trace_field exec_fields[] = {
	FIELD(etap_ev_exec, path, STRING),
	THREAD(etap_ev_exec, old),
};

static const struct trace_field exit_fields[] = {
	FIELD(etap_ev_exit, status, UNSIGNED),
	FIELD(etap_ev_exit, signal, UNSIGNED),
	BOOL(etap_ev_exit, last),
};

static const struct trace_field rename_fields[] = {
	THREAD(etap_ev_rename, target),
	FIELD(etap_ev_rename, name, CHARS),
};

static const struct trace_field probe_fields[] = {
	FIELD(etap_ev_probe, id, SIGNED),
	FIELD(etap_ev_probe, data, BYTES),
};

const struct trace_event trace_core_events[] = {
	EVENT(ETAP_EV_LOST, "etap.lost", etap_ev_lost, lost_fields),
	EVENT(ETAP_EV_CORRUPT, "etap.corrupt", etap_ev_corrupt, corrupt_fields),
	EVENT(ETAP_EV_SCHED_SWITCH, "sched.switch", etap_ev_switch, switch_fields),
	EVENT(ETAP_EV_SCHED_WAKING, "sched.waking", etap_ev_waking, waking_fields),
	EVENT(ETAP_EV_TASK_FORK, "task.fork", etap_ev_fork, fork_fields),
	EVENT(ETAP_EV_TASK_EXEC, "task.exec", etap_ev_exec, exec_fields),
	EVENT(ETAP_EV_TASK_EXIT, "task.exit", etap_ev_exit, exit_fields),
	EVENT(ETAP_EV_TASK_RENAME, "task.rename", etap_ev_rename, rename_fields),
	EVENT(ETAP_EV_USER_PROBE, "user.probe", etap_ev_probe, probe_fields),
	{ 0 },
};
