// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Allocates, resizes, maps and sums up the per-CPU buffers. */
#include "buffer.h"

#include <linux/cpu.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "call.h"
#include "clock.h"
#include "history.h"
#include "stage.h"

/* A writer has interrupts off, so only a hypervisor can keep it from finishing for this long. */
#define WRITER_PATIENCE_NS (500 * NSEC_PER_MSEC)
/* Copying is far quicker than recording, so a round is repeated only if its thread was preempted. */
#define MAX_COPY_ROUNDS 16

/* Guards which buffers exist. It nests inside cpus_read_lock() and inside mmap_lock. */
static DEFINE_MUTEX(buffers_lock);
static u32 nr_blocks = ETAP_MIN_BUFFER_SIZE / ETAP_BLOCK_SIZE;
static u64 generation = 1;
static u64 changes;
static int hotplug_state;
/* Buffers that may hold payloads are for root alone. A change applies to the next ones. */
static bool secret, secret_wanted;

/* Taken first, by whoever replaces the buffers. nr_blocks changes only under both locks. */
static DEFINE_MUTEX(size_lock);
static u32 lasting_blocks = (4 << 20) / ETAP_BLOCK_SIZE;
/* The buffers have their least size, as nobody has yet turned an event on or asked for a size. */
static bool dormant = true;
static LIST_HEAD(claims);

#define for_each_ring(cpu, its_ring)                                   \
	for_each_possible_cpu(cpu)                                     \
		if (!((its_ring) = per_cpu(etap_writers, cpu).ring)) { \
		} else

static size_t map_size(u32 blocks)
{
	return PAGE_ALIGN(PAGE_SIZE + (size_t)blocks * ETAP_BLOCK_SIZE);
}

static int blocks_for(u64 bytes, u32 *blocks)
{
	if (bytes < ETAP_MIN_BUFFER_SIZE || bytes > ETAP_MAX_BUFFER_SIZE)
		return -EINVAL;
	*blocks = DIV_ROUND_UP(bytes, ETAP_BLOCK_SIZE);
	return 0;
}

/* Buffers may take half of the memory that is available, so that asking kills nobody. */
static bool affordable(u32 blocks, unsigned int cpus)
{
	return (u64)map_size(blocks) * cpus >> PAGE_SHIFT <= si_mem_available() / 2;
}

static struct etap_ring *make_ring(unsigned int cpu, u32 blocks, u64 its_generation)
{
	struct etap_ring *ring = vzalloc_node(map_size(blocks), cpu_to_node(cpu));

	if (ring)
		*ring = (struct etap_ring){
			.layout = ETAP_LAYOUT_VERSION,
			.cpu = cpu,
			.nr_blocks = blocks,
			.blocks_offset = PAGE_SIZE,
			.generation = its_generation,
		};
	return ring;
}

/* Runs before the CPU does. Its buffer stays when it goes offline, so its records can be read. */
static int prepare_cpu(unsigned int cpu)
{
	struct etap_writer *writer = per_cpu_ptr(&etap_writers, cpu);
	struct etap_ring *ring;
	int error = 0;

	mutex_lock(&buffers_lock);
	if (!writer->scratch)
		writer->scratch = kmalloc_node(ETAP_STAGE_SIZE, GFP_KERNEL, cpu_to_node(cpu));
	if (!writer->ring) {
		ring = writer->scratch ? make_ring(cpu, nr_blocks, generation) : NULL;
		if (ring) {
			etap_ring_install(cpu, ring, false);
			WRITE_ONCE(changes, changes + 1);
		} else {
			error = -ENOMEM;
		}
	}
	mutex_unlock(&buffers_lock);
	return error;
}

/* What becomes of the old buffers' records. */
enum old_records {
	KEEP,
	LOSE,
	CLEAR /* they go, and later readers do not count them as lost */
};

struct handover {
	struct etap_ring *ring;
	const struct etap_ring *old;
	enum old_records records;
	u64 next_to_copy;
	unsigned int rounds;
	bool done;
};

static void install_here(void *arg)
{
	struct handover *handover = arg;

	if (handover->records == KEEP) {
		if (!etap_history_can_finish(handover->old, handover->next_to_copy) &&
		    handover->rounds < MAX_COPY_ROUNDS)
			return;
		etap_history_finish(handover->ring, handover->old, handover->next_to_copy);
	}
	etap_ring_install(handover->ring->cpu, handover->ring, handover->records == CLEAR);
	handover->done = true;
}

static void hand_over(struct etap_ring *ring, const struct etap_ring *old, enum old_records records)
{
	struct handover handover = { .ring = ring, .old = old, .records = records };

	for (; !handover.done; handover.rounds++) {
		if (records == KEEP)
			handover.next_to_copy = etap_history_copy(ring, old, handover.next_to_copy);
		if (cpu_online(ring->cpu))
			smp_call_function_single((int)ring->cpu, install_here, &handover, true);
		else
			install_here(&handover);
	}
}

/* Leaves in rings what is to be freed: the old buffers, or after a failure the new ones. */
static int swap_rings(struct etap_ring **rings, u32 blocks, enum old_records records)
{
	struct etap_ring *old;
	unsigned int cpus = 0;
	unsigned int cpu;

	lockdep_assert_held(&buffers_lock);
	for_each_ring(cpu, old)
		cpus++;
	if (!affordable(blocks, cpus))
		return -ENOMEM;
	for_each_ring(cpu, old) {
		rings[cpu] = make_ring(cpu, blocks, generation + 1);
		if (!rings[cpu])
			return -ENOMEM;
	}
	for_each_ring(cpu, old) {
		hand_over(rings[cpu], old, records);
		rings[cpu] = old;
	}
	nr_blocks = blocks;
	secret = secret_wanted;
	generation++;
	WRITE_ONCE(changes, changes + 1);
	return 0;
}

/* Starts a generation of the largest size that is claimed, and of at least this one. */
static int replace_rings(u32 blocks, enum old_records records)
{
	const struct etap_size_claim *claim;
	struct etap_ring **rings;
	unsigned int cpu;
	int error;

	lockdep_assert_held(&size_lock);
	list_for_each_entry(claim, &claims, link)
		blocks = max(blocks, claim->blocks);
	if (records == KEEP && blocks == nr_blocks)
		return 0;
	rings = kcalloc(nr_cpu_ids, sizeof(*rings), GFP_KERNEL);
	if (!rings)
		return -ENOMEM;
	etap_stages_flush();
	cpus_read_lock();
	mutex_lock(&buffers_lock);
	/* Payloads must not reach buffers that the group may map. */
	error = swap_rings(rings, blocks,
			   records == KEEP && secret && !secret_wanted ? LOSE : records);
	mutex_unlock(&buffers_lock);
	cpus_read_unlock();
	for_each_possible_cpu(cpu)
		vfree(rings[cpu]);
	kfree(rings);
	/* Readers have a new generation to map. */
	atomic_inc(&etap_fills);
	wake_up_interruptible_all(&etap_fill_wait);
	return error;
}

int etap_buffers_resize(u64 bytes, bool clear)
{
	u32 blocks = 0;
	int error;

	if (bytes && blocks_for(bytes, &blocks))
		return -EINVAL;
	mutex_lock(&size_lock);
	error = replace_rings(blocks ?: nr_blocks, clear ? CLEAR : LOSE);
	if (!error && blocks) {
		lasting_blocks = blocks;
		WRITE_ONCE(dormant, false);
	}
	mutex_unlock(&size_lock);
	return error;
}

int etap_buffers_prepare(void)
{
	int error = 0;

	mutex_lock(&size_lock);
	if (dormant) {
		error = replace_rings(lasting_blocks, KEEP);
		WRITE_ONCE(dormant, !!error);
	}
	mutex_unlock(&size_lock);
	return error;
}

static void set_claim(struct etap_size_claim *claim, u32 blocks)
{
	if (claim->blocks)
		list_del(&claim->link);
	claim->blocks = blocks;
	if (blocks)
		list_add(&claim->link, &claims);
}

int etap_buffers_claim(struct etap_size_claim *claim, u64 bytes, bool alone)
{
	u32 blocks = 0, before;
	int error;

	if (bytes && blocks_for(bytes, &blocks))
		return -EINVAL;
	mutex_lock(&size_lock);
	before = claim->blocks;
	set_claim(claim, blocks);
	error = replace_rings(blocks && alone ? blocks : lasting_blocks, KEEP);
	/* A claim ends even if the buffers cannot change now. */
	if (error && blocks)
		set_claim(claim, before);
	if (!error)
		WRITE_ONCE(dormant, false);
	mutex_unlock(&size_lock);
	return error;
}

int etap_buffers_set_secret(bool wanted)
{
	int error;

	mutex_lock(&buffers_lock);
	secret_wanted = wanted;
	mutex_unlock(&buffers_lock);
	error = etap_buffers_resize(0, false);
	if (error) {
		mutex_lock(&buffers_lock);
		secret_wanted = false;
		mutex_unlock(&buffers_lock);
	}
	return error;
}

int etap_buffers_mmap(struct vm_area_struct *vma, u64 cpu, u64 offset)
{
	struct etap_ring *ring;
	int error;

	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return -ENODEV;
	mutex_lock(&buffers_lock);
	ring = per_cpu(etap_writers, cpu).ring;
	if (!ring)
		error = -ENODEV;
	else if (secret && !capable(CAP_SYS_ADMIN))
		error = -EPERM;
	else if (offset)
		error = -EINVAL;
	else if (vma->vm_end - vma->vm_start != map_size(nr_blocks))
		error = -ESTALE;
	else
		error = etap_map_read_only(vma, ring, map_size(nr_blocks), 0);
	mutex_unlock(&buffers_lock);
	return error;
}

static void leave_fast_path_here(void *unused)
{
	etap_ring_leave_fast_path(smp_processor_id());
}

void etap_buffers_clock_changed(void)
{
	unsigned int cpu;

	/* The first is for offline CPUs; the second waits out writers that saw the old clock. */
	for_each_possible_cpu(cpu)
		etap_ring_leave_fast_path(cpu);
	on_each_cpu(leave_fast_path_here, NULL, true);
}

void etap_buffers_await_writers(void)
{
	const u64 deadline = ktime_get_ns() + WRITER_PATIENCE_NS;
	const struct etap_ring *ring;
	unsigned int cpu;

	mutex_lock(&buffers_lock);
	for_each_ring(cpu, ring) {
		const struct etap_block *block = READ_ONCE(per_cpu(etap_writers, cpu).block);
		const u64 state = READ_ONCE(block->state);

		while ((state & ETAP_BLOCK_WRITING) && READ_ONCE(block->state) == state &&
		       ktime_get_ns() < deadline)
			cond_resched();
	}
	mutex_unlock(&buffers_lock);
}

u64 etap_buffers_changes(void)
{
	return READ_ONCE(changes);
}

/* Follows the protocol of a reader. */
static u64 written(const struct etap_ring *ring)
{
	const struct etap_block *block;
	u64 head, count;

	do {
		head = smp_load_acquire(&ring->head);
		block = etap_block_at(ring, head);
		count = READ_ONCE(block->written_before) +
			ETAP_BLOCK_EVENTS(READ_ONCE(block->state));
		smp_rmb(); /* Pairs with the write barrier in start_block(). */
	} while (READ_ONCE(block->seq) != head);
	return count;
}

struct etap_span etap_buffers_span(u64 patience_ns)
{
	const u64 now = ktime_get_ns();
	struct etap_span span = { .oldest = now, .busy_oldest = now };
	const struct etap_ring *ring;
	unsigned int cpu;

	mutex_lock(&buffers_lock);
	for_each_ring(cpu, ring) {
		struct etap_writer *writer = per_cpu_ptr(&etap_writers, cpu);
		const u64 head = smp_load_acquire(&ring->head);
		const u64 used = min_t(u64, head - ring->first, ring->nr_blocks - 1);
		const u64 opened = READ_ONCE(etap_block_at(ring, head - used)->opened_ns);
		const u64 count = written(ring);

		/* Read after the count, so that it is later than every record that was counted. */
		if (count != writer->seen_written)
			writer->active_ns = ktime_get_ns();
		writer->seen_written = count;
		/* Its buffer was emptied after its last record, or it never had one. */
		if (writer->active_ns < opened)
			continue;
		span.oldest = min(span.oldest, opened);
		if (now < writer->active_ns + patience_ns)
			span.busy_oldest = min(span.busy_oldest, opened);
		else
			span.quiet_newest = max(span.quiet_newest, writer->active_ns);
	}
	mutex_unlock(&buffers_lock);
	return span;
}

void etap_buffers_info(struct etap_ioc_info *info)
{
	const struct etap_ring *ring;
	unsigned int cpu;
	u32 blocks;

	mutex_lock(&buffers_lock);
	blocks = READ_ONCE(dormant) ? READ_ONCE(lasting_blocks) : nr_blocks;
	info->mb_size = blocks * ETAP_BLOCK_SIZE;
	info->mb_entries =
		blocks * ((ETAP_BLOCK_SIZE - sizeof(struct etap_block)) / sizeof(struct etap_raw));
	info->ring_map_size = map_size(nr_blocks);
	info->generation = generation;
	for_each_ring(cpu, ring) {
		const u64 dropped = READ_ONCE(ring->dropped) - ring->dropped_base;

		info->mb_cpus = cpu + 1;
		info->dropped += dropped;
		info->emitted += written(ring) - ring->written_base + dropped;
	}
	mutex_unlock(&buffers_lock);
}

static char *buffer_size;
module_param(buffer_size, charp, 0);
MODULE_PARM_DESC(buffer_size, "Each CPU's buffer, from 128K to 1G (default 4M)");

static int parse_buffer_size(void)
{
	char *unit;

	if (blocks_for(memparse(buffer_size, &unit), &lasting_blocks) ||
	    (*unit && strcasecmp(unit, "B") && strcasecmp(unit, "iB"))) {
		pr_err("etap: buffer_size must be a size from 128K to 1G, such as 16M\n");
		return -EINVAL;
	}
	return 0;
}

static void free_rings(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		vfree(per_cpu(etap_writers, cpu).ring);
		kfree(per_cpu(etap_writers, cpu).scratch);
	}
}

int etap_buffers_init(void)
{
	if (buffer_size && parse_buffer_size())
		return -EINVAL;
	if (!affordable(lasting_blocks, num_online_cpus())) {
		pr_err("etap: the buffers would take over half of free memory; lower buffer_size\n");
		return -ENOMEM;
	}
	hotplug_state = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, "etap:prepare", prepare_cpu, NULL);
	if (hotplug_state >= 0)
		return 0;
	free_rings();
	return hotplug_state;
}

void etap_buffers_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	etap_ring_exit();
	free_rings();
}
