/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The event and subsystem tables. All that changes them runs under etap_lock. */
#ifndef ETAP_TABLE_H
#define ETAP_TABLE_H

#include <linux/fs.h>

#include <etap/ioctl.h>
#include <etap/tables.h>

struct etap_event;

/* The bytes that /dev/etap maps. */
extern u8 *etap_app_status;

unsigned int etap_table_rows(void);
struct etap_event_entry *etap_table_entry(unsigned int row);
const struct etap_event_def *etap_table_def(unsigned int row);
/* NULL in the rows that apps added. */
const struct etap_event *etap_table_event(unsigned int row);

unsigned int etap_table_subsystems(void);
const struct etap_subsystem_entry *etap_table_subsystem(unsigned int row);
/* Gives its row, or -ENOENT. */
int etap_table_find_subsystem(const char *name);

/* Adds a checked definition of an app, and gives its row or -ENOSPC. The last quarter is root's. */
int etap_table_add_app(const struct etap_event_def *def, bool privileged);

static inline const struct etap_field_def *etap_def_fields(const struct etap_event_def *def)
{
	return (const void *)def + def->header_size;
}

void etap_table_info(struct etap_ioc_info *info);
int etap_table_mmap(struct vm_area_struct *vma, u64 offset);

int etap_table_init(void);
void etap_table_exit(void);

#endif
