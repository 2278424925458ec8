/* SPDX-License-Identifier: MIT */
/* Notes: what an app said of a span that is a request. Its fields, and the events and spans inside. */
#ifndef ETAP_ANALYSIS_WHY_NOTES_H
#define ETAP_ANALYSIS_WHY_NOTES_H

#include "trace/trace.h"

enum why_note_kind {
	WHY_NOTE_EVENT,
	WHY_NOTE_BEGIN,
	WHY_NOTE_END, /* only reached from its begin */
};

/* A record, whose payload follows. */
struct why_note {
	const struct trace_event *event;
	uint64_t time;
	uint64_t ns; /* of a begin that has @ended */
	uint32_t tid;
	uint32_t end; /* of a begin: the place of its end's note, if that has fields; or 0 */
	uint32_t size; /* of the payload */
	uint8_t kind; /* enum why_note_kind */
	bool ended;
	bool guess; /* that it was inside the span */
};

/* One block, which holds no pointer into itself. The first note is the span's own begin. */
struct why_notes {
	struct trace *trace;
	uint64_t left_out; /* events and spans past the limits */
	uint32_t size; /* of the block */
	uint32_t count; /* of events and spans inside */
	bool has_handle;
	uint64_t data[];
};

static inline const struct why_note *why_note_at(const struct why_notes *notes, uint32_t place)
{
	return (const struct why_note *)((const char *)notes + place);
}

static inline const struct why_note *why_own_note(const struct why_notes *notes)
{
	return (const struct why_note *)notes->data;
}

/* The event or span inside that follows @note, or NULL. Start with why_own_note(). */
const struct why_note *why_next_note(const struct why_notes *notes, const struct why_note *note);

/*
 * Calls @visit for each of the app's or the kernel's fields: those of a begin, and then those of its
 * end. Where both have a field, the end's counts.
 */
void why_note_fields(const struct why_notes *notes, const struct why_note *note,
		     void (*visit)(void *context, const struct trace_record *record,
				   const struct trace_field *field),
		     void *context);

/* Notes that are being written. Zero it; free() its @notes. */
struct why_notebook {
	struct why_notes *notes;
	size_t capacity;
};

/* These two return by how many bytes it grew. */
size_t why_notes_open(struct why_notebook *book, struct trace *trace,
		      const struct trace_record *begin, bool has_handle);
/* Adds an event or a begin, and gives its place in *@place: 0 if it was left out. */
size_t why_notes_add(struct why_notebook *book, const struct trace_record *record, bool guess,
		     uint32_t *place);
/* The begin at @place, or with 0 the span's own, has ended with this record. */
void why_notes_end(struct why_notebook *book, uint32_t place, const struct trace_record *end);

#endif
