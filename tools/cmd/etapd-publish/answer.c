// SPDX-License-Identifier: MIT
/* Finds the partial success in an ExportTraceServiceResponse. */
#include "answer.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "util/proto.h"

struct bytes {
	const uint8_t *at, *end;
};

static uint64_t take_varint(struct bytes *bytes)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && bytes->at < bytes->end; shift += 7) {
		value |= (uint64_t)(*bytes->at & 0x7f) << shift;
		if (*bytes->at++ < 0x80)
			break;
	}
	return value;
}

/* The bytes of a field's value; none if @message lacks it. */
static struct bytes field_of(struct bytes message, uint64_t number)
{
	while (message.at < message.end) {
		const uint64_t tag = take_varint(&message), wire = tag & 7;
		uint64_t size = wire == PROTO_FIXED64 ? 8 : wire == PROTO_FIXED32 ? 4 : 0;
		struct bytes value;

		if (wire == PROTO_LENGTH)
			size = take_varint(&message);
		value.at = message.at;
		if (wire == PROTO_VARINT)
			take_varint(&message);
		value.end = message.at += MIN(size, (size_t)(message.end - message.at));
		if (tag >> 3 == number)
			return value;
	}
	return message;
}

/* partial_success is field 1, and has rejected_spans as 1 and error_message as 2. */
void answer_read_protobuf(struct delivery *delivery, const struct out *answer)
{
	const uint8_t *data = (const uint8_t *)answer->data;
	const struct bytes partial = field_of((struct bytes){ data, data + out_size(answer) }, 1);
	const struct bytes words = field_of(partial, 2);
	struct bytes rejected = field_of(partial, 1);

	delivery->rejected = take_varint(&rejected);
	snprintf(delivery->trouble, sizeof(delivery->trouble), "%.*s", (int)(words.end - words.at),
		 (const char *)words.at);
}

void answer_read_json(struct delivery *delivery, const struct out *answer)
{
	json_t *whole = json_loadb(answer->data, out_size(answer), 0, NULL);
	const json_t *partial = json_object_get(whole, "partialSuccess");
	const json_t *rejected = json_object_get(partial, "rejectedSpans");

	delivery->rejected = json_is_string(rejected) ?
				     strtoull(json_string_value(rejected), NULL, 10) :
				     (uint64_t)json_integer_value(rejected);
	snprintf(delivery->trouble, sizeof(delivery->trouble), "%s",
		 json_string_value(json_object_get(partial, "errorMessage")) ?: "");
	json_decref(whole);
}
