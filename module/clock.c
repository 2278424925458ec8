// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Chooses the clock, and keeps the pairs that turn its ticks into CLOCK_MONOTONIC. */
#include "clock.h"

#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "compat/time.h"
#include "stage.h"

#define MAX_PAIRS 8192
#define PAIRS_PER_CALL 1024
/* A pair is left out only if the line between its neighbours passes this close to it. */
#define TOLERANCE_NS 250
#define SLOPE_SHIFT 48

u32 etap_clock __read_mostly;

static DEFINE_MUTEX(clock_lock);
static struct etap_clock_pair *pairs;
static unsigned int nr_pairs;
static u32 last_clock;
static bool suspending;
/* The slopes from the last pair but one that would pass close enough to all left out since. */
static u64 lowest_slope, highest_slope;
static u64 recent_slope;

/* Nanoseconds per tick, in fixed point; U64_MAX if there is no sane answer. */
static u64 slope(const struct etap_clock_pair *from, const struct etap_clock_pair *to, s64 bias)
{
	const s64 ns = to->monotonic - from->monotonic + bias;
	const s64 ticks = to->ticks - from->ticks;

	if (ticks <= 0 || ns >> (63 - SLOPE_SHIFT) >= ticks)
		return U64_MAX;
	return ns > 0 ? mul_u64_u64_div_u64(ns, 1ULL << SLOPE_SHIFT, ticks) : 0;
}

/* Whether the last pair can give way to this one. */
static bool extends_line(const struct etap_clock_pair *pair)
{
	const struct etap_clock_pair *anchor, *last;
	u64 wanted;

	if (nr_pairs < 2)
		return false;
	last = &pairs[nr_pairs - 1];
	anchor = last - 1;
	if (anchor->clock != pair->clock || last->clock != pair->clock ||
	    anchor->wall_offset != pair->wall_offset || last->wall_offset != pair->wall_offset)
		return false;
	lowest_slope = max(lowest_slope, slope(anchor, last, -TOLERANCE_NS));
	highest_slope = min(highest_slope, slope(anchor, last, TOLERANCE_NS));
	wanted = slope(anchor, pair, 0);
	if (wanted < lowest_slope || wanted > highest_slope)
		return false;
	if (pair->monotonic - anchor->monotonic > NSEC_PER_MSEC)
		WRITE_ONCE(recent_slope, wanted);
	return true;
}

/* Halves the older half, so that old records lose precision rather than their time. */
static void thin_out(void)
{
	unsigned int kept = 1;
	unsigned int i;

	for (i = 1; i < nr_pairs; i++)
		if (i % 2 == 0 || i > MAX_PAIRS / 2 || pairs[i - 1].clock != pairs[i + 1].clock)
			pairs[kept++] = pairs[i];
	nr_pairs = kept;
	if (nr_pairs == MAX_PAIRS) {
		nr_pairs /= 2;
		memmove(pairs, pairs + nr_pairs, nr_pairs * sizeof(*pairs));
	}
}

static void log_pair(const struct etap_clock_pair *pair)
{
	if (extends_line(pair)) {
		pairs[nr_pairs - 1] = *pair;
		return;
	}
	if (nr_pairs == MAX_PAIRS)
		thin_out();
	pairs[nr_pairs++] = *pair;
	lowest_slope = 0;
	highest_slope = U64_MAX;
}

/*
 * Reads the counter and the time at one instant, and says whether the kernel's own clocksource is
 * that counter: then its reading lies between two of ours, and the pair is exact.
 */
static bool take_pair(struct etap_clock_pair *pair)
{
	u64 before, cycles, after;
	ktime_t offset, real;
	bool trusted;

	preempt_disable();
	do {
		offset = ktime_mono_to_real(0);
		before = etap_counter_ordered();
		real = etap_real_time_at(&cycles);
		after = etap_counter_ordered();
	} while (offset != ktime_mono_to_real(0));
	preempt_enable();

	trusted = cycles >= before && cycles <= after;
	*pair = (struct etap_clock_pair){
		.ticks = trusted ? cycles : before + (after - before) / 2,
		.monotonic = real - offset,
		.wall_offset = offset,
	};
	return trusted;
}

static void log_as(struct etap_clock_pair *pair, u32 clock)
{
	pair->clock = clock;
	if (clock == ETAP_CLOCK_MONOTONIC)
		pair->ticks = pair->monotonic;
	log_pair(pair);
}

/* A clock gets its first two pairs before its first record. */
static void start_clock(u32 clock)
{
	struct etap_clock_pair first, second;

	take_pair(&first);
	log_as(&first, clock);
	usleep_range(1000, 2000);
	take_pair(&second);
	log_as(&second, clock);
	WRITE_ONCE(recent_slope, slope(&first, &second, 0));
	WRITE_ONCE(etap_clock, clock);
}

void etap_clock_sample(struct etap_clock_pair *now)
{
	const struct etap_clock_pair *last;
	bool trusted, counting, sane;

	mutex_lock(&clock_lock);
	trusted = take_pair(now) && !suspending;
	last = &pairs[nr_pairs - 1];
	counting = etap_clock != ETAP_CLOCK_MONOTONIC;
	sane = !counting || now->ticks >= last->ticks;
	if (sane)
		log_as(now, etap_clock);
	if (trusted != counting || !sane) {
		start_clock(trusted ? ++last_clock : ETAP_CLOCK_MONOTONIC);
		etap_buffers_clock_changed();
		etap_stages_clock_changed();
		take_pair(now);
		log_as(now, etap_clock);
	}
	mutex_unlock(&clock_lock);
}

u64 etap_clock_duration(u64 ticks)
{
	return mul_u64_u64_shr(min_t(u64, ticks, 1ULL << 47), READ_ONCE(recent_slope), SLOPE_SHIFT);
}

long etap_clock_pairs_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_clock_pairs *call = arg;
	const u32 room = min_t(u32, call->count, PAIRS_PER_CALL);
	struct etap_clock_pair *copy;
	unsigned int first;
	long error = 0;

	if (call->reserved)
		return -EINVAL;
	copy = kvmalloc_array(room, sizeof(*copy), GFP_KERNEL);
	if (!copy)
		return -ENOMEM;
	mutex_lock(&clock_lock);
	for (first = nr_pairs; first && pairs[first - 1].monotonic > call->after; first--)
		;
	call->count = min(room, nr_pairs - first);
	if (call->count)
		memcpy(copy, pairs + first, call->count * sizeof(*copy));
	mutex_unlock(&clock_lock);
	if (copy_to_user(u64_to_user_ptr(call->pairs), copy, call->count * sizeof(*copy)))
		error = -EFAULT;
	kvfree(copy);
	return error;
}

/* Across a suspend the counter may restart, or run on while CLOCK_MONOTONIC stands still. */
static int on_power_change(struct notifier_block *block, unsigned long action, void *unused)
{
	struct etap_clock_pair now;

	mutex_lock(&clock_lock);
	suspending = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		     action == PM_RESTORE_PREPARE;
	mutex_unlock(&clock_lock);
	etap_clock_sample(&now);
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_change };

int etap_clock_init(void)
{
	struct etap_clock_pair now;
	int error;

	pairs = kvmalloc_array(MAX_PAIRS, sizeof(*pairs), GFP_KERNEL);
	if (!pairs)
		return -ENOMEM;
	start_clock(take_pair(&now) ? ++last_clock : ETAP_CLOCK_MONOTONIC);
	error = register_pm_notifier(&power_notifier);
	if (error)
		kvfree(pairs);
	return error;
}

void etap_clock_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	kvfree(pairs);
}
