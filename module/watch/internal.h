/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files of the watch share. What may sleep runs under etap_watch_lock. */
#ifndef ETAP_WATCH_INTERNAL_H
#define ETAP_WATCH_INTERNAL_H

#include <linux/mutex.h>

#include "ipc/channel.h"
#include "watch.h"

/* Nests inside etap_lock. */
extern struct mutex etap_watch_lock;

/* The clock in whose ticks timers count. They rest while the module uses another. */
struct etap_watch_clock {
	u32 clock;
	u64 since; /* when the watch took it up */
	u64 longest; /* longer latencies count as this, which keeps products in range */
	struct etap_exchange_times times;
};

extern struct etap_watch_clock etap_watch_clock;

/* service.c */
struct etap_service_slot {
	struct hlist_node node;
	struct etap_service_name name;
	u32 serial; /* 0 while the slot is free */
	u32 generation; /* changes with the serial, and with the clock */
	unsigned long used; /* the jiffy in which it last had a call */
	u64 limit; /* in ticks: the lowest of those below */
	u64 limits[ETAP_MAX_WATCHERS];
};

extern struct etap_service_slot *etap_services;
extern u32 etap_service_births;

/* With interrupts off. Adds the service if it is new. */
u16 etap_service_slot(const struct etap_service_name *name);
/* Sets a watcher's limit for one slot, or with ETAP_MAX_SERVICES for services yet to come. */
void etap_service_set_limit(unsigned int watcher, unsigned int slot, u64 ns);
/* Follows the module's clock, and returns whether that has changed. */
bool etap_services_follow_clock(void);
/* Only the first exchange after a look marks a service as used. */
void etap_services_note_look(void);
/* Frees the slots of idle services, if few are free. */
void etap_services_expire(void);
int etap_services_start(void);
void etap_services_stop(void);

/* queue.c: what each CPU leaves for the next look. */
struct etap_listing {
	struct etap_channel_key key; /* of TCP, first is the socket */
	u32 round;
};

/* With interrupts off. What finds no room is counted. */
void etap_queue_listing(const struct etap_channel_key *key, u32 round);
/* The times are ticks. Those of brief exchanges may be very many, so only a sample is kept. */
void etap_queue_notice(const struct etap_notice *notice, bool brief);
void etap_queue_miss(void);
/* Empties all queues, and gives CPUs that are new theirs. */
void etap_queues_drain(void (*list)(const struct etap_listing *listing),
		       void (*tell)(const struct etap_notice *notice));
u64 etap_queues_missed(void);
void etap_queues_free(void);

/* look.c */
/* Starts a round, and adds the notices of the last one to the log. */
void etap_look(void);
/* Copies notices from *next on, and returns how many. Those that the log has lost are added to *missed. */
u32 etap_look_read(u64 *next, u64 *missed, struct etap_notice *to, u32 room);
u64 etap_look_logged(void);
int etap_look_start(void);
void etap_look_stop(void);

#endif
