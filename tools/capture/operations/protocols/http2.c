// SPDX-License-Identifier: MIT
/*
 * HTTP/2 (RFC 9113) and gRPC. Each stream is a request. Headers are compressed against all before
 * them, so a connection is followed from its preface, and only until a frame is missed.
 */
#include <nghttp2/nghttp2.h>
#include <stdlib.h>

#include "capture/operations/protocol.h"
#include "util/alloc.h"

#define FRAME_HEADER 9
#define PRIORITY_BYTES 5
/* The largest table of headers that is followed. Browsers allow 64 KiB, and most servers 4. */
#define MAX_TABLE 65536

/* What counts of a block of headers. */
struct headers {
	const char *method;
	struct text path;
	bool is_grpc;
	int64_t status, grpc_status; /* -1 if absent */
	char traceparent[OPERATION_TRACEPARENT_SIZE];
};

struct direction {
	nghttp2_hd_inflater *inflater;
	struct headers *headers; /* or NULL: the block that is being read */
	uint32_t stream;
	uint32_t left, padding; /* of the frame's payload */
	uint8_t type, flags; /* of the frame; CONTINUATION keeps the type that it goes on with */
	bool in_frame, past_preface;
};

static enum fit recognise(struct view in)
{
	return starts_with(in, NGHTTP2_CLIENT_MAGIC);
}

static void note_header(struct headers *headers, const nghttp2_nv *header)
{
	const struct view name = { header->name, header->namelen, false };
	const struct view value = { header->value, header->valuelen, false };

	if (view_is(name, ":method"))
		headers->method = http_method(value.data, value.size);
	else if (view_is(name, ":path") && !headers->path.size)
		text_add_path(&headers->path, value);
	else if (view_is(name, ":status") && value.size == 3)
		headers->status = decimal(value.data, value.size);
	else if (view_is(name, "grpc-status") && value.size <= 2)
		headers->grpc_status = decimal(value.data, value.size);
	else if (view_is(name, "content-type"))
		headers->is_grpc = starts_with(value, "application/grpc") == FITS;
	else if (view_is(name, "traceparent") && is_traceparent(value.data, value.size))
		memcpy(headers->traceparent, value.data, value.size);
}

static bool inflate(struct direction *direction, const uint8_t *data, size_t size, bool is_last)
{
	for (;;) {
		nghttp2_nv header;
		int flags = 0;
		const ssize_t used = nghttp2_hd_inflate_hd2(direction->inflater, &header, &flags,
							    data, size, is_last);

		if (used < 0)
			return false;
		data += used;
		size -= used;
		if (flags & NGHTTP2_HD_INFLATE_EMIT)
			note_header(direction->headers, &header);
		if (flags & NGHTTP2_HD_INFLATE_FINAL)
			return !nghttp2_hd_inflate_end_headers(direction->inflater);
		if (!(flags & NGHTTP2_HD_INFLATE_EMIT) && !size)
			return !is_last;
	}
}

/* gRPC's name for a call is its path, without the first slash. */
static void ask(struct conversation *conversation, const struct direction *direction)
{
	const struct headers *headers = direction->headers;
	const bool is_grpc = headers->is_grpc && headers->path.size > 2;
	const size_t left_out = is_grpc ? 2 : 0;
	struct text text;

	if (!headers->method)
		return;
	text_clear(&text);
	text_add_string(&text, is_grpc ? "" : headers->method);
	text_add(&text, headers->path.data + left_out, headers->path.size - left_out);
	conversation_record(
		conversation, false,
		(struct operation_record){ .number = direction->stream,
					   .text = text_id(conversation, &text),
					   .protocol = is_grpc ? OPERATION_GRPC : OPERATION_HTTP,
					   .flags = OPERATION_OVERLAPS | OPERATION_STREAM },
		headers->traceparent[0] ? headers->traceparent : NULL);
}

static void tell(struct conversation *conversation, const struct direction *direction,
		 uint32_t text, bool failed, bool ends)
{
	conversation_record(conversation, true,
			    (struct operation_record){ .number = direction->stream,
						       .text = text,
						       .flags = (failed ? OPERATION_FAILED : 0) |
								(ends ? 0 : OPERATION_GOES_ON) },
			    NULL);
}

static void answer(struct conversation *conversation, const struct direction *direction)
{
	static const char *const grpc_codes[] = {
		"OK",
		"CANCELLED",
		"UNKNOWN",
		"INVALID_ARGUMENT",
		"DEADLINE_EXCEEDED",
		"NOT_FOUND",
		"ALREADY_EXISTS",
		"PERMISSION_DENIED",
		"RESOURCE_EXHAUSTED",
		"FAILED_PRECONDITION",
		"ABORTED",
		"OUT_OF_RANGE",
		"UNIMPLEMENTED",
		"INTERNAL",
		"UNAVAILABLE",
		"DATA_LOSS",
		"UNAUTHENTICATED",
	};
	const struct headers *headers = direction->headers;
	const bool ends = direction->flags & NGHTTP2_FLAG_END_STREAM;

	if ((uint64_t)headers->grpc_status < ARRAY_SIZE(grpc_codes))
		tell(conversation, direction,
		     constant_id(conversation, grpc_codes[headers->grpc_status]),
		     headers->grpc_status, ends);
	else if (headers->status >= 200 && !(headers->is_grpc && headers->status == 200))
		tell(conversation, direction, number_id(conversation, "", headers->status),
		     headers->status >= 400, ends);
	else if (ends || headers->status == 200)
		tell(conversation, direction, 0, false, ends);
}

static void begin_block(struct direction *direction)
{
	if (!direction->inflater) {
		if (nghttp2_hd_inflate_new(&direction->inflater))
			out_of_memory();
		nghttp2_hd_inflate_change_table_size(direction->inflater, MAX_TABLE);
	}
	direction->headers = xmalloc(sizeof(*direction->headers));
	*direction->headers = (struct headers){ .status = -1, .grpc_status = -1 };
}

/* Takes the frame's header, and what its payload has before the block of headers. */
static int64_t begin_header_frame(struct direction *direction, struct view in)
{
	const uint32_t length = big_endian(in.data, 3);
	const uint8_t type = in.data[3], flags = in.data[4];
	const bool padded = type != NGHTTP2_CONTINUATION && (flags & NGHTTP2_FLAG_PADDED);
	uint32_t before = padded + (type == NGHTTP2_PUSH_PROMISE ? sizeof(uint32_t) : 0);

	if (type == NGHTTP2_HEADERS && (flags & NGHTTP2_FLAG_PRIORITY))
		before += PRIORITY_BYTES;
	if (in.size < FRAME_HEADER + before)
		return NEED_MORE;
	direction->padding = padded ? in.data[FRAME_HEADER] : 0;
	if (length < before + direction->padding)
		return NO_FIT;
	if (type == NGHTTP2_CONTINUATION) {
		direction->flags |= flags & NGHTTP2_FLAG_END_HEADERS;
	} else {
		direction->type = type;
		direction->flags = flags;
		begin_block(direction);
	}
	direction->left = length - before - direction->padding;
	direction->in_frame = true;
	return FRAME_HEADER + before;
}

/* Takes what is in view of the payload. Only a block of headers is looked at. */
static int64_t read_payload(struct conversation *conversation, struct direction *direction,
			    struct view in, bool from_client)
{
	const uint32_t size = in.size < direction->left ? in.size : direction->left;
	const bool ends_block =
		size == direction->left && (direction->flags & NGHTTP2_FLAG_END_HEADERS);

	if (!inflate(direction, in.data, size, ends_block))
		return NO_FIT;
	direction->left -= size;
	direction->in_frame = direction->left;
	if (ends_block) {
		if (direction->type == NGHTTP2_HEADERS)
			(from_client ? ask : answer)(conversation, direction);
		free(direction->headers);
		direction->headers = NULL;
	}
	return size + (direction->left ? 0 : direction->padding);
}

static int64_t read_frame(struct conversation *conversation, struct direction *direction,
			  struct view in, bool from_client)
{
	uint32_t length;
	int64_t used, rest;
	uint8_t type;

	if (direction->in_frame)
		return read_payload(conversation, direction, in, from_client);
	if (in.size < FRAME_HEADER)
		return NEED_MORE;
	length = big_endian(in.data, 3);
	type = in.data[3];
	direction->stream = big_endian(in.data + 5, 4) & INT32_MAX;
	if (!direction->headers != (type != NGHTTP2_CONTINUATION))
		return NO_FIT;
	if (type == NGHTTP2_HEADERS || type == NGHTTP2_PUSH_PROMISE || direction->headers) {
		used = begin_header_frame(direction, in);
		if (used <= 0 || direction->left)
			return used;
		rest = read_payload(conversation, direction, in, from_client);
		return rest < 0 ? NO_FIT : used + rest;
	}
	if (type == NGHTTP2_RST_STREAM) {
		uint32_t code;

		if (in.size < FRAME_HEADER + sizeof(code))
			return NEED_MORE;
		code = big_endian(in.data + FRAME_HEADER, sizeof(code));
		tell(conversation, direction,
		     code ? constant_id(conversation, nghttp2_http2_strerror(code)) : 0, code,
		     true);
	} else if (type == NGHTTP2_DATA && !from_client && (in.data[4] & NGHTTP2_FLAG_END_STREAM)) {
		tell(conversation, direction, 0, false, true);
	}
	return FRAME_HEADER + length;
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct direction *direction = state;

	if (direction->past_preface)
		return read_frame(conversation, direction, in, true);
	direction->past_preface = true;
	return NGHTTP2_CLIENT_MAGIC_LEN;
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	return read_frame(conversation, state, in, false);
}

static void release(void *state)
{
	struct direction *directions = state;

	for (int i = 0; i < 2; i++) {
		if (directions[i].inflater)
			nghttp2_hd_inflate_del(directions[i].inflater);
		free(directions[i].headers);
	}
}

const struct protocol http2_protocol = {
	.id = OPERATION_HTTP,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.request_state_size = sizeof(struct direction),
	.reply_state_size = sizeof(struct direction),
	.release = release,
	.has_streams = true,
};
