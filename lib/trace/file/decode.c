// SPDX-License-Identifier: MIT
/* Unpacks the records of a frame, trusting none of it. */
#include "trace/file/file.h"

bool decoder_start(struct decoder *decoder, const uint8_t *body, size_t size)
{
	struct frame_header frame;
	uint64_t total = sizeof(frame);

	if (size < sizeof(frame))
		return false;
	memcpy(&frame, body, sizeof(frame));
	for (unsigned int i = 0; i < COLUMNS; i++)
		total += frame.sizes[i];
	if (total > size || frame.time > INT64_MAX)
		return false;
	body += sizeof(frame);
	for (unsigned int i = 0; i < COLUMNS; i++) {
		decoder->at[i] = body;
		body += frame.sizes[i];
		decoder->end[i] = body;
	}
	decoder->time = frame.time;
	decoder->nr_contexts = 0;
	return true;
}

/* Reads at most @bytes bytes. */
static inline uint64_t get_varint(const uint8_t **at, unsigned int bytes)
{
	uint64_t byte = *(*at)++, value = byte & 0x7f;

	for (unsigned int shift = 7; byte >= 0x80 && shift < bytes * 7; shift += 7) {
		byte = *(*at)++;
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static inline const uint8_t *get_changes(const uint8_t *at, uint32_t *head)
{
	for (unsigned int mask = *at++; mask; mask &= mask - 1) {
		uint32_t folded = get_varint(&at, 5);

		head[__builtin_ctz(mask)] += folded >> 1 ^ -(folded & 1);
	}
	return at;
}

static __attribute__((noinline)) struct decoder_context *rare_choice(struct decoder *decoder,
								     unsigned int choice)
{
	struct decoder_context *context;
	struct stored_context stored;

	if (choice == CHOICE_WIDE) {
		const uint8_t *at = decoder->at[COLUMN_CHOICES];
		unsigned int index = at[0] | at[1] << 8;

		decoder->at[COLUMN_CHOICES] += 2;
		return index < decoder->nr_contexts ? &decoder->contexts[index] : NULL;
	}
	if (choice != CHOICE_NEW || decoder->nr_contexts == FRAME_MAX_CONTEXTS ||
	    (size_t)(decoder->end[COLUMN_CONTEXTS] - decoder->at[COLUMN_CONTEXTS]) < sizeof(stored))
		return NULL;
	memcpy(&stored, decoder->at[COLUMN_CONTEXTS], sizeof(stored));
	decoder->at[COLUMN_CONTEXTS] += sizeof(stored);
	if ((stored.cpu & ~CONTEXT_LATE) >= TRACE_MAX_CPUS || stored.words > TRACE_MAX_PAYLOAD / 8)
		return NULL;
	context = &decoder->contexts[decoder->nr_contexts++];
	*context = (struct decoder_context){
		.key = stored.key,
		.size = stored.words * 8,
		.event = stored.event,
		.cpu = stored.cpu & ~CONTEXT_LATE,
		.late = stored.cpu & CONTEXT_LATE,
	};
	return context;
}

static const void *join_tail(struct decoder *decoder, const struct decoder_context *context)
{
	size_t size = context->size - HEAD_SIZE;

	if (size > (size_t)(decoder->end[COLUMN_TAILS] - decoder->at[COLUMN_TAILS]))
		return NULL;
	memcpy(mempcpy(decoder->whole, context->head, HEAD_SIZE), decoder->at[COLUMN_TAILS], size);
	decoder->at[COLUMN_TAILS] += size;
	return decoder->whole;
}

/* Returns 1 for a record to deliver, 0 for one to skip, and -1 if the frame is damaged. */
static inline int decode(struct trace *trace, struct decoder *decoder)
{
	unsigned int choice = *decoder->at[COLUMN_CHOICES]++;
	struct decoder_context *context = &decoder->contexts[choice];
	const uint8_t *high = decoder->at[COLUMN_TIME_HIGH];
	const uint8_t *changes = decoder->at[COLUMN_CHANGES];
	uint64_t distance, time;
	const void *data;

	if (TRACE_UNLIKELY(choice >= CHOICE_WIDE || choice >= decoder->nr_contexts)) {
		context = rare_choice(decoder, choice);
		if (!context)
			return -1;
	}
	distance = get_varint(&high, 8) << 8 | *decoder->at[COLUMN_TIME_LOW]++;
	if (TRACE_UNLIKELY(context->late))
		time = decoder->time - distance;
	else
		time = decoder->time += distance;
	data = context->head;
	if (context->size) {
		changes = get_changes(changes, context->head);
		if (context->size > HEAD_SIZE / 2) {
			changes = get_changes(changes, context->head + 8);
			if (context->size > HEAD_SIZE)
				data = join_tail(decoder, context);
		}
	}
	decoder->at[COLUMN_TIME_HIGH] = high;
	decoder->at[COLUMN_CHANGES] = changes;
	if (TRACE_UNLIKELY(!data || (time | distance) > INT64_MAX ||
			   decoder->at[COLUMN_CHOICES] > decoder->end[COLUMN_CHOICES] ||
			   high > decoder->end[COLUMN_TIME_HIGH] ||
			   changes > decoder->end[COLUMN_CHANGES]))
		return -1;
	return trace_accept(trace, time, context->cpu, context->key, context->event, data,
			    context->size);
}

int file_next_record(struct trace *trace)
{
	struct decoder *decoder = &trace->file->decoder;

	for (;;) {
		int result;

		if (TRACE_UNLIKELY(decoder->at[COLUMN_TIME_LOW] == decoder->end[COLUMN_TIME_LOW])) {
			result = file_next_frame(trace);
			if (result >= 0 && trace->file->gap.pending && file_next_gap(trace))
				return TRACE_RECORD;
			if (result <= 0)
				return result;
			continue;
		}
		result = decode(trace, decoder);
		if (TRACE_LIKELY(result > 0))
			return TRACE_RECORD;
		if (result < 0) {
			file_reject_section(trace);
			file_note_gap(trace,
				      decoder->end[COLUMN_TIME_LOW] - decoder->at[COLUMN_TIME_LOW]);
			decoder->at[COLUMN_TIME_LOW] = decoder->end[COLUMN_TIME_LOW];
		}
	}
}
