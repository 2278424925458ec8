/* SPDX-License-Identifier: MIT */
/* The layout of a recording. docs/formats.md specifies it. */
#ifndef ETAP_TRACE_FORMAT_H
#define ETAP_TRACE_FORMAT_H

#include <stddef.h>
#include <stdint.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "recordings are little-endian");

#define FILE_MAGIC "\211ETAP\r\n\032"
/* A reader of version 1 would find no messages in a recording of positions. */
#define FILE_VERSION 2
#define FILE_OLDEST_VERSION 1

struct file_header {
	char magic[8];
	uint32_t version; /* grows only if older readers would misread the file */
	uint32_t reserved;
};

#define SECTION_SYNC "\347SEC"
#define SECTION_MAX_SIZE (8U << 20)

enum section_type {
	SECTION_META = 1,
	SECTION_EVENTS = 2,
	SECTION_NAMES = 3,
	SECTION_RECORDS = 4,
	SECTION_END = 5, /* its header's first is the offset of the index, or 0 */
	/* A checkpoint: what a reader that starts there must know of all before. Others skip it. */
	SECTION_CARRIED_NAMES = 6,
	SECTION_CARRIED_RECORDS = 7,
	SECTION_INDEX = 8,
};

#define SECTION_ZSTD 0x1
#define SECTION_HAS_LOSS 0x2

struct section_header {
	char sync[4];
	uint16_t type;
	uint16_t flags;
	uint32_t stored_size;
	uint32_t size; /* once decompressed */
	uint64_t first, last; /* the times of its oldest and its newest record */
	uint32_t count; /* of records */
	uint32_t reserved;
	uint32_t body_crc;
	uint32_t header_crc; /* of all before it */
};

/* One for each checkpoint, and a last one for the index itself. */
struct index_entry {
	uint64_t offset;
	uint64_t records_before;
	uint64_t newest_before, oldest_after; /* times of records */
};

#define STORED_EVENT_ON 0x1
#define STORED_EVENT_UNAVAILABLE 0x2
#define STORED_EVENT_OBSTACLE_SHIFT 8 /* the high byte is an enum trace_obstacle */

/* Followed by the definition. */
struct stored_event {
	uint32_t size; /* of the definition */
	uint16_t id;
	uint16_t flags;
};

/* Followed by the data. */
struct stored_name {
	uint64_t key;
	uint64_t from, until;
	uint32_t size;
	uint16_t kind;
	uint16_t reserved;
};

/* A section of records is a frame_header, then these columns. */
enum column {
	COLUMN_CONTEXTS, /* a stored_context for each new one */
	COLUMN_CHOICES, /* for each record, which context */
	COLUMN_TIME_LOW, /* the low byte of its distance in time */
	COLUMN_TIME_HIGH, /* the rest of that, as a varint */
	COLUMN_CHANGES, /* masks and differences for its payload's head */
	COLUMN_TAILS, /* the rest of its payload */
	COLUMNS
};

struct frame_header {
	uint64_t time; /* from which the first distance counts */
	uint32_t sizes[COLUMNS];
};

#define CONTEXT_LATE 0x8000 /* in cpu: the distance counts backwards, and is not kept */

struct stored_context {
	uint32_t key;
	uint16_t event;
	uint16_t cpu;
	uint16_t words; /* the payload's size in units of 8 bytes */
} __attribute__((packed));

#define CHOICE_WIDE 254 /* two bytes of index follow */
#define CHOICE_NEW 255
#define FRAME_MAX_CONTEXTS 16384
#define HEAD_SIZE 64

#endif
