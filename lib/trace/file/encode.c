// SPDX-License-Identifier: MIT
/* The rare steps of packing records: new frames, new contexts and long payloads. */
#include "trace/file/encode.h"

#include "trace/limit.h"
#include "trace/loss.h"

_Static_assert(ENCODER_SLOTS == 1 << (64 - 51), "encode() takes the hash's top bits");
_Static_assert(sizeof(struct encoder) - offsetof(struct encoder, new_contexts) <
		       SECTION_MAX_SIZE - (SECTION_MAX_SIZE >> 6),
	       "a frame must fit a section, even if compression makes it larger");

static const size_t column_offsets[COLUMNS] = {
	[COLUMN_CONTEXTS] = offsetof(struct encoder, new_contexts),
	[COLUMN_CHOICES] = offsetof(struct encoder, choices),
	[COLUMN_TIME_LOW] = offsetof(struct encoder, time_low),
	[COLUMN_TIME_HIGH] = offsetof(struct encoder, time_high),
	[COLUMN_CHANGES] = offsetof(struct encoder, changes),
	[COLUMN_TAILS] = offsetof(struct encoder, tails),
};

void encoder_reset(struct encoder *encoder)
{
	for (unsigned int i = 0; i < COLUMNS; i++)
		encoder->at[i] = (uint8_t *)encoder + column_offsets[i];
	encoder->nothing.words = UINT32_MAX;
	for (unsigned int i = 0; i < ENCODER_SLOTS; i++)
		encoder->slots[i] = &encoder->nothing;
	encoder->base = encoder->time;
	encoder->first = UINT64_MAX;
	encoder->count = 0;
	encoder->limit = LIMIT(ENCODER_RECORDS);
	encoder->nr_contexts = 0;
	encoder->has_loss = false;
}

const uint8_t *encoder_column(const struct encoder *encoder, enum column column, size_t *size)
{
	const uint8_t *start = (const uint8_t *)encoder + column_offsets[column];

	*size = column == COLUMN_TIME_LOW ? encoder->count : (size_t)(encoder->at[column] - start);
	return start;
}

struct encoder_context *encoder_new_context(struct encoder *encoder, struct encoder_context **slot,
					    uint64_t identity, uint32_t words, uint64_t time)
{
	struct encoder_context *context = &encoder->contexts[encoder->nr_contexts];
	struct stored_context stored = { identity, identity >> 32, identity >> 48, words };

	*context = (struct encoder_context){ identity, words, encoder->nr_contexts, { 0 } };
	*slot = context;
	*encoder->at[COLUMN_CHOICES]++ = CHOICE_NEW;
	encoder->at[COLUMN_CONTEXTS] =
		mempcpy(encoder->at[COLUMN_CONTEXTS], &stored, sizeof(stored));
	/* A frame's first record, and its first of any event, come this way. */
	if (time < encoder->first)
		encoder->first = time;
	encoder->has_loss |= stored.event == ETAP_EV_LOST || stored.event == TRACE_EV_MISSED;
	if (++encoder->nr_contexts == FRAME_MAX_CONTEXTS)
		encoder->limit = 0;
	return context;
}

void encoder_tail(struct encoder *encoder, const void *data, size_t size)
{
	encoder->at[COLUMN_TAILS] = mempcpy(encoder->at[COLUMN_TAILS], data, size);
	if (encoder->at[COLUMN_TAILS] >= encoder->tails + LIMIT(ENCODER_TAILS))
		encoder->limit = 0;
}
