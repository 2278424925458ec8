/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The table of names, which outlive the records that use them. */
#ifndef ETAP_NAME_H
#define ETAP_NAME_H

#include <linux/list.h>

#include <etap/names.h>

struct etap_name;

/*
 * Says that from now on key means data, of at most ETAP_NAME_DATA_SIZE bytes. Call it before the
 * first record that uses the key, and not between a reservation and its commit. Any context but
 * NMI; it takes a global raw lock, so it is for births and not for every record. NULL is counted.
 */
struct etap_name *etap_name_publish(u16 kind, u64 key, const void *data, size_t size);

/* Ends a name and gives it up; the table keeps it until the buffers have passed. Takes NULL. */
void etap_name_retire(struct etap_name *name);

/* Counts a name that could not be made. */
void etap_name_lost(void);

/* Makes sure that count names can be published without waiting for the refill. May sleep. */
int etap_names_reserve(unsigned int count);

/* Frees retired names that ended before this CLOCK_MONOTONIC time. */
void etap_names_expire(u64 before_ns);

/* One reader's place in the table. */
struct etap_name_cursor {
	struct list_head link;
	bool is_cursor;
};

void etap_name_cursor_init(struct etap_name_cursor *cursor);
void etap_name_cursor_end(struct etap_name_cursor *cursor);

struct etap_ioc_info;
struct etap_ioc_names;
long etap_names_read(struct etap_name_cursor *cursor, struct etap_ioc_names *call);
void etap_names_info(struct etap_ioc_info *info);

int etap_names_init(void);
void etap_names_exit(void);

#endif
