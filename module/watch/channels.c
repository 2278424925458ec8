// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Times the exchanges of unix sockets and UDP, and the holding of vouchers. */
#include "clock.h"
#include "internal.h"

static bool is_server(const struct etap_channel *channel, u8 end)
{
	return channel->about.ends[end].flags & ETAP_END_ACCEPTED;
}

static bool is_remote(const struct etap_channel *channel, u8 end)
{
	return channel->about.ends[end].flags & ETAP_END_REMOTE;
}

/* A socket pair has no server. */
static bool has_server(const struct etap_channel *channel)
{
	return channel && (is_server(channel, 0) || is_server(channel, 1));
}

/* The service is the server's, unless that is on another machine. */
static void step(struct etap_channel *channel, u8 end, enum etap_watch_event event)
{
	struct etap_exchange_timer *timer = &channel->timer;
	const bool serves = is_server(channel, end);
	const bool by_owner = in_task() && (serves || is_remote(channel, !end));

	/* A server in a container looks remote until it has read. */
	if (etap_timer_needs_service(timer, by_owner) || (by_owner && serves != timer->serves))
		etap_timer_find_service(timer, channel, end, by_owner);
	etap_timer_step(timer, event, &channel->key);
}

void etap_watch_send(struct etap_channel *channel, u8 end, bool all_read)
{
	unsigned long flags;
	bool is_reply;

	if (!has_server(channel))
		return;
	is_reply = is_server(channel, end);
	flags = etap_channel_lock(channel);
	if (etap_watch_quickly(&channel->timer, is_reply, etap_counter()) || !etap_is_watched())
		goto unlock;
	if (is_reply)
		step(channel, end, ETAP_WATCH_REPLY);
	else
		step(channel, end,
		     all_read ? ETAP_WATCH_REQUEST : ETAP_WATCH_REQUEST_BEHIND_UNREAD);
unlock:
	etap_channel_unlock(channel, flags);
}

/* What another machine sends is first seen as it is read. */
void etap_watch_read(struct etap_channel *channel, u8 end)
{
	unsigned long flags;

	if (!has_server(channel))
		return;
	if (!is_remote(channel, !end) &&
	    (!is_server(channel, end) || READ_ONCE(channel->timer.serves)))
		return;
	flags = etap_channel_lock(channel);
	if (etap_is_watched() && is_remote(channel, !end))
		step(channel, end, is_server(channel, end) ? ETAP_WATCH_REQUEST : ETAP_WATCH_REPLY);
	else if (etap_is_watched() && is_server(channel, end) && !channel->timer.serves)
		step(channel, end, ETAP_WATCH_OWNER_READS);
	etap_channel_unlock(channel, flags);
}

void etap_watch_close(struct etap_channel *channel)
{
	const unsigned long flags = etap_channel_lock(channel);

	if (etap_is_watched())
		etap_timer_step(&channel->timer, ETAP_WATCH_CLOSE, NULL);
	etap_channel_unlock(channel, flags);
}

void etap_watch_voucher(struct etap_exchange_timer *timer, bool holds)
{
	unsigned long flags;

	local_irq_save(flags);
	if (etap_is_watched() && timer->exchange.began)
		etap_timer_step(timer, ETAP_WATCH_REPLY, NULL);
	if (etap_is_watched() && holds) {
		if (etap_timer_needs_service(timer, true))
			etap_timer_find_service(timer, NULL, 0, true);
		etap_timer_step(timer, ETAP_WATCH_REQUEST, NULL);
	}
	local_irq_restore(flags);
}
