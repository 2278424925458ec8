// SPDX-License-Identifier: MIT
/* Defines the module's events in a trace whose producer is BPF, and turns them on by pattern. */
#include <errno.h>
#include <sys/syscall.h>

#include <etap/pattern.h>
#include <etap/position.h>

#include "bpf/hooks/wire.h"
#include "trace/catalog.h"
#include "trace/pair/pair.h"
#include "trace/producers/frequent/internal.h"

static const struct named_call {
	const char *name;
	unsigned int number;
	bool compat;
} named_calls[] = {
#define NATIVE(name, number) { #name, number, false },
#define COMPAT(name, number) { #name, number, true },
#include "syscall_names.h"
};

static bool is_call(unsigned int id)
{
	return id >= ETAP_EV_FIRST_SYSCALL && id <= ETAP_EV_LAST_SYSCALL;
}

static bool is_ours(unsigned int id)
{
	return (id > ETAP_EV_CORRUPT && id < HOOK_FIRST_EVENT) || is_call(id) ||
	       id == ETAP_EV_USER_PROBE;
}

/* Gives the ids whose programs make @id's records, and how many they are. */
static unsigned int makers_of(unsigned int id, unsigned int makers[2])
{
	if (pair_makes(id) || id == ETAP_EV_IPC_LOST) {
		makers[0] = ETAP_EV_POSITION_SEND;
		makers[1] = ETAP_EV_POSITION_READ;
		return 2;
	}
	makers[0] = is_call(id) ? PART_SYSCALLS : id;
	return 1;
}

static void set_state(struct trace *trace, unsigned int id, bool on, bool available,
		      enum trace_obstacle obstacle)
{
	struct event_entry *entry = trace->by_id[id];

	entry->event.on = on;
	entry->event.unavailable = !available;
	entry->event.obstacle = available ? TRACE_NO_HOOK : obstacle;
	trace_classify(trace, entry);
}

int frequent_define_events(struct trace *trace, const struct hook_programs *programs)
{
	for (unsigned int id = ETAP_EV_LOST; id <= ETAP_EV_USER_PROBE; id++) {
		const bool is_new = (is_ours(id) || id == ETAP_EV_LOST) && !trace->by_id[id];
		const int result = is_new ? trace_define_builtin(trace, id) : -ENOENT;
		unsigned int makers[2];

		if (result < 0 && result != -ENOENT)
			return result;
		if (result < 0 || id == ETAP_EV_LOST)
			continue;
		makers_of(id, makers);
		set_state(trace, id, false, hook_programs_serve(programs, makers[0]),
			  TRACE_NEEDS_MODULE);
	}
	return 0;
}

static unsigned int native_id(const char *name)
{
	for (size_t i = 0; i < sizeof(named_calls) / sizeof(*named_calls); i++)
		if (!named_calls[i].compat && !strcmp(named_calls[i].name, name))
			return ETAP_EV_FIRST_SYSCALL + named_calls[i].number;
	return 0;
}

/* The list has the native calls first. */
int frequent_define_calls(struct trace *trace, struct frequent_shared *shared)
{
	unsigned int next_compat_only = ETAP_EV_FIRST_COMPAT_ONLY;

	for (size_t i = 0; i < sizeof(named_calls) / sizeof(*named_calls); i++) {
		const struct named_call *call = &named_calls[i];
		const unsigned int id = call->compat ? native_id(call->name) ?: next_compat_only++ :
						       ETAP_EV_FIRST_SYSCALL + call->number;
		int result;

		if (call->number >= ETAP_CALL_NUMBERS || !is_call(id))
			continue;
		if (call->compat && shared)
			shared->compat_calls[call->number] = id;
		if (trace->by_id[id])
			continue;
		result = trace_define_syscall(trace, id, call->name);
		if (result < 0)
			return result;
		set_state(trace, id, false, true, TRACE_NO_HOOK);
	}
	return 0;
}

static bool is_asked_for(const struct trace_event *event, const char *pattern)
{
	return is_ours(event->id) && etap_pattern_matches(pattern, event->def);
}

void frequent_expect_events(struct frequent *frequent, struct trace *trace, const char *pattern)
{
	for (unsigned int i = 0; i < trace->nr_events; i++) {
		const struct trace_event *event = &trace->events[i]->event;
		unsigned int makers[2];

		if (!is_asked_for(event, pattern))
			continue;
		for (unsigned int count = makers_of(event->id, makers); count--;)
			frequent_expect(frequent, makers[count]);
	}
}

static bool turn_on(struct frequent *frequent, struct trace *trace, unsigned int id)
{
	enum trace_obstacle obstacle = TRACE_NEEDS_MODULE;
	unsigned int makers[2], count = makers_of(id, makers);
	bool attached = hook_programs_serve(frequent->programs, makers[0]);

	for (unsigned int i = 0; i < count && attached; i++) {
		attached = frequent_turn_on(frequent, makers[i], &obstacle);
		if (is_ours(makers[i]))
			set_state(trace, makers[i], true, attached, obstacle);
	}
	frequent->shared->on[id] = attached;
	set_state(trace, id, true, attached, obstacle);
	return attached;
}

int frequent_enable_events(struct frequent *frequent, struct trace *trace, const char *pattern)
{
	bool matched = false, attached = false;

	frequent_expect_events(frequent, trace, pattern);
	for (unsigned int i = 0; i < trace->nr_events; i++) {
		const struct trace_event *event = &trace->events[i]->event;

		if (!is_asked_for(event, pattern))
			continue;
		matched = true;
		attached |= turn_on(frequent, trace, event->id);
	}
	pair_turn_on(trace);
	if (!matched)
		return -ENOENT;
	return attached ? 0 : -EOPNOTSUPP;
}
