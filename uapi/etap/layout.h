/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The layouts of monitored buffers and staging pages. They are private to the module and libetap,
 * and any change to them takes a new ETAP_LAYOUT_VERSION.
 */
#ifndef ETAP_UAPI_LAYOUT_H
#define ETAP_UAPI_LAYOUT_H

#include <linux/types.h>

#define ETAP_LAYOUT_VERSION 1

/* A record: this header, then words * 8 bytes of payload, padded with zeros. */
struct etap_raw {
	__u16 event;
	__u16 words;
	__u32 who; /* the thread's key; in a staged record, the CPU */
	__u64 time; /* in ticks of its block's or batch's clock */
};

/*
 * The payload of a record with this event id is a struct etap_batch, then staged records of the
 * thread who, in time order. They are older than the records around the batch.
 */
#define ETAP_RAW_BATCH 0xffff

struct etap_batch {
	__u32 clock;
	__u32 count;
};

/*
 * A monitored buffer is a struct etap_ring, then from blocks_offset nr_blocks blocks. Only its own
 * CPU writes it. Block number seq is at index seq % nr_blocks. Numbers start at 1; they and the
 * counts run on across generations, so what a reader skips shows as a gap in written_before.
 *
 * To read a block: load seq (acquire), load state (acquire), use the bytes that state covers, then
 * after a read barrier load seq again. If it changed, the block was overwritten meanwhile. A
 * block's state is final if it was loaded after head had passed it or retired was set.
 */
#define ETAP_BLOCK_SIZE 32768

struct etap_block {
	__u64 seq; /* 0 while the header is being rewritten */
	__u64 state; /* see below */
	__u64 written_before; /* events in all earlier blocks of this CPU */
	__u64 dropped_before; /* events that this CPU had dropped when the block was opened */
	__u64 opened_ns; /* CLOCK_MONOTONIC */
	__u32 clock;
	__u32 reserved[5];
};

/* Bit 0 of a state is set while a record is being added. A batch counts as its records. */
#define ETAP_BLOCK_WRITING 1U
#define ETAP_BLOCK_END(state) ((__u32)(state) & ~ETAP_BLOCK_WRITING) /* from the block's start */
#define ETAP_BLOCK_EVENTS(state) ((__u32)((state) >> 32))

/* A CPU has emitted written_before + events of block head, plus dropped. */
struct etap_ring {
	__u32 layout;
	__u32 cpu;
	__u32 nr_blocks;
	__u32 blocks_offset;
	__u64 generation;
	__u64 first; /* this generation's first block, which exists from the start */
	__u64 head; /* the open block; stored with release order once its header is whole */
	__u64 dropped; /* events that never reached a block */
	__u64 written_base; /* the two counts when the buffers were last cleared: a reader that */
	__u64 dropped_base; /* starts at the oldest block counts its losses from here */
	__u32 retired; /* a later generation took over; stored with release order */
	__u32 reserved;
};

/*
 * A staging page. Its thread appends records and publishes them by storing length with release
 * order. The kernel trusts none of it, and keeps its own count of what it has taken.
 */
#define ETAP_STAGE_SIZE 16384
#define ETAP_STAGE_LIBRARY_SIZE 544
#define ETAP_STAGE_DATA_SIZE (ETAP_STAGE_SIZE - ETAP_STAGE_LIBRARY_SIZE - 32)
/* The fast path's limit: it may scribble four words past the record that it publishes. */
#define ETAP_STAGE_LIMIT (ETAP_STAGE_DATA_SIZE - 32)

/* In clock: the thread cannot stamp records itself, and must use ETAP_IOC_PROBE. */
#define ETAP_STAGE_NO_CLOCK 0xffffffffU

struct etap_stage {
	union {
		struct {
			__u32 length;
			__u32 busy; /* the thread is inside a probe */
		};
		__u64 state; /* both at once: a plain length publishes and leaves the probe */
	};
	__u32 limit; /* the most that the fast path may fill; 0 sends it down the slow path */
	__u32 stale; /* the kernel asks for a reset before the next record */
	__u32 clock;
	__u32 id; /* for ETAP_IOC_STAGE_RESET; 0 in the blank page that a forked child sees */
	__u32 knock; /* msync() on the page is to reset it: the way for a thread with no descriptor */
	__u32 reserved;
	__u64 library[ETAP_STAGE_LIBRARY_SIZE / 8]; /* the kernel never looks at these */
	__u64 data[ETAP_STAGE_DATA_SIZE / 8];
};

#endif
