/* SPDX-License-Identifier: MIT */
/* Writes OTLP's messages in either of its encodings. A member has a name in one, a number in the other. */
#ifndef ETAP_EXPORT_OTLP_ENCODER_H
#define ETAP_EXPORT_OTLP_ENCODER_H

#include "util/json.h"

/* A longer text is cut. */
#define OTLP_MAX_TEXT (14UL << 10)
#define OTLP_MAX_DEPTH 16

enum otlp_encoding {
	OTLP_JSON,
	OTLP_PROTOBUF, /* needs out_memory() */
};

struct otlp_encoder {
	struct json json; /* its out is the output of both */
	enum otlp_encoding encoding;
	/* For protobuf: of an open message its mark, and of an open list its number. */
	size_t open[OTLP_MAX_DEPTH];
	unsigned int depth;
};

void otlp_begin_document(struct otlp_encoder *encoder);
void otlp_end_document(struct otlp_encoder *encoder);
void otlp_begin_message(struct otlp_encoder *encoder, const char *name, uint32_t number);
void otlp_begin_list(struct otlp_encoder *encoder, const char *name, uint32_t number);
/* A message in the open list. */
void otlp_begin_item(struct otlp_encoder *encoder);
/* Of a message or an item. */
void otlp_end_message(struct otlp_encoder *encoder);
void otlp_end_list(struct otlp_encoder *encoder);

void otlp_string(struct otlp_encoder *encoder, const char *name, uint32_t number, const char *text);
void otlp_id(struct otlp_encoder *encoder, const char *name, uint32_t number, const void *bytes,
	     size_t size);
void otlp_enum(struct otlp_encoder *encoder, const char *name, uint32_t number, uint32_t value);
void otlp_flags(struct otlp_encoder *encoder, const char *name, uint32_t number, uint32_t flags);
/* In nanoseconds since 1970. */
void otlp_time(struct otlp_encoder *encoder, const char *name, uint32_t number, int64_t time);

/* Each adds an attribute to the open list. */
void otlp_text_attribute(struct otlp_encoder *encoder, const char *key, const char *text,
			 size_t size);
void otlp_int_attribute(struct otlp_encoder *encoder, const char *key, int64_t value);
void otlp_bool_attribute(struct otlp_encoder *encoder, const char *key, bool value);
void otlp_double_attribute(struct otlp_encoder *encoder, const char *key, double value);

/* As those, but they leave out what is NULL, empty, zero or false. */
void otlp_text_if_any(struct otlp_encoder *encoder, const char *key, const char *text);
void otlp_count_if_any(struct otlp_encoder *encoder, const char *key, uint64_t count);
void otlp_flag_if_set(struct otlp_encoder *encoder, const char *key, bool value);

#endif
