// SPDX-License-Identifier: MIT
/* Posts one request to the collector, and reads its answer by OTLP's rules. */
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "publish.h"
#include "util/alloc.h"

#define MAX_ANSWER (64UL << 10)
#define GZIP_LEVEL 3

static size_t keep_answer(char *data, size_t one, size_t size, void *answer)
{
	out_bytes(answer, data, MIN(size, MAX_ANSWER - out_size(answer)));
	return one * size;
}

static void read_answer(const struct collector *collector, const struct out *answer,
			struct delivery *delivery)
{
	curl_off_t retry_after = 0;
	const char *type = NULL;
	long status = 0;

	curl_easy_getinfo(collector->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(collector->curl, CURLINFO_RETRY_AFTER, &retry_after);
	curl_easy_getinfo(collector->curl, CURLINFO_CONTENT_TYPE, &type);
	if (status / 100 != 2) {
		delivery->result = status == 429 || (status >= 502 && status <= 504) ?
					   DELIVERY_RETRY :
					   DELIVERY_REFUSED;
		delivery->retry_after = (uint64_t)MAX(retry_after, 0);
		snprintf(delivery->trouble, sizeof(delivery->trouble), "it answers with HTTP %ld",
			 status);
	} else if (type && out_size(answer) && strcasestr(type, "json")) {
		answer_read_json(delivery, answer);
	} else if (type && out_size(answer) && strcasestr(type, "protobuf")) {
		answer_read_protobuf(delivery, answer);
	}
}

static void compress(struct out *packed, const struct out *body)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	const size_t room = libdeflate_gzip_compress_bound(compressor, out_size(body));
	char *to = out_room(packed, room);

	if (!compressor)
		out_of_memory();
	packed->pos += libdeflate_gzip_compress(compressor, body->data, out_size(body), to, room);
	libdeflate_free_compressor(compressor);
}

void deliver(const struct collector *collector, const struct out *body, struct delivery *delivery)
{
	struct out packed, answer;
	CURLcode error;

	*delivery = (struct delivery){ 0 };
	out_memory(&packed);
	out_memory(&answer);
	if (collector->compresses) {
		compress(&packed, body);
		body = &packed;
	}
	curl_easy_setopt(collector->curl, CURLOPT_POSTFIELDS, body->data);
	curl_easy_setopt(collector->curl, CURLOPT_POSTFIELDSIZE, (long)out_size(body));
	curl_easy_setopt(collector->curl, CURLOPT_WRITEFUNCTION, keep_answer);
	curl_easy_setopt(collector->curl, CURLOPT_WRITEDATA, &answer);
	error = curl_easy_perform(collector->curl);
	if (error) {
		delivery->result = DELIVERY_RETRY;
		snprintf(delivery->trouble, sizeof(delivery->trouble), "%s",
			 curl_easy_strerror(error));
	} else {
		read_answer(collector, &answer, delivery);
	}
	out_close(&packed);
	out_close(&answer);
}
