/* SPDX-License-Identifier: MIT */
/* Packs records into the columns of one frame. */
#ifndef ETAP_TRACE_ENCODE_H
#define ETAP_TRACE_ENCODE_H

#include <stdbool.h>
#include <string.h>

#include <etap/position.h>

#include "trace/file/format.h"
#include "trace/record.h"

#define ENCODE_INLINE static inline __attribute__((always_inline))

#define ENCODER_RECORDS 65536
#define ENCODER_TAILS (1U << 20)
#define ENCODER_SLOTS 16384
/* Two masks, and five bytes for each word. */
#define ENCODER_MAX_CHANGES (2 + HEAD_SIZE / 4 * 5)
/* Positions have contexts for so many channels of each thread, as each channel counts by itself. */
#define ENCODER_LANES 64

/* It is also its latest record, as far as the head goes. */
struct encoder_context {
	uint64_t header; /* event, words and key, as a struct etap_raw starts */
	uint32_t place; /* its lane, and from bit 16 its cpu as in a stored_context */
	uint16_t index;
	bool quick; /* its records are short, and need no look from the trace: see live/pack.c */
	uint64_t time;
	uint64_t head[HEAD_SIZE / 8];
};

static inline uint64_t context_header(uint16_t event, uint16_t words, uint32_t key)
{
	return event | (uint64_t)words << 16 | (uint64_t)key << 32;
}

static inline uint32_t context_key(const struct encoder_context *context)
{
	return context->header >> 32;
}

static inline uint16_t context_event(const struct encoder_context *context)
{
	return (uint16_t)context->header;
}

static inline uint16_t context_words(const struct encoder_context *context)
{
	return (uint16_t)(context->header >> 16);
}

static inline uint16_t context_cpu(const struct encoder_context *context)
{
	return (context->place >> 16) & ~CONTEXT_LATE;
}

static inline bool is_position(uint16_t id)
{
	return id == ETAP_EV_POSITION_SEND || id == ETAP_EV_POSITION_READ;
}

static inline bool is_message(uint16_t id)
{
	return id == ETAP_EV_IPC_SEND || id == ETAP_EV_IPC_RECV;
}

struct encoder {
	uint8_t *at[COLUMNS];
	uint64_t time; /* the newest so far */
	uint64_t base, first;
	uint32_t count;
	uint32_t limit; /* the frame is full when count reaches this */
	uint32_t nr_contexts, nr_displaced;
	bool has_loss;
	struct encoder_context *slots[ENCODER_SLOTS];
	struct encoder_context nothing; /* what empty slots point to */
	/* Filled from its end: channels' latest records, whose context has gone to another. */
	struct encoder_context displaced[ENCODER_RECORDS];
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
/* @data is aligned and has @words * 8 bytes. Returns the record's context. */
struct encoder_context *encode(struct encoder *encoder, uint64_t time, uint32_t cpu, uint32_t key,
			       uint16_t id, const uint64_t *data, uint32_t words);

static inline bool encoder_is_full(const struct encoder *encoder)
{
	return encoder->count >= encoder->limit;
}

/* The displaced records and the contexts, which lie side by side. */
static inline const struct encoder_context *encoder_latest(const struct encoder *encoder)
{
	return (const void *)((const char *)encoder + offsetof(struct encoder, contexts) -
			      encoder->nr_displaced * sizeof(struct encoder_context));
}

static inline size_t encoder_latest_count(const struct encoder *encoder)
{
	return encoder->nr_displaced + encoder->nr_contexts;
}

/* The rest are the steps of encode(), which live/pack.c also takes by itself. */
ENCODE_INLINE struct encoder_context **encoder_slot(struct encoder *encoder, uint64_t header,
						    uint32_t place)
{
	_Static_assert(ENCODER_SLOTS == 1 << (64 - 50), "the hash's top bits are the slot");
	return &encoder->slots[((header + ((uint64_t)place << 9)) * 0x9e3779b97f4a7c15ULL) >> 50];
}

ENCODE_INLINE uint32_t lane_of(const uint64_t *position)
{
	return ((const struct etap_ev_position *)position)->channel % ENCODER_LANES;
}

ENCODE_INLINE bool is_same_channel_end(const uint64_t *one, const uint64_t *other)
{
	const struct etap_ev_position *a = (const void *)one, *b = (const void *)other;

	return a->channel == b->channel && !((a->flags ^ b->flags) & ETAP_POSITION_END);
}

ENCODE_INLINE uint8_t *put_varint(uint8_t *at, uint64_t value)
{
	while (__builtin_expect(value >= 0x80, 0)) {
		*at++ = value | 0x80;
		value >>= 7;
	}
	*at++ = value;
	return at;
}

ENCODE_INLINE uint8_t *put_choice(uint8_t *at, uint32_t index)
{
	if (__builtin_expect(index < CHOICE_WIDE, 1)) {
		*at = index;
		return at + 1;
	}
	at[0] = CHOICE_WIDE;
	at[1] = index;
	at[2] = index >> 8;
	return at + 3;
}

ENCODE_INLINE uint8_t *put_difference(uint8_t *at, uint32_t difference)
{
	if (__builtin_expect(difference < 0x40, 1)) {
		*at = difference * 2;
		return at + 1;
	}
	return put_varint(at, difference << 1 ^ (uint32_t)((int32_t)difference >> 31));
}

/* A mask for up to eight 32-bit words, then the differences of those that changed. */
ENCODE_INLINE uint8_t *put_changes(uint8_t *at, uint64_t *head, const uint64_t *data,
				   unsigned int first, uint32_t words)
{
	uint8_t *mask_at = at++;
	unsigned int mask = 0;

#pragma GCC unroll 4
	for (unsigned int i = first; i < 4; i++) {
		const uint64_t now = data[i], before = head[i];

		if (now != before) {
			head[i] = now;
			if ((uint32_t)now != (uint32_t)before) {
				mask |= 1U << 2 * i;
				at = put_difference(at, now - before);
			}
			if ((now ^ before) >> 32) {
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

#endif
