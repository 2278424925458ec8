/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The calls and mappings of ETAP's two devices.
 *
 * Every argument starts with its size and its flags, and is laid out alike in 32 and 64 bits. A
 * shorter one than the module knows is padded with zeros; a longer one must end in zeros (E2BIG).
 * Unknown flags and non-zero reserved members give EINVAL, an unknown call ENOTTY.
 */
#ifndef ETAP_UAPI_IOCTL_H
#define ETAP_UAPI_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define ETAP_DEVICE "/dev/etap"
#define ETAP_CONTROL_DEVICE "/dev/etap-ctl"

/* Numbers below 0x40 are for /dev/etap, the others for /dev/etap-ctl. */
#define ETAP_IOC(nr) _IO(0xe7, nr)

struct etap_ioc_header {
	__u32 size;
	__u32 flags;
};

/*
 * /dev/etap. Its one mapping, read-only at offset 0, has a byte for each 16-bit event id: 0 unless
 * it is an app's event that is on. The value changes each time the event is turned on anew.
 */
#define ETAP_STATUS_MAP_SIZE 65536

/* Records one app event. ENODATA: it is off. EINVAL: it is no app's event, or too large. */
#define ETAP_IOC_PROBE ETAP_IOC(0x01)
struct etap_ioc_probe {
	__u32 size;
	__u32 flags;
	__u32 event;
	__u32 payload_size;
	__u64 payload;
};

/* Adds an event, or finds its equal. EDQUOT: the user's quota is spent. ENOSPC: the table is. */
#define ETAP_IOC_DEFINE ETAP_IOC(0x02)
struct etap_ioc_define {
	__u32 size;
	__u32 flags;
	__u64 def; /* a struct etap_event_def with its fields; no labels, no help */
	__u32 def_size;
	__u32 event; /* out */
};

/* Maps a staging page for the calling thread. EPROTO: another layout. EDQUOT: too many. */
#define ETAP_IOC_STAGE_OPEN ETAP_IOC(0x03)
struct etap_ioc_stage_open {
	__u32 size;
	__u32 flags;
	__u32 layout;
	__u32 reserved;
	__u64 address; /* out */
};

/*
 * Takes the records of one of the caller's pages, and empties it. The argument is the page's id
 * itself. ESRCH: the calling thread owns no such page.
 */
#define ETAP_IOC_STAGE_RESET ETAP_IOC(0x04)

/* Numbers 0x10 to 0x1f and 0x50 to 0x5f belong to vouchers and messages, 0x60 to 0x6f to hooks. */

/* /dev/etap-ctl. All of its mappings are read-only. */
#define ETAP_MAP_TABLES 0ULL
#define ETAP_MAP_TOTALS (1ULL << 31)
#define ETAP_MAP_RING(cpu) (((__u64)(cpu) + 1) << 32) /* ENODEV: the CPU has never been online */

#define ETAP_IOC_GET_INFO ETAP_IOC(0x40)
struct etap_ioc_info {
	__u32 size;
	__u32 flags;
	/* The rest is out. */
	__u32 layout;
	__u32 tables_size;
	__u32 et_entries;
	__u32 st_entries;
	__u64 et_offset; /* page-aligned offsets for mmap() */
	__u64 st_offset;
	__u32 cb_width;
	__u32 mb_size; /* bytes of blocks per CPU */
	__u32 mb_entries;
	__u32 mb_cpus; /* the highest CPU that has a buffer, plus one */
	__u32 ring_map_size; /* to map a buffer whole; ESTALE from mmap() after a resize */
	__u32 clock; /* the one in use */
	__u64 generation;
	__u64 emitted; /* events since the buffers were last cleared, staged ones included */
	__u64 dropped; /* of those, the ones that never reached a block */
	__u64 corrupt; /* batches thrown away */
	__u64 refused_definitions;
	__u64 refused_stages; /* those threads lose nothing: they probe by ioctl */
	__u64 lost_names; /* never made, or dropped; after ETAP_IOC_NAMES, only if it did not give them */
	__u32 threads;
	__u32 stages;
	__u32 names;
	__u32 holders;
	__u32 hooks; /* callbacks attached to the kernel */
	__u32 reserved;
	char version[32];
};

#define ETAP_IOC_TRACE_THREAD ETAP_IOC(0x41)
#define ETAP_TRACE_THREAD_ON 0x1
struct etap_ioc_trace_thread {
	__u32 size;
	__u32 flags;
	__s32 tid; /* in the caller's pid namespace; 0 is the caller */
	__u32 reserved;
};

/*
 * Turns events on or off, also those defined later. Nothing changes if a pattern can never match
 * (ENOENT), or if all that it matches is unavailable on this kernel (EOPNOTSUPP), is of the other
 * type (EDOM), or has no totals when only those are asked for (ENODATA).
 */
#define ETAP_IOC_TRACE_EVENT ETAP_IOC(0x42)
#define ETAP_TRACE_EVENT_ON 0x1
#define ETAP_TRACE_EVENT_OWNED \
	0x2 /* the subscription belongs to this descriptor, and ends with it */
#define ETAP_TRACE_EVENT_ALL_THREADS 0x4 /* not only flagged ones; turning off covers both */
#define ETAP_MAX_PATTERNS 1024
struct etap_ioc_trace_event {
	__u32 size;
	__u32 flags;
	__u32 mode; /* with ETAP_RESET, count is the new interval width, or 0 */
	__u32 type;
	__u64 patterns; /* count strings, each with its NUL, back to back */
	__u32 patterns_size;
	__u32 count;
	__u32 matched; /* out: events matched now */
	__u32 failed; /* out: the index of the pattern that an error is about */
};

/*
 * Starts a new, empty generation of buffers. Mappings of the old one stay readable.
 *
 * With ETAP_RESIZE_OWNED it only claims a size, until this descriptor ends or claims 0. The buffers
 * have the largest size that is claimed, and keep their records as far as they fit. A claim below
 * the lasting size counts only if nobody else reads them, and no lasting event is on.
 */
#define ETAP_IOC_RESIZE ETAP_IOC(0x43)
#define ETAP_RESIZE_CLEAR 0x1 /* later readers do not count what came before as lost */
#define ETAP_RESIZE_OWNED 0x2 /* not together with ETAP_RESIZE_CLEAR */
#define ETAP_MIN_BUFFER_SIZE (128U << 10)
#define ETAP_MAX_BUFFER_SIZE (1U << 30)
struct etap_ioc_resize {
	__u32 size;
	__u32 flags;
	__u64 bytes; /* per CPU, rounded up to whole blocks; 0 keeps the size */
};

/*
 * Clock 0 is CLOCK_MONOTONIC in nanoseconds. Each other number is one stretch of time in which the
 * kernel trusted the CPU's counter. Between two pairs of one clock, time is linear to within 1 us.
 */
#define ETAP_CLOCK_MONOTONIC 0
struct etap_clock_pair {
	__u64 ticks;
	__u64 monotonic;
	__s64 wall_offset; /* CLOCK_REALTIME minus CLOCK_MONOTONIC */
	__u32 clock;
	__u32 reserved;
};

/* Moves all staged records into the buffers. poll() reports a buffer that filled by a quarter since. */
#define ETAP_IOC_FLUSH ETAP_IOC(0x44)
/* Out: since this descriptor was opened, ETAP was switched off, which ended its subscriptions. */
#define ETAP_FLUSH_SWITCHED_OFF 0x1
struct etap_ioc_flush {
	__u32 size;
	__u32 flags;
	/* The rest is out. Times are CLOCK_MONOTONIC nanoseconds. */
	struct etap_clock_pair now; /* taken last: later than every record that was moved */
	__u64 settled; /* older records are in the buffers, but for stragglers */
	__u64 watermark; /* the same, held back for threads stopped inside a probe, by up to 2 s */
	__u64 ring_changes; /* grows with each resize and each new CPU */
	__u64 module_changes; /* grows when kernel symbols may have changed */
};

/*
 * Pins blocks against being overwritten: new records are dropped instead. The pin lapses while it
 * has not been renewed for stall_ms, and ends with the descriptor or with a stall_ms of 0. It costs
 * no other reader a record: a block is kept only if each descriptor that has mapped a buffer pins
 * it, and a descriptor with subscriptions pins nothing while a lasting event is on.
 */
#define ETAP_IOC_HOLD ETAP_IOC(0x45)
#define ETAP_MAX_STALL_MS 3600000
struct etap_ioc_hold {
	__u32 size;
	__u32 flags;
	__u64 cursors; /* a __u64 per CPU: the first block that is still needed */
	__u32 count; /* for further CPUs, all is needed */
	__u32 stall_ms;
};

/* Gives the oldest clock pairs that are later than after, in order. A clock has two or more. */
#define ETAP_IOC_CLOCK_PAIRS ETAP_IOC(0x46)
struct etap_ioc_clock_pairs {
	__u32 size;
	__u32 flags;
	__u64 after; /* CLOCK_MONOTONIC */
	__u64 pairs;
	__u32 count; /* in: room; out: given */
	__u32 reserved;
};

/* Gives names that this descriptor has not seen; the first calls give all. Repeat until used is 0. */
#define ETAP_IOC_NAMES ETAP_IOC(0x47)
#define ETAP_NAMES_REWIND 0x1 /* start from the oldest again */
struct etap_ioc_names {
	__u32 size;
	__u32 flags;
	__u64 buffer; /* a run of struct etap_name_entry, each followed by its data */
	__u32 buffer_size; /* at least 4096 */
	__u32 used; /* out */
};

#define ETAP_IOC_SYMBOL ETAP_IOC(0x48)
struct etap_ioc_symbol {
	__u32 size;
	__u32 flags;
	__u64 address;
	char name[240]; /* out: "function", "function+0x1c" or with " [module]"; ENOENT if none */
};

#endif
