// SPDX-License-Identifier: MIT
/* Maps the monitored buffers, follows resizes and new CPUs, and renews the hold. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "reader.h"

void etap_unmap(struct etap_mapping *mapping)
{
	if (mapping->ring)
		munmap((void *)mapping->ring, mapping->size);
	mapping->ring = NULL;
}

static int add_cursors(struct etap_reader *reader, unsigned int cpus)
{
	struct etap_cursor *cursors;
	uint64_t *needed;

	if (cpus <= reader->cpus)
		return 0;
	needed = reallocarray(reader->needed, cpus, sizeof(*needed));
	if (!needed)
		return -ENOMEM;
	reader->needed = needed;
	cursors = reallocarray(reader->cursors, cpus, sizeof(*cursors));
	if (!cursors)
		return -ENOMEM;
	memset(cursors + reader->cpus, 0, (cpus - reader->cpus) * sizeof(*cursors));
	reader->cursors = cursors;
	reader->cpus = cpus;
	return 0;
}

static const struct etap_ring *newest(const struct etap_cursor *cursor)
{
	return cursor->later.ring ?: cursor->current.ring;
}

static int map_cpu(struct etap_reader *reader, unsigned int cpu, size_t size)
{
	struct etap_cursor *cursor = &reader->cursors[cpu];
	const struct etap_ring *ring = newest(cursor), *known = ring;

	/* Pairs with the release store of retired. */
	if (ring && !__atomic_load_n(&ring->retired, __ATOMIC_ACQUIRE))
		return 0;
	ring = mmap(NULL, size, PROT_READ, MAP_SHARED, etap_control_fd(reader->control),
		    ETAP_MAP_RING(cpu));
	if (ring == MAP_FAILED)
		return errno == ENODEV ? 0 : -errno;
	if (ring->blocks_offset + (uint64_t)ring->nr_blocks * ETAP_BLOCK_SIZE > size ||
	    (known && known->generation == ring->generation)) {
		munmap((void *)ring, size);
		return -ESTALE;
	}
	if (known) {
		/* What an unread generation in between held is counted as lost. */
		etap_unmap(&cursor->later);
		cursor->later = (struct etap_mapping){ ring, size };
		return 0;
	}
	cursor->current = (struct etap_mapping){ ring, size };
	cursor->at = (struct etap_place){ ring->first, sizeof(struct etap_block), 0,
					  ring->written_base, ring->dropped_base };
	return 0;
}

static int map_all(struct etap_reader *reader)
{
	int error;

	do {
		struct etap_ioc_info info = { .size = sizeof(info) };

		error = etap_control_info(reader->control, &info);
		if (!error && info.layout != ETAP_LAYOUT_VERSION)
			error = -EPROTO;
		error = error ?: add_cursors(reader, info.mb_cpus);
		for (unsigned int cpu = 0; !error && cpu < reader->cpus; cpu++)
			error = map_cpu(reader, cpu, info.ring_map_size);
	} while (error == -ESTALE);
	return error;
}

/* Returns false if a later generation has taken over, so that this is not the buffer's end. */
static bool find_end(const struct etap_ring *ring, struct etap_place *end)
{
	const struct etap_block *block;

	end->dropped = __atomic_load_n(&ring->dropped, __ATOMIC_ACQUIRE);
	do {
		uint64_t state;

		/* These pair with the writer's release stores of head and state. */
		end->seq = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
		block = etap_ring_block(ring, end->seq);
		state = __atomic_load_n(&block->state, __ATOMIC_ACQUIRE);
		end->offset = ETAP_BLOCK_END(state);
		end->events = ETAP_BLOCK_EVENTS(state);
		end->written = block->written_before + end->events;
	} while (!etap_block_is(block, end->seq));
	return !__atomic_load_n(&ring->retired, __ATOMIC_ACQUIRE);
}

static bool find_ends(struct etap_reader *reader)
{
	bool current = true;

	for (unsigned int cpu = 0; cpu < reader->cpus; cpu++) {
		struct etap_cursor *cursor = &reader->cursors[cpu];

		if (newest(cursor))
			current &= find_end(newest(cursor), &cursor->limit);
	}
	return current;
}

int etap_reader_release(struct etap_reader *reader)
{
	struct etap_ioc_hold hold = {
		.size = sizeof(hold),
		.cursors = (uintptr_t)reader->needed,
		.count = reader->cpus,
		.stall_ms = reader->hold_ms,
	};

	if (!reader->hold_ms && !reader->owner.pin)
		return 0;
	for (unsigned int cpu = 0; cpu < reader->cpus; cpu++)
		reader->needed[cpu] = reader->cursors[cpu].at.seq;
	if (!reader->owner.pin)
		return ioctl(etap_control_fd(reader->control), ETAP_IOC_HOLD, &hold) ? -errno : 0;
	reader->owner.pin(reader->owner.context, reader->needed);
	return 0;
}

static int refresh_owned(struct etap_reader *reader, struct etap_ioc_flush *result)
{
	reader->owner.flush(reader->owner.context, &reader->flush);
	find_ends(reader);
	if (result)
		*result = reader->flush;
	return etap_reader_release(reader);
}

int etap_reader_refresh(struct etap_reader *reader, struct etap_ioc_flush *result)
{
	struct etap_ioc_flush flush = { .size = sizeof(flush) };
	int fd, error = 0;

	if (result && result->size < sizeof(flush))
		return -EINVAL;
	if (reader->owner.flush)
		return refresh_owned(reader, result);
	fd = etap_control_fd(reader->control);
	if (ioctl(fd, ETAP_IOC_FLUSH, &flush))
		return -errno;
	reader->mapped &= flush.ring_changes == reader->flush.ring_changes;
	do {
		error = reader->mapped ? 0 : map_all(reader);
		if (error)
			return error;
		reader->mapped = find_ends(reader);
	} while (!reader->mapped);
	reader->flush = flush;
	if (result)
		*result = flush;
	return etap_timeline_update(&reader->timeline, fd, &flush.now) ?:
									 etap_reader_release(reader);
}

static int check_options(const struct etap_reader_options *options)
{
	if (options->size < sizeof(*options) || (options->flags & ~ETAP_READER_OLDEST) ||
	    options->hold_ms > ETAP_MAX_STALL_MS)
		return -EINVAL;
	for (size_t i = sizeof(*options); i < options->size; i++) {
		if (((const char *)options)[i])
			return -E2BIG;
	}
	return 0;
}

int etap_reader_open(struct etap_reader **result, struct etap_control *control,
		     const struct etap_reader_options *options)
{
	static const struct etap_reader_options usual = { .size = sizeof(usual) };
	struct etap_reader *reader;
	int error;

	options = options ?: &usual;
	error = check_options(options);
	if (error)
		return error;
	reader = calloc(1, sizeof(*reader));
	if (!reader)
		return -ENOMEM;
	reader->control = control;
	error = etap_reader_refresh(reader, NULL);
	for (unsigned int cpu = 0; cpu < reader->cpus && !(options->flags & ETAP_READER_OLDEST);
	     cpu++)
		reader->cursors[cpu].at = reader->cursors[cpu].limit;
	/* Holding from before the cursors are known would drop records in a buffer that is full. */
	reader->hold_ms = error ? 0 : options->hold_ms;
	error = error ?: etap_reader_release(reader);
	if (error)
		etap_reader_close(reader);
	else
		*result = reader;
	return error;
}

int etap_reader_open_owned(struct etap_reader **result, const struct etap_buffer_owner *owner)
{
	struct etap_reader *reader = calloc(1, sizeof(*reader));
	const int error = reader ? add_cursors(reader, owner->count) : -ENOMEM;

	if (error) {
		etap_reader_close(reader);
		return error;
	}
	reader->owner = *owner;
	reader->flush.size = sizeof(reader->flush);
	for (unsigned int i = 0; i < owner->count; i++) {
		reader->cursors[i].current.ring = owner->rings[i];
		reader->cursors[i].at = (struct etap_place){ .seq = owner->rings[i]->first,
							     .offset = sizeof(struct etap_block) };
	}
	*result = reader;
	return refresh_owned(reader, NULL);
}

void etap_reader_close(struct etap_reader *reader)
{
	struct etap_ioc_hold none = { .size = sizeof(none) };

	if (!reader)
		return;
	if (reader->hold_ms)
		ioctl(etap_control_fd(reader->control), ETAP_IOC_HOLD, &none);
	for (unsigned int cpu = 0; reader->control && cpu < reader->cpus; cpu++) {
		etap_unmap(&reader->cursors[cpu].current);
		etap_unmap(&reader->cursors[cpu].later);
	}
	etap_timeline_free(&reader->timeline);
	free(reader->cursors);
	free(reader->needed);
	free(reader);
}

unsigned int etap_reader_cpus(const struct etap_reader *reader)
{
	return reader->cpus;
}

const struct etap_timeline *etap_reader_timeline(const struct etap_reader *reader)
{
	return &reader->timeline;
}

uint64_t etap_reader_time(struct etap_reader *reader, uint32_t clock, uint64_t ticks)
{
	if (clock != reader->segment_clock) {
		reader->segment_clock = clock;
		reader->segment.span = 0;
	}
	return etap_timeline_time(&reader->timeline, &reader->segment, clock, ticks);
}
