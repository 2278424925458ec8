// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copies a staging page's records into the buffer, and only then checks and counts them. */
#include "batch.h"

#include <linux/slab.h>

#include <etap/events.h>

#include "buffer.h"
#include "ring.h"

#define NR_IDS (U16_MAX + 1)
/* No batch has room for a record of this many words. */
#define NO_LENGTH U16_MAX
/* How far a time may be out of order and still be honest: neither clock is read with a fence. */
#define SLACK_TICKS 4096

#define SHAPE_DEFINED 0x8000
#define SHAPE_OPEN_ENDED 0x4000
#define SHAPE_ACCEPTED 0x2000
#define SHAPE_WORDS 0x0fff

/* Any 16-bit id is an index of these, so ids from user space need no bounds check. */
static u16 *shapes;
/* The one length that an accepted event can have, which makes the usual check one comparison. */
static u16 *exact_words;
/* The least length of an accepted event that is open-ended. */
static u16 *least_words;

static unsigned int nr_accepted;
static atomic64_t corrupt;

static bool shape_fits(u16 shape, u32 words)
{
	if (shape & SHAPE_OPEN_ENDED)
		return words >= (shape & SHAPE_WORDS) && words <= ETAP_MAX_PAYLOAD / 8;
	return (shape & SHAPE_DEFINED) && words == (shape & SHAPE_WORDS);
}

bool etap_batch_fits(u16 event, u32 words)
{
	return shape_fits(READ_ONCE(shapes[event]), words);
}

static __always_inline void *after(const struct etap_raw *raw, unsigned long words)
{
	return (void *)(raw + 1) + words * 8;
}

/* Gives the number of records, or 0 if anything at all is unusual about them. */
static u32 count_sound(const void *records, u32 size, u64 *floor, u64 now)
{
	const u16 *const exact = exact_words;
	const u16 *const least = least_words;
	const struct etap_raw *const last = records + size - sizeof(*last);
	const struct etap_raw *raw = records;
	u64 time = *floor;
	u32 count = 0;

	do {
		const unsigned long words = raw->words;

		if (unlikely(exact[raw->event] != (u16)words) &&
		    (least[raw->event] > (u16)words || words > ETAP_MAX_PAYLOAD / 8))
			return 0;
		if (unlikely(raw->time < time))
			return 0;
		time = READ_ONCE(raw->time);
		raw = after(raw, words);
		count++;
	} while (raw <= last);
	if (raw != last + 1 || time > now)
		return 0;
	*floor = time;
	return count;
}

struct tally {
	u32 size;
	u32 kept;
	u32 dropped;
};

/* The careful way: evens out times, and takes out records whose events were turned off. */
static noinline bool mend(void *records, struct tally *tally, u64 *floor, u64 now)
{
	const void *const end = records + tally->size;
	void *kept = records;
	void *next = records;
	u64 time = *floor;

	while (next < end) {
		struct etap_raw *raw = next;
		u16 shape;

		if (end - next < sizeof(*raw))
			return false;
		shape = READ_ONCE(shapes[raw->event]);
		next = after(raw, raw->words);
		if (next > end || !shape_fits(shape, raw->words) || raw->time > now + SLACK_TICKS ||
		    raw->time + SLACK_TICKS < time)
			return false;
		time = max(time, min(raw->time, now));
		raw->time = time;
		if (shape & SHAPE_ACCEPTED) {
			memmove(kept, raw, next - (void *)raw);
			kept += next - (void *)raw;
			tally->kept++;
		} else {
			tally->dropped++;
		}
	}
	tally->size = kept - records;
	*floor = time;
	return true;
}

static bool copy_and_check(struct etap_origin *origin, void *to, const void *from,
			   struct tally *tally)
{
	const u64 now = etap_clock_read(origin->clock);

	if (tally->size < sizeof(struct etap_raw))
		return false;
	etap_copy_words(to, from, tally->size / 8);
	tally->kept = count_sound(to, tally->size, &origin->floor, now);
	return tally->kept || mend(to, tally, &origin->floor, now);
}

bool etap_batch_move(struct etap_origin *origin, const void *records, u32 size)
{
	const u32 headers = sizeof(struct etap_raw) + sizeof(struct etap_batch);
	struct tally tally = { .size = size };
	struct etap_raw *raw = NULL;
	struct etap_batch *batch;
	struct etap_write write;
	bool sound;

	/* While no app event is on, not even a reservation may push old records out. */
	if (READ_ONCE(nr_accepted))
		raw = etap_reserve_raw(&write, headers + size, 0);
	if (!raw) {
		sound = copy_and_check(origin, __this_cpu_read(etap_writers.scratch), records,
				       &tally);
		if (sound)
			etap_drop(tally.kept + tally.dropped);
		return sound;
	}

	batch = (void *)(raw + 1);
	sound = copy_and_check(origin, batch + 1, records, &tally);
	if (sound && tally.kept) {
		raw->event = ETAP_RAW_BATCH;
		raw->words = (sizeof(*batch) + tally.size) / 8;
		raw->who = origin->tid;
		*batch = (struct etap_batch){ .clock = origin->clock, .count = tally.kept };
		write.state += ((u64)tally.kept << 32) - (size - tally.size);
	} else {
		write.state -= headers + size;
	}
	etap_commit_irqoff(&write);
	if (sound && tally.dropped)
		etap_drop(tally.dropped);
	return sound;
}

void etap_batch_report_corrupt(const struct etap_origin *origin, u32 size)
{
	struct etap_ev_corrupt *event;
	struct etap_write write;

	atomic64_inc(&corrupt);
	if (!READ_ONCE(nr_accepted))
		return;
	event = etap_reserve_irqoff(&write, ETAP_EV_CORRUPT, origin->tid, sizeof(*event));
	if (!event)
		return;
	*event = (struct etap_ev_corrupt){ .bytes = size };
	etap_commit_irqoff(&write);
}

u64 etap_batch_corrupt_count(void)
{
	return atomic64_read(&corrupt);
}

void etap_batch_describe(u16 event, u16 words, bool open_ended)
{
	WRITE_ONCE(shapes[event], SHAPE_DEFINED | (open_ended ? SHAPE_OPEN_ENDED : 0) | words);
}

void etap_batch_accept(u16 event, bool accept)
{
	const u16 shape = shapes[event];

	if (accept == !!(shape & SHAPE_ACCEPTED))
		return;
	WRITE_ONCE(nr_accepted, nr_accepted + (accept ? 1 : -1));
	WRITE_ONCE(shapes[event], shape ^ SHAPE_ACCEPTED);
	WRITE_ONCE(exact_words[event], accept ? shape & SHAPE_WORDS : NO_LENGTH);
	if (shape & SHAPE_OPEN_ENDED)
		WRITE_ONCE(least_words[event], exact_words[event]);
}

int etap_batch_init(void)
{
	shapes = kvcalloc(3 * NR_IDS, sizeof(*shapes), GFP_KERNEL);
	if (!shapes)
		return -ENOMEM;
	exact_words = memset16(shapes + NR_IDS, NO_LENGTH, 2 * NR_IDS);
	least_words = exact_words + NR_IDS;
	return 0;
}

void etap_batch_exit(void)
{
	kvfree(shapes);
}
