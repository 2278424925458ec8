// SPDX-License-Identifier: MIT
/* Copies the blocks of the buffers, oldest first, into the merge's bounded window. */
#include "trace/producers/blocks.h"

#include <errno.h>
#include <stdlib.h>

#include <etap/position.h>

#include "trace/clock.h"

#define WINDOW_PER_CPU (4UL * CHUNK_SIZE)
/* How long delivery waits for a writer that was stopped in the middle of a record. */
#define WATCHED_LAG (40 * NS_PER_MS)
#define BATCH_LAG NS_PER_S

void blocks_init(struct block_source *blocks, struct trace *trace, struct etap_reader *reader,
		 unsigned int lanes)
{
	*blocks = (struct block_source){ .trace = trace,
					 .reader = reader,
					 .flush.size = sizeof(blocks->flush),
					 .lanes = lanes };
	trace->live->merge.timeline = etap_reader_timeline(reader);
}

void blocks_free(struct block_source *blocks)
{
	free(blocks->buffers);
	blocks->buffers = NULL;
}

static void borrow(struct block_source *blocks, unsigned int index)
{
	struct block_buffer *buffer = &blocks->buffers[index];

	buffer->loan.size = sizeof(buffer->loan);
	buffer->lent = etap_reader_borrow(blocks->reader, index, &buffer->loan) > 0;
	if (!buffer->lent && buffer->reached < blocks->flush.settled)
		buffer->reached = blocks->flush.settled;
}

int blocks_borrow_all(struct block_source *blocks)
{
	struct trace *trace = blocks->trace;
	unsigned int count = etap_reader_cpus(blocks->reader);

	if (count > blocks->nr_buffers) {
		struct block_buffer *buffers =
			reallocarray(blocks->buffers, count, sizeof(*buffers));

		if (!buffers)
			return -ENOMEM;
		memset(buffers + blocks->nr_buffers, 0,
		       (count - blocks->nr_buffers) * sizeof(*buffers));
		for (unsigned int i = blocks->nr_buffers; i < count; i++)
			buffers[i].reached = trace->meta.start;
		blocks->buffers = buffers;
		blocks->nr_buffers = count;
		trace->meta.cpus = count / blocks->lanes;
		if (trace->live->window < trace->meta.cpus * WINDOW_PER_CPU)
			trace->live->window = trace->meta.cpus * WINDOW_PER_CPU;
	}
	for (unsigned int i = 0; i < count; i++)
		borrow(blocks, i);
	return 0;
}

int blocks_survey(struct block_source *blocks)
{
	struct trace *trace = blocks->trace;
	struct trace_meta *meta = &trace->meta;
	int error = blocks_borrow_all(blocks);

	if (blocks->trace->live->flags & TRACE_LIVE_OLDEST) {
		meta->covered = 0;
		for (unsigned int i = 0; i < blocks->nr_buffers; i++) {
			const struct etap_loan *loan = &blocks->buffers[i].loan;

			if (blocks->buffers[i].lent && loan->opened < meta->start)
				meta->start = loan->opened;
			if (blocks->buffers[i].lent && loan->lost && loan->opened > meta->covered)
				meta->covered = loan->opened;
		}
		meta->covered = meta->covered ?: meta->start;
	}
	for (unsigned int i = 0; i < blocks->nr_buffers; i++)
		blocks->buffers[i].reached = meta->start;
	return error;
}

/* Puts a gap before the block that @buffer has on loan. */
static int push_gap(const struct block_source *blocks, const struct block_buffer *buffer)
{
	struct trace *trace = blocks->trace;
	const struct etap_loan *loan = &buffer->loan;
	const uint64_t from = buffer->reached < loan->opened ? buffer->reached : loan->opened;
	const bool before_all = !trace->latest && buffer->reached == trace->meta.start &&
				(trace->live->flags & TRACE_LIVE_OLDEST);
	int error;

	/* The oldest blocks may go between the survey and the first round. */
	if (before_all && loan->opened > trace->meta.covered)
		trace->meta.covered = loan->opened;
	error = trace_push_lost(trace, from, loan->opened, loan->cpu / blocks->lanes, loan->lost);
	return error ?: merge_end_pushes(&trace->live->merge);
}

static int copy_loan(struct block_source *blocks, struct block_buffer *buffer)
{
	struct merge *merge = &blocks->trace->live->merge;
	const struct etap_loan *loan = &buffer->loan;
	const struct etap_loan_state *state = etap_loan_state(loan);
	size_t size = state->end - state->at;
	struct chunk *chunk = merge_get_chunk(merge, size);
	int error = 0;

	if (!chunk)
		return -ENOMEM;
	if (size)
		merge_fill_chunk(chunk, (const char *)state->block + state->at, size);
	if (!etap_reader_return(blocks->reader, loan)) {
		blocks->copied += size;
		if (loan->lost)
			error = push_gap(blocks, buffer);
		if (buffer->reached < loan->opened)
			buffer->reached = loan->opened;
		if (!error)
			error = merge_add_block(merge, chunk, size, loan->cpu / blocks->lanes,
						state->clock, &buffer->reached);
	}
	merge_put_chunk(merge, chunk);
	borrow(blocks, loan->cpu);
	return error;
}

/* The buffer that is furthest behind. */
static struct block_buffer *oldest_loan(const struct block_source *blocks)
{
	struct block_buffer *oldest = NULL;

	for (struct block_buffer *buffer = blocks->buffers;
	     buffer < blocks->buffers + blocks->nr_buffers; buffer++) {
		if (buffer->lent && (!oldest || buffer->reached < oldest->reached))
			oldest = buffer;
	}
	return oldest;
}

int blocks_copy(struct block_source *blocks)
{
	const struct live_source *live = blocks->trace->live;
	struct block_buffer *buffer = oldest_loan(blocks);
	int error;

	for (; buffer; buffer = oldest_loan(blocks)) {
		/* The window is full: deliver the oldest records to make room. */
		if (live->merge.bytes >= live->window && live->merge.runs.count)
			break;
		error = copy_loan(blocks, buffer);
		if (error)
			return error;
	}
	error = etap_reader_release(blocks->reader);
	return error ?: buffer != NULL;
}

uint64_t blocks_complete_to(const struct block_source *blocks)
{
	const uint64_t lag =
		blocks->trace->live->flags & TRACE_LIVE_BATCH ? BATCH_LAG : WATCHED_LAG;
	const struct etap_ioc_flush *flush = &blocks->flush;

	return flush->watermark + lag < flush->settled ? flush->settled - lag : flush->watermark;
}

int blocks_gather(struct block_source *blocks, uint64_t *whole_to)
{
	int result = etap_reader_refresh(blocks->reader, &blocks->flush);

	result = result ?: blocks_borrow_all(blocks);
	result = result ?: blocks_copy(blocks);
	if (result < 0)
		return result;
	*whole_to = blocks->flush.settled;
	for (unsigned int i = 0; i < blocks->nr_buffers; i++)
		if (blocks->buffers[i].lent && blocks->buffers[i].reached < *whole_to)
			*whole_to = blocks->buffers[i].reached;
	return result;
}

/* Each of these payloads starts with its channel. */
static bool has_channel(uint16_t event)
{
	return event == ETAP_EV_POSITION_SEND || event == ETAP_EV_POSITION_READ ||
	       event == ETAP_EV_IPC_ARRIVE || event == ETAP_EV_IPC_SOCKET;
}

int blocks_find_channels(const struct block_source *blocks, struct map *channels)
{
	const struct merge *merge = &blocks->trace->live->merge;
	uint64_t latest = 0;

	for (size_t i = 1; i <= merge->runs.count; i++) {
		const struct run *run = merge->runs.items[i].value;

		for (const struct etap_raw *raw = run->raw; !run->staged && raw < run->end;
		     raw = raw_after(raw)) {
			const uint64_t *channel = (const void *)(raw + 1);

			if (!has_channel(raw->event) || !*channel || *channel == latest)
				continue;
			latest = *channel;
			if (!map_insert(channels, latest))
				return -ENOMEM;
		}
	}
	return 0;
}

bool blocks_window_needs(const struct block_source *blocks, struct map *channels,
			 const struct trace_name *name)
{
	struct map_slot *channel;

	if (name->kind != ETAP_NAME_CHANNEL)
		return !name->until || name->until >= blocks->trace->meta.start;
	channel = map_find(channels, name->key);
	if (channel)
		channel->value = 1;
	return channel;
}
