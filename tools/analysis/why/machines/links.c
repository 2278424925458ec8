// SPDX-License-Identifier: MIT
/* Adds up the calls from each machine to each address, and learns whose the addresses are. */
#include <stdlib.h>

#include "analysis/why/machines/model.h"

/* An address that several machines have answered at, as a load balancer's. */
#define MANY_MACHINES UINT64_MAX

/* Both are compared as bytes: they have no padding. */
struct address_key {
	uint64_t machine;
	const char *name;
};

struct link_key {
	const char *client, *server, *name;
};

void machines_note_address(struct machines *machines, const struct side *call,
			   const struct kept *served)
{
	const struct address_key key = { call->machine, call->name };
	uint64_t *known = intern_value(&machines->addresses,
				       xintern(&machines->addresses, &key, sizeof(key)));
	const uint64_t server = served->side.machine + 1;

	*known = !*known || *known == server ? server : MANY_MACHINES;
}

const char *machines_host_called(const struct machines *machines, const struct side *call,
				 bool *guess)
{
	const struct machine *other_end = machines_at_other_end(machines, call);
	const struct address_key key = { call->machine, call->name };
	const uint32_t id = intern_find(&machines->addresses, &key, sizeof(key));
	const uint64_t server = id ? *intern_value(&machines->addresses, id) : MANY_MACHINES;

	*guess = !other_end;
	if (other_end)
		return other_end->host;
	return server == MANY_MACHINES ? NULL : machines->all[server - 1].host;
}

static struct machines_link *link_of(struct machines *machines, const struct kept *call,
				     const char *server)
{
	const struct link_key key = { machines->all[call->side.machine].host, server,
				      call->side.name };
	const uint32_t id = xintern(&machines->link_keys, &key, sizeof(key));

	if (id > machines->nr_links) {
		GROW(machines->links, machines->links_capacity, id);
		machines->links[machines->nr_links++] =
			(struct machines_link){ .client = key.client,
						.server = server,
						.name = key.name,
						.address = call->peer };
	}
	return &machines->links[id - 1];
}

void machines_count_call(struct machines *machines, const struct kept *call)
{
	const struct match match = machines_match(machines, &call->side);
	struct machines_link *link;
	struct passage passage;
	bool guess;

	link = link_of(machines, call,
		       match.served ? machines->all[match.served->side.machine].host :
				      machines_host_called(machines, &call->side, &guess));
	link->calls++;
	link->waited += call->entry.latency;
	if (!match.served)
		return;
	machines_lay_out(machines, &call->side, match.served, &passage);
	link->joined++;
	link->guessed += match.guess;
	link->resent += !!passage.lost;
	link->resent_ns += passage.lost;
	if (passage.has_wire)
		histogram_add(&link->wire, passage.wire);
}

static int longest_wait_first(const void *left, const void *right)
{
	const struct machines_link *a = left, *b = right;

	if (a->waited != b->waited)
		return a->waited > b->waited ? -1 : 1;
	return strcmp(a->client, b->client)	?:
		       strcmp(a->name, b->name) ?:
						  strcmp(a->server ?: "", b->server ?: "");
}

void machines_sort_links(struct machines *machines)
{
	intern_free(&machines->link_keys);
	if (machines->nr_links)
		qsort(machines->links, machines->nr_links, sizeof(*machines->links),
		      longest_wait_first);
}

const struct machines_link *machines_links(const struct machines *machines, size_t *count)
{
	*count = machines->nr_links;
	return machines->links;
}
