/* SPDX-License-Identifier: MIT */
/* What the timers of exchanges share with their watcher, tools/watch/bpf_watch.c. */
#ifndef ETAP_BPF_FREQUENT_WATCH_WIRE_H
#define ETAP_BPF_FREQUENT_WATCH_WIRE_H

#include <etap/watch.h>

/* Fingerprints that no service has. */
#define SERVICE_FREE 0
#define SERVICE_RETIRED 1 /* the watcher is about to free the slot */
#define SERVICE_FIRST_OF_OTHERS 2 /* slot ETAP_OTHER_SERVICES counts up from here */

/* One program may call any number of ports, so the slots past this number are kept for servers. */
#define SERVICES_CROWDED (ETAP_MAX_SERVICES * 3 / 4)

/* The map "watch_services". A program takes a free slot, and only the watcher frees one. */
struct watch_service {
	__u64 fingerprint; /* a hash of the name */
	__u64 limit; /* the watcher's; in a free slot, that of services yet to come */
	__u32 serial; /* set once the name is */
	__u32 used; /* set by an exchange, and cleared by the watcher */
	struct etap_service_name name;
	__u64 reserved;
};

/* The per-CPU map "watch_tallies", by slot. */
struct watch_tally {
	__u64 total_ns;
	__u32 buckets[ETAP_LATENCY_BUCKETS];
	__u32 late, multiplexed;
};

/* What a notice says of a timer. */
struct timer_name {
	__u64 channel : 48, slot : 15, end : 1;
};

/* An open exchange. Its timer frees it at the reply, or the watcher once it is overdue. */
struct watch_deadline {
	__u64 began; /* 0 while it is free; changed only by compare-and-swap */
	struct timer_name about;
};

/* An exchange takes any free deadline of one group. */
#define DEADLINE_GROUPS 4096
#define DEADLINES_IN_GROUP 16

/* The one row of the map "watch_deadlines". */
struct watch_deadlines {
	/* Set after a deadline is taken, so that a look passes over the groups that have none. */
	__u8 in_use[DEADLINE_GROUPS];
	struct watch_deadline groups[DEADLINE_GROUPS][DEADLINES_IN_GROUP];
};

/* The ring buffer "watch_notices" holds struct etap_notice, each after 8 bytes of its own. */
#define NOTICE_RING_BYTES (1 << 20)
/* Of exchanges that end within 5 ms, a look gets so many notices. */
#define BRIEF_NOTICES 64

/* The section, and so the map, that holds the one struct watch_shared. */
#define WATCH_SHARED ".data.watch"

struct watch_shared {
	__u64 missed; /* deadlines and notices that found no room */
	__u32 round; /* the watcher counts its looks here, from 1 */
	__u32 brief_notices; /* since the last look */
	__u32 births; /* of services */
	__u32 services; /* slots that are taken */
};

#endif
