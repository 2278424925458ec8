// SPDX-License-Identifier: MIT
/* disk: which block device a thread waits for, who else used it, and throttling for dirty pages. */
#include <stdlib.h>

#include "analysis/why/causes/detector.h"

/* A disk's latest requests stand for all that it finished during a wait. */
#define REMEMBERED 64
#define MAX_RIVALS 8
/* Shorter waits are too many to look into, and a saturated disk causes longer ones. */
#define NOTABLE_WAIT NS_PER_MS

struct completion {
	uint64_t time, ns;
	uint32_t owner, pid;
};

struct disk {
	struct completion latest[REMEMBERED];
	uint64_t count;
};

struct disks {
	struct map by_name;
};

/* The others whose requests a disk finished while one thread waited for it. */
struct rivals {
	struct {
		uint32_t thread;
		uint64_t ns; /* of the disk's time */
	} of[MAX_RIVALS];
	unsigned int count;
	uint64_t ns; /* the sum of those */
	uint64_t in_flight,
		own; /* the sums of the times that their requests took, and the waiter's */
	uint64_t seen; /* how much of the wait the remembered requests cover */
};

static uint32_t note_disk(struct why *why, const struct etap_ev_block *data)
{
	uint32_t name = why_text_id(why, data->disk, strnlen(data->disk, sizeof(data->disk)));
	struct why_thread *owner = map_get(&why->threads_by_key, data->owner);

	if (owner)
		owner->disk = name;
	return name;
}

static void issued(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	note_disk(why, record->data);
}

static void completed(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_block *data = record->data;
	const struct why_thread *owner = map_get(&why->threads_by_key, data->owner);
	struct disks *disks = why_detector_state(why, WHY_DISK);
	uint32_t name = note_disk(why, data);
	struct disk *disk = xmap_ensure(&disks->by_name, name, sizeof(*disk));

	why->grown += disk->count ? 0 : sizeof(*disk);
	if (owner)
		disk->latest[disk->count++ % REMEMBERED] =
			(struct completion){ why->now, earlier(data->ns, why->now), owner->id,
					     owner->who.pid };
	thread->completed_on = name;
	if (thread->depth)
		thread->nesting[thread->depth - 1].wake =
			(struct wake){ .state = WHY_ON_DISK, .detail = name };
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_switch *data = record->data;
	struct segment *sleep = new_sleep(thread);

	if (sleep && data->prev_state == ETAP_STATE_IOWAIT) {
		sleep->state = WHY_ON_DISK;
		sleep->detail = thread->disk;
		sleep->other = 0;
	}
}

static void charge(struct rivals *rivals, uint32_t thread, uint64_t ns)
{
	unsigned int at = 0;

	while (at < rivals->count && rivals->of[at].thread != thread)
		at++;
	if (at == MAX_RIVALS)
		return;
	rivals->count += at == rivals->count;
	rivals->of[at].thread = thread;
	rivals->of[at].ns += ns;
	rivals->ns += ns;
}

/*
 * A request had the disk since the one before it finished. But it is charged no more than an even
 * share: when a stalled disk finishes all at once, the first of them is a victim like the rest.
 */
static struct rivals find_rivals(const struct disk *disk, uint32_t pid, uint64_t from, uint64_t to)
{
	uint64_t oldest = disk->count - earlier(disk->count, REMEMBERED), first = disk->count;
	struct rivals rivals = { 0 };

	while (first > oldest && disk->latest[(first - 1) % REMEMBERED].time > from)
		first--;
	if (oldest && first == oldest)
		from = disk->latest[first++ % REMEMBERED].time;
	rivals.seen = to - from;
	for (uint64_t at = first, since = from; at < disk->count; at++) {
		const struct completion *done = &disk->latest[at % REMEMBERED];

		if (done->pid == pid) {
			rivals.own += done->ns;
		} else {
			charge(&rivals, done->owner,
			       earlier(done->time - since, rivals.seen / (disk->count - first)));
			rivals.in_flight += done->ns;
		}
		since = done->time;
	}
	return rivals;
}

/*
 * A disk works on several requests at once, so to use it is not yet to be in the way. Others are if
 * they took over a third of its time, and had more requests in flight than the waiter's process.
 */
static bool are_in_the_way(const struct rivals *rivals)
{
	return rivals->ns > rivals->seen / 20 * 7 &&
	       rivals->in_flight > rivals->own + rivals->own / 2;
}

/* Shares the wait out among them. With about one request in flight, they may not have filled it. */
static void blame_rivals(struct why *why, const struct why_thread *waiter,
			 const struct segment *wait)
{
	const struct overlay_layer layer = { .target = OVER_THREAD,
					     .key = waiter->id,
					     .state = WHY_BEHIND_ON_DISK };
	const struct disks *disks = why_detector_state(why, WHY_DISK);
	const struct disk *disk = map_get(&disks->by_name, wait->detail);
	struct overlay overlay = { .end = wait->start, .detail = wait->detail };
	struct rivals rivals;

	if (!disk)
		return;
	rivals = find_rivals(disk, waiter->who.pid, wait->start, why->now);
	if (!are_in_the_way(&rivals))
		return;
	overlay.guess = rivals.in_flight < rivals.seen + rivals.seen / 2;
	for (unsigned int i = 0; i < rivals.count; i++) {
		double share = (double)rivals.of[i].ns / (double)rivals.ns;

		overlay.start = overlay.end;
		overlay.end += (uint64_t)(share * (double)(why->now - wait->start));
		overlay.other = rivals.of[i].thread;
		why_overlay_add(why, &layer, overlay);
	}
}

/* A wait for I/O that ends by a timer, and with no request, is the pause of a writer of dirty pages. */
static void woke(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct why_thread *woken = newly_woken(why, thread, record->data);
	struct segment *wait = woken ? last_segment(woken) - 1 : NULL;

	if (!wait || wait->state != WHY_ON_DISK)
		return;
	if (wait->flags & SEGMENT_TIMED_OUT) {
		wait->state = WHY_DIRTY_THROTTLED;
		wait->flags |= SEGMENT_WAKER_CONFIRMED;
	} else if (why->now - wait->start >= NOTABLE_WAIT) {
		blame_rivals(why, woken, wait);
	}
}

static void free_disks(void *state)
{
	struct disks *disks = state;

	map_free_with(&disks->by_name, free);
}

static size_t forget(struct why *why, uint64_t horizon, size_t most)
{
	struct disks *disks = why_detector_state(why, WHY_DISK);

	if (disks->by_name.count > most)
		free_disks(disks);
	return disks->by_name.count * sizeof(struct disk);
}

const struct detector why_disk_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_BLOCK_ISSUE, "block.issue", issued),
				  NEEDS(ETAP_EV_BLOCK_COMPLETE, "block.complete", completed),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched),
				  NEEDS(ETAP_EV_SCHED_WAKING, "sched.waking", woke)),
	.state_size = sizeof(struct disks),
	.forget = forget,
	.free = free_disks,
};
