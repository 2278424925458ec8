// SPDX-License-Identifier: GPL-2.0 OR MIT
/* syscall.NAME: an event for each system call that the kernel's headers name, in either width. */
#include <linux/compat.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <trace/events/syscalls.h>

#include <asm/syscall.h>

#include "parts.h"

struct named_call {
	const char *name;
	u32 nr;
	bool compat;
};

static const struct named_call named_calls[] = {
#define NATIVE(name, nr) { #name, nr, false },
#define COMPAT(name, nr) { #name, nr, true },
#include "syscall_names.h"
};

static u16 event_of[2][ETAP_CALL_NUMBERS]; /* by width and number; 0 for none */
static struct etap_event *events;
static u64 attached;

static void report(const struct etap_open_call *call, long ret, u64 ns)
{
	struct etap_ev_syscall payload = { .ret = ret, .ns = ns, .compat = call->compat };
	size_t i;

	etap_total(call->event, ns);
	if (!etap_wanted(call->event))
		return;
	for (i = 0; i < ARRAY_SIZE(payload.args); i++)
		payload.args[i] = call->compat ? (u32)call->args[i] : call->args[i];
	etap_emit(call->event, &payload, sizeof(payload));
}

static void begin(struct pt_regs *regs, u16 event, bool compat)
{
	struct etap_hook_state *state = etap_hook_state(current);

	if (!state) {
		etap_missed(event, 1);
		return;
	}
	syscall_get_arguments(current, regs, state->call.args);
	state->call.event = event;
	state->call.compat = compat;
	if (event == ETAP_EV_FIRST_SYSCALL + __NR_exit ||
	    event == ETAP_EV_FIRST_SYSCALL + __NR_exit_group)
		report(&state->call, 0, 0);
	else
		state->call.since = etap_now();
}

static void on_enter(void *unused, struct pt_regs *regs, long nr)
{
	const bool compat = in_compat_syscall();
	u16 event;

	if ((unsigned long)nr >= ETAP_CALL_NUMBERS)
		return;
	event = event_of[compat][array_index_nospec(nr, ETAP_CALL_NUMBERS)];
	if (etap_on(event))
		begin(regs, event, compat);
}

static void on_return(void *unused, struct pt_regs *regs, long ret)
{
	struct etap_hook_state *state = etap_hook_state(current);

	if (state && state->call.since >= attached) {
		/* A 32-bit result is an error or else has no sign: it may be an address. */
		if (state->call.compat)
			ret = (u32)ret >= (u32)-MAX_ERRNO ? (long)(s32)ret : (long)(u32)ret;
		report(&state->call, ret, etap_elapsed(state->call.since));
		state->call.since = 0;
	}
}

static int prepare(void)
{
	attached = etap_now();
	return 0;
}

static struct etap_hook entries = { ETAP_SYSCALL_TRACEPOINT(sys_enter, on_enter) };
static struct etap_hook returns = { ETAP_SYSCALL_TRACEPOINT(sys_exit, on_return) };
static struct etap_hook calls = { .prepare = prepare, .parts = ETAP_HOOKS(&returns, &entries) };

static const struct etap_event model = { .hooks = ETAP_HOOKS(&calls) };

static u16 id_by_name(const char *name, size_t count)
{
	while (count--)
		if (!strcmp(events[count].name, name))
			return events[count].id;
	return 0;
}

/* The list has the native calls first. */
int etap_syscall_init(void)
{
	u16 next_compat_only = ETAP_EV_FIRST_COMPAT_ONLY;
	const struct named_call *call;
	size_t count = 0;

	events = kvcalloc(ARRAY_SIZE(named_calls), sizeof(*events), GFP_KERNEL);
	if (!events)
		return -ENOMEM;
	for (call = named_calls; call < named_calls + ARRAY_SIZE(named_calls); call++) {
		u16 id = call->compat ? id_by_name(call->name, count) : 0;

		if (call->nr >= ETAP_CALL_NUMBERS || event_of[call->compat][call->nr])
			continue;
		if (!id) {
			id = call->compat ? next_compat_only++ : ETAP_EV_FIRST_SYSCALL + call->nr;
			if (id > ETAP_EV_LAST_SYSCALL)
				continue;
			events[count] = model;
			events[count].id = id;
			events[count++].name = call->name;
		}
		event_of[call->compat][call->nr] = id;
	}
	return etap_events_register(events, count);
}

void etap_syscall_exit(void)
{
	kvfree(events);
}
