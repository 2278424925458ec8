// SPDX-License-Identifier: MIT
/* Packs any record, and starts frames and contexts. */
#include "trace/file/encode.h"

#include "trace/limit.h"
#include "trace/loss.h"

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
	encoder->nothing.place = UINT32_MAX;
	for (unsigned int i = 0; i < ENCODER_SLOTS; i++)
		encoder->slots[i] = &encoder->nothing;
	encoder->base = encoder->time;
	encoder->first = UINT64_MAX;
	encoder->count = 0;
	encoder->limit = LIMIT(ENCODER_RECORDS);
	encoder->nr_contexts = encoder->nr_displaced = 0;
	encoder->has_loss = false;
}

const uint8_t *encoder_column(const struct encoder *encoder, enum column column, size_t *size)
{
	const uint8_t *start = (const uint8_t *)encoder + column_offsets[column];

	*size = column == COLUMN_TIME_LOW ? encoder->count : (size_t)(encoder->at[column] - start);
	return start;
}

static struct encoder_context *new_context(struct encoder *encoder, uint64_t header, uint32_t place,
					   uint64_t time)
{
	struct encoder_context *context = &encoder->contexts[encoder->nr_contexts];
	const struct stored_context stored = { header >> 32, header, place >> 16, header >> 16 };

	*context = (struct encoder_context){ .header = header,
					     .place = place,
					     .index = encoder->nr_contexts };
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

static void put_payload(struct encoder *encoder, uint64_t *head, const uint64_t *data,
			uint32_t words)
{
	uint8_t *at = put_changes(encoder->at[COLUMN_CHANGES], head, data, 0, words);

	if (words > 4)
		at = put_changes(at, head + 4, data + 4, 0, words - 4);
	encoder->at[COLUMN_CHANGES] = at;
	if (words <= HEAD_SIZE / 8)
		return;
	encoder->at[COLUMN_TAILS] =
		mempcpy(encoder->at[COLUMN_TAILS], data + HEAD_SIZE / 8, words * 8 - HEAD_SIZE);
	if (encoder->at[COLUMN_TAILS] >= encoder->tails + LIMIT(ENCODER_TAILS))
		encoder->limit = 0;
}

struct encoder_context *encode(struct encoder *encoder, uint64_t time, uint32_t cpu, uint32_t key,
			       uint16_t id, const uint64_t *data, uint32_t words)
{
	const bool has_lane = is_position(id) && words * 8 >= sizeof(struct etap_ev_position);
	const uint64_t header = context_header(id, words, key);
	uint32_t place = cpu << 16 | (has_lane ? lane_of(data) : 0);
	uint64_t distance = time - encoder->time;
	struct encoder_context **slot, *context;

	if (time < encoder->time) {
		place |= (uint32_t)CONTEXT_LATE << 16;
		distance = -distance;
		if (time < encoder->first)
			encoder->first = time;
	} else {
		encoder->time = time;
	}
	slot = encoder_slot(encoder, header, place);
	context = *slot;
	if (context->header != header || context->place != place) {
		context = *slot = new_context(encoder, header, place, time);
	} else {
		/* Only filtered recordings have whole messages, so each is taken for another channel's. */
		if (has_lane ? !is_same_channel_end(context->head, data) : is_message(id))
			encoder->displaced[ENCODER_RECORDS - ++encoder->nr_displaced] = *context;
		encoder->at[COLUMN_CHOICES] =
			put_choice(encoder->at[COLUMN_CHOICES], context->index);
	}
	context->time = time;
	encoder->time_low[encoder->count++] = distance;
	encoder->at[COLUMN_TIME_HIGH] = put_varint(encoder->at[COLUMN_TIME_HIGH], distance >> 8);
	if (words)
		put_payload(encoder, context->head, data, words);
	return context;
}
