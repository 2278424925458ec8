/* SPDX-License-Identifier: MIT */
/*
 * Which long waits get a stack. Idle workers all wait at one site: the same instruction, equally deep
 * in their stacks, for about as long. So each site has a small allowance of its own, and what goes
 * beyond that shares a budget that no wait at another site depends on.
 */
#ifndef ETAP_BPF_STACKS_LIMIT_H
#define ETAP_BPF_STACKS_LIMIT_H

#define SITE_BITS 12
#define SITE_RATE 4 /* a second */
#define SITE_BURST 4
#define FIRSTS_RATE 200 /* of all sites together, within their allowances */
#define FIRSTS_BURST 128
#define REPEATS_RATE 50 /* beyond them */
#define REPEATS_BURST 64

#define SECOND 1000000000ULL
#define MAIN_STACK_REACH (64UL << 20)

/* Each budget is kept as the time at which it will be whole again. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1 << SITE_BITS);
	__type(key, __u32);
	__type(value, __u64);
} site_budgets SEC(".maps");

static __u64 firsts_budget, repeats_budget;

/* CPUs that race here let a stack more through, which does no harm. */
static __always_inline bool spend(__u64 *budget, __u64 now, __u64 rate, __u64 burst)
{
	const __u64 price = SECOND / rate, whole_at = (*budget > now ? *budget : now) + price;

	if (whole_at > now + burst * price)
		return false;
	*budget = whole_at;
	return true;
}

/* Address randomization moves neither the low bits of code, nor those of a thread's stack. */
static __always_inline __u32 site_of(const struct stack_thread *thread, __u64 main_stack)
{
	const __u64 sp = thread->registers[STACK_SP];
	const __u64 depth = main_stack - sp < MAIN_STACK_REACH ? main_stack - sp : sp & 0xfff;
	__u64 length = 0, site;

	/* A wait four times as long as the usual ones at its place is news. */
	for (__u64 step = 4; step <= 1 << 12; step *= 4)
		length += (settings.min_wait * step - thread->waited) >> 63;
	site = depth << 16 | (thread->registers[STACK_PC] & 0xfff) << 4 | length;
	return site * 0x9e3779b97f4a7c15ULL >> (64 - SITE_BITS);
}

static __always_inline bool admit_as_first(__u32 site, __u64 now)
{
	__u64 *budget = bpf_map_lookup_elem(&site_budgets, &site);

	return budget && spend(budget, now, SITE_RATE, SITE_BURST) &&
	       spend(&firsts_budget, now, FIRSTS_RATE * settings.cpu_scale,
		     FIRSTS_BURST * settings.cpu_scale);
}

/* Half of the ring is kept for the firsts. */
static __always_inline bool admit_as_repeat(__u64 now)
{
	return ring_is_under(2) && spend(&repeats_budget, now, REPEATS_RATE * settings.cpu_scale,
					 REPEATS_BURST * settings.cpu_scale);
}

#endif
