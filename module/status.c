// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns one event on or off: its hooks, the byte that callbacks read, or the one that apps read. */
#include "status.h"

#include "batch.h"
#include "event.h"
#include "table.h"

/* A probe that saw its event on may stage its record this much later, and still count. */
#define GRACE HZ

u8 etap_status[ETAP_FIRST_APP_EVENT] __read_mostly;

static unsigned int nr_on;
static bool has_threads;
static u8 turns[ETAP_MAX_EVENTS];
static bool grace_pending;
static unsigned long grace_end;

static void set_app(u16 id, bool on)
{
	if (on == !!etap_app_status[id])
		return;
	if (on) {
		etap_batch_accept(id, true);
		turns[id] = turns[id] % U8_MAX + 1;
		/* A probe that sees the status finds its records accepted. */
		smp_store_release(&etap_app_status[id], turns[id]);
	} else {
		WRITE_ONCE(etap_app_status[id], 0);
		grace_pending = true;
		grace_end = jiffies + GRACE;
	}
}

static int set_own(const struct etap_event *event, u8 before, u8 status)
{
	const bool totals_before = before & ETAP_CUMULATIVE;
	const bool totals = status & ETAP_CUMULATIVE;
	int error = before ? 0 : etap_hooks_get(event->hooks);

	if (error)
		return error;
	error = totals && !totals_before ? etap_hooks_get(event->totals_hooks) : 0;
	if (error) {
		if (!before)
			etap_hooks_put(event->hooks);
		return error;
	}
	WRITE_ONCE(etap_status[event->id], status);
	if (totals_before && !totals)
		etap_hooks_put(event->totals_hooks);
	if (!status)
		etap_hooks_put(event->hooks);
	return 0;
}

int etap_status_set(unsigned int row, u8 status)
{
	struct etap_event_entry *entry = etap_table_entry(row);
	const u8 before = entry->status;
	int error = 0;

	if (status == before)
		return 0;
	if (!has_threads) {
		error = etap_threads_get();
		if (error)
			return error;
		has_threads = true;
	}
	if (entry->id >= ETAP_FIRST_APP_EVENT)
		set_app(entry->id, status);
	else
		error = set_own(etap_table_event(row), before, status);
	if (error != -ENOMEM && (status & ~before))
		WRITE_ONCE(entry->flags, error ? ETAP_EVENT_UNAVAILABLE : 0);
	if (error)
		return error;
	WRITE_ONCE(entry->status, status);
	nr_on += !!status - !!before;
	return 0;
}

void etap_status_settle(void)
{
	etap_hooks_settle();
	if (has_threads && !nr_on) {
		etap_threads_put();
		has_threads = false;
	}
}

void etap_status_expire(bool now)
{
	unsigned int row;

	if (!grace_pending || (!now && time_before(jiffies, grace_end)))
		return;
	grace_pending = false;
	for (row = 0; row < etap_table_rows(); row++) {
		const u16 id = etap_table_entry(row)->id;

		if (id >= ETAP_FIRST_APP_EVENT && !etap_app_status[id])
			etap_batch_accept(id, false);
	}
}
