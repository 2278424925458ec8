// SPDX-License-Identifier: MIT
/* Finds a call among the requests that other machines have served. */
#include <stdlib.h>

#include "analysis/why/machines/model.h"

/* How many requests that look alike are compared with one call. */
#define REACH 64

static int compare(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int by_place_in_stream(const struct why_exchange_id *a, const struct why_exchange_id *b)
{
	return compare(a->connection, b->connection) ?:
		       compare(a->end, b->end)	     ?:
						       compare(b->behind, a->behind);
}

/* NAT may change a client's port, but leaves the size, the query's id and as a rule the server's port. */
static int by_look(const struct why_exchange_id *a, const struct why_exchange_id *b)
{
	return compare(a->end, b->end)		     ?:
		       compare(a->stream, b->stream) ?:
		       compare((uint16_t)a->connection, (uint16_t)b->connection);
}

static int in_order(const struct machines *machines, const struct side *a, const struct side *b)
{
	const int64_t times[] = { side_time(machines, a), side_time(machines, b) };

	if (!a->crossing.datagram)
		return by_place_in_stream(&a->crossing.id, &b->crossing.id);
	return by_look(&a->crossing.id, &b->crossing.id) ?:
		       (times[0] > times[1]) - (times[0] < times[1]);
}

static int kept_in_order(const void *left, const void *right, void *machines)
{
	const struct kept *a = *(struct kept *const *)left, *b = *(struct kept *const *)right;

	return in_order(machines, &a->side, &b->side) ?: compare(a->entry.number, b->entry.number);
}

static struct kept **served(struct machines *machines, bool datagrams, size_t *count)
{
	struct kept **list = NULL;
	size_t capacity = 0;

	*count = 0;
	for (size_t i = 0; i < machines->nr_kept; i++) {
		const struct why_crossing *crossing = &machines->kept[i]->side.crossing;

		if (crossing->id.connection && crossing->serves &&
		    crossing->datagram == datagrams) {
			GROW(list, capacity, *count + 1);
			list[(*count)++] = machines->kept[i];
		}
	}
	if (*count)
		qsort_r(list, *count, sizeof(struct kept *), kept_in_order, machines);
	return list;
}

static void index_streams(struct machines *machines)
{
	machines->streams = served(machines, false, &machines->nr_streams);
	for (size_t i = 0; i < machines->nr_streams; i++) {
		struct kept *kept = machines->streams[i],
			    *before = i ? machines->streams[i - 1] : NULL;
		const struct why_exchange_id id = why_shared_id(&kept->side.crossing);
		struct intern *table = &machines->by_stream;

		if (id.stream)
			*(struct kept **)intern_value(table, xintern(table, &id, sizeof(id))) =
				kept;
		if (before && before->side.crossing.id.connection == id.connection &&
		    before->side.machine == kept->side.machine)
			kept->before = before;
	}
}

void machines_index(struct machines *machines)
{
	if (!machines->streams)
		index_streams(machines);
	free(machines->datagrams);
	machines->datagrams = served(machines, true, &machines->nr_datagrams);
}

/* The index of the first in @list that is not before @side. */
static size_t first_from(const struct machines *machines, struct kept *const *list, size_t count,
			 const struct side *side)
{
	size_t low = 0;

	while (low < count) {
		const size_t middle = low + (count - low) / 2;

		if (in_order(machines, &list[middle]->side, side) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Equal texts have one address. */
static bool may_be_same(const struct side *call, const struct side *served)
{
	return call->machine != served->machine &&
	       (!call->operation || !served->operation || call->operation == served->operation);
}

static struct match by_stream_number(const struct machines *machines, const struct side *call)
{
	const struct why_exchange_id id = why_shared_id(&call->crossing);
	const uint32_t found = id.stream ? intern_find(&machines->by_stream, &id, sizeof(id)) : 0;
	struct kept *served =
		found ? *(struct kept **)intern_value(&machines->by_stream, found) : NULL;

	return (struct match){ .served =
				       served && may_be_same(call, &served->side) ? served : NULL };
}

static struct kept *ending_alike(const struct machines *machines, const struct side *call)
{
	for (size_t i = first_from(machines, machines->streams, machines->nr_streams, call);
	     i < machines->nr_streams && !in_order(machines, &machines->streams[i]->side, call);
	     i++)
		if (may_be_same(call, &machines->streams[i]->side))
			return machines->streams[i];
	return NULL;
}

static bool is_one_of_many(const struct side *side)
{
	return side->crossing.shares_bytes || side->crossing.multiplexed ||
	       side->crossing.id.stream;
}

/* Without operations, a server may take several of a client's requests for one. */
static bool has_earlier_bytes(const struct side *call, const struct side *served)
{
	return served->crossing.offset < call->crossing.offset && !served->crossing.shares_bytes;
}

/* Of those that fit into the client's wait, the one that fills it best. */
static bool is_likelier(const struct side *call, const struct side *a, const struct side *b)
{
	if (lasts_no_longer(call, a) != lasts_no_longer(call, b))
		return lasts_no_longer(call, a);
	return (side_length(a) > side_length(b)) == lasts_no_longer(call, a);
}

/* The two machines have cut the bytes into requests at different places. */
static struct match by_overlap(const struct machines *machines, const struct side *call)
{
	const struct why_exchange_id *id = &call->crossing.id;
	const struct side start = { .crossing.id = { id->connection, call->crossing.offset + 1,
						     UINT32_MAX } };
	const size_t first = first_from(machines, machines->streams, machines->nr_streams, &start);
	struct match match = { 0 };

	for (size_t i = first; i < machines->nr_streams && i < first + REACH; i++) {
		struct kept *served = machines->streams[i];
		const struct why_crossing *theirs = &served->side.crossing;

		if (theirs->id.connection != id->connection || theirs->offset >= id->end)
			break;
		if (!may_be_same(call, &served->side) || (id->stream && theirs->id.stream))
			continue;
		match.guess |= match.served || is_one_of_many(call) ||
			       is_one_of_many(&served->side) ||
			       has_earlier_bytes(call, &served->side);
		if (!match.served || is_likelier(call, &served->side, &match.served->side))
			match.served = served;
	}
	return match;
}

static struct match match_in_stream(const struct machines *machines, const struct side *call)
{
	struct match match = by_stream_number(machines, call);
	const struct why_crossing *theirs;

	if (match.served)
		return match;
	match.served = ending_alike(machines, call);
	if (!match.served || (call->crossing.id.stream && match.served->side.crossing.id.stream))
		return by_overlap(machines, call);
	theirs = &match.served->side.crossing;
	/* Calls overlap there, and at least one end has not told them apart. */
	match.guess = theirs->multiplexed || theirs->id.stream || call->crossing.id.stream ||
		      (call->crossing.multiplexed && call->crossing.offset != theirs->offset);
	match.guess |= has_earlier_bytes(call, &match.served->side);
	return match;
}

/* What speaks for a datagram's being the call's, as bits by weight. With none, it is not. */
enum evidence {
	LOOKS_ALIKE = 1,
	IN_TIME = 2, /* by clocks that may never have been compared */
	SAME_PORTS = 4,
};

static unsigned int evidence_for(const struct machines *machines, const struct side *call,
				 const struct side *served)
{
	const bool same_ports = call->crossing.id.connection == served->crossing.id.connection;
	const bool has_query_id = call->crossing.id.stream;
	int64_t error;
	const int64_t there = machines_way_there(machines, call, served, &error);
	const uint64_t spare =
		side_length(call) -
		(call->crossing.has_reply ? earlier(side_length(served), side_length(call)) : 0);
	const bool in_time = there >= -error && there - error <= (int64_t)spare;

	if (!may_be_same(call, served) || !lasts_no_longer(call, served))
		return 0;
	if (have_one_clock(machines, call, served) ? !in_time && !(same_ports && has_query_id) :
						     !same_ports && !has_query_id)
		return 0;
	return LOOKS_ALIKE | (in_time ? IN_TIME : 0) | (same_ports ? SAME_PORTS : 0);
}

/* Two of ports, query id and compared clocks must agree, and for one datagram only. */
static bool is_certain(const struct machines *machines, const struct side *call,
		       const struct kept *served)
{
	const unsigned int signs =
		(call->crossing.id.connection == served->side.crossing.id.connection) +
		!!call->crossing.id.stream + have_one_clock(machines, call, &served->side);

	return signs >= 2 && served->claims <= 1;
}

static struct match match_datagram(const struct machines *machines, const struct side *call)
{
	const size_t near = first_from(machines, machines->datagrams, machines->nr_datagrams, call);
	unsigned int best = 0, equals = 0, alike = 0;
	struct kept *chosen = NULL;

	for (size_t i = near - earlier(near, REACH); i < machines->nr_datagrams && i < near + REACH;
	     i++) {
		struct kept *served = machines->datagrams[i];
		unsigned int evidence;

		if (by_look(&call->crossing.id, &served->side.crossing.id))
			continue;
		alike++;
		evidence = evidence_for(machines, call, &served->side);
		equals = evidence > best ? 1 : equals + (evidence == best);
		if (evidence > best || (evidence && evidence == best && i <= near))
			chosen = served;
		best = evidence > best ? evidence : best;
	}
	if (!chosen)
		return (struct match){ 0 };
	/* With no clock to go by, like datagrams cannot be told apart. */
	if (!have_one_clock(machines, call, &chosen->side) && equals > 1)
		return (struct match){ 0 };
	return (struct match){ chosen, equals > 1 || !is_certain(machines, call, chosen) ||
					       (alike >= REACH &&
						!have_one_clock(machines, call, &chosen->side)) };
}

struct match machines_match(const struct machines *machines, const struct side *call)
{
	if (!call->crossing.id.connection || call->crossing.serves)
		return (struct match){ 0 };
	return (call->crossing.datagram ? match_datagram : match_in_stream)(machines, call);
}

const struct machine *machines_at_other_end(const struct machines *machines,
					    const struct side *call)
{
	const struct side start = { .crossing.id.connection = call->crossing.id.connection };
	const size_t first = first_from(machines, machines->streams, machines->nr_streams, &start);
	const struct side *served =
		first < machines->nr_streams ? &machines->streams[first]->side : NULL;

	if (call->crossing.datagram || !served || served->machine == call->machine ||
	    served->crossing.id.connection != call->crossing.id.connection)
		return NULL;
	return &machines->all[served->machine];
}
