// SPDX-License-Identifier: MIT
/*
 * Unread sends outside byte streams. A unix socket's are found by the buffer that holds them, and
 * those of datagrams, queues and signals by their number.
 */
#include <stdlib.h>

#include "trace/pair/model.h"
#include "trace/limit.h"

/* About 25 MiB. The kernel's socket buffers for so many would take ten times that. */
#define MAX_PARCELS LIMIT(1U << 18)
/* Before Linux 6.5, splice() may add to one unread buffer without end. */
#define MAX_PIECES 128
/* A sweep waits for the table to double, and for this many more, so its cost per send is fixed. */
#define SWEEP_SLACK LIMIT(1024)
/* An end in a container looks remote until it first reads, so its datagrams are kept this long. */
#define REMOTE_PATIENCE 1000000000ULL

struct parcel {
	struct parcel *next; /* a later piece in the same buffer */
	uint64_t channel;
	bool end; /* the sender's */
	struct mark mark;
};

static bool is_numbered(const struct etap_ev_position *record)
{
	return record->flags & ETAP_POSITION_NUMBERED;
}

static struct map *table_of(struct pair *pair, const struct etap_ev_position *record)
{
	return is_numbered(record) ? &pair->numbered : &pair->buffers;
}

static uint64_t key_of(const struct etap_ev_position *record)
{
	return is_numbered(record) ? record->id : record->position >> 32;
}

static void release(struct pair *pair, struct parcel *parcel)
{
	while (parcel) {
		struct parcel *next = parcel->next;

		free(parcel);
		pair->parcels--;
		parcel = next;
	}
}

struct sweep {
	struct pair *pair;
	uint64_t too_old; /* what was sent up to then goes, though it may yet be read */
	uint64_t oldest_kept;
	size_t forgotten;
};

static bool will_not_be_read(const struct pair *pair, const struct parcel *parcel)
{
	const struct etap_channel_name *name = channels_name(pair, parcel->channel);

	if (!parcel->channel || parcel->mark.time + REMOTE_PATIENCE > pair->cause.time)
		return false;
	if (name)
		return name->ends[!parcel->end].flags & ETAP_END_REMOTE;
	/* The name of an idle flow or queue ends while its messages wait; a connection's does not. */
	return parcel->mark.start >> 32 && !(parcel->mark.flags & ETAP_IPC_ONEWAY);
}

static bool drop_if_stale(struct map_slot *slot, void *context)
{
	struct parcel *parcel = slot->pointer;
	struct sweep *sweep = context;

	if (!will_not_be_read(sweep->pair, parcel)) {
		if (parcel->mark.time > sweep->too_old) {
			if (parcel->mark.time < sweep->oldest_kept)
				sweep->oldest_kept = parcel->mark.time;
			return false;
		}
		sweep->forgotten += !channels_is_remote(sweep->pair, parcel->channel, !parcel->end);
	}
	release(sweep->pair, parcel);
	return true;
}

/* If too many may still be read, those from the older half of their stretch of time go. */
static void sweep_parcels(struct pair *pair)
{
	const uint64_t now = pair->cause.time;
	struct sweep sweep = { .pair = pair };

	do {
		sweep.oldest_kept = now;
		map_remove_if(&pair->buffers, drop_if_stale, &sweep);
		map_remove_if(&pair->numbered, drop_if_stale, &sweep);
		sweep.too_old = sweep.oldest_kept < now ? now - (now - sweep.oldest_kept + 1) / 2 :
							  UINT64_MAX;
	} while (pair->parcels > MAX_PARCELS / 2);
	pair->parcels_kept = pair->parcels;
	pair_forget(pair, sweep.forgotten);
}

/* Where a piece goes in its buffer's list; NULL if that is full. Another buffer's list is dropped. */
static struct parcel **place_for(struct pair *pair, struct parcel **first,
				 const struct parcel *piece)
{
	struct parcel *last = *first;
	unsigned int pieces = 1;

	for (; last && last->next; last = last->next)
		pieces++;
	if (last && last->channel == piece->channel && last->end == piece->end &&
	    mark_end(&last->mark) == piece->mark.start && last->mark.time > pair->lost_until)
		return pieces < MAX_PIECES ? &last->next : NULL;
	release(pair, *first);
	*first = NULL;
	return first;
}

void parcels_add(struct pair *pair, const struct etap_ev_position *send, const struct mark *mark)
{
	const struct parcel piece = {
		.channel = send->channel,
		.end = send->flags & ETAP_POSITION_END,
		.mark = *mark,
	};
	struct parcel *parcel, *first, **place;
	struct map_slot *slot;

	if (pair->parcels > 2 * pair->parcels_kept + SWEEP_SLACK)
		sweep_parcels(pair);
	parcel = malloc(sizeof(*parcel));
	slot = map_insert(table_of(pair, send), key_of(send));
	first = slot ? slot->pointer : NULL;
	/* A record that comes late must not take the place of a newer one. */
	if (!slot || (first && first->mark.time > mark->time)) {
		free(parcel);
		return;
	}
	place = place_for(pair, &first, &piece);
	if (place && parcel) {
		*place = parcel;
		*parcel = piece;
		pair->parcels++;
	} else {
		free(parcel);
		pair_forget(pair, 1);
	}
	slot->pointer = first;
	if (!first)
		map_remove(table_of(pair, send), key_of(send));
}

/* During a gap in the records, the buffer may have been read and given to another send. */
static bool is_in_same_buffer(const struct pair *pair, const struct parcel *parcel,
			      const struct etap_ev_position *read)
{
	const bool same_way = parcel->channel == read->channel &&
			      parcel->end != !!(read->flags & ETAP_POSITION_END);
	/* An idle flow of datagrams gets a new channel, and a read may not know its own. */
	const bool way_is_open =
		(read->flags & ETAP_POSITION_WHOLE) || !parcel->channel || !read->channel;

	return (same_way || way_is_open) && parcel->mark.time > pair->lost_until &&
	       parcel->mark.time <= pair->cause.time;
}

const struct mark *parcels_find(struct pair *pair, const struct etap_ev_position *read,
				uint64_t position)
{
	const struct parcel *parcel = map_get(table_of(pair, read), key_of(read));

	if (is_numbered(read))
		return parcel && read->id ? &parcel->mark : NULL;
	while (parcel && !(read->flags & ETAP_POSITION_WHOLE) &&
	       mark_end(&parcel->mark) <= position)
		parcel = parcel->next;
	return parcel && is_in_same_buffer(pair, parcel, read) ? &parcel->mark : NULL;
}

void parcels_set_destination(const struct mark *mark, struct etap_ev_message *receive)
{
	const struct parcel *parcel =
		(const void *)((const char *)mark - offsetof(struct parcel, mark));

	if (parcel->channel) {
		receive->channel = parcel->channel;
		receive->end = !parcel->end;
	}
}

void parcels_take(struct pair *pair, const struct etap_ev_position *read)
{
	const bool whole = is_numbered(read) || (read->flags & ETAP_POSITION_WHOLE);
	struct map_slot *slot = map_find(table_of(pair, read), key_of(read));
	struct parcel *parcel = slot ? slot->pointer : NULL;

	if (!parcel || parcel->mark.time > pair->cause.time)
		return;
	while (parcel && (whole || mark_end(&parcel->mark) <= read->position + read->bytes)) {
		struct parcel *next = parcel->next;

		parcel->next = NULL;
		release(pair, parcel);
		parcel = next;
	}
	slot->pointer = parcel;
	if (!parcel)
		map_remove(table_of(pair, read), key_of(read));
}

void parcels_free(struct pair *pair)
{
	map_for_each(slot, &pair->buffers)
		release(pair, slot->pointer);
	map_for_each(slot, &pair->numbered)
		release(pair, slot->pointer);
	map_free(&pair->buffers);
	map_free(&pair->numbered);
}
