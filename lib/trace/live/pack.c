// SPDX-License-Identifier: MIT
/* Packs a live trace's records straight from the merge, for as long as none needs a closer look. */
#include "trace/live/pack.h"

#include "trace/live/live.h"

#define WINDOW_PER_THREAD (8UL << 20)
#define POSITION_WORDS (sizeof(struct etap_ev_position) / 8)

static inline bool is_bare_position(uint64_t header)
{
	return (uint32_t)header == context_header(ETAP_EV_POSITION_SEND, POSITION_WORDS, 0) ||
	       (uint32_t)header == context_header(ETAP_EV_POSITION_READ, POSITION_WORDS, 0);
}

/*
 * Does what encode() would, for records whose context is known to be quick, up to the last of the
 * run. It makes no call, so that the columns' ends can stay in registers. The frame must have room.
 */
ENCODE_INLINE void pack_quickly(struct encoder *encoder, struct run *run, uint64_t until,
				bool staged)
{
	uint8_t *choice = encoder->at[COLUMN_CHOICES], *high = encoder->at[COLUMN_TIME_HIGH];
	uint8_t *changes = encoder->at[COLUMN_CHANGES], *low = encoder->time_low + encoder->count;
	const struct etap_segment segment = run->segment;
	const struct etap_raw *raw = run->raw, *const end = run->end;
	const uint32_t owner = run->owner;
	uint64_t latest = encoder->time;

	for (;;) {
		const uint64_t *data = (const uint64_t *)(raw + 1),
			       ticks = raw->time - segment.first;
		const uint64_t time = etap_segment_time(&segment, ticks);
		uint32_t place = (staged ? raw->who % TRACE_MAX_CPUS : owner) << 16;
		struct encoder_context *context;
		uint64_t header;

		if (TRACE_UNLIKELY(ticks >= segment.span || time >= until || time < latest))
			break;
		memcpy(&header, raw, sizeof(header));
		if (staged)
			header = (uint32_t)header | (uint64_t)owner << 32;
		if (!staged && is_bare_position(header)) {
			place |= lane_of(data);
			context = *encoder_slot(encoder, header, place);
			if (TRACE_UNLIKELY(
				    context->header != header || context->place != place ||
				    !context->quick || !is_same_channel_end(context->head, data) ||
				    (const void *)(data + POSITION_WORDS) >= (const void *)end))
				break;
			changes = put_changes(changes, context->head, data, 1, POSITION_WORDS);
			raw = (const void *)(data + POSITION_WORDS);
		} else {
			const uint32_t words = raw->words;

			context = *encoder_slot(encoder, header, place);
			if (TRACE_UNLIKELY(context->header != header || context->place != place ||
					   !context->quick ||
					   (const void *)(data + words) >= (const void *)end))
				break;
			changes = put_changes(changes, context->head, data, 0, words);
			raw = (const void *)(data + words);
		}
		context->time = time;
		choice = put_choice(choice, context->index);
		*low++ = time - latest;
		high = put_varint(high, (time - latest) >> 8);
		latest = time;
	}
	encoder->at[COLUMN_CHOICES] = choice;
	encoder->at[COLUMN_TIME_HIGH] = high;
	encoder->at[COLUMN_CHANGES] = changes;
	encoder->count = low - encoder->time_low;
	encoder->time = latest;
	run->raw = raw;
}

static __attribute__((noinline)) void pack_staged(struct encoder *encoder, struct run *run,
						  uint64_t until)
{
	pack_quickly(encoder, run, until, true);
}

static __attribute__((noinline)) void pack_block(struct encoder *encoder, struct run *run,
						 uint64_t until)
{
	pack_quickly(encoder, run, until, false);
}

/* Whether live_next() would deliver it as it is, and stay in the same run. */
static bool is_usual(const struct trace *trace, const struct run *run)
{
	const struct etap_raw *raw = run->raw;
	const struct event_entry *entry = trace->by_id[raw->event];

	return entry && entry->plain && raw->words * 8 >= entry->event.fixed_size &&
	       raw_after(raw) < run->end;
}

bool pack_run(const struct trace *trace, struct encoder *encoder, struct heap *runs, uint64_t until)
{
	struct heap_item *top = heap_top(runs);
	struct run *run = top->value;
	const struct etap_raw *raw = run->raw;
	const uint32_t before = encoder->count;
	const size_t most = ((const char *)run->end - (const char *)raw) / sizeof(*raw);

	if (heap_second_key(runs) < until)
		until = heap_second_key(runs);
	if (before + most < encoder->limit)
		(run->staged ? pack_staged : pack_block)(encoder, run, until);
	if (encoder->count == before) {
		struct encoder_context *context;

		if (top->key < encoder->time || !is_usual(trace, run))
			return false;
		context = encode(encoder, top->key, run_cpu(run, raw), run_key(run, raw),
				 raw->event, (const uint64_t *)(raw + 1), raw->words);
		/* While positions are being paired, an event may come to need a look at any moment. */
		context->quick = trace->leaves_positions && raw->words &&
				 raw->words <= POSITION_WORDS && !is_message(raw->event);
		run->raw = raw_after(raw);
	}
	/* A run ends with a record of its own. */
	while (run->raw->event == ETAP_RAW_BATCH)
		run->raw = raw_after(run->raw);
	top->key = etap_timeline_time(trace->live->merge.timeline, &run->segment, run->clock,
				      run->raw->time);
	heap_top_changed(runs);
	return true;
}

bool live_pack(struct trace *trace, struct encoder *encoder)
{
	struct live_source *live = trace->live;
	struct heap *runs = &live->merge.runs;
	const uint64_t until = live->horizon < UINT64_MAX ? live->horizon + 1 : UINT64_MAX;
	const uint32_t before = encoder->count;

	/* The trace must count what is late, and it may be ahead of the encoder. */
	if (!runs->count || heap_top(runs)->key < trace->latest)
		return false;
	while (!encoder_is_full(encoder) && heap_top(runs)->key < until &&
	       pack_run(trace, encoder, runs, until))
		continue;
	trace->counts.read += encoder->count - before;
	if (trace->latest < encoder->time)
		trace->latest = encoder->time;
	return encoder_is_full(encoder);
}

void live_widen_window(struct trace *trace, unsigned int threads)
{
	const size_t window = threads * WINDOW_PER_THREAD;

	if (trace->live->window < window)
		trace->live->window = window;
}
