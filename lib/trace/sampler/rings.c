// SPDX-License-Identifier: MIT
/*
 * Takes records out of the rings. A sample fills room for a whole stack, so a ring holds only a
 * few hundred, and one look at debug data may outlast that. A thread therefore moves the records of
 * a ring that is filling up into a queue, without their empty room.
 */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "internal.h"

/* Some 8,000 usual stacks. Past it the rings fill, and the kernel counts what it drops. */
#define MAX_QUEUED_BYTES (64 << 20)
#define WORD sizeof(uint64_t)

/* Of the record at a ring's tail, the bytes from @used_to up to @room_to are empty. */
struct layout {
	size_t size, room_from, used_to, room_to;
};

static uint64_t unread_bytes(const struct sampler_ring *ring)
{
	/* Pairs with the barrier before the kernel's store in perf_output_put_handle(). */
	return ring->fd < 0 ?
		       0 :
		       __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - ring->tail;
}

/* Records are aligned to words, so no word wraps around the ring's end. */
static const void *at_tail(const struct sampler_ring *ring, size_t offset)
{
	return ring->data + ((ring->tail + offset) & (ring->size - 1));
}

static uint64_t word_at(const struct sampler_ring *ring, size_t offset)
{
	return *(const uint64_t *)at_tail(ring, offset);
}

static uint64_t time_at_tail(const struct sampler_ring *ring)
{
	const struct perf_event_header *header = at_tail(ring, 0);

	return word_at(ring, header->type == PERF_RECORD_SAMPLE ?
				     offsetof(struct sample_record, time) :
				     header->size - WORD);
}

static struct layout layout_at_tail(const struct sampler *sampler, const struct sampler_ring *ring)
{
	const struct perf_event_header *header = at_tail(ring, 0);
	const int32_t *pid = at_tail(ring, offsetof(struct sample_record, pid));
	struct layout layout = { .size = header->size };
	size_t at = sizeof(struct sample_record), room;

	if (header->type != PERF_RECORD_SAMPLE || !sampler->options.stack_bytes ||
	    sampler_is_python_record(sampler, word_at(ring, at)))
		return layout;
	at += WORD * (1 + word_at(ring, at));
	at += WORD * (word_at(ring, at) == PERF_SAMPLE_REGS_ABI_NONE ? 1 : 1 + SAMPLED_REGISTERS);
	room = word_at(ring, at);
	layout.room_from = layout.used_to = at + WORD;
	layout.room_to = layout.room_from + room;
	if (room && !(sampler->options.skip_self && *pid == sampler->self))
		layout.used_to += (word_at(ring, layout.room_to) + WORD - 1) & ~(WORD - 1);
	return layout;
}

static size_t packed_size(const struct layout *layout)
{
	return layout->size - (layout->room_to - layout->used_to);
}

static void copy_out(const struct sampler_ring *ring, size_t from, size_t to, char *out)
{
	const char *start = at_tail(ring, from);
	const size_t size = to - from, to_end = (size_t)(ring->data + ring->size - start);

	memcpy(out, start, size < to_end ? size : to_end);
	if (size > to_end)
		memcpy(out + to_end, ring->data, size - to_end);
}

/* The copy is a sample as the kernel would have written it with just enough room. */
static void move_out(struct sampler_ring *ring, const struct layout *layout, uint64_t *words)
{
	copy_out(ring, 0, layout->used_to, (char *)words);
	copy_out(ring, layout->room_to, layout->size, (char *)words + layout->used_to);
	if (layout->room_from)
		words[layout->room_from / WORD - 1] = layout->used_to - layout->room_from;
	memcpy((char *)words + offsetof(struct perf_event_header, size),
	       &(uint16_t){ (uint16_t)packed_size(layout) }, sizeof(uint16_t));
	ring->tail += layout->size;
	/* Pairs with the kernel's load of the tail in __perf_output_begin(). */
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* Takes only what is there now: while it chased a busy CPU's new records, other rings would fill. */
static void move_to_queue(struct sampler *sampler, struct sampler_ring *ring)
{
	const uint64_t head = ring->tail + unread_bytes(ring);

	while (sampler->watcher.queued_bytes < MAX_QUEUED_BYTES && ring->tail != head) {
		const struct layout layout = layout_at_tail(sampler, ring);
		struct queued_record *queued = malloc(sizeof(*queued) + packed_size(&layout));

		if (!queued)
			return;
		queued->next = NULL;
		queued->time = time_at_tail(ring);
		move_out(ring, &layout, queued->words);
		*(ring->first ? &ring->last->next : &ring->first) = queued;
		ring->last = queued;
		sampler->watcher.queued_bytes += packed_size(&layout);
	}
}

uint64_t sampler_ring_peek(struct sampler *sampler, const struct sampler_ring *ring)
{
	uint64_t time = UINT64_MAX;

	pthread_mutex_lock(&sampler->watcher.lock);
	if (ring->first)
		time = ring->first->time;
	else if (unread_bytes(ring))
		time = time_at_tail(ring);
	pthread_mutex_unlock(&sampler->watcher.lock);
	return time;
}

void sampler_ring_take(struct sampler *sampler, struct sampler_ring *ring)
{
	struct queued_record *queued;

	pthread_mutex_lock(&sampler->watcher.lock);
	queued = ring->first;
	if (queued) {
		const struct perf_event_header *header = (const void *)queued->words;

		memcpy(sampler->record, queued->words, header->size);
		sampler->watcher.queued_bytes -= header->size;
		ring->first = queued->next;
	} else {
		const struct layout layout = layout_at_tail(sampler, ring);

		move_out(ring, &layout, sampler->record);
	}
	pthread_mutex_unlock(&sampler->watcher.lock);
	free(queued);
}

/* A ring wakes us at each quarter. Only by the second is it clear that its reader is late. */
static void *watch(void *argument)
{
	struct sampler *sampler = argument;
	struct sampler_watcher *watcher = &sampler->watcher;

	for (;;) {
		struct epoll_event woken;
		struct sampler_ring *ring;

		if (epoll_wait(watcher->poll, &woken, 1, -1) < 1)
			continue;
		ring = woken.data.ptr;
		if (!ring)
			return NULL;
		pthread_mutex_lock(&watcher->lock);
		if (unread_bytes(ring) > ring->size / 8 * 3)
			move_to_queue(sampler, ring);
		pthread_mutex_unlock(&watcher->lock);
		eventfd_write(watcher->ready, 1);
	}
}

int sampler_watcher_start(struct sampler *sampler)
{
	struct sampler_watcher *watcher = &sampler->watcher;
	struct epoll_event stop = { .events = EPOLLIN };
	pthread_attr_t attributes;
	sigset_t all;
	int error;

	pthread_mutex_init(&watcher->lock, NULL);
	watcher->poll = epoll_create1(EPOLL_CLOEXEC);
	watcher->stop = eventfd(0, EFD_CLOEXEC);
	watcher->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (watcher->ready < 0 || epoll_ctl(watcher->poll, EPOLL_CTL_ADD, watcher->stop, &stop))
		return -EMFILE;
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	error = pthread_create(&watcher->thread, &attributes, watch, sampler);
	pthread_attr_destroy(&attributes);
	watcher->running = !error;
	return -error;
}

void sampler_watcher_end(struct sampler *sampler)
{
	struct sampler_watcher *watcher = &sampler->watcher;

	if (watcher->running && !eventfd_write(watcher->stop, 1))
		pthread_join(watcher->thread, NULL);
	close(watcher->poll);
	close(watcher->stop);
	close(watcher->ready);
	for (unsigned int cpu = 0; sampler->rings && cpu < sampler->cpus; cpu++)
		while (sampler->rings[cpu].first)
			sampler_ring_take(sampler, &sampler->rings[cpu]);
}
