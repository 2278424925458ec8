// SPDX-License-Identifier: MIT
/* Notes where each request lies in its connection, so that another machine can find it again. */
#include "analysis/why/operations.h"

void why_locate(struct job *job, const struct connection *connection, const struct message *message)
{
	job->wire.connection = connection->identity;
	job->wire.datagram = !is_stream(connection);
	job->wire.bytes = message->bytes;
}

static void extend(struct byte_range *range, struct byte_range more)
{
	if (!range->end)
		*range = more;
	range->end = later(range->end, more.end);
}

void why_request_grows(struct job *job, struct byte_range more)
{
	if (job && !job->closed && !job->next_rider && !job->wire.datagram)
		extend(&job->wire.bytes, more);
}

void why_unread_grows(const struct why *why, struct connection *connection, struct byte_range more)
{
	if (!is_stream(connection) || why_has_streams(connection))
		return;
	if (connection->asked.time)
		extend(&connection->asked.bytes, more);
	why_request_grows(
		why_job(why, connection->asked.time ? connection->unread_job : connection->job),
		more);
}

void why_locate_operation(const struct why *why, struct job *job, const struct operation *operation)
{
	struct job *carrier = why_job(why, job->carrier);
	const struct job *before = carrier ? why_job(why, job->next_rider) ?: carrier : NULL;
	struct job *leader = job;

	job->wire.operation_end = operation->bytes.end;
	job->wire.stream = operation->stream;
	if (carrier) {
		job->wire.connection = carrier->wire.connection;
		job->wire.datagram = carrier->wire.datagram;
		job->wire.bytes = operation->bytes;
		carrier->wire.bytes.end = carrier->wire.operation_end;
	}
	if (before && before->wire.operation_end == operation->bytes.end && !job->wire.datagram)
		leader = why_job(why, before->wire.leader) ?: job;
	job->wire.leader = leader->id;
	job->wire.place = leader->wire.batch++;
}

/* When the client last sent a part of the request again, or 0. */
static uint64_t last_resend(const struct why *why, const struct job *job, uint64_t end)
{
	const struct overlay_place place = { .connection = lane_key(job->lanes, LANE_REQUEST),
					     .state = WHY_IN_TRANSIT };
	struct overlay last;

	if (!job->lanes || end <= job->sent)
		return 0;
	last = why_overlay_last(why, &place, job->sent, end);
	if (last.state != WHY_RETRANSMITTING && last.start > job->sent)
		last = why_overlay_last(why, &place, job->sent, last.start);
	return last.state == WHY_RETRANSMITTING ? last.end : 0;
}

struct why_crossing why_crossing_of(const struct why *why, const struct job *job)
{
	const struct on_wire *wire = &job->wire;
	const uint64_t end = job->end ?: why->now;
	struct why_crossing crossing = { 0 };
	const struct job *leader;

	if (job->kind != WHY_EXCHANGE || !job->peer || !wire->connection || !wire->bytes.end)
		return crossing;
	leader = why_job(why, wire->leader);
	crossing = (struct why_crossing){
		.id = { wire->connection, wire->bytes.end,
			leader ? leader->wire.batch - 1 - wire->place : 0, wire->stream },
		.offset = wire->bytes.start,
		.asked = job->sent,
		.answered = end,
		.serves = !job->client,
		.datagram = wire->datagram,
		.has_reply = job->replies && job->outcome == WHY_ANSWERED,
		.shares_bytes = leader ? leader->wire.batch > 1 : wire->place,
		.multiplexed = job->multiplexed,
	};
	if (!crossing.serves) {
		crossing.resent = last_resend(why, job, end);
	} else if (crossing.has_reply && job->replied < end) {
		crossing.answered = job->replied;
		crossing.resent = end;
	}
	return crossing;
}
