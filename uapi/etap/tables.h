/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The event and subsystem tables, from which a reader decodes any record. */
#ifndef ETAP_UAPI_TABLES_H
#define ETAP_UAPI_TABLES_H

#include <linux/types.h>

/*
 * Event ids. The module's own events have fixed ids below ETAP_FIRST_APP_EVENT. Apps get theirs
 * as they define events. Ids from ETAP_MAX_EVENTS up are for events that a tool makes itself.
 */
#define ETAP_FIRST_APP_EVENT 1024
#define ETAP_MAX_EVENTS 32768
#define ETAP_MAX_SUBSYSTEMS 64

/* Sizes of names, with their NUL. */
#define ETAP_SUBSYSTEM_NAME_SIZE 16
#define ETAP_EVENT_NAME_SIZE 128
#define ETAP_FIELD_NAME_SIZE 48

#define ETAP_MAX_FIELDS 32
#define ETAP_MAX_PAYLOAD 4096

/* An event's status is Mach's mode & type. */
#define ETAP_CUMULATIVE 0x3
#define ETAP_MONITORED 0xc
#define ETAP_CONTENTION 0x5
#define ETAP_DURATION 0xa
#define ETAP_RESET 0xf0f0
/* The ETAP_MONITORED bits again, two places up: record every thread, flagged or not. */
#define ETAP_STATUS_ALL_THREADS 0x30

/* How a field is stored. A reader skips a field whose type it does not know. */
enum etap_field_type {
	ETAP_TYPE_UNSIGNED = 1, /* 1, 2, 4 or 8 bytes */
	ETAP_TYPE_SIGNED = 2,
	ETAP_TYPE_FLOAT = 3, /* a double */
	ETAP_TYPE_CHARS = 4, /* text in place, up to a NUL or the field's end */
	ETAP_TYPE_STRING = 5, /* a struct etap_slice that points to text */
	ETAP_TYPE_BYTES = 6, /* a struct etap_slice that points to bytes */
	ETAP_TYPE_WORDS = 7, /* a struct etap_slice that points to 64-bit numbers */
};

/* What a number means. A reader prints a format that it does not know as a plain number. */
enum etap_field_format {
	ETAP_FORMAT_PLAIN = 0,
	ETAP_FORMAT_HEX = 1,
	ETAP_FORMAT_BOOL = 2,
	ETAP_FORMAT_THREAD = 3, /* the key of an ETAP_NAME_THREAD name; a label names 0 */
	ETAP_FORMAT_ENUM = 4, /* label number N names the value N */
	ETAP_FORMAT_FLAGS = 5, /* label number N names bit N */
	ETAP_FORMAT_SYMBOL = 6, /* a kernel address, the key of an ETAP_NAME_SYMBOL name */
	ETAP_FORMAT_VOUCHER = 7, /* 16 upper-case hex digits */
	ETAP_FORMAT_NAME =
		8, /* the key of a name of kind name_kind, whose data is text; a label names 0 */
	ETAP_FORMAT_NANOSECONDS = 9,
};

/* Data of varying length, kept after a payload's fixed part. */
struct etap_slice {
	__u16 offset; /* from the start of the payload */
	__u16 length; /* in bytes; ETAP_SLICE_CUT is added when there was more */
};
#define ETAP_SLICE_CUT 0x8000

struct etap_field_def {
	char name[ETAP_FIELD_NAME_SIZE];
	__u16 offset; /* within the payload */
	__u16 size;
	__u8 type;
	__u8 format;
	__u16 name_kind;
	__u32 labels; /* offset, from the event's definition, of "first,second,..."; or 0 */
	__u32 reserved;
};

enum etap_event_kind {
	ETAP_KIND_INSTANT = 0,
	ETAP_KIND_SPAN = 1, /* the payload starts with a struct etap_ev_span */
	ETAP_KIND_COUNTER = 2, /* the first field is the value */
};

/*
 * An event's definition: this header, nfields entries of field_size bytes from offset header_size,
 * then NUL-terminated texts. The same bytes serve ETAP_IOC_DEFINE, the mapped table and
 * recordings. Names may hold any byte but NUL, so whoever prints them must escape them.
 */
struct etap_event_def {
	__u32 size; /* of it all; a multiple of 8 */
	__u16 header_size;
	__u16 field_size;
	__u16 nfields;
	__u16 fixed_size; /* of the payload, without what slices point to */
	__u8 kind;
	__u8 reserved[3];
	__u32 help; /* offset of one sentence on the event, or 0 */
	__u32 reserved2;
	char subsystem[ETAP_SUBSYSTEM_NAME_SIZE];
	char name[ETAP_EVENT_NAME_SIZE];
};

/* The event could not be attached on this kernel when it was last tried. */
#define ETAP_EVENT_UNAVAILABLE 0x1

/* One row of the event table. Rows are only ever added; status and flags change. */
struct etap_event_entry {
	__u32 def; /* offset of the definition in the tables' mapping */
	__u16 id;
	__u16 subsystem; /* row of the subsystem table */
	__u8 status; /* what all owners together asked for */
	__u8 lasting; /* the part of it that belongs to no descriptor */
	__u16 flags;
	__u32 reserved;
};

/* Apps may define events in this subsystem. */
#define ETAP_SUBSYSTEM_OPEN 0x1

struct etap_subsystem_entry {
	char name[ETAP_SUBSYSTEM_NAME_SIZE];
	__u32 flags;
	__u32 reserved[3];
};

/* The start of the tables' mapping. Load a count with acquire order before the rows it covers. */
struct etap_tables {
	__u32 size; /* of the whole mapping */
	__u32 nr_events;
	__u32 nr_subsystems;
	__u32 events_offset;
	__u32 subsystems_offset;
	__u32 reserved[11];
};

#endif
