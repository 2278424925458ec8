// SPDX-License-Identifier: MIT
/* Compresses the parts of a section, and seals it with its checksums. */
#include "trace/file/builder.h"

#include <libdeflate.h>

#define LEVEL 1
/* Finds only long repeats, in a quarter of the instructions, and leaves up to half as much again. */
#define QUICK_LEVEL (-30)
/* A recorder writes a frame each second at least. One with fewer records costs little at any level. */
#define BUSY_FRAME 8192
/* Shorter matches in a column are chance, and cost more time than they save space. */
#define MIN_MATCH 7

/* Each piece is a zstd frame of its own, as pieces differ too much to share statistics. */
static void add_piece(struct builder *builder, const void *data, size_t size, int level)
{
	struct section_header *header = &builder->header;
	size_t stored;

	if (!size && header->stored_size)
		return;
	builder->zstd = builder->zstd ?: ZSTD_createCCtx();
	builder->failed |= !builder->zstd;
	if (builder->failed)
		return;
	ZSTD_CCtx_setParameter(builder->zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(builder->zstd, ZSTD_c_minMatch, MIN_MATCH);
	stored = ZSTD_compress2(builder->zstd, builder->body + header->stored_size,
				sizeof(builder->body) - header->stored_size, data, size);
	builder->failed = ZSTD_isError(stored);
	if (builder->failed)
		return;
	header->stored_size += stored;
	header->size += size;
}

static size_t seal(struct builder *builder)
{
	struct section_header *header = &builder->header;

	memcpy(header->sync, SECTION_SYNC, sizeof(header->sync));
	header->flags |= SECTION_ZSTD;
	header->body_crc = libdeflate_crc32(0, builder->body, header->stored_size);
	header->header_crc =
		libdeflate_crc32(0, header, offsetof(struct section_header, header_crc));
	return sizeof(*header) + header->stored_size;
}

size_t builder_table(struct builder *builder, enum section_type type, const void *data, size_t size,
		     uint64_t first)
{
	builder->header = (struct section_header){ .type = type, .first = first };
	add_piece(builder, data, size, LEVEL);
	return seal(builder);
}

size_t builder_frame(struct builder *builder, enum section_type type, const struct encoder *encoder)
{
	struct frame_header frame = { .time = encoder->base };
	const bool quickly = builder->hurried && encoder->count >= BUSY_FRAME;
	const uint8_t *columns[COLUMNS];

	builder->header =
		(struct section_header){ .type = type,
					 .flags = encoder->has_loss ? SECTION_HAS_LOSS : 0,
					 .first = encoder->first,
					 .last = encoder->time,
					 .count = encoder->count };
	for (unsigned int i = 0; i < COLUMNS; i++) {
		size_t size;

		columns[i] = encoder_column(encoder, i, &size);
		frame.sizes[i] = size;
	}
	add_piece(builder, &frame, sizeof(frame), LEVEL);
	for (unsigned int i = 0; i < COLUMNS; i++)
		add_piece(builder, columns[i], frame.sizes[i],
			  quickly || i == COLUMN_TIME_LOW ? QUICK_LEVEL : LEVEL);
	return seal(builder);
}

void builder_free(struct builder *builder)
{
	ZSTD_freeCCtx(builder->zstd);
}
