// SPDX-License-Identifier: MIT
/* Puts JSON and columns of numbers into a page. */
#include "export/report/data.h"

#include <libdeflate.h>
#include <resolv.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/proto.h"

#define COMPRESSION_LEVEL 6

void data_text(struct json *json, const char *key, const char *text)
{
	struct out shown;

	out_memory(&shown);
	out_text(&shown, text ?: "");
	json_text(json, key, out_string(&shown));
	out_close(&shown);
}

/* The lowest bit is the sign. */
void data_difference(struct out *columns, uint64_t value, uint64_t previous)
{
	proto_varint(columns,
		     value >= previous ? (value - previous) << 1 : (previous - value) << 1 | 1);
}

/* Only a '<' could end the element, or begin a comment in it. */
void data_write_json(struct out *out, const char *id, const struct out *json)
{
	out_printf(out, "<script type=\"application/json\" id=\"%s\">", id);
	for (const char *at = json->data; at < json->pos; at++) {
		if (*at == '<')
			out_str(out, "\\u003c");
		else
			out_char(out, *at);
	}
	out_str(out, "</script>\n");
}

void data_write_columns(struct out *out, const char *id, const struct out *columns)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
	size_t size, room;
	unsigned char *packed;
	char *text;

	if (!compressor)
		out_of_memory();
	room = libdeflate_zlib_compress_bound(compressor, out_size(columns));
	packed = xmalloc(room);
	size = libdeflate_zlib_compress(compressor, columns->data, out_size(columns), packed, room);
	room = (size + 2) / 3 * 4 + 1;
	text = xmalloc(room);
	b64_ntop(packed, size, text, room);
	out_printf(out, "<script type=\"text/plain\" id=\"%s\">", id);
	out_str(out, text);
	out_str(out, "</script>\n");
	free(text);
	free(packed);
	libdeflate_free_compressor(compressor);
}
