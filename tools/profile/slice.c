// SPDX-License-Identifier: MIT
/* Encodes, merges and compresses slices. docs/profile-database.md specifies the bytes. */
#include "profile/slice.h"

#include <stdlib.h>
#include <zstd.h>

#include "util/alloc.h"
#include "util/proto.h"

#define HEAD_WORDS (PROFILE_STACK_STRINGS + 2) /* the strings, the label's user and the flags */
#define MAX_SLICE_BYTES (1 << 30)

/* By encoding: the words that its stacks start with, as places in the head of the current one. */
static const struct {
	uint8_t count, places[HEAD_WORDS];
} heads[SLICE_ENCODING + 1] = {
	[1] = { 3, { 0, 1, 6 } },
	[2] = { 6, { 0, 1, 2, 3, 5, 6 } },
	[3] = { 7, { 0, 1, 2, 3, 4, 5, 6 } },
};

struct slice_writer {
	struct out *out;
	struct profile_stack last;
};

/* What a stack is sorted by: its head, then its frames. */
static uint32_t *word_at(const struct profile_stack *stack, uint32_t index)
{
	if (index < PROFILE_STACK_STRINGS)
		return (uint32_t *)&stack->strings[index];
	if (index >= HEAD_WORDS)
		return (uint32_t *)&stack->frames[index - HEAD_WORDS];
	return (uint32_t *)(index == PROFILE_STACK_STRINGS ? &stack->label_uid : &stack->flags);
}

static uint32_t shared_words(const struct profile_stack *a, const struct profile_stack *b)
{
	uint32_t depth = a->depth < b->depth ? a->depth : b->depth, count = 0;

	while (depth && count < HEAD_WORDS + depth && *word_at(a, count) == *word_at(b, count))
		count++;
	return count;
}

static int compare(const struct profile_stack *a, const struct profile_stack *b)
{
	uint32_t at = shared_words(a, b);

	if (at == HEAD_WORDS + a->depth && a->depth == b->depth)
		return (a->pid > b->pid) - (a->pid < b->pid);
	if (at == HEAD_WORDS + a->depth || at == HEAD_WORDS + b->depth)
		return (a->depth > b->depth) - (a->depth < b->depth);
	return *word_at(a, at) < *word_at(b, at) ? -1 : 1;
}

static void put(struct slice_writer *writer, const struct profile_stack *stack, uint64_t count)
{
	uint32_t shared = shared_words(stack, &writer->last), words = HEAD_WORDS + stack->depth;

	proto_varint(writer->out, shared);
	proto_varint(writer->out, words - shared);
	for (uint32_t i = shared; i < words; i++) {
		*word_at(&writer->last, i) = *word_at(stack, i);
		proto_varint(writer->out, *word_at(stack, i));
	}
	writer->last.depth = stack->depth;
	proto_varint(writer->out, stack->pid);
	proto_varint(writer->out, count);
}

static int by_stack(const void *a, const void *b, void *profile)
{
	return compare(profile_stack(profile, *(const uint32_t *)a),
		       profile_stack(profile, *(const uint32_t *)b));
}

void slice_encode(struct out *out, const struct profile *profile)
{
	uint32_t count = profile->stacks.count, *order = xcalloc(count + 1, sizeof(*order));
	struct slice_writer writer = { .out = out };

	out_reset(out);
	for (uint32_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), by_stack, (void *)profile);
	for (uint32_t i = 0; i < count; i++) {
		const struct profile_stack *stack = profile_stack(profile, order[i]);

		put(&writer, stack, profile_count(profile, order[i]));
	}
	free(order);
}

void slice_start(struct slice_reader *reader, const struct out *slice)
{
	reader->at = (const unsigned char *)slice->data;
	reader->end = (const unsigned char *)slice->pos;
	reader->encoding = SLICE_ENCODING;
	memset(&reader->stack, 0, offsetof(struct profile_stack, frames));
}

static bool get(struct slice_reader *reader, uint64_t max, uint64_t *value)
{
	*value = 0;
	for (unsigned int shift = 0; shift < 63 && reader->at < reader->end; shift += 7) {
		*value |= (uint64_t)(*reader->at & 0x7f) << shift;
		if (*reader->at++ < 0x80)
			return *value <= max;
	}
	return false;
}

int slice_next(struct slice_reader *reader)
{
	struct profile_stack *stack = &reader->stack;
	const uint32_t head = heads[reader->encoding].count;
	uint64_t shared, more, word;

	if (reader->at == reader->end)
		return 0;
	if (!get(reader, stack->depth ? head + stack->depth : 0, &shared) ||
	    !get(reader, head + PROFILE_MAX_FRAMES - shared, &more) || shared + more <= head)
		return -1;
	stack->depth = (uint32_t)(shared + more - head);
	for (uint32_t i = (uint32_t)shared; i < shared + more; i++) {
		const uint32_t place =
			i < head ? heads[reader->encoding].places[i] : i - head + HEAD_WORDS;

		if (!get(reader, UINT32_MAX, &word))
			return -1;
		*word_at(stack, place) = (uint32_t)word;
	}
	if (!get(reader, UINT32_MAX, &word) || !get(reader, 1ULL << 48, &reader->count))
		return -1;
	stack->pid = (uint32_t)word;
	return 1;
}

bool slice_upgrade(struct out *slice, unsigned int encoding)
{
	struct out upgraded;
	struct slice_writer writer = { .out = &upgraded };
	struct slice_reader reader;
	int state;

	out_memory(&upgraded);
	slice_start(&reader, slice);
	reader.encoding = encoding;
	while ((state = slice_next(&reader)) > 0)
		put(&writer, &reader.stack, reader.count);
	out_reset(slice);
	if (out_size(&upgraded))
		out_bytes(slice, upgraded.data, out_size(&upgraded));
	out_close(&upgraded);
	return !state;
}

bool slice_merge(struct out *out, const struct out *first, const struct out *second)
{
	struct slice_writer writer = { .out = out };
	struct slice_reader readers[2];
	struct profile_stack least;
	int state[2];

	out_reset(out);
	for (int i = 0; i < 2; i++) {
		slice_start(&readers[i], i ? second : first);
		state[i] = slice_next(&readers[i]);
	}
	while (state[0] > 0 || state[1] > 0) {
		int side = state[0] <= 0 ||
			   (state[1] > 0 && compare(&readers[1].stack, &readers[0].stack) < 0);
		uint64_t count = 0;

		memcpy(&least, &readers[side].stack, profile_stack_size(&readers[side].stack));
		for (int i = 0; i < 2; i++) {
			while (state[i] > 0 && !compare(&readers[i].stack, &least)) {
				count += readers[i].count;
				state[i] = slice_next(&readers[i]);
			}
		}
		put(&writer, &least, count);
	}
	return !state[0] && !state[1];
}

void slice_pack(struct out *out, const struct out *slice, int level)
{
	size_t size = ZSTD_compressBound(out_size(slice));
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		out_of_memory();
	out_reset(out);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
	size = ZSTD_compress2(context, out_room(out, size), size, slice->data, out_size(slice));
	if (ZSTD_isError(size))
		out_of_memory();
	out->pos += size;
	ZSTD_freeCCtx(context);
}

bool slice_unpack(struct out *out, const void *packed, size_t size)
{
	unsigned long long whole = ZSTD_getFrameContentSize(packed, size);

	out_reset(out);
	if (whole > MAX_SLICE_BYTES ||
	    ZSTD_decompress(out_room(out, whole + 1), whole, packed, size) != whole)
		return false;
	out->pos += whole;
	return true;
}
