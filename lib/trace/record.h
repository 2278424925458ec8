/* SPDX-License-Identifier: MIT */
/* Records, the events that they are of, and safe access to their fields. */
#ifndef ETAP_TRACE_RECORD_H
#define ETAP_TRACE_RECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <etap/events.h>
#include <etap/names.h>
#include <etap/tables.h>

#define TRACE_MAX_CPUS 8192
#define TRACE_MAX_PAYLOAD 65528

/* A field lies within its event's fixed part, and its size suits its type. */
struct trace_field {
	const char *name;
	uint16_t offset;
	uint16_t size;
	uint8_t type; /* enum etap_field_type */
	uint8_t format; /* enum etap_field_format */
	uint16_t name_kind;
	const char *labels; /* "first,second,..." or NULL */
};

/* Why an event is unavailable. Recordings store these numbers. */
enum trace_obstacle {
	TRACE_NO_HOOK = 0, /* the kernel lacks the place to attach to */
	TRACE_NEEDS_ROOT = 1,
	TRACE_NO_BTF = 2,
	TRACE_REFUSED = 3, /* the kernel would not load or attach its BPF program */
	TRACE_NEEDS_MODULE = 4, /* no BPF program makes it */
};

/*
 * An event stays valid until its trace is closed. Its texts are untrusted bytes. To define one,
 * fill in the members down to help.
 */
struct trace_event {
	uint16_t id;
	const char *name; /* "subsystem.event" */
	uint8_t kind; /* enum etap_event_kind */
	uint16_t fixed_size;
	uint16_t nfields;
	const struct trace_field *fields;
	const char *help; /* or NULL */

	const char *subsystem;
	const char *short_name; /* without the subsystem */
	const struct etap_event_def *def;
	unsigned int index; /* dense, from 0, in order of definition */
	bool on; /* the capture asked for it; for a snapshot, it was on */
	bool unavailable; /* the kernel could not provide it */
	uint8_t obstacle; /* if so, an enum trace_obstacle */
};

/* A few words on why @event is unavailable, such as "needs root". */
const char *trace_obstacle_text(const struct trace_event *event);

/* Beside ETAP_THREAD_KERNEL and ETAP_THREAD_OUTSIDE. Both of these have serial, pid and tid 0. */
#define TRACE_TASK_IDLE 0x10000 /* key 0, comm "swapper" */
#define TRACE_TASK_UNKNOWN 0x20000 /* no name covers the key at that time; comm "???" */

/* Whether a user who typed @name, in any letter case and perhaps with a folder, means @comm. */
bool trace_comm_is(const char *comm, const char *name);

/* A thread at one moment. Records and fields name threads by key; users see pid and tid. */
struct trace_task {
	uint64_t serial; /* never reused; the same across renames and exec */
	uint64_t start_time;
	uint64_t cgroup; /* its id, for trace_cgroup(); 0 if not known */
	uint32_t key;
	uint32_t pid, tid; /* in the recorder's pid namespace; 0 if outside it */
	uint32_t process; /* the key of its process's leader */
	uint32_t parent; /* the key of the leader of the parent process */
	uint32_t uid;
	uint32_t flags;
	char comm[20]; /* untrusted; at most 16 bytes, then zeros */
};

#define TRACE_RECORD_LATE 0x1 /* older than a record that was delivered before it */

/*
 * data is aligned to 8 and size is at least event->fixed_size. TRACE_SLACK more bytes, which
 * have no meaning, are readable, so a cast to a uapi struct is safe whatever a file claims.
 */
#define TRACE_SLACK 512

struct trace_record {
	uint64_t time; /* CLOCK_MONOTONIC nanoseconds */
	const struct trace_event *event; /* never NULL */
	const struct trace_task *task; /* never NULL */
	const void *data;
	uint32_t size;
	uint32_t cpu; /* below TRACE_MAX_CPUS */
	uint16_t id; /* event->id */
	uint16_t flags;
};

struct trace_bytes {
	const void *data; /* never NULL; not terminated and not aligned */
	size_t size;
	bool cut; /* there was more than was recorded */
};

/* What a slice points to; empty if that lies outside the payload. */
static inline struct trace_bytes trace_slice(const struct trace_record *record,
					     struct etap_slice slice)
{
	size_t size = slice.length & ~ETAP_SLICE_CUT;

	if (slice.offset + size > record->size)
		return (struct trace_bytes){ "", 0, true };
	return (struct trace_bytes){ (const char *)record->data + slice.offset, size,
				     slice.length & ETAP_SLICE_CUT };
}

/* The bits of a number field of the record's event; signed ones are extended. */
static inline uint64_t trace_field_u64(const struct trace_record *record,
				       const struct trace_field *field)
{
	unsigned int unused = field->size && field->size < 8 ? 64 - 8 * field->size : 0;
	uint64_t value;

	memcpy(&value, (const char *)record->data + field->offset, sizeof(value));
	value <<= unused;
	return field->type == ETAP_TYPE_SIGNED ? (uint64_t)((int64_t)value >> unused) :
						 value >> unused;
}

/* Any number field as a double. */
double trace_field_f64(const struct trace_record *record, const struct trace_field *field);
/* The content of a CHARS, STRING, BYTES or WORDS field; empty for a number. */
struct trace_bytes trace_field_bytes(const struct trace_record *record,
				     const struct trace_field *field);
/* NULL if the event has no such field. */
const struct trace_field *trace_field_find(const struct trace_event *event, const char *name);
/* Label number @n of an ENUM or FLAGS field; empty if there is none. */
struct trace_bytes trace_field_label(const struct trace_field *field, uint64_t n);

#endif
