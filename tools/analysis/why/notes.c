// SPDX-License-Identifier: MIT
/* Keeps the records of a span, and of what happened inside it, in one block. */
#include "analysis/why/notes.h"

#include "trace/limit.h"
#include "util/alloc.h"

/* Of one span. Its own begin, and the end of each span that is kept, may exceed them. */
#define MAX_NOTES LIMIT(256)
#define MAX_BYTES (64U << 10)

#define OWN_PLACE offsetof(struct why_notes, data)

/* A number is read as a whole word, so a spare one follows the payload. */
static size_t room_for(uint32_t payload)
{
	return sizeof(struct why_note) + (payload + 15) / 8 * 8UL;
}

static struct why_note *note_at(struct why_notebook *book, uint32_t place)
{
	return (struct why_note *)((char *)book->notes + place);
}

static void make_room(struct why_notebook *book, size_t size)
{
	if (size > book->capacity)
		book->notes = xgrow(book->notes, &book->capacity, size, 1);
}

static uint32_t append(struct why_notebook *book, const struct trace_record *record,
		       enum why_note_kind kind)
{
	const uint32_t place = book->notes->size;
	struct why_note *note;

	make_room(book, place + room_for(record->size));
	book->notes->size += room_for(record->size);
	note = note_at(book, place);
	*note = (struct why_note){ .event = record->event,
				   .time = record->time,
				   .tid = record->task->tid,
				   .size = record->size,
				   .kind = kind };
	memcpy(note + 1, record->data, record->size);
	return place;
}

size_t why_notes_open(struct why_notebook *book, struct trace *trace,
		      const struct trace_record *begin, bool has_handle)
{
	make_room(book, OWN_PLACE + room_for(begin->size));
	*book->notes =
		(struct why_notes){ .trace = trace, .size = OWN_PLACE, .has_handle = has_handle };
	append(book, begin, WHY_NOTE_BEGIN);
	return book->notes->size;
}

static bool has_room(const struct why_notebook *book, const struct trace_record *record)
{
	return book->notes->size + room_for(record->size) <= MAX_BYTES;
}

size_t why_notes_add(struct why_notebook *book, const struct trace_record *record, bool guess,
		     uint32_t *place)
{
	*place = 0;
	if (book->notes->left_out || book->notes->count == MAX_NOTES || !has_room(book, record)) {
		book->notes->left_out++;
		return 0;
	}
	book->notes->count++;
	*place = append(book, record,
			record->event->kind == ETAP_KIND_SPAN ? WHY_NOTE_BEGIN : WHY_NOTE_EVENT);
	note_at(book, *place)->guess = guess;
	return room_for(record->size);
}

void why_notes_end(struct why_notebook *book, uint32_t place, const struct trace_record *end)
{
	const bool has_fields = end->size > sizeof(struct etap_ev_span);
	const uint32_t fields = has_fields ? append(book, end, WHY_NOTE_END) : 0;
	struct why_note *begin = note_at(book, place ?: OWN_PLACE);

	begin->end = fields;
	begin->ended = true;
	begin->ns = end->time > begin->time ? end->time - begin->time : 0;
}

const struct why_note *why_next_note(const struct why_notes *notes, const struct why_note *note)
{
	do {
		note = (const struct why_note *)((const char *)note + room_for(note->size));
		if (note == why_note_at(notes, notes->size))
			return NULL;
	} while (note->kind == WHY_NOTE_END);
	return note;
}

static bool is_the_tracers(const struct why_note *note, const struct trace_field *field)
{
	return note->kind != WHY_NOTE_EVENT && field->offset < sizeof(struct etap_ev_span);
}

void why_note_fields(const struct why_notes *notes, const struct why_note *note,
		     void (*visit)(void *context, const struct trace_record *record,
				   const struct trace_field *field),
		     void *context)
{
	while (note) {
		const struct why_note *end = note->end ? why_note_at(notes, note->end) : NULL;
		const struct trace_record record = { .time = note->time,
						     .event = note->event,
						     .data = note + 1,
						     .size = note->size,
						     .id = note->event->id };

		for (unsigned int i = 0; i < note->event->nfields; i++) {
			const struct trace_field *field = &note->event->fields[i];

			if (!is_the_tracers(note, field) &&
			    !(end && trace_field_find(end->event, field->name)))
				visit(context, &record, field);
		}
		note = end;
	}
}
