// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Lays the tables and the definitions out in one piece of memory that readers map. */
#include "table.h"

#include <linux/slab.h>
#include <linux/vmalloc.h>

#include <etap/catalog.h>

#include "batch.h"
#include "call.h"
#include "event.h"

#define SUBSYSTEMS_OFFSET PAGE_SIZE
#define EVENTS_OFFSET (2 * PAGE_SIZE)
#define DEFS_OFFSET (EVENTS_OFFSET + ETAP_MAX_EVENTS * sizeof(struct etap_event_entry))
#define DEFS_SIZE (8 << 20)
#define TABLES_SIZE (DEFS_OFFSET + DEFS_SIZE)

u8 *etap_app_status;

static struct etap_tables *tables;
static u32 defs_used;
static u32 next_app_id = ETAP_EV_USER_PROBE + 1;
/* The module's own events are registered first, so their rows are the lowest. */
static const struct etap_event *own_events[ETAP_FIRST_APP_EVENT + 1];

unsigned int etap_table_rows(void)
{
	return READ_ONCE(tables->nr_events);
}

struct etap_event_entry *etap_table_entry(unsigned int row)
{
	return (struct etap_event_entry *)((void *)tables + EVENTS_OFFSET) + row;
}

const struct etap_event_def *etap_table_def(unsigned int row)
{
	return (void *)tables + etap_table_entry(row)->def;
}

const struct etap_event *etap_table_event(unsigned int row)
{
	return row < ARRAY_SIZE(own_events) ? own_events[row] : NULL;
}

unsigned int etap_table_subsystems(void)
{
	return READ_ONCE(tables->nr_subsystems);
}

static struct etap_subsystem_entry *subsystem_at(unsigned int row)
{
	return (struct etap_subsystem_entry *)((void *)tables + SUBSYSTEMS_OFFSET) + row;
}

const struct etap_subsystem_entry *etap_table_subsystem(unsigned int row)
{
	return subsystem_at(row);
}

int etap_table_find_subsystem(const char *name)
{
	unsigned int row;

	for (row = 0; row < tables->nr_subsystems; row++)
		if (!strcmp(subsystem_at(row)->name, name))
			return row;
	return -ENOENT;
}

static int add_subsystem(const char *name, u32 flags)
{
	int row = etap_table_find_subsystem(name);

	if (row >= 0)
		return row;
	row = tables->nr_subsystems;
	if (row == ETAP_MAX_SUBSYSTEMS)
		return -ENOSPC;
	strscpy(subsystem_at(row)->name, name, ETAP_SUBSYSTEM_NAME_SIZE);
	subsystem_at(row)->flags = flags;
	/* Pairs with a reader's acquire load. */
	smp_store_release(&tables->nr_subsystems, row + 1);
	return row;
}

static struct etap_event_def *next_def(void)
{
	return (void *)tables + DEFS_OFFSET + defs_used;
}

static bool is_open_ended(const struct etap_event_def *def)
{
	unsigned int i;

	for (i = 0; i < def->nfields; i++)
		if (etap_def_fields(def)[i].type >= ETAP_TYPE_STRING)
			return true;
	return false;
}

/* Makes a row of the definition that has been written at next_def(). */
static int add_row(u16 id, u16 subsystem)
{
	const struct etap_event_def *def = next_def();
	const unsigned int row = tables->nr_events;

	*etap_table_entry(row) = (struct etap_event_entry){
		.def = DEFS_OFFSET + defs_used,
		.id = id,
		.subsystem = subsystem,
	};
	defs_used += def->size;
	if (id >= ETAP_FIRST_APP_EVENT)
		etap_batch_describe(id, DIV_ROUND_UP(def->fixed_size, 8), is_open_ended(def));
	/* Pairs with a reader's acquire load. */
	smp_store_release(&tables->nr_events, row + 1);
	return row;
}

int etap_table_add_app(const struct etap_event_def *def, bool privileged)
{
	const unsigned int quarters = privileged ? 4 : 3;

	if (next_app_id >= ETAP_MAX_EVENTS / 4 * quarters ||
	    defs_used + def->size > DEFS_SIZE / 4 * quarters)
		return -ENOSPC;
	memcpy(next_def(), def, def->size);
	return add_row(next_app_id++, etap_table_find_subsystem(def->subsystem));
}

/* Appends a text to the definition being written, and gives its offset; 0 for none. */
static u32 add_text(struct etap_event_def *def, const char *text)
{
	const u32 offset = def->size;

	if (!text)
		return 0;
	def->size += strlen(text) + 1;
	memcpy((void *)def + offset, text, def->size - offset);
	return offset;
}

static int register_event(const struct etap_event *event)
{
	const struct etap_catalog_event *row = etap_catalog_find(event->id);
	struct etap_event_def *def = next_def();
	struct etap_field_def *fields = (void *)(def + 1);
	unsigned int i;
	int subsystem;

	if (WARN_ON(!row))
		return -ENOENT;
	subsystem = add_subsystem(row->subsystem, 0);
	if (subsystem < 0 || defs_used > DEFS_SIZE / 4 ||
	    tables->nr_events >= ARRAY_SIZE(own_events))
		return -ENOSPC;
	*def = (struct etap_event_def){
		.size = sizeof(*def) + row->nfields * sizeof(*fields),
		.header_size = sizeof(*def),
		.field_size = sizeof(*fields),
		.nfields = row->nfields,
		.fixed_size = row->fixed_size,
	};
	strscpy(def->subsystem, row->subsystem, sizeof(def->subsystem));
	strscpy(def->name, event->name ?: row->name, sizeof(def->name));
	def->help = add_text(def, row->help);
	for (i = 0; i < row->nfields; i++) {
		const struct etap_catalog_field *field = &row->fields[i];

		strscpy(fields[i].name, field->name, sizeof(fields[i].name));
		fields[i].offset = field->offset;
		fields[i].size = field->size;
		fields[i].type = field->type;
		fields[i].format = field->format;
		fields[i].name_kind = field->name_kind;
		fields[i].labels = add_text(def, field->labels);
	}
	def->size = ALIGN(def->size, 8);
	own_events[add_row(event->id, subsystem)] = event;
	return 0;
}

int etap_events_register(const struct etap_event *events, size_t count)
{
	int error = 0;

	while (!error && count--)
		error = register_event(events++);
	return error;
}

void etap_table_info(struct etap_ioc_info *info)
{
	info->tables_size = TABLES_SIZE;
	info->et_entries = etap_table_rows();
	info->st_entries = etap_table_subsystems();
	info->et_offset = EVENTS_OFFSET;
	info->st_offset = SUBSYSTEMS_OFFSET;
}

int etap_table_mmap(struct vm_area_struct *vma, u64 offset)
{
	return etap_map_read_only(vma, tables, TABLES_SIZE, offset);
}

static const struct etap_event core_events[] = {
	{ .id = ETAP_EV_LOST },
	{ .id = ETAP_EV_CORRUPT },
	{ .id = ETAP_EV_USER_PROBE },
};

int etap_table_init(void)
{
	tables = vzalloc(TABLES_SIZE);
	etap_app_status = vzalloc(ETAP_STATUS_MAP_SIZE);
	if (!tables || !etap_app_status) {
		etap_table_exit();
		return -ENOMEM;
	}
	tables->size = TABLES_SIZE;
	tables->events_offset = EVENTS_OFFSET;
	tables->subsystems_offset = SUBSYSTEMS_OFFSET;
	add_subsystem("user", ETAP_SUBSYSTEM_OPEN);
	add_subsystem("heap", ETAP_SUBSYSTEM_OPEN);
	add_subsystem("pthread", ETAP_SUBSYSTEM_OPEN);
	return etap_events_register(core_events, ARRAY_SIZE(core_events));
}

void etap_table_exit(void)
{
	vfree(etap_app_status);
	vfree(tables);
}
