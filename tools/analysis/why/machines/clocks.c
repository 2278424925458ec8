// SPDX-License-Identifier: MIT
/*
 * Compares the machines' clocks, as NTP would, by the joined call that spent least time on the wire.
 * No latency depends on this. It orders requests, and tells datagrams and lost packets apart.
 */
#include <stdlib.h>

#include "analysis/why/machines/model.h"

/* Clocks that no join has compared are at best this close. */
#define NTP_ERROR ((int64_t)NS_PER_MS)
/* Quartz drifts by less than one part in this many. */
#define DRIFT_SHARE 5000

/* The best comparison of two machines. The first two members are its key. */
struct comparison {
	uint32_t client, server;
	uint64_t wire;
	int64_t ahead; /* the server's clock, of the client's */
	int64_t time; /* by the client's */
};

static struct comparison **comparison_at(const struct machines *machines, uint32_t id)
{
	return (struct comparison **)intern_value(&machines->clock_pairs, id);
}

void machines_compare_clocks(struct machines *machines, const struct side *call,
			     const struct side *served, uint64_t wire)
{
	const struct comparison now = {
		.client = call->machine,
		.server = served->machine,
		.wire = wire,
		.ahead =
			(int64_t)(served->crossing.answered - (call->crossing.answered - wire / 2)),
		.time = (int64_t)call->crossing.answered,
	};
	struct comparison **best = comparison_at(
		machines, xintern(&machines->clock_pairs, &now, offsetof(struct comparison, wire)));

	if (!*best)
		*best = memcpy(xmalloc(sizeof(now)), &now, sizeof(now));
	else if (wire < (*best)->wire)
		**best = now;
}

/* Returns whether one of the two has joined the other's group. */
static bool spread(struct machines *machines, const struct comparison *comparison)
{
	struct machine *client = &machines->all[comparison->client];
	struct machine *server = &machines->all[comparison->server];
	const bool server_leads = server->group < client->group;
	struct machine *known = server_leads ? server : client,
		       *other = server_leads ? client : server;

	if (client->group == server->group)
		return false;
	other->group = known->group;
	other->ahead = (int64_t)((uint64_t)known->ahead +
				 (uint64_t)(server_leads ? -comparison->ahead : comparison->ahead));
	/* Only damaged input has clocks that are decades apart. */
	other->ahead %= INT64_MAX / 8;
	other->compared_at = comparison->time - client->ahead;
	other->error = known->error + (int64_t)earlier(comparison->wire, NS_PER_S) / 2;
	return true;
}

void machines_set_clocks(struct machines *machines)
{
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t id = 1; id <= machines->clock_pairs.count; id++)
			changed |= spread(machines, *comparison_at(machines, id));
	}
	for (uint32_t id = 1; id <= machines->clock_pairs.count; id++)
		free(*comparison_at(machines, id));
	intern_free(&machines->clock_pairs);
}

static int64_t error_at(const struct machine *machine, int64_t time)
{
	return machine->compared_at ? machine->error + llabs(time / DRIFT_SHARE -
							     machine->compared_at / DRIFT_SHARE) :
				      0;
}

int64_t machines_way_there(const struct machines *machines, const struct side *call,
			   const struct side *served, int64_t *error)
{
	const int64_t sent = side_time(machines, call);

	*error = error_at(&machines->all[call->machine], sent) +
		 error_at(&machines->all[served->machine], sent);
	if (!have_one_clock(machines, call, served))
		*error += NTP_ERROR;
	return side_time(machines, served) - sent;
}

bool machines_clock(const struct machines *machines, unsigned int machine, int64_t *ahead)
{
	*ahead = machines->all[machine].ahead;
	return !machines->all[machine].group;
}
