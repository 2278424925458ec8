// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Copies a staging page's records into the buffer, and only then checks and counts them. */
#include "batch.h"

#include <linux/slab.h>

#include <etap/events.h>

#include "buffer.h"
#include "ring.h"

#define NR_IDS (U16_MAX + 1)
#define HEADERS (sizeof(struct etap_raw) + sizeof(struct etap_batch))
/* Where there is room for so many records of so many words, none needs a look at the end. */
#define SHORT_RUN 8
#define SHORT_WORDS 4
/* How far a time may be out of order and still be honest: neither clock is read with a fence. */
#define SLACK_TICKS 4096

#define SHAPE_DEFINED 0x8000
#define SHAPE_OPEN_ENDED 0x4000
#define SHAPE_ACCEPTED 0x2000
#define SHAPE_WORDS 0x0fff

/* Any 16-bit id is an index of these, so ids from user space need no bounds check. */
static u16 *shapes __read_mostly;
/* The length of an accepted, short event, which makes the usual check one comparison. */
static u32 *exact_words __read_mostly;
/* The least length of an accepted event that is open-ended. In both, all ones match no record. */
static u16 *least_words __read_mostly;

static unsigned int nr_accepted __read_mostly;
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

/* What one pass takes from a staging page. */
struct tally {
	u32 taken; /* bytes of the page */
	u32 size; /* bytes that stay in the copy */
	u32 kept;
	u32 dropped;
	bool cut; /* the page holds more, so the copy may end within a record */
};

/* Steps over SHORT_RUN records, or as many as are short, accepted and in order. */
static __always_inline u32 skip_short(const struct etap_raw **at, u64 *time, const u32 *exact)
{
	u32 count;

#pragma GCC unroll 8
	for (count = 0; count < SHORT_RUN; count++) {
		const struct etap_raw *raw = *at;
		unsigned long words = raw->words;

		OPTIMIZER_HIDE_VAR(words); /* or gcc keeps a copy for each width */
		if (unlikely(exact[raw->event] != (u32)words) &&
		    (words > SHORT_WORDS || least_words[raw->event] > words))
			break;
		if (unlikely(raw->time < *time))
			break;
		*time = raw->time;
		*at = after(raw, words);
	}
	return count;
}

static __always_inline bool is_accepted(const struct etap_raw *raw)
{
	const u16 shape = READ_ONCE(shapes[raw->event]);

	return (shape & SHAPE_ACCEPTED) && shape_fits(shape, raw->words);
}

/* False if anything at all is unusual about the records. */
static bool count_sound(const void *records, struct tally *tally, u64 *floor, u64 now)
{
	const u32 *const exact = exact_words;
	const void *const end = records + tally->taken;
	const void *const last = end - sizeof(struct etap_raw);
	const void *const roomy = end - SHORT_RUN * (sizeof(struct etap_raw) + SHORT_WORDS * 8);
	const struct etap_raw *raw = records;
	u64 time = *floor;
	u32 count = 0;

	for (;; count++) {
		const struct etap_raw *next;

		while ((const void *)raw <= roomy) {
			const u32 skipped = skip_short(&raw, &time, exact);

			count += skipped;
			if (skipped < SHORT_RUN)
				break;
		}
		if ((const void *)raw > last)
			break;
		next = after(raw, raw->words);
		if ((const void *)next > end)
			break;
		if ((exact[raw->event] != raw->words && !is_accepted(raw)) || raw->time < time)
			return false;
		time = raw->time;
		raw = next;
	}
	if (!count || (raw != end && !tally->cut) || time > now)
		return false;
	*floor = time;
	tally->kept = count;
	tally->taken = (const void *)raw - records;
	tally->size = tally->taken;
	return true;
}

/* The careful way: evens out times, and takes out records whose events were turned off. */
static noinline bool mend(void *records, struct tally *tally, u64 *floor, u64 now)
{
	const void *const end = records + tally->taken;
	struct etap_raw *raw = records;
	void *kept = records;
	u64 time = *floor;

	while ((void *)(raw + 1) <= end && after(raw, raw->words) <= end) {
		const u16 shape = READ_ONCE(shapes[raw->event]);
		void *const next = after(raw, raw->words);

		if (!shape_fits(shape, raw->words) || raw->time > now + SLACK_TICKS ||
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
		raw = next;
	}
	if (raw == records || (raw != end && !tally->cut))
		return false;
	tally->taken = (void *)raw - records;
	tally->size = kept - records;
	*floor = time;
	return true;
}

static bool copy_and_check(struct etap_origin *origin, void *to, const void *from,
			   struct tally *tally)
{
	const u64 now = etap_clock_read(origin->clock);

	etap_copy_words(to, from, tally->taken / 8);
	return count_sound(to, tally, &origin->floor, now) || mend(to, tally, &origin->floor, now);
}

/* So that no block is left half empty, a batch ends with the open one if any record fits there. */
static u32 share_of(u32 size)
{
	const u32 room = ETAP_BLOCK_SIZE - ETAP_BLOCK_END(etap_open_block()->state);

	if (room < HEADERS + sizeof(struct etap_raw) + ETAP_MAX_PAYLOAD)
		return size;
	return min_t(u32, size, room - HEADERS);
}

u32 etap_batch_move(struct etap_origin *origin, const void *records, u32 size)
{
	const u32 share = share_of(size);
	struct tally tally = { .taken = share, .cut = share < size };
	struct etap_raw *raw = NULL;
	struct etap_batch *batch;
	struct etap_write write;
	bool sound;

	/* While no app event is on, not even a reservation may push old records out. */
	if (READ_ONCE(nr_accepted))
		raw = etap_reserve_raw(&write, HEADERS + share, 0);
	if (!raw) {
		tally = (struct tally){ .taken = size };
		if (!copy_and_check(origin, __this_cpu_read(etap_writers.scratch), records, &tally))
			return 0;
		etap_drop(tally.kept + tally.dropped);
		return size;
	}

	batch = (void *)(raw + 1);
	sound = copy_and_check(origin, batch + 1, records, &tally);
	if (sound && tally.kept) {
		raw->event = ETAP_RAW_BATCH;
		raw->words = (sizeof(*batch) + tally.size) / 8;
		raw->who = origin->tid;
		*batch = (struct etap_batch){ .clock = origin->clock, .count = tally.kept };
		write.state += ((u64)tally.kept << 32) - (share - tally.size);
	} else {
		write.state -= HEADERS + share;
	}
	etap_commit_irqoff(&write);
	if (sound && tally.dropped)
		etap_drop(tally.dropped);
	return sound ? tally.taken : 0;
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
	const u16 words = shape & SHAPE_WORDS;

	if (accept == !!(shape & SHAPE_ACCEPTED))
		return;
	WRITE_ONCE(nr_accepted, nr_accepted + (accept ? 1 : -1));
	WRITE_ONCE(shapes[event], shape ^ SHAPE_ACCEPTED);
	WRITE_ONCE(exact_words[event], accept && words <= SHORT_WORDS ? words : U32_MAX);
	if (shape & SHAPE_OPEN_ENDED)
		WRITE_ONCE(least_words[event], accept ? words : U16_MAX);
}

int etap_batch_init(void)
{
	shapes = kvcalloc(NR_IDS, sizeof(*shapes) + sizeof(*least_words) + sizeof(*exact_words),
			  GFP_KERNEL);
	if (!shapes)
		return -ENOMEM;
	least_words = memset16(shapes + NR_IDS, U16_MAX, NR_IDS);
	exact_words = memset32((u32 *)(least_words + NR_IDS), U32_MAX, NR_IDS);
	return 0;
}

void etap_batch_exit(void)
{
	kvfree(shapes);
}
