// SPDX-License-Identifier: MIT
/* Packets, track events, and the names that they share. */
#include <sys/param.h>

#include "export/perfetto/perfetto.h"
#include "trace/limit.h"

#define FLUSH_SIZE (48 << 10)
/* Past this many names of one kind, each is spelt out where it is used. */
#define MAX_NAMES LIMIT(65536)
#define SEQUENCE_ID 1

struct out *packet_begin(struct perfetto *perfetto, uint64_t time)
{
	struct out *out = &perfetto->out;

	perfetto->packet = proto_begin(out, TRACE_PACKET);
	if (time)
		proto_uint(out, PACKET_TIME, time);
	proto_uint(out, PACKET_SEQUENCE, SEQUENCE_ID);
	return out;
}

void packets_flush(struct perfetto *perfetto)
{
	out_bytes(perfetto->job->out, perfetto->out.data, out_size(&perfetto->out));
	out_reset(&perfetto->out);
}

void packet_end(struct perfetto *perfetto)
{
	struct out *interned = &perfetto->interned;

	if (out_size(interned)) {
		proto_bytes(&perfetto->out, PACKET_INTERNED, interned->data, out_size(interned));
		out_reset(interned);
	}
	proto_end(&perfetto->out, perfetto->packet);
	if (out_size(&perfetto->out) >= FLUSH_SIZE)
		packets_flush(perfetto);
}

/* Returns 0 if the table is full. */
static uint32_t packet_intern(struct perfetto *perfetto, enum interned table, const char *text)
{
	struct intern *names = &perfetto->names[table];
	size_t size = strlen(text), mark;
	uint32_t iid = intern_find(names, text, size);

	if (iid || names->count == MAX_NAMES)
		return iid;
	iid = xintern(names, text, size);
	mark = proto_begin(&perfetto->interned, table);
	proto_uint(&perfetto->interned, INTERNED_IID, iid);
	proto_text_n(&perfetto->interned, INTERNED_TEXT, text, size);
	proto_end(&perfetto->interned, mark);
	return iid;
}

uint32_t packet_intern_lasting(struct perfetto *perfetto, enum interned table, const char *text)
{
	uint64_t key = (uintptr_t)text << 2 | table;
	uint32_t iid = map_value(&perfetto->literals, key);

	if (!iid && (iid = packet_intern(perfetto, table, text)))
		xmap_insert(&perfetto->literals, key)->value = iid;
	return iid;
}

void event_begin(struct perfetto *perfetto, enum event_type type, uint64_t track, uint64_t time,
		 const char *category, const char *name)
{
	/* Time 0 would mean that the packet has none. */
	struct out *out = packet_begin(perfetto, time ?: 1);
	uint32_t iid;

	perfetto->event = proto_begin(out, PACKET_TRACK_EVENT);
	proto_uint(out, EVENT_TYPE, type);
	proto_uint(out, EVENT_TRACK, track);
	if (!name)
		return;
	iid = packet_intern_lasting(perfetto, INTERNED_CATEGORY, category);
	if (iid)
		proto_uint(out, EVENT_CATEGORY_IID, iid);
	iid = packet_intern(perfetto, INTERNED_NAME, name);
	if (iid)
		proto_uint(out, EVENT_NAME_IID, iid);
	else
		proto_text(out, EVENT_NAME, name);
}

void event_end(struct perfetto *perfetto)
{
	proto_end(&perfetto->out, perfetto->event);
	packet_end(perfetto);
}

bool slice_clip(const struct perfetto *perfetto, uint64_t *begin, uint64_t *end)
{
	*begin = MAX(*begin, perfetto->scope->from);
	*end = MIN(*end, perfetto->scope->to);
	return *begin <= *end;
}

void slice_end(struct perfetto *perfetto, uint64_t track, uint64_t time)
{
	event_end(perfetto);
	event_begin(perfetto, TYPE_END, track, time, NULL, NULL);
	event_end(perfetto);
}
