// SPDX-License-Identifier: MIT
/* Pairs each free with its allocation, and adds up what is left by call stack. */
#include <etap/hooks.h>
#include <stdlib.h>

#include "analysis/leaks/leaks.h"

/* A block is one word: its size above its site. A size of HUGE is kept in a map of its own. */
#define HUGE UINT32_MAX

struct site {
	struct leak_row row;
	struct amount live;
	uint64_t peak_number; /* of the peak that row.at_peak is of */
	uint32_t handle, pool;
};

struct block {
	uint64_t bytes;
	uint32_t site;
};

struct heap {
	struct map blocks, huge;
	struct map
		lost; /* address -> enum leak_kind, of the blocks that are not surely reachable */
	uint64_t nr_lost; /* records of those */
	struct leak_process process;
	uint64_t live;
	bool cleaned;
};

/* What a thread last handed to realloc(), which gives it back if it fails. */
struct resizing {
	uint64_t ptr;
	struct block block;
};

struct leaks {
	struct leak_report report;
	struct subjects *subjects;
	struct preloaded_table layouts;
	bool kernel;
	struct site *sites;
	size_t sites_capacity, processes_capacity;
	struct intern kernel_sites, pools;
	struct map heaps, resizing;
	struct amount live;
	uint64_t peak_number;
};

struct leaks *leaks_new(struct subjects *subjects, bool kernel)
{
	struct leaks *leaks = xcalloc(1, sizeof(*leaks));

	leaks->subjects = subjects;
	leaks->kernel = kernel;
	leaks->report.stacks = stacks_new(subjects->trace);
	return leaks;
}

static void add(struct amount *amount, uint64_t bytes, uint64_t blocks)
{
	amount->bytes += bytes;
	amount->blocks += blocks;
}

/* A site that has not changed since the latest peak still holds what it held then. */
static struct site *touch(struct leaks *leaks, uint32_t index)
{
	struct site *site = &leaks->sites[index];

	if (site->peak_number != leaks->peak_number) {
		site->peak_number = leaks->peak_number;
		site->row.at_peak = site->live;
	}
	return site;
}

static struct block unpack(const struct heap *heap, const struct map_slot *slot)
{
	const uint64_t bytes = slot->value >> 32;

	return (struct block){ bytes == HUGE ? map_value(&heap->huge, slot->key) : bytes,
			       (uint32_t)slot->value };
}

static void debit(struct leaks *leaks, struct heap *heap, struct block block)
{
	add(&touch(leaks, block.site)->live, -block.bytes, -1);
	add(&leaks->live, -block.bytes, -1);
	heap->live -= block.bytes;
}

/* Returns site 0 if no block lies at @ptr. */
static struct block take(struct leaks *leaks, struct heap *heap, uint64_t ptr)
{
	const struct map_slot *slot = heap ? map_find(&heap->blocks, ptr) : NULL;
	struct block block = { 0, 0 };

	if (slot) {
		block = unpack(heap, slot);
		debit(leaks, heap, block);
		map_remove(&heap->blocks, ptr);
		if (block.bytes >= HUGE)
			map_remove(&heap->huge, ptr);
		leaks->report.frees++;
	}
	return block;
}

static void put(struct leaks *leaks, struct heap *heap, uint64_t ptr, struct block block,
		uint64_t time)
{
	struct map_slot *slot;

	if (leaks->live.blocks >= LEAKS_MAX_BLOCKS) {
		leaks->report.untracked++;
		return;
	}
	slot = xmap_insert(&heap->blocks, ptr);
	if (slot->value) {
		debit(leaks, heap, unpack(heap, slot));
		leaks->report.unseen_frees++;
	}
	slot->value = (block.bytes < HUGE ? block.bytes : HUGE) << 32 | block.site;
	if (block.bytes >= HUGE)
		xmap_insert(&heap->huge, ptr)->value = block.bytes;
	add(&touch(leaks, block.site)->live, block.bytes, 1);
	add(&leaks->live, block.bytes, 1);
	heap->live += block.bytes;
	if (heap->live > heap->process.peak)
		heap->process.peak = heap->live;
	if (leaks->live.bytes > leaks->report.peak.bytes) {
		leaks->report.peak = leaks->live;
		leaks->report.peak_time = time;
		leaks->peak_number++;
	}
}

static struct heap *heap_of(struct leaks *leaks, const struct trace_task *task)
{
	struct heap *heap =
		xmap_ensure(&leaks->heaps, leaks->kernel ? 0 : task->process, sizeof(*heap));

	if (!heap->process.comm[0] && !leaks->kernel) {
		heap->process.pid = task->pid;
		memcpy(heap->process.comm, task->comm, sizeof(task->comm));
	}
	return heap;
}

static struct site *allocate(struct leaks *leaks, const struct trace_record *record, uint64_t ptr,
			     struct block block)
{
	struct site *site;

	GROW(leaks->sites, leaks->sites_capacity, block.site + 1);
	site = &leaks->sites[block.site];
	if (!site->row.allocated.blocks)
		memcpy(site->row.comm, record->task->comm, sizeof(site->row.comm));
	add(&site->row.allocated, block.bytes, 1);
	add(&leaks->report.allocated, block.bytes, 1);
	put(leaks, heap_of(leaks, record->task), ptr, block, record->time);
	return site;
}

static void free_heap(void *pointer)
{
	struct heap *heap = pointer;

	map_free(&heap->blocks);
	map_free(&heap->huge);
	map_free(&heap->lost);
	free(heap);
}

static enum leak_kind kind_of(const struct heap *heap, uint64_t ptr)
{
	const struct map_slot *lost = map_find(&heap->lost, ptr);

	if (!heap->process.checked)
		return LEAK_UNCHECKED;
	return lost && lost->value < LEAK_REACHABLE ? lost->value : LEAK_REACHABLE;
}

/* What a program holds when it executes another is not counted as leaked: it had no chance. */
static void close_heap(struct leaks *leaks, struct heap *heap, bool leaked)
{
	struct leak_report *report = &leaks->report;

	map_for_each(slot, &heap->blocks) {
		const enum leak_kind kind = kind_of(heap, slot->key);
		struct block block = unpack(heap, slot);

		debit(leaks, heap, block);
		if (!leaked)
			continue;
		add(&leaks->sites[block.site].row.leaked, block.bytes, 1);
		add(&leaks->sites[block.site].row.by_kind[kind], block.bytes, 1);
		add(&report->by_kind[kind], block.bytes, 1);
		add(&heap->process.leaked, block.bytes, 1);
		add(&report->leaked, block.bytes, 1);
	}
	if (heap->process.leaked.blocks && !leaks->kernel) {
		GROW(report->processes, leaks->processes_capacity, report->nr_processes + 1);
		report->processes[report->nr_processes++] = heap->process;
	}
}

static void end_process(struct leaks *leaks, const struct trace_record *record)
{
	const struct etap_ev_exit *exit = record->id == ETAP_EV_TASK_EXIT ? record->data : NULL;
	struct heap *heap;

	free(map_take(&leaks->resizing, record->task->key));
	if ((exit && !exit->last) || !(heap = map_take(&leaks->heaps, record->task->process)))
		return;
	heap->process.ending = heap->cleaned	    ? LEAK_EXITED :
			       exit && exit->signal ? LEAK_KILLED :
						      LEAK_UNCLEANED;
	close_heap(leaks, heap, exit);
	free_heap(heap);
}

static void feed_user(struct leaks *leaks, const struct preloaded *layout,
		      const struct trace_record *record)
{
	const uint64_t first = preloaded_number(layout, record, 0);
	const struct trace_task *task = record->task;
	struct resizing *resizing;
	struct block block;
	struct heap *heap;

	switch (layout->kind) {
	case PRELOADED_MALLOC:
		if (!subjects_has(leaks->subjects, record))
			break;
		block.bytes = preloaded_number(layout, record, 1);
		block.site = stacks_user(leaks->report.stacks, preloaded_number(layout, record, 2));
		allocate(leaks, record, first, block)->handle = block.site;
		break;
	case PRELOADED_FREE:
		take(leaks, map_get(&leaks->heaps, task->process), first);
		break;
	case PRELOADED_REALLOC:
		resizing = xmap_ensure(&leaks->resizing, task->key, sizeof(*resizing));
		resizing->ptr = first;
		resizing->block = take(leaks, map_get(&leaks->heaps, task->process), first);
		break;
	case PRELOADED_KEPT:
		resizing = map_take(&leaks->resizing, task->key);
		if (resizing && resizing->ptr == first && resizing->block.site) {
			leaks->report.frees--;
			put(leaks, heap_of(leaks, task), first, resizing->block, record->time);
		}
		free(resizing);
		break;
	case PRELOADED_EXIT:
		heap_of(leaks, task)->cleaned = first;
		break;
	case PRELOADED_LOST:
		heap = heap_of(leaks, task);
		heap->nr_lost++;
		if (map_find(&heap->blocks, first))
			xmap_insert(&heap->lost, first)->value =
				preloaded_number(layout, record, 1);
		break;
	case PRELOADED_CHECKED:
		/* A lost block whose record is missing must not pass for reachable. */
		heap = heap_of(leaks, task);
		heap->process.checked = heap->nr_lost == first;
		break;
	case PRELOADED_UNSEEN:
		leaks->report.partly_seen += subjects_has(leaks->subjects, record);
		break;
	default:
		stacks_feed(leaks->report.stacks, layout, record);
	}
}

static void allocate_kernel(struct leaks *leaks, const struct trace_record *record)
{
	const struct etap_ev_alloc *alloc = record->data;
	const struct trace_name *pool = alloc->pool ?
						trace_name(leaks->subjects->trace, ETAP_NAME_POOL,
							   alloc->pool, record->time) :
						NULL;
	const uint32_t key[2] = {
		stacks_kernel(leaks->report.stacks, record, alloc->site, alloc->stack),
		pool ? xintern(&leaks->pools, pool->data, strlen(pool->data)) : 0
	};
	const struct block block = { alloc->bytes,
				     xintern(&leaks->kernel_sites, key, sizeof(key)) };
	struct site *site = allocate(leaks, record, alloc->ptr, block);

	site->handle = key[0];
	site->pool = key[1];
}

static void feed_kernel(struct leaks *leaks, const struct trace_record *record)
{
	const bool allocates =
		record->id == ETAP_EV_MEM_MALLOC || record->id == ETAP_EV_MEM_POOL_ALLOC;
	const uint64_t *ptr = record->data;

	if (allocates && record->size >= sizeof(struct etap_ev_alloc) &&
	    subjects_has(leaks->subjects, record)) {
		allocate_kernel(leaks, record);
	} else if (allocates && record->size >= sizeof(*ptr)) {
		if (take(leaks, map_get(&leaks->heaps, 0), *ptr).site) {
			leaks->report.frees--;
			leaks->report.unseen_frees++;
		}
	} else if ((record->id == ETAP_EV_MEM_FREE || record->id == ETAP_EV_MEM_POOL_FREE) &&
		   record->size >= sizeof(*ptr)) {
		take(leaks, map_get(&leaks->heaps, 0), *ptr);
	}
}

void leaks_feed(struct leaks *leaks, const struct trace_record *record)
{
	const struct preloaded *layout = preloaded_of(&leaks->layouts, record->event);

	if (layout->kind == PRELOADED_OTHER || layout->kind == PRELOADED_START ||
	    layout->kind == PRELOADED_SANDBOXED)
		subjects_feed(leaks->subjects, layout, record);
	if (leaks->kernel)
		feed_kernel(leaks, record);
	else if (layout->kind != PRELOADED_OTHER)
		feed_user(leaks, layout, record);
	else if (record->id == ETAP_EV_TASK_EXIT || record->id == ETAP_EV_TASK_EXEC)
		end_process(leaks, record);
}

static int most_leaked_first(const void *one, const void *other)
{
	const struct leak_process *a = one, *b = other;

	if (a->leaked.bytes != b->leaked.bytes)
		return a->leaked.bytes < b->leaked.bytes ? 1 : -1;
	return (a->pid > b->pid) - (a->pid < b->pid);
}

/* Sites of several processes become one row where they are the same code. */
static void make_rows(struct leaks *leaks)
{
	struct leak_report *report = &leaks->report;
	struct map row_of = { 0 };
	size_t capacity = 0;

	for (size_t i = 0; i < leaks->sites_capacity; i++) {
		const struct site *site = touch(leaks, i);
		const uint32_t path = stacks_path(report->stacks, site->handle);
		struct map_slot *slot;
		struct leak_row *row;

		if (!site->row.allocated.blocks)
			continue;
		slot = xmap_insert(&row_of, (uint64_t)site->pool << 32 | path);
		if (!slot->value) {
			GROW(report->rows, capacity, report->nr_rows + 1);
			slot->value = ++report->nr_rows;
		}
		row = &report->rows[slot->value - 1];
		if (!row->allocated.blocks)
			memcpy(row->comm, site->row.comm, sizeof(row->comm));
		row->path = path;
		row->pool = site->pool ? intern_key(&leaks->pools, site->pool) : NULL;
		add(&row->leaked, site->row.leaked.bytes, site->row.leaked.blocks);
		for (int kind = 0; kind < LEAK_KINDS; kind++)
			add(&row->by_kind[kind], site->row.by_kind[kind].bytes,
			    site->row.by_kind[kind].blocks);
		add(&row->at_peak, site->row.at_peak.bytes, site->row.at_peak.blocks);
		add(&row->allocated, site->row.allocated.bytes, site->row.allocated.blocks);
	}
	map_free(&row_of);
}

struct leak_report *leaks_finish(struct leaks *leaks)
{
	struct leak_report *report = &leaks->report;

	subjects_finish(leaks->subjects);
	map_for_each(slot, &leaks->heaps) {
		struct heap *heap = slot->pointer;

		heap->process.ending = heap->cleaned ? LEAK_EXITED : LEAK_RUNNING;
		close_heap(leaks, heap, true);
	}
	map_free_with(&leaks->heaps, free_heap);
	make_rows(leaks);
	if (report->nr_processes)
		qsort(report->processes, report->nr_processes, sizeof(*report->processes),
		      most_leaked_first);
	return report;
}

void leaks_free(struct leaks *leaks)
{
	map_free_with(&leaks->heaps, free_heap);
	map_free_with(&leaks->resizing, free);
	intern_free(&leaks->kernel_sites);
	intern_free(&leaks->pools);
	preloaded_free(&leaks->layouts);
	stacks_free(leaks->report.stacks);
	free(leaks->report.rows);
	free(leaks->report.processes);
	free(leaks->sites);
	free(leaks);
}

struct amount leaks_up_to(const struct amount by_kind[LEAK_KINDS], enum leak_kind last)
{
	struct amount sum = { 0, 0 };

	for (enum leak_kind kind = 0; kind <= last; kind++)
		add(&sum, by_kind[kind].bytes, by_kind[kind].blocks);
	return sum;
}
