/* SPDX-License-Identifier: MIT */
/* Builds one section at a time in memory. Each thread that compresses has a builder of its own. */
#ifndef ETAP_TRACE_BUILDER_H
#define ETAP_TRACE_BUILDER_H

#include <zstd.h>

#include "trace/file/encode.h"

/* A zeroed one is ready for use. */
struct builder {
	ZSTD_CCtx *zstd;
	bool hurried; /* its time is taken from the programs that are being recorded */
	bool failed; /* memory ran out */
	struct section_header header;
	uint8_t body[SECTION_MAX_SIZE]; /* follows the header, so that both go out in one write */
};

/* Each starts a new section, and returns its whole size. */
size_t builder_table(struct builder *builder, enum section_type type, const void *data, size_t size,
		     uint64_t first);
size_t builder_frame(struct builder *builder, enum section_type type,
		     const struct encoder *encoder);
void builder_free(struct builder *builder);

static inline const void *builder_bytes(const struct builder *builder)
{
	return (const char *)builder + offsetof(struct builder, header);
}

#endif
