// SPDX-License-Identifier: MIT
/* Follows each call of a probed function from its start to its return. */
#include <stdlib.h>

#include "util/cli.h"
#include "util/out.h"
#include "util/xtable.h"
#include "capture/uprobes/hits.h"

/* Calls that never return, as after longjmp(), are forgotten when there are this many. */
#define MAX_OPEN_CALLS 1000000
/* Above these bits, arm64 may have signed a return address. */
#define ADDRESS_MASK ((1ULL << 48) - 1)

struct call {
	uint64_t time;
	unsigned int copy;
	bool restarting; /* the next start that has its key is its own */
	bool away; /* it has made a tail call, and will be seen when it is back in its caller */
};

static uint64_t key_of(const struct hit *hit, uint64_t sp, uint64_t return_address)
{
	const uint64_t *values = (const uint64_t *)hit->raw->values;
	/* Not the thread: a coroutine may go on in another. */
	const uint64_t call[] = { (uintptr_t)hit->probe, hit->raw->pid, values[PROBE_GOROUTINE],
				  values[PROBE_STACK_TOP] - sp, return_address & ADDRESS_MASK };

	return intern_hash(call, sizeof(call));
}

/* Turns an address of the running program into one of the probe's file. */
static uint64_t in_file(const struct hit *hit, enum probe_value value)
{
	return hit->raw->values[value] - hit->raw->values[PROBE_IP] + hit->site->address;
}

/* The function's own start has called the part that was split off, so the call was seen already. */
static bool continues_a_call(const struct hit *hit)
{
	const struct probe *probe = hit->probe;

	for (size_t i = 0; probe->copies[hit->site->copy].is_part && i < probe->nr_copies; i++)
		if (!probe->copies[i].is_part &&
		    range_has(probe->copies[i].code, in_file(hit, PROBE_RETURN_ADDRESS) - 1))
			return true;
	return false;
}

static bool leaves_probed_code(const struct hit *hit)
{
	if (hit->site->roles & SITE_TAIL_CALL)
		return true;
	if (!(hit->site->roles & SITE_INDIRECT))
		return false;
	for (size_t i = 0; hit->raw->is_known[PROBE_JUMP_TARGET] && i < hit->probe->nr_covered; i++)
		if (range_has(hit->probe->covered[i], in_file(hit, PROBE_JUMP_TARGET)))
			return false;
	return true;
}

static bool will_be_seen_in_caller(const struct hit *hit)
{
	for (size_t i = 0; i < hit->probe->nr_sites; i++)
		if (hit->probe->sites[i].roles & SITE_RESUME &&
		    hit->probe->sites[i].address == in_file(hit, PROBE_RETURN_ADDRESS))
			return true;
	return false;
}

static int begin(struct probe_calls *calls, const struct hit *hit, uint64_t key)
{
	struct call *call = map_get(&calls->open, key);

	if (call && call->restarting) {
		call->restarting = false;
		return 0;
	}
	if (continues_a_call(hit))
		return 0;
	if (hit->probe->nr_sites > hit->probe->nr_copies || hit->probe->returns) {
		if (calls->open.count == MAX_OPEN_CALLS)
			probe_calls_forget(calls);
		call = xmap_ensure(&calls->open, key, sizeof(*call));
		*call = (struct call){ .time = hit->raw->time, .copy = hit->site->copy };
	}
	calls->unreturned[hit->probe - calls->probes->all] += hit->probe->returns;
	return probe_events_call(calls->events, hit);
}

static int end(struct probe_calls *calls, const struct hit *hit, uint64_t key, bool tail_call)
{
	struct call *call = map_take(&calls->open, key);
	int error = 0;

	if (call && hit->probe->returns) {
		calls->unreturned[hit->probe - calls->probes->all]--;
		error = probe_events_return(calls->events, hit, call->copy,
					    hit->raw->time - call->time, tail_call);
	}
	free(call);
	return error;
}

static int resume(struct probe_calls *calls, const struct hit *hit)
{
	const uint64_t key = key_of(hit, hit->raw->values[PROBE_SP] - hit->probe->popped,
				    hit->raw->values[PROBE_IP]);
	const struct call *call = map_get(&calls->open, key);

	return call && call->away ? end(calls, hit, key, false) : 0;
}

/* Code that other functions run too says nothing unless a call of the probed one is open. */
static bool is_surely_own_return(const struct hit *hit)
{
	return hit->site->copy < hit->probe->nr_copies &&
	       !hit->probe->copies[hit->site->copy].is_part;
}

int probe_calls_feed(struct probe_calls *calls, const struct hit *hit)
{
	const uint64_t *values = (const uint64_t *)hit->raw->values;
	const unsigned int roles = hit->site->roles;
	const uint64_t key = key_of(hit, values[PROBE_SP], values[PROBE_RETURN_ADDRESS]);
	struct call *call;
	int error = 0;

	if (hit->probe->usdt)
		return probe_events_call(calls->events, hit);
	if (roles & SITE_RESUME)
		error = resume(calls, hit);
	if (!error && roles & SITE_CALL)
		error = begin(calls, hit, key);
	if (error)
		return error;
	call = map_get(&calls->open, key);
	if (call && roles & SITE_RESTART)
		call->restarting = true;
	if (call && leaves_probed_code(hit)) {
		call->away = true;
		return will_be_seen_in_caller(hit) ? 0 : end(calls, hit, key, true);
	}
	if (!(roles & SITE_RETURN))
		return 0;
	if (!call && hit->probe->returns && is_surely_own_return(hit))
		return probe_events_return(calls->events, hit, hit->site->copy, 0, false);
	return end(calls, hit, key, false);
}

void probe_calls_forget(struct probe_calls *calls)
{
	map_free_with(&calls->open, free);
}

void probe_calls_explain(const struct probe_calls *calls)
{
	for (size_t i = 0; i < calls->probes->count; i++) {
		if (calls->unreturned[i])
			cli_note(
				"calls of %s without a recorded return: %s (in any process; still running, or left by an exception, longjmp or exit)",
				calls->probes->all[i].name, COUNT(calls->unreturned[i]));
	}
}
