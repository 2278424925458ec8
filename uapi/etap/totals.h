/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The cumulative buffer, mapped at ETAP_MAP_TOTALS: totals per event and object, for the events
 * whose status has an ETAP_CUMULATIVE bit. They cover all threads, flagged or not.
 *
 *   event                         object              site     kind   value
 *   sched.*, mem.fault            0                                   ns of a fault, else none
 *   irq.enter, irq.exit           the name's key                      ns, at the exit
 *   irq.soft_*                    the vector                          ns, at the exit
 *   timer.*                       the function                        ns, when done
 *   work.run                      the function                        none
 *   block.*                       the device                   op     ns
 *   mem.malloc, mem.free          0                   site            bytes, when allocated
 *   mem.pool_*                    the name's key                      bytes, when allocated
 *   lock.*                        the lock            site     kind   ns, but for lock.wait
 *   futex.*                       the address         process  kind   ns, at the end
 *   object.*                      the object          scope    kind   none
 *   syscall.*                     0                                   ns
 */
#ifndef ETAP_UAPI_TOTALS_H
#define ETAP_UAPI_TOTALS_H

#include <etap/hooks.h>
#include <etap/ioctl.h>

/* Whether the kernel keeps totals for an event. The others must be counted from their records. */
static inline int etap_has_totals(__u32 event)
{
	return event == ETAP_EV_SCHED_SWITCH || event == ETAP_EV_SCHED_WAKING ||
	       (event >= ETAP_EV_SCHED_IDLE && event <= ETAP_EV_LAST_SYSCALL &&
		event != ETAP_EV_IRQ_TAKEN && event != ETAP_EV_IRQ_PULSE &&
		event != ETAP_EV_EXEC_ARGUMENTS);
}

#define ETAP_LINEAR_BUCKETS 10
#define ETAP_LOG_BUCKETS 160
#define ETAP_DEFAULT_WIDTH 1000

/* Values below 8 have a bucket each; then there are four to each doubling. The last has no end. */
static inline __u32 etap_log_bucket(__u64 value)
{
	const __u32 shift = 61 - (__u32)__builtin_clzll(value | 4);
	const __u32 bucket = 4 * shift + (__u32)(value >> shift);

	return bucket < ETAP_LOG_BUCKETS ? bucket : ETAP_LOG_BUCKETS - 1;
}

/* The least value of a bucket. */
static inline __u64 etap_log_bucket_start(__u32 bucket)
{
	return bucket < 4 ? bucket : (__u64)(4 + bucket % 4) << (bucket / 4 - 1);
}

#define ETAP_TOTAL_VALUES 0x1 /* the hits have values; without it, only count is kept */
#define ETAP_TOTAL_OTHERS 0x2 /* stands for all objects that found the table full */

/*
 * One CPU's share of a total: a reader adds up the rows that differ only in cpu. To read a row,
 * load seq (acquire), copy it, and after a read barrier load seq again. The copy is whole if both
 * are equal and even. A row whose count is 0 is not in use yet.
 */
struct etap_total {
	__u32 seq;
	__u16 event;
	__u8 kind;
	__u8 flags;
	__u32 cpu;
	__u32 worst; /* at the largest value: the lock's holder or else waker; otherwise the thread */
	__u64 object;
	__u64 site;
	__u64 count;
	__u64 sum;
	__u64 min;
	__u64 max;
	__u64 squares_low; /* the sum of squares, in 128 bits */
	__u64 squares_high;
	__u64 reserved[4];
	__u64 linear[ETAP_LINEAR_BUCKETS]; /* each is width wide; the last has no end */
	__u64 log[ETAP_LOG_BUCKETS];
};

/* The start of the mapping. Map one page to learn its size, which holds until the module goes. */
struct etap_totals {
	__u64 size;
	__u64 generation; /* odd while the totals are being zeroed; a change spoils a snapshot */
	__u64 since; /* when they were last zeroed, in CLOCK_MONOTONIC nanoseconds */
	__u64 lost; /* hits that are in no row: not even one for the others was free, or in an NMI */
	__u32 rows_offset;
	__u32 row_size;
	__u32 capacity;
	__u32 used; /* rows handed out */
	__u32 width;
	__u32 reserved[19];
};

/*
 * Zeroes the totals, for a tool that is about to keep its own. EBUSY: they are somebody else's,
 * since another descriptor is keeping totals, or a lasting subscription has asked for some since the last
 * ETAP_RESET. The tool then subtracts a first snapshot. The argument is a struct etap_ioc_header.
 */
#define ETAP_IOC_TOTALS_CLEAR ETAP_IOC(0x60)

#endif
