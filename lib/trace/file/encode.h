/* SPDX-License-Identifier: MIT */
/* Packs records into the columns of one frame. */
#ifndef ETAP_TRACE_ENCODE_H
#define ETAP_TRACE_ENCODE_H

#include <stdbool.h>
#include <string.h>

#include <etap/events.h>

#include "trace/file/format.h"
#include "trace/record.h"

#define ENCODER_RECORDS 65536
#define ENCODER_TAILS (1U << 20)
#define ENCODER_SLOTS 8192
/* Two masks, and five bytes for each word. */
#define ENCODER_MAX_CHANGES (2 + HEAD_SIZE / 4 * 5)

struct encoder_context {
	uint64_t identity; /* key, event and cpu, as in a stored_context */
	uint32_t words;
	uint32_t index;
	uint64_t head[HEAD_SIZE / 8];
};

struct encoder {
	uint8_t *at[COLUMNS];
	uint64_t time; /* the newest so far */
	uint64_t base, first;
	uint32_t count;
	uint32_t limit; /* the frame is full when count reaches this */
	uint32_t nr_contexts;
	bool has_loss;
	struct encoder_context *slots[ENCODER_SLOTS];
	struct encoder_context nothing; /* what empty slots point to */
	struct encoder_context contexts[FRAME_MAX_CONTEXTS];

	uint8_t new_contexts[FRAME_MAX_CONTEXTS * sizeof(struct stored_context)];
	uint8_t choices[ENCODER_RECORDS * 3];
	uint8_t time_low[ENCODER_RECORDS];
	uint8_t time_high[ENCODER_RECORDS * 8];
	uint8_t changes[ENCODER_RECORDS * ENCODER_MAX_CHANGES];
	uint8_t tails[ENCODER_TAILS + TRACE_MAX_PAYLOAD];
};

/* Starts a frame. Before the first, the encoder must be zeroed. */
void encoder_reset(struct encoder *encoder);
const uint8_t *encoder_column(const struct encoder *encoder, enum column column, size_t *size);
struct encoder_context *encoder_new_context(struct encoder *encoder, struct encoder_context **slot,
					    uint64_t identity, uint32_t words, uint64_t time);
void encoder_tail(struct encoder *encoder, const void *data, size_t size);

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	while (value >= 0x80) {
		*at++ = value | 0x80;
		value >>= 7;
	}
	*at++ = value;
	return at;
}

static inline uint8_t *put_difference(uint8_t *at, uint32_t difference)
{
	return put_varint(at, difference << 1 ^ (uint32_t)((int32_t)difference >> 31));
}

/* A mask for up to eight 32-bit words, then the differences of those that changed. */
static inline __attribute__((always_inline)) uint8_t *
put_changes(uint8_t *at, uint64_t *head, const uint64_t *data, uint32_t words)
{
	uint8_t *mask_at = at++;
	unsigned int mask = 0;

#pragma GCC unroll 4
	for (unsigned int i = 0; i < 4; i++) {
		uint64_t now = data[i], before = head[i];

		if (now != before) {
			head[i] = now;
			if ((uint32_t)now != (uint32_t)before) {
				mask |= 1U << 2 * i;
				at = put_difference(at, now - before);
			}
			if (now >> 32 != before >> 32) {
				mask |= 2U << 2 * i;
				at = put_difference(at, (now >> 32) - (before >> 32));
			}
		}
		if (words == i + 1)
			break;
	}
	*mask_at = mask;
	return at;
}

/* @data is aligned and has @words * 8 bytes. Returns true when the frame is full. */
static inline __attribute__((always_inline)) bool encode(struct encoder *encoder, uint64_t time,
							 uint32_t cpu, uint32_t key, uint16_t id,
							 const uint64_t *data, uint32_t words)
{
	uint64_t identity = key | (uint64_t)id << 32 | (uint64_t)cpu << 48;
	uint64_t distance = time - encoder->time;
	struct encoder_context **slot, *context;

	if (__builtin_expect(time < encoder->time, 0)) {
		identity |= (uint64_t)CONTEXT_LATE << 48;
		distance = -distance;
		if (time < encoder->first)
			encoder->first = time;
	} else {
		encoder->time = time;
	}
	slot = &encoder->slots[((identity ^ (uint64_t)words << 22) * 0x9e3779b97f4a7c15ULL) >> 51];
	context = *slot;
	if (__builtin_expect(context->identity != identity || context->words != words, 0)) {
		context = encoder_new_context(encoder, slot, identity, words, time);
	} else if (__builtin_expect(context->index < CHOICE_WIDE, 1)) {
		*encoder->at[COLUMN_CHOICES]++ = context->index;
	} else {
		uint8_t *at = encoder->at[COLUMN_CHOICES];

		at[0] = CHOICE_WIDE;
		at[1] = context->index;
		at[2] = context->index >> 8;
		encoder->at[COLUMN_CHOICES] = at + 3;
	}
	encoder->time_low[encoder->count] = distance;
	encoder->at[COLUMN_TIME_HIGH] = put_varint(encoder->at[COLUMN_TIME_HIGH], distance >> 8);
	if (words) {
		uint8_t *at = put_changes(encoder->at[COLUMN_CHANGES], context->head, data, words);

		if (words > 4) {
			at = put_changes(at, context->head + 4, data + 4, words - 4);
			if (words > HEAD_SIZE / 8)
				encoder_tail(encoder, data + HEAD_SIZE / 8, words * 8 - HEAD_SIZE);
		}
		encoder->at[COLUMN_CHANGES] = at;
	}
	return ++encoder->count >= encoder->limit;
}

#endif
