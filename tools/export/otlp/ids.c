// SPDX-License-Identifier: MIT
/* Trace ids, span ids and links. The numbers are those of OTLP's trace.proto. */
#include "export/otlp/ids.h"

#include <endian.h>
#include <sha2.h>
#include <stdlib.h>

struct span_id {
	uint8_t bytes[8];
};

struct trace_id {
	uint8_t bytes[16];
};

struct trace_context {
	struct trace_id trace;
	struct span_id parent;
	uint8_t flags;
};

/* What both ends of an exchange work out. It is one SHA-256. */
struct shared_ids {
	struct trace_id trace;
	struct span_id client, server;
};

_Static_assert(sizeof(struct shared_ids) == SHA256_DIGEST_LENGTH, "a digest fills it");

/* One to one, so that no two requests of a capture share an id. */
static uint64_t scramble(uint64_t value)
{
	value = (value ^ (value >> 31)) * 0xd6e8feb86659fd93ULL;
	value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15ULL;
	return (value ^ (value >> 32)) ?: 1;
}

uint64_t otlp_seed(const struct otlp_machine *machine)
{
	uint64_t seed = scramble(machine->capture);

	for (const char *c = machine->boot_id; c && *c; c++)
		seed = scramble(seed + (unsigned char)*c);
	return seed;
}

static struct span_id own_span(uint64_t seed, uint64_t number)
{
	const uint64_t value = htobe64(scramble(seed + number));
	struct span_id id;

	memcpy(&id, &value, sizeof(id));
	return id;
}

static struct trace_id own_trace(uint64_t seed, uint64_t root)
{
	const struct span_id halves[] = { own_span(~seed, root), own_span(seed, root) };
	struct trace_id id;

	memcpy(&id, halves, sizeof(id));
	return id;
}

/* Who knows a connection's sequence numbers can forge its packets, so the hash cannot be undone. */
static struct shared_ids shared_ids(struct why_exchange_id id)
{
	const struct why_exchange_id big_endian = { htobe64(id.connection), htobe64(id.end),
						    htobe32(id.behind), htobe32(id.stream) };
	struct shared_ids ids;
	SHA2_CTX hash;

	SHA256Init(&hash);
	SHA256Update(&hash, (const uint8_t *)&big_endian, sizeof(big_endian));
	SHA256Final((uint8_t *)&ids, &hash);
	return ids;
}

static void read_hex(uint8_t *bytes, const char *digits, size_t size)
{
	for (size_t i = 0; i < size; i++, digits += 2)
		bytes[i] = (uint8_t)strtoul((const char[]){ digits[0], digits[1], '\0' }, NULL, 16);
}

/* "VERSION-TRACE-PARENT-FLAGS" */
static bool read_traceparent(struct trace_context *context, const char *text)
{
	if (!text || strlen(text) != OPERATION_TRACEPARENT_SIZE)
		return false;
	read_hex(context->trace.bytes, text + 3, sizeof(context->trace.bytes));
	read_hex(context->parent.bytes, text + 36, sizeof(context->parent.bytes));
	read_hex(&context->flags, text + 53, 1);
	return true;
}

/* The W3C trace flags in the low byte, and above them what is known of the parent. */
static unsigned int span_flags(const struct why_request *request, bool has_parent,
			       const struct trace_context *joined)
{
	const unsigned int sampled = 0x1, has_is_remote = 0x100, is_remote = 0x200;
	/* A span's parent is the work of the process that sent it the request. */
	const bool stays_in_process =
		request->parent &&
		(!request->server.key || request->server.pid == request->client.pid);

	return (joined ? joined->flags : sampled) | has_is_remote |
	       (has_parent && !stays_in_process ? is_remote : 0);
}

/* A root that came from another machine, or went to one, is in the trace that both ends work out. */
static struct trace_id trace_of(uint64_t seed, const struct why_request *request)
{
	const struct why_exchange_id own = why_shared_id(&request->crossing);

	if (request->root_id.connection)
		return shared_ids(request->root_id).trace;
	if (request->root == request->number && own.connection)
		return shared_ids(own).trace;
	return own_trace(seed, request->root);
}

/* False if it has none. */
static bool find_parent(uint64_t seed, const struct why_request *request,
			const struct trace_context *joined, struct span_id *parent)
{
	const struct why_exchange_id own = why_shared_id(&request->crossing);

	if (request->parent && request->parent_id.connection)
		*parent = shared_ids(request->parent_id).server;
	else if (request->parent)
		*parent = own_span(seed, request->parent);
	else if (joined)
		*parent = joined->parent;
	else if (own.connection && request->crossing.serves)
		*parent = shared_ids(own).client;
	else
		return false;
	return true;
}

/* The other end knows no trace but that of the request's own header, or else the shared one. */
static void write_link(struct otlp_encoder *encoder, const struct why_request *request,
		       const struct shared_ids *ids)
{
	struct trace_context header;
	const bool has_header = read_traceparent(&header, request->operation.traceparent);

	otlp_begin_list(encoder, "links", 13);
	otlp_begin_item(encoder);
	otlp_id(encoder, "traceId", 1, has_header ? &header.trace : &ids->trace,
		sizeof(ids->trace));
	otlp_id(encoder, "spanId", 2, request->crossing.serves ? &ids->client : &ids->server,
		sizeof(ids->client));
	otlp_end_message(encoder);
	otlp_end_list(encoder);
}

void otlp_write_ids(struct otlp_encoder *encoder, uint64_t seed, const struct otlp_span *span)
{
	const struct why_request *request = span->request;
	const struct why_exchange_id shared = why_shared_id(&request->crossing);
	const uint64_t salt = span->is_interim ? scramble(request->latency) : 0;
	struct span_id id = own_span(seed + salt, request->number), parent;
	struct trace_context context;
	const struct trace_context *joined =
		read_traceparent(&context, span->traceparent) ? &context : NULL;
	const struct trace_id trace = joined ? joined->trace : trace_of(seed, request);
	const bool has_parent = find_parent(seed, request, joined, &parent);
	struct shared_ids ids;

	if (shared.connection) {
		ids = shared_ids(shared);
		if (!span->is_interim)
			id = request->crossing.serves ? ids.server : ids.client;
	}
	otlp_id(encoder, "traceId", 1, &trace, sizeof(trace));
	otlp_id(encoder, "spanId", 2, &id, sizeof(id));
	if (has_parent)
		otlp_id(encoder, "parentSpanId", 4, &parent, sizeof(parent));
	otlp_flags(encoder, "flags", 16, span_flags(request, has_parent, joined));
	if (shared.connection)
		write_link(encoder, request, &ids);
}
