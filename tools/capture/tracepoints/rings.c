// SPDX-License-Identifier: MIT
/* One perf ring for each CPU, which takes the hits of all tracepoints. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "capture/tracepoints/internal.h"
#include "trace/clock.h"
#include "util/alloc.h"

#define MIN_RING_SIZE (4UL << 20)
/* An event's clock may lag ours by this much and a thousandth, though its CPU stayed online. */
#define CLOCK_SLACK (100 * NS_PER_MS)

struct sample {
	struct perf_event_header header;
	uint64_t time, period;
	uint32_t size;
	char raw[MAX_HIT_SIZE + 4];
};

struct counts {
	uint64_t hits, time_enabled, lost;
};

struct ring {
	struct perf_event_mmap_page *page; /* NULL for a CPU that was offline */
	int *fds; /* the first owns the ring */
	size_t count, capacity;
	uint64_t size, opened, latest, lost;
};

struct hit_rings {
	struct ring *of_cpu;
	unsigned int cpus, first_id;
	int poll;
};

struct hit_rings *hit_rings_new(uint64_t wanted_size)
{
	struct hit_rings *rings = xcalloc(1, sizeof(*rings));

	rings->cpus = sysconf(_SC_NPROCESSORS_CONF);
	rings->of_cpu = xcalloc(rings->cpus, sizeof(*rings->of_cpu));
	for (struct ring *ring = rings->of_cpu; ring < rings->of_cpu + rings->cpus; ring++)
		for (ring->size = MIN_RING_SIZE; ring->size < wanted_size;)
			ring->size *= 2;
	rings->poll = epoll_create1(EPOLL_CLOEXEC);
	return rings;
}

static int open_event(unsigned int id, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = id,
		.sample_period = 1,
		/* Without the period, a hit that has a weight would come that many times. */
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST,
		.disabled = 1,
		.watermark = 1,
		.wakeup_watermark = MIN_RING_SIZE / 8,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	const int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int connect_event(const struct hit_rings *rings, struct ring *ring, int fd)
{
	void *page;

	if (ring->page)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fds[0]);
	page = mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED)
		return -1;
	ring->page = page;
	ring->opened = ring->latest = monotonic_ns();
	return epoll_ctl(rings->poll, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = EPOLLIN });
}

int hit_rings_add(struct hit_rings *rings, unsigned int id)
{
	for (unsigned int cpu = 0; cpu < rings->cpus; cpu++) {
		struct ring *ring = &rings->of_cpu[cpu];
		int fd;

		if (rings->first_id && !ring->page)
			continue;
		fd = open_event(id, cpu);
		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return fd;
		GROW(ring->fds, ring->capacity, ring->count + 1);
		ring->fds[ring->count++] = fd;
		if (connect_event(rings, ring, fd) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			return -errno;
	}
	rings->first_id = rings->first_id ?: id;
	return 0;
}

int hit_rings_fd(const struct hit_rings *rings)
{
	return rings->poll;
}

static struct counts counts_of(int fd)
{
	struct counts counts;

	return read(fd, &counts, sizeof(counts)) == sizeof(counts) ? counts : (struct counts){ 0 };
}

static void copy_out(const struct ring *ring, uint64_t from, void *out, size_t size)
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	const size_t at = from % ring->size, first = MIN(size, ring->size - at);

	memcpy(out, data + at, first);
	memcpy((char *)out + first, data, size - first);
}

/* The ring itself tells of a loss only when another hit follows, so the events are asked. */
static void count_losses(struct ring *ring, uint32_t cpu, const struct hit_reader *reader)
{
	uint64_t lost = 0;

	for (size_t i = 0; i < ring->count; i++)
		lost += counts_of(ring->fds[i]).lost;
	if (lost <= ring->lost)
		return;
	reader->lost(reader->context, cpu, ring->latest, monotonic_ns(), lost - ring->lost);
	ring->lost = lost;
}

static uint64_t head_of(const struct ring *ring)
{
	/* Pairs with the barrier before the kernel's store in perf_output_put_handle(). */
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

static void drain_ring(struct ring *ring, uint32_t cpu, const struct hit_reader *reader)
{
	const uint64_t start = ring->page->data_tail, head = head_of(ring);
	struct sample sample;

	for (uint64_t tail = start; tail < head; tail += sample.header.size) {
		copy_out(ring, tail, &sample.header, sizeof(sample.header));
		if (sample.header.type != PERF_RECORD_SAMPLE || sample.header.size > sizeof(sample))
			continue;
		copy_out(ring, tail, &sample, sample.header.size);
		ring->latest = sample.time;
		reader->hit(reader->context, &(struct hit){ sample.time, cpu, sample.size,
							    (const void *)sample.raw });
	}
	/* Pairs with the kernel's load of the tail in __perf_output_begin(). */
	__atomic_store_n(&ring->page->data_tail, head, __ATOMIC_SEQ_CST);
	if (head_of(ring) - start > ring->size / 2)
		count_losses(ring, cpu, reader);
}

void hit_rings_drain(struct hit_rings *rings, const struct hit_reader *reader)
{
	for (unsigned int cpu = 0; cpu < rings->cpus; cpu++)
		if (rings->of_cpu[cpu].page)
			drain_ring(&rings->of_cpu[cpu], cpu, reader);
}

/* The kernel ends a CPU's events when it goes offline, and does not start them again. */
static bool was_unheard(const struct hit_rings *rings, unsigned int cpu)
{
	const struct ring *ring = &rings->of_cpu[cpu];
	const uint64_t age = monotonic_ns() - ring->opened;
	int fd;

	if (ring->page && counts_of(ring->fds[0]).time_enabled + CLOCK_SLACK + age / 1000 >= age)
		return false;
	fd = open_event(rings->first_id, cpu);
	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

int hit_rings_unheard_cpu(const struct hit_rings *rings)
{
	for (unsigned int cpu = 0; cpu < rings->cpus; cpu++)
		if (was_unheard(rings, cpu))
			return (int)cpu;
	return -1;
}

void hit_rings_free(struct hit_rings *rings)
{
	for (struct ring *ring = rings->of_cpu; ring < rings->of_cpu + rings->cpus; ring++) {
		if (ring->page)
			munmap(ring->page, getpagesize() + ring->size);
		while (ring->count)
			close(ring->fds[--ring->count]);
		free(ring->fds);
	}
	close(rings->poll);
	free(rings->of_cpu);
	free(rings);
}
