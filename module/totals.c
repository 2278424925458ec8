// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The cumulative buffer. A row belongs to one CPU, so a hit writes no shared memory; the index
 * that leads to the rows is shared, but is written only when a row is born. Rows get their
 * memory chunk by chunk, from a worker that keeps ahead of them.
 */
#include <linux/irq_work.h>
#include <linux/log2.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "call.h"
#include "hash.h"
#include "totals.h"

#define MIN_ROWS 64U
#define MAX_ROWS (1U << 22)
#define ROWS_PER_CPU 8192U
#define FIRST_ROWS 8192U
/* A whole number of pages, of any size. */
#define CHUNK_ROWS 1024U
#define CHUNK_SIZE (CHUNK_ROWS * sizeof(struct etap_total))

static unsigned int totals_rows;
module_param(totals_rows, uint, 0444);
MODULE_PARM_DESC(totals_rows, "most rows of the cumulative buffer (default 8192 for each CPU)");

struct table {
	struct etap_totals *header;
	struct etap_total **chunks;
	u64 *index; /* the top of a key's hash, then its row's number plus one; or 0 */
	u32 mask;
	u32 capacity;
	u32 ready; /* rows that have their memory */
	u32 width;
};

/* Guards the making and growth of the table. mmap() takes it too, so it cannot be etap_lock. */
static DEFINE_MUTEX(table_lock);
static struct table table = { .width = ETAP_DEFAULT_WIDTH };
static bool table_open __read_mostly; /* hits may use the table */

struct row_key {
	u64 object;
	u64 site;
	u32 cpu;
	u16 event;
	u8 kind;
	u8 flags;
};

static struct etap_total *row_at(u32 number)
{
	return &table.chunks[number / CHUNK_ROWS][number % CHUNK_ROWS];
}

static int make_ready(u32 rows)
{
	lockdep_assert_held(&table_lock);
	while (table.ready < min(rows, table.capacity)) {
		struct etap_total *chunk = vzalloc(CHUNK_SIZE);

		if (!chunk)
			return -ENOMEM;
		table.chunks[table.ready / CHUNK_ROWS] = chunk;
		/* Pairs with the acquire in add_row(). */
		smp_store_release(&table.ready, min(table.ready + CHUNK_ROWS, table.capacity));
		cond_resched();
	}
	return 0;
}

/* If memory is short, further objects go into the rows for the others. */
static void grow(struct work_struct *work)
{
	mutex_lock(&table_lock);
	make_ready(3 * READ_ONCE(table.header->used));
	mutex_unlock(&table_lock);
}

static DECLARE_WORK(growth, grow);

/* A hit may hold the scheduler's locks, so it cannot queue the work itself. */
static void ask_for_growth(struct irq_work *work)
{
	queue_work(system_highpri_wq, &growth);
}

static struct irq_work growth_request = IRQ_WORK_INIT_HARD(ask_for_growth);

static u64 hash_key(const struct row_key *key)
{
	u64 hash = (u64)key->cpu << 32 | (u32)key->event << 16 | key->kind << 8 | key->flags;

	hash = (hash * GOLDEN_RATIO_64 + key->object) * GOLDEN_RATIO_64;
	return ((hash ^ hash >> 32) + key->site) * GOLDEN_RATIO_64;
}

static bool row_has(const struct etap_total *row, const struct row_key *key)
{
	return row->object == key->object && row->site == key->site && row->cpu == key->cpu &&
	       row->event == key->event && row->kind == key->kind && row->flags == key->flags;
}

static noinline struct etap_total *add_row(const struct row_key *key, u64 tag, u32 slot)
{
	const u32 ready = smp_load_acquire(&table.ready); /* pairs with make_ready() */
	/* A quarter is kept for rows that stand for a whole event. */
	const u32 limit = key->object || key->site ? ready - ready / 4 : ready;
	struct etap_total *row;
	u32 number;

	do {
		number = READ_ONCE(table.header->used);
		if (number >= limit)
			return NULL;
	} while (cmpxchg(&table.header->used, number, number + 1) != number);

	if (number > ready / 2 && ready < table.capacity && number % 64 == 0)
		irq_work_queue(&growth_request);
	row = row_at(number);
	row->object = key->object;
	row->site = key->site;
	row->cpu = key->cpu;
	row->event = key->event;
	row->kind = key->kind;
	row->flags = key->flags;
	/* The index is at most half full, and only this CPU can be adding this key. */
	while (cmpxchg64(&table.index[slot], 0, tag | (number + 1)))
		slot = (slot + 1) & table.mask;
	return row;
}

static struct etap_total *find_row(const struct row_key *key)
{
	const u64 tag = hash_key(key) & GENMASK_ULL(63, 32);
	u32 slot = (tag >> 40) & table.mask;
	u64 entry;

	for (; (entry = READ_ONCE(table.index[slot])); slot = (slot + 1) & table.mask)
		if ((entry ^ tag) <= U32_MAX && row_has(row_at((u32)entry - 1), key))
			return row_at((u32)entry - 1);
	return add_row(key, tag, slot);
}

static void add_value(struct etap_total *row, u64 value, u32 worst)
{
	const u64 width = table.width;
	const u64 square_low = value * value;

	if (!row->count || value < row->min)
		row->min = value;
	if (value >= row->max) {
		row->max = value;
		row->worst = worst;
	}
	row->sum += value;
	row->squares_low += square_low;
	row->squares_high +=
		(row->squares_low < square_low) + (u64)(((unsigned __int128)value * value) >> 64);
	row->linear[min_t(u64, value / width, ETAP_LINEAR_BUCKETS - 1)]++;
	row->log[etap_log_bucket(value)]++;
}

void etap_totals_lose(u32 hits)
{
	/* Pairs with the release in open_table(). */
	if (smp_load_acquire(&table_open))
		atomic64_add(hits, (atomic64_t *)&table.header->lost);
}

void etap_totals_add(u16 event, const struct etap_hit *hit)
{
	struct row_key key = {
		.object = hit->object,
		.site = hit->site,
		.cpu = raw_smp_processor_id(),
		.event = event,
		.kind = hit->kind,
		.flags = hit->value == ETAP_NO_VALUE ? 0 : ETAP_TOTAL_VALUES,
	};
	struct etap_total *row;
	unsigned long irq_flags;

	/* Pairs with the release in open_table(). */
	if (unlikely(!smp_load_acquire(&table_open)))
		return;
	if (unlikely(in_nmi())) {
		etap_totals_lose(1);
		return;
	}

	local_irq_save(irq_flags);
	row = find_row(&key);
	if (unlikely(!row)) {
		key.object = 0;
		key.site = 0;
		key.kind = 0;
		key.flags |= ETAP_TOTAL_OTHERS;
		row = find_row(&key);
	}
	if (likely(row)) {
		WRITE_ONCE(row->seq, row->seq + 1);
		smp_wmb(); /* pairs with the barrier before a reader's second load of seq */
		if (key.flags & ETAP_TOTAL_VALUES)
			add_value(row, hit->value, hit->worst ?: current->pid);
		row->count++;
		smp_store_release(&row->seq, row->seq + 1); /* pairs with its first load */
	} else {
		etap_totals_lose(1);
	}
	local_irq_restore(irq_flags);
}

static void open_table(void)
{
	table.header->width = table.width;
	table.header->since = ktime_get_ns();
	/* Pairs with the acquires of the hits. */
	smp_store_release(&table_open, true);
}

static void free_table(void)
{
	u32 row;

	for (row = 0; row < table.ready; row += CHUNK_ROWS)
		vfree(table.chunks[row / CHUNK_ROWS]);
	kvfree(table.chunks);
	vfree(table.header);
	vfree(table.index);
	table = (struct table){ .width = table.width };
}

/* By default, all rows together may take a sixteenth of the machine's memory. */
static u32 capacity(void)
{
	const unsigned long affordable = etap_memory_holds(16 * sizeof(struct etap_total));
	const u32 wanted = min_t(unsigned long, ROWS_PER_CPU *num_possible_cpus(), affordable);

	return clamp(totals_rows ?: max(wanted, FIRST_ROWS), MIN_ROWS, MAX_ROWS);
}

static int make_table(void)
{
	const u32 rows = capacity(), slots = roundup_pow_of_two(2 * rows);

	BUILD_BUG_ON(CHUNK_SIZE % PAGE_SIZE);
	table.header = vzalloc(PAGE_SIZE);
	table.index = vzalloc(array_size(slots, sizeof(*table.index)));
	table.chunks = kvcalloc(DIV_ROUND_UP(rows, CHUNK_ROWS), sizeof(void *), GFP_KERNEL);
	table.mask = slots - 1;
	table.capacity = rows;
	if (!table.header || !table.index || !table.chunks ||
	    make_ready(FIRST_ROWS + 32 * num_online_cpus())) {
		free_table();
		return -ENOMEM;
	}
	table.header->size = PAGE_ALIGN(PAGE_SIZE + (size_t)rows * sizeof(struct etap_total));
	table.header->rows_offset = PAGE_SIZE;
	table.header->row_size = sizeof(struct etap_total);
	table.header->capacity = rows;
	open_table();
	return 0;
}

int etap_totals_prepare(void)
{
	int error = 0;

	mutex_lock(&table_lock);
	if (!table.header)
		error = make_table();
	mutex_unlock(&table_lock);
	return error;
}

void etap_totals_reset(u32 width)
{
	struct etap_totals *header;
	u32 row;

	mutex_lock(&table_lock);
	header = table.header;
	if (header) {
		WRITE_ONCE(table_open, false);
		synchronize_rcu();
	}
	if (width)
		WRITE_ONCE(table.width, width);
	if (header) {
		WRITE_ONCE(header->generation, header->generation + 1);
		smp_wmb(); /* pairs with the barrier before a reader's second load of generation */
		for (row = 0; row < header->used; row++) {
			memset(row_at(row), 0, sizeof(struct etap_total));
			cond_resched();
		}
		memset(table.index, 0, (table.mask + 1UL) * sizeof(*table.index));
		header->used = 0;
		header->lost = 0;
		open_table();
		smp_store_release(&header->generation, header->generation + 1); /* and its first */
	}
	mutex_unlock(&table_lock);
}

u32 etap_totals_width(void)
{
	return READ_ONCE(table.width);
}

/* A reader may look at rows that are not in use yet, which then get their memory. */
static vm_fault_t totals_fault(struct vm_fault *fault)
{
	const u64 offset = ((u64)fault->pgoff << PAGE_SHIFT) - ETAP_MAP_TOTALS;
	void *address = table.header;

	if (offset >= table.header->size)
		return VM_FAULT_SIGBUS;
	if (offset) {
		const u32 chunk = (offset - PAGE_SIZE) / CHUNK_SIZE;
		int error;

		mutex_lock(&table_lock);
		error = make_ready((chunk + 1) * CHUNK_ROWS);
		mutex_unlock(&table_lock);
		if (error)
			return VM_FAULT_OOM;
		address = (void *)table.chunks[chunk] + (offset - PAGE_SIZE) % CHUNK_SIZE;
	}
	fault->page = vmalloc_to_page(address);
	get_page(fault->page);
	return 0;
}

int etap_totals_mmap(struct vm_area_struct *vma, u64 offset)
{
	static const struct vm_operations_struct operations = { .fault = totals_fault };
	const int error =
		etap_totals_prepare() ?: etap_make_read_only(vma, table.header->size, offset);

	if (!error)
		vma->vm_ops = &operations;
	return error;
}

void etap_totals_exit(void)
{
	irq_work_sync(&growth_request);
	cancel_work_sync(&growth);
	free_table();
}
