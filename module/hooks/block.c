// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * block.issue and block.complete. A request is often issued by a worker and completed by an
 * interrupt, so its maker is noted when its first bio becomes a request, and handed on from there.
 */
#include <linux/blk-mq.h>
#include <linux/blkdev.h>
#include <linux/hash.h>
#include <linux/vmalloc.h>
#include <trace/events/block.h>

#include "irq_summary.h"
#include "parts.h"

#define SET_BITS 11
#define WAYS 8

struct note {
	const void *key; /* a bio that is queued, or a request that was issued; only compared */
	u64 since;
	u32 owner;
	bool issued;
};

struct set {
	raw_spinlock_t lock;
	struct note notes[WAYS];
};

static struct set *sets;

/* Replaces the key's own note, else a free one, else the oldest. */
static void put_note(const struct note *note)
{
	struct set *set = &sets[hash_ptr(note->key, SET_BITS)];
	struct note *victim = set->notes;
	unsigned long irq_flags;
	bool lost;
	int way;

	raw_spin_lock_irqsave(&set->lock, irq_flags);
	for (way = 0; way < WAYS && victim->key != note->key; way++)
		if (set->notes[way].key == note->key || set->notes[way].since < victim->since)
			victim = &set->notes[way];
	lost = victim->issued && victim->key != note->key;
	*victim = *note;
	raw_spin_unlock_irqrestore(&set->lock, irq_flags);
	if (lost)
		etap_missed(ETAP_EV_BLOCK_COMPLETE, 1);
}

static bool get_note(const void *key, struct note *note, bool remove)
{
	struct set *set = &sets[hash_ptr(key, SET_BITS)];
	unsigned long irq_flags;
	int way;

	raw_spin_lock_irqsave(&set->lock, irq_flags);
	for (way = 0; way < WAYS && set->notes[way].key != key; way++)
		;
	if (way < WAYS) {
		*note = set->notes[way];
		if (remove)
			set->notes[way] = (struct note){};
	}
	raw_spin_unlock_irqrestore(&set->lock, irq_flags);
	return way < WAYS;
}

static u8 op_of(const struct request *request)
{
	switch (req_op(request)) {
	case REQ_OP_READ:
		return ETAP_BLOCK_OP_READ;
	case REQ_OP_WRITE:
		return ETAP_BLOCK_OP_WRITE;
	case REQ_OP_FLUSH:
		return ETAP_BLOCK_OP_FLUSH;
	case REQ_OP_DISCARD:
		return ETAP_BLOCK_OP_DISCARD;
	default:
		return ETAP_BLOCK_OP_OTHER;
	}
}

static void report(u16 event, struct request *request, struct etap_ev_block *payload)
{
	struct gendisk *disk = request->q->disk;

	payload->op = op_of(request);
	if (payload->bytes && !blk_rq_is_passthrough(request))
		payload->sector = blk_rq_pos(request);
	if (disk) {
		payload->device = disk_devt(disk);
		memcpy(payload->disk, disk->disk_name,
		       strnlen(disk->disk_name, sizeof(payload->disk)));
	}
	etap_total(event, payload->ns, .object = payload->device, .kind = payload->op,
		   .worst = payload->owner);
	etap_record(event, payload, sizeof(*payload));
}

static void on_new_request(void *unused, struct bio *bio)
{
	put_note(&(struct note){ bio, etap_now(), in_task() ? current->pid : 0 });
}

/* Requests that were merged have a note each: the oldest tells whose the whole is. */
static struct note take_oldest_bio(const struct request *request)
{
	struct note oldest = {}, note;
	const struct bio *bio;

	for (bio = request->bio; bio; bio = bio->bi_next)
		if (get_note(bio, &note, true) && (!oldest.key || note.since < oldest.since))
			oldest = note;
	return oldest;
}

static void on_issue(void *unused, struct request *request)
{
	struct etap_ev_block payload = { .bytes = blk_rq_bytes(request) };
	struct note note = take_oldest_bio(request);

	if (note.key)
		payload.ns = etap_elapsed(note.since);
	else
		get_note(request, &note, false); /* the driver may have handed it back before */
	payload.owner = note.owner;
	report(ETAP_EV_BLOCK_ISSUE, request, &payload);
	put_note(&(struct note){ request, etap_now(), note.owner, true });
}

static void on_complete(void *unused, struct request *request, blk_status_t status,
			unsigned int bytes)
{
	struct etap_ev_block payload = { .bytes = bytes, .failed = status != BLK_STS_OK };
	struct note note;

	/* An empty flush completes without having been issued: the queue sent one of its own. */
	if (!get_note(request, &note, bytes >= blk_rq_bytes(request))) {
		take_oldest_bio(request);
		return;
	}
	payload.ns = etap_elapsed(note.since);
	payload.owner = note.owner;
	report(ETAP_EV_BLOCK_COMPLETE, request, &payload);
	etap_interrupt_served_disk();
}

static int make_sets(void)
{
	int set;

	sets = vzalloc(sizeof(*sets) << SET_BITS);
	if (!sets)
		return -ENOMEM;
	for (set = 0; set < 1 << SET_BITS; set++)
		raw_spin_lock_init(&sets[set].lock);
	return 0;
}

static void free_sets(void)
{
	vfree(sets);
	sets = NULL;
}

static struct etap_hook new_request = { ETAP_TRACEPOINT(block_getrq, on_new_request) };
static struct etap_hook issue = { ETAP_TRACEPOINT(block_rq_issue, on_issue) };
static struct etap_hook completion = { ETAP_TRACEPOINT(block_rq_complete, on_complete) };
static struct etap_hook requests = {
	.prepare = make_sets,
	.finish = free_sets,
	.parts = ETAP_HOOKS(&completion, &issue, &new_request),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_BLOCK_ISSUE, .hooks = ETAP_HOOKS(&requests) },
	{ .id = ETAP_EV_BLOCK_COMPLETE, .hooks = ETAP_HOOKS(&requests) },
};

int etap_block_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
