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
 * NMI. It takes memory, so it is for births and not for every record. NULL is counted.
 */
struct etap_name *etap_name_publish(u16 kind, u64 key, const void *data, size_t size);

/* Ends a name and gives it up; the table keeps it until the buffers have passed. Takes NULL. */
void etap_name_retire(struct etap_name *name);

/* Counts a name that could not be made. */
void etap_name_lost(void);

/* Makes sure that count names can be published without waiting for the refill. May sleep. */
int etap_names_reserve(unsigned int count);

/* Frees the retired names that no record in the buffers can use. May sleep. */
void etap_names_expire(void);

/* A place in the table: a name's, or a reader's. */
struct etap_name_place {
	struct list_head link;
	bool is_reader;
};

/* A pass is the reading from one arrival at the table's end to the next. Under names_lock. */
struct etap_name_reader {
	struct etap_name_place place;
	bool has_passed;
	u64 last_serial; /* of the newest name at the end of the last pass */
	u64 new_names; /* of those since, the ones that this pass has given */
	u64 missed; /* names that were freed before it came by */
};

void etap_name_reader_init(struct etap_name_reader *reader);
void etap_name_reader_end(struct etap_name_reader *reader);

struct etap_ioc_info;
struct etap_ioc_names;
long etap_names_read(struct etap_name_reader *reader, struct etap_ioc_names *call);
void etap_names_info(const struct etap_name_reader *reader, struct etap_ioc_info *info);

int etap_names_init(void);
void etap_names_exit(void);

#endif
