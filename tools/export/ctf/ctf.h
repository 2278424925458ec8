/* SPDX-License-Identifier: MIT */
/* The parts of the CTF 1.8 export. All numbers are little-endian and aligned to a byte. */
#ifndef ETAP_EXPORT_CTF_H
#define ETAP_EXPORT_CTF_H

#include "export/export.h"
#include "export/ids.h"

/* In the metadata; a folder that has it is ours to replace. */
#define CTF_SIGNATURE "/* CTF 1.8 */\n/* Written by etap export. */\n"

struct ctf_stream {
	struct out packet; /* the events of the one being filled; data is NULL before the first */
	char name[24];
	uint64_t begin, end; /* times of that packet */
	uint64_t packets, discarded;
	uint32_t cpu;
};

struct ctf_late {
	uint64_t time;
	uint32_t cpu, offset, size;
};

struct ctf {
	struct export_job *job;
	struct trace *trace;
	struct ctf_stream *streams; /* by CPU */
	size_t nr_streams;
	size_t packet_size;
	struct out late_events;
	struct ctf_late *late;
	size_t nr_late, late_capacity;
	unsigned int late_files;
	bool *used; /* by the event's index */
	size_t nr_used;
};

/* streams.c */

/* Where to write an event of this time and CPU, once its header is there; then ctf_end(). */
struct out *ctf_begin(struct ctf *ctf, uint64_t time, uint32_t cpu, uint16_t id);
void ctf_end(struct ctf *ctf, struct out *out, uint32_t cpu);
struct ctf_stream *ctf_stream(struct ctf *ctf, uint32_t cpu);
void ctf_discard(struct ctf *ctf, const struct trace_record *lost);
void ctf_close_streams(struct ctf *ctf);
void ctf_append(struct ctf *ctf, const char *name, const void *bytes, size_t size);

/* events.c: for each event, its declaration and its bytes, side by side. */

void ctf_declare_event(struct out *out, const struct trace_event *event);
void ctf_write_event(struct ctf *ctf, const struct trace_record *record);

/* fields.c: the same for an event that keeps its own fields. */

void ctf_declare_fields(struct out *out, const struct trace_event *event);
void ctf_write_fields(struct ctf *ctf, struct out *out, const struct trace_record *record);
/* A string literal of the metadata language. */
void ctf_literal(struct out *out, const char *text, size_t size);

/* ETAP runs on little-endian machines only, so the low bytes come first. */
static inline void ctf_number(struct out *out, uint64_t value, size_t size)
{
	memcpy(out_room(out, sizeof(value)), &value, sizeof(value));
	out->pos += size;
}

static inline void ctf_string(struct out *out, const char *text, size_t size)
{
	out_text_n(out, text, size);
	out_char(out, '\0');
}

static inline void ctf_comm(struct out *out, const char *comm)
{
	ctf_string(out, comm, strlen(comm));
}

#endif
