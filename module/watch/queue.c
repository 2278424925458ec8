// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What each CPU keeps for the watch: its counts, and two queues that only the look empties. */
#include <linux/vmalloc.h>

#include "internal.h"

/* A CPU does fewer exchanges than this in the 25 ms between two looks. */
#define NR_LISTINGS 8192
#define NR_NOTICES 4096
#define NR_BRIEF_NOTICES 32

/* Only the CPU moves a head, and only the look a tail. */
struct queues {
	u32 listings_head, listings_tail;
	u32 notices_head, notices_tail;
	struct etap_listing listings[NR_LISTINGS];
	struct etap_notice notices[NR_NOTICES];
	struct etap_tally tallies[ETAP_MAX_SERVICES];
};

DEFINE_PER_CPU(struct etap_tally *, etap_tallies);
static DEFINE_PER_CPU(struct queues *, all_queues);
static DEFINE_PER_CPU(u64, missed);

void etap_queue_miss(void)
{
	this_cpu_inc(missed);
}

/* Pairs with the release of the tail in drain(), after which its entries may be reused. */
static u32 length(u32 head, const u32 *tail)
{
	return head - smp_load_acquire(tail);
}

void etap_queue_listing(const struct etap_channel_key *key, u32 round)
{
	struct queues *queues = __this_cpu_read(all_queues);

	if (!queues || length(queues->listings_head, &queues->listings_tail) == NR_LISTINGS) {
		etap_queue_miss();
		return;
	}
	queues->listings[queues->listings_head % NR_LISTINGS] =
		(struct etap_listing){ *key, round };
	/* Pairs with the acquire of the head in drain(). */
	smp_store_release(&queues->listings_head, queues->listings_head + 1);
}

void etap_queue_notice(const struct etap_notice *notice, bool brief)
{
	struct queues *queues = __this_cpu_read(all_queues);
	const u32 queued = queues ? length(queues->notices_head, &queues->notices_tail) : 0;

	if (brief && queued >= NR_BRIEF_NOTICES)
		return;
	if (!queues || queued == NR_NOTICES) {
		etap_queue_miss();
		return;
	}
	queues->notices[queues->notices_head % NR_NOTICES] = *notice;
	/* Pairs with the acquire of the head in drain(). */
	smp_store_release(&queues->notices_head, queues->notices_head + 1);
}

static void drain(struct queues *queues, void (*list)(const struct etap_listing *listing),
		  void (*tell)(const struct etap_notice *notice))
{
	const u32 listings = smp_load_acquire(&queues->listings_head);
	const u32 notices = smp_load_acquire(&queues->notices_head);
	u32 at;

	for (at = queues->listings_tail; at != listings; at++)
		list(&queues->listings[at % NR_LISTINGS]);
	smp_store_release(&queues->listings_tail, listings);
	for (at = queues->notices_tail; at != notices; at++)
		tell(&queues->notices[at % NR_NOTICES]);
	smp_store_release(&queues->notices_tail, notices);
}

/* If there is no memory, the CPU counts what it misses, and the next look tries again. */
static void provide(unsigned int cpu)
{
	struct queues *queues = vzalloc_node(sizeof(*queues), cpu_to_node(cpu));

	if (!queues)
		return;
	/* These pair with the CPU's dependent loads, so that it finds the zeros. */
	smp_store_release(&per_cpu(all_queues, cpu), queues);
	smp_store_release(&per_cpu(etap_tallies, cpu), &queues->tallies[0]);
}

void etap_queues_drain(void (*list)(const struct etap_listing *listing),
		       void (*tell)(const struct etap_notice *notice))
{
	unsigned int cpu;

	lockdep_assert_held(&etap_watch_lock);
	for_each_possible_cpu(cpu) {
		if (per_cpu(all_queues, cpu))
			drain(per_cpu(all_queues, cpu), list, tell);
		else if (cpu_online(cpu))
			provide(cpu);
		cond_resched();
	}
}

u64 etap_queues_missed(void)
{
	unsigned int cpu;
	u64 sum = 0;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(missed, cpu));
	return sum;
}

void etap_queues_free(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(all_queues, cpu));
		per_cpu(all_queues, cpu) = NULL;
		per_cpu(etap_tallies, cpu) = NULL;
	}
}
