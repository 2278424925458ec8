// SPDX-License-Identifier: MIT
/* The table of open channels. A channel has ended when its name has. */
#include <stdlib.h>

#include "trace/pair/model.h"
#include "trace/limit.h"

/* A name's roles and numbers can be put right until both ends have been seen. */
#define LOOKS_AT_NAME 8
/* A channel whose name was lost counts as ended after this long without a record. */
#define NAMELESS_PATIENCE 10000000000ULL
/* A sweep waits for the table to double, and for this many more, so its cost per channel is fixed. */
#define SWEEP_SLACK LIMIT(256)

const struct etap_channel_name *channels_name(const struct pair *pair, uint64_t key)
{
	const struct trace_name *name =
		trace_name(pair->trace, ETAP_NAME_CHANNEL, key, pair->cause.time);

	return name ? name->data : NULL;
}

bool channels_is_remote(const struct pair *pair, uint64_t key, unsigned int end)
{
	const struct etap_channel_name *name = channels_name(pair, key);

	return name && (name->ends[end].flags & ETAP_END_REMOTE);
}

static void release(struct pair *pair, struct channel *channel)
{
	for (unsigned int end = 0; end < 2; end++) {
		marks_free(pair, &channel->ends[end].unread);
		marks_free(pair, &channel->ends[end].arrivals);
	}
	free(channel);
}

static bool drop_if_ended(struct map_slot *slot, void *context)
{
	struct channel *channel = slot->pointer;
	struct pair *pair = context;

	if (channels_name(pair, channel->key) ||
	    (!channel->named && channel->used + NAMELESS_PATIENCE > pair->cause.time))
		return false;
	importance_settle(pair, &channel->ends[0], UINT32_MAX);
	importance_settle(pair, &channel->ends[1], UINT32_MAX);
	release(pair, channel);
	return true;
}

static struct channel *add(struct pair *pair, uint64_t key)
{
	struct channel *channel;

	if (pair->channels.count > 2 * pair->channels_kept + SWEEP_SLACK) {
		map_remove_if(&pair->channels, drop_if_ended, pair);
		pair->channels_kept = pair->channels.count;
	}
	channel = calloc(1, sizeof(*channel));
	if (!channel || map_put(&pair->channels, key, channel)) {
		free(channel);
		return NULL;
	}
	channel->key = key;
	return channel;
}

static void look_at_name(const struct pair *pair, struct channel *channel)
{
	const struct etap_channel_name *name = channels_name(pair, channel->key);

	if (!name)
		return;
	channel->named = true;
	channel->looks++;
	for (unsigned int end = 0; end < 2; end++) {
		channel->ends[end].role = name->ends[end].flags;
		channel->ends[end].first = name->first[end];
	}
}

struct channel *channels_use(struct pair *pair, uint64_t key)
{
	struct channel *channel = key ? map_get(&pair->channels, key) ?: add(pair, key) : NULL;

	if (!channel)
		return NULL;
	channel->used = pair->cause.time;
	if (channel->looks < LOOKS_AT_NAME)
		look_at_name(pair, channel);
	return channel;
}

void channels_free(struct pair *pair)
{
	map_for_each(slot, &pair->channels)
		release(pair, slot->pointer);
	map_free(&pair->channels);
}
