// SPDX-License-Identifier: MIT
/* Writes checkpoints, from which a reader can start, and at the end the index of them. */
#include <errno.h>

#include "trace/file/writing.h"
#include "trace/limit.h"

/* `etap why` reads about two of these stretches before it reaches the time that was asked for. */
#define STRETCH_RECORDS LIMIT(262144)
/* So that checkpoints are a small part of the file, however many names and channels there are. */
#define RECORDS_PER_ENTRY LIMIT(64)
#define MAX_CHECKPOINTS 200000

_Static_assert(MAX_CHECKPOINTS * sizeof(struct index_entry) < SECTION_MAX_SIZE - (1 << 20),
	       "the index is one section");

void index_note_frame(struct trace_writer *writer, const struct built_frame *frame)
{
	const struct section_header *section = frame->section;
	struct index_entry *latest =
		writer->nr_checkpoints ? &writer->index[writer->nr_checkpoints - 1] : NULL;

	writer->records += section->count;
	if (section->last > writer->newest)
		writer->newest = section->last;
	if (latest && section->first < latest->oldest_after)
		latest->oldest_after = section->first;
	if (!states_note(&writer->states, writer->source, frame->contexts, frame->nr_contexts))
		writer->error = writer->error ?: -ENOMEM;
}

static bool add_entry(struct trace_writer *writer)
{
	if (!ARRAY_RESERVE(writer->index, writer->index_capacity, writer->nr_checkpoints + 1))
		return false;
	writer->index[writer->nr_checkpoints++] =
		(struct index_entry){ .offset = writer->bytes,
				      .records_before = writer->records,
				      .newest_before = writer->newest,
				      .oldest_after = UINT64_MAX };
	return true;
}

static void put_states(struct trace_writer *writer)
{
	struct encoder *encoder = &writer->encoder;
	const struct states *states = &writer->states;
	const uint64_t time = encoder->time;

	encoder->time = 0;
	encoder_reset(encoder);
	for (size_t i = 0; i < states->count; i++) {
		const bool full = states_encode(states, i, encoder, writer->newest);

		if (!full && (i + 1 < states->count || !encoder->count))
			continue;
		writer_put_events(writer, encoder->contexts, encoder->nr_contexts);
		writer_put_built(writer,
				 builder_frame(&writer->builder, SECTION_CARRIED_RECORDS, encoder));
		encoder_reset(encoder);
	}
	encoder->time = time;
	encoder_reset(encoder);
}

void index_checkpoint_if_due(struct trace_writer *writer)
{
	const size_t count = writer->nr_checkpoints;
	const uint64_t since =
		writer->records - (count ? writer->index[count - 1].records_before : 0);
	const size_t entries = writer->source->names.count + writer->states.count;

	if (since < STRETCH_RECORDS || since < RECORDS_PER_ENTRY * entries ||
	    count == MAX_CHECKPOINTS)
		return;
	if (!add_entry(writer) || !states_tidy(&writer->states, writer->source, writer->newest)) {
		writer->error = writer->error ?: -ENOMEM;
		return;
	}
	writer->repeat_at = 0;
	writer_put_events(writer, NULL, 0);
	writer_put_all_names(writer, SECTION_CARRIED_NAMES);
	put_states(writer);
}

uint64_t index_write(struct trace_writer *writer)
{
	const uint64_t offset = writer->bytes;

	if (!add_entry(writer)) {
		writer->error = writer->error ?: -ENOMEM;
		return 0;
	}
	for (struct index_entry *entry = &writer->index[writer->nr_checkpoints - 1];
	     entry > writer->index; entry--) {
		if (entry->oldest_after < entry[-1].oldest_after)
			entry[-1].oldest_after = entry->oldest_after;
	}
	writer_put_built(writer, builder_table(&writer->builder, SECTION_INDEX, writer->index,
					       writer->nr_checkpoints * sizeof(*writer->index), 0));
	return offset;
}
