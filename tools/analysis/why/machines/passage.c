// SPDX-License-Identifier: MIT
/*
 * Divides a call's wait into the server's time and the network's. The network's is the client's wait
 * less the server's, so it needs no common clock.
 */
#include "analysis/why/exchange.h"
#include "analysis/why/machines/model.h"

/* Linux waits at least this long before it sends a packet a third time. */
#define SHORTEST_TIMEOUT (200 * NS_PER_MS)

static void add_leg(struct passage *passage, struct leg leg)
{
	if (leg.ns)
		passage->legs[passage->count++] = leg;
}

/* Whether the server had @earlier_one for a request of its own, though the client had not. */
static bool is_also_of(const struct side *call, const struct kept *earlier_one,
		       const struct kept *next)
{
	const struct why_crossing *crossing = &earlier_one->side.crossing;

	return !call->crossing.shares_bytes && !call->crossing.id.stream &&
	       crossing->offset >= call->crossing.offset &&
	       crossing->id.end <= next->side.crossing.offset &&
	       crossing->asked <= next->side.crossing.asked && !earlier_one->starts_late;
}

/* The server's requests for the call, latest first, each up to the start of the next. */
static unsigned int server_legs(const struct side *call, struct kept *served, struct leg *legs)
{
	const uint64_t wait = side_length(call), last = served->side.crossing.answered;
	unsigned int count = 1;

	legs[0] = (struct leg){ .kind = LEG_SERVER,
				.ns = earlier(side_length(&served->side), wait),
				.served = served };
	/* What it took longer than the client waited was for earlier bytes, or came after the client left. */
	if (served->side.crossing.offset < call->crossing.offset)
		legs[0].skipped = side_length(&served->side) - legs[0].ns;
	for (; count < MAX_SERVED && served->before && is_also_of(call, served->before, served) &&
	       last - served->before->side.crossing.asked <= wait;
	     served = served->before) {
		const struct why_crossing *crossing = &served->before->side.crossing;

		legs[count++] = (struct leg){
			.kind = LEG_SERVER,
			.ns = earlier(crossing->answered, served->side.crossing.asked) -
			      crossing->asked,
			.served = served->before,
		};
	}
	return count;
}

/*
 * A packet was last sent again @after so long. If the wire had less time than that, this copy was in
 * vain, though an earlier one may not have been. If it had far more, the first may only have been slow.
 */
static struct leg lost_packet(enum leg_kind kind, uint64_t after, uint64_t wire)
{
	const bool in_vain = after > wire;

	if (after < NOTABLE_DELAY || (in_vain && wire < SHORTEST_TIMEOUT))
		return (struct leg){ .kind = kind };
	return (struct leg){ .kind = kind,
			     .ns = earlier(after, wire),
			     .guess = in_vain || (after < SHORTEST_TIMEOUT && after < wire / 2) };
}

static uint64_t since(uint64_t time, uint64_t start)
{
	return time > start ? time - start : 0;
}

/*
 * A lost reply takes the request's acknowledgement with it, so that both ends send again. A lost
 * request does that only by chance, which the clocks can show.
 */
static bool was_lost_on_the_way_there(const struct machines *machines, const struct side *call,
				      const struct side *served, uint64_t wire)
{
	int64_t error;
	const int64_t there = machines_way_there(machines, call, served, &error);

	return have_one_clock(machines, call, served) && there - error > (int64_t)(wire / 2);
}

static void find_losses(const struct machines *machines, const struct side *call,
			const struct side *served, uint64_t wire, struct leg *there,
			struct leg *back)
{
	const uint64_t request = since(call->crossing.resent, call->crossing.asked);
	const uint64_t reply = since(served->crossing.resent, served->crossing.answered);

	if (request && reply && was_lost_on_the_way_there(machines, call, served, wire)) {
		*there = lost_packet(LEG_REQUEST_LOST, request, wire);
		*back = lost_packet(LEG_REPLY_LOST, reply, wire - there->ns);
	} else {
		*back = lost_packet(LEG_REPLY_LOST, reply, wire);
		*there = lost_packet(LEG_REQUEST_LOST, request, wire - back->ns);
	}
}

void machines_lay_out(const struct machines *machines, const struct side *call, struct kept *served,
		      struct passage *passage)
{
	struct leg server[MAX_SERVED], there = { 0 }, back = { 0 };
	unsigned int count = server_legs(call, served, server);
	uint64_t rest = side_length(call);

	for (unsigned int i = 0; i < count; i++)
		rest -= server[i].ns;
	passage->count = 0;
	passage->has_wire = call->crossing.has_reply && !served->starts_late &&
			    !served->ends_early && lasts_no_longer(call, &served->side);
	if (passage->has_wire)
		find_losses(machines, call, &served->side, rest, &there, &back);
	passage->wire = passage->has_wire ? rest : 0;
	passage->lost = (there.guess ? 0 : there.ns) + (back.guess ? 0 : back.ns);
	add_leg(passage, there);
	add_leg(passage, (struct leg){ .kind = LEG_WIRE,
				       .guess = call->crossing.multiplexed,
				       .ns = passage->wire - there.ns - back.ns });
	rest -= passage->wire;
	add_leg(passage,
		(struct leg){ .kind = LEG_UNCOVERED, .ns = served->starts_late ? rest : 0 });
	while (count--)
		add_leg(passage, server[count]);
	add_leg(passage, back);
	add_leg(passage,
		(struct leg){ .kind = LEG_UNCOVERED, .ns = served->starts_late ? 0 : rest });
}
