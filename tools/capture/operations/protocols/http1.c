// SPDX-License-Identifier: MIT
/*
 * HTTP/1.0 and 1.1 (RFC 9112): the method and the folded path, and the reply's status. Of the headers,
 * two say where a body ends, and only traceparent is kept.
 */
#include <strings.h>

#include "capture/operations/protocol.h"

#define LONGEST_METHOD 9

enum place {
	AT_START,
	IN_HEADERS,
	AT_CHUNK,
	IN_TRAILERS
};

enum kind {
	KIND_USUAL,
	KIND_HEAD,
	KIND_CONNECT
};

/* Of one direction. */
struct message {
	uint64_t length;
	bool has_length, chunked;
	uint8_t place; /* enum place */
	uint8_t kind; /* enum kind */
	uint32_t text; /* a request's */
	unsigned int status; /* a reply's */
	char traceparent[OPERATION_TRACEPARENT_SIZE];
};

static enum fit recognise(struct view in)
{
	struct view line, method, target;
	const size_t size = first_line(in, &line);

	method = take_word(&line);
	if (method.size == in.size)
		return in.size <= LONGEST_METHOD && in.data[0] >= 'A' && in.data[0] <= 'Z' ?
			       MAY_FIT :
			       FITS_NOT;
	if (!http_method(method.data, method.size))
		return FITS_NOT;
	target = take_word(&line);
	if (size)
		return view_is(line, "HTTP/1.1") || view_is(line, "HTTP/1.0") ? FITS : FITS_NOT;
	if (!in.cut)
		return MAY_FIT;
	/* Only a long query hides the version. */
	return target.cut && target.size > PROTOCOL_VIEW / 2 && target.data[0] == '/' ? FITS :
											FITS_NOT;
}

/* Whether @line is the header @name, which has its colon. If so, leaves only the value. */
static bool take_header(struct view *line, const char *name)
{
	const size_t size = strlen(name);

	if (line->size < size || (line->data[0] | 0x20) != name[0] ||
	    strncasecmp((const char *)line->data, name, size) != 0)
		return false;
	*line = view_from(*line, size);
	while (line->size && (line->data[0] == ' ' || line->data[0] == '\t'))
		*line = view_from(*line, 1);
	while (line->size && line->data[line->size - 1] <= ' ')
		line->size--;
	return true;
}

static bool read_header(struct message *message, struct view line)
{
	if (take_header(&line, "content-length:")) {
		message->has_length = true;
		message->length = decimal(line.data, line.size);
		return (int64_t)message->length >= 0;
	}
	if (take_header(&line, "transfer-encoding:"))
		message->chunked =
			line.size >= 7 &&
			!strncasecmp((const char *)line.data + line.size - 7, "chunked", 7);
	else if (take_header(&line, "traceparent:") && is_traceparent(line.data, line.size))
		memcpy(message->traceparent, line.data, line.size);
	return true;
}

/* Takes a line of @size bytes within a chunked body. The body is over once the place is AT_START. */
static int64_t read_chunked(struct message *message, struct view line, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	uint64_t length = 0;
	size_t at = 0;

	if (message->place == IN_TRAILERS) {
		message->place = line.size ? IN_TRAILERS : AT_START;
		return (int64_t)size;
	}
	for (; at < line.size && line.data[at] != ';' && line.data[at] != ' '; at++) {
		const char *digit = strchr(digits, line.data[at] | 0x20);

		if (!digit || length >> 48)
			return NO_FIT;
		length = length * 16 + (digit - digits);
	}
	if (!at)
		return NO_FIT;
	message->place = length ? AT_CHUNK : IN_TRAILERS;
	return (int64_t)(size + (length ? length + 2 : 0));
}

static void read_request_line(struct conversation *conversation, struct message *message,
			      struct view line)
{
	const struct view method = take_word(&line);
	struct text text;

	*message = (struct message){ .place = IN_HEADERS };
	if (view_is(method, "HEAD"))
		message->kind = KIND_HEAD;
	else if (view_is(method, "CONNECT"))
		message->kind = KIND_CONNECT;
	text_clear(&text);
	text_add(&text, method.data, method.size);
	if (message->kind != KIND_CONNECT)
		text_add_path(&text, take_word(&line));
	message->text = text_id(conversation, &text);
}

static void ask(struct conversation *conversation, const struct message *message)
{
	conversation_ask(conversation,
			 (struct request){ message->text, message->kind,
					   message->traceparent[0] ? message->traceparent : NULL });
}

static int64_t request(struct conversation *conversation, void *state, struct view in)
{
	struct message *message = state;
	struct view line;
	const size_t size = first_line(in, &line);

	if (!size && !in.cut)
		return NEED_MORE;
	if (message->place == AT_START && (line.size || !size)) {
		if (!in.size || recognise(in) != FITS)
			return NO_FIT;
		read_request_line(conversation, message, line);
		if (size)
			return (int64_t)size;
	}
	if (message->place == AT_START)
		return (int64_t)size;
	if (message->place != IN_HEADERS)
		return size ? read_chunked(message, line, size) : NO_FIT;
	if (size && line.size)
		return read_header(message, line) ? (int64_t)size : NO_FIT;
	ask(conversation, message);
	if (!size)
		return NO_FIT;
	message->place = message->chunked ? AT_CHUNK : AT_START;
	return (int64_t)(size + (message->chunked ? 0 : message->length));
}

static bool read_status_line(struct conversation *conversation, struct message *message,
			     struct view line)
{
	const struct view version = take_word(&line), code = take_word(&line);
	const int64_t status = code.size == 3 ? decimal(code.data, code.size) : -1;
	const uint8_t *kind = conversation_open(conversation, 0);

	if ((!view_is(version, "HTTP/1.1") && !view_is(version, "HTTP/1.0")) || status < 100)
		return false;
	*message = (struct message){ .place = IN_HEADERS,
				     .status = status,
				     .kind = kind ? *kind : KIND_USUAL };
	if (status >= 200 || status == 101)
		conversation_status(conversation, number_id(conversation, "", status),
				    status >= 400);
	return true;
}

static int64_t end_reply_headers(struct conversation *conversation, struct message *message,
				 size_t size)
{
	const unsigned int status = message->status;

	message->place = AT_START;
	if (status == 101 || (message->kind == KIND_CONNECT && status / 100 == 2)) {
		conversation_answer(conversation);
		return NO_FIT;
	}
	if (status < 200)
		return (int64_t)size;
	if (message->kind == KIND_HEAD || status == 204 || status == 304) {
		conversation_answer(conversation);
		return (int64_t)size;
	}
	if (message->chunked) {
		message->place = AT_CHUNK;
		return (int64_t)size;
	}
	/* Only the close of the connection ends such a body. */
	if (!message->has_length)
		return NO_FIT;
	conversation_answer_after(conversation);
	return (int64_t)(size + message->length);
}

static int64_t reply(struct conversation *conversation, void *state, struct view in)
{
	struct message *message = state;
	struct view line;
	const size_t size = first_line(in, &line);
	int64_t used;

	if (!size)
		return NEED_MORE;
	if (message->place == AT_START)
		return read_status_line(conversation, message, line) ? (int64_t)size : NO_FIT;
	if (message->place == IN_HEADERS && !line.size)
		return end_reply_headers(conversation, message, size);
	if (message->place == IN_HEADERS)
		return read_header(message, line) ? (int64_t)size : NO_FIT;
	used = read_chunked(message, line, size);
	if (message->place == AT_START)
		conversation_answer(conversation);
	return used;
}

const struct protocol http1_protocol = {
	.id = OPERATION_HTTP,
	.recognise = recognise,
	.request = request,
	.reply = reply,
	.request_state_size = sizeof(struct message),
	.reply_state_size = sizeof(struct message),
};
