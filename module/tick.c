// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Five times a second, while anything is on: flushes, checks the clock, and lets things lapse. */
#include "tick.h"

#include <linux/workqueue.h>

#include "buffer.h"
#include "call.h"
#include "clock.h"
#include "compat/workqueue.h"
#include "pin.h"
#include "name.h"
#include "stage.h"
#include "status.h"
#include "thread.h"

#define PERIOD (HZ / 5)
/* Covers a writer whose mark, that it has begun, is still in its CPU's store buffer. */
#define MARGIN_NS (20 * NSEC_PER_USEC)
/* A thread can claim to be inside a probe for as long as it likes. */
#define MAX_DELAY_NS (2 * NSEC_PER_SEC)

void etap_flush(struct etap_ioc_flush *result)
{
	const u64 start = ktime_get_ns();
	const u64 delay = min_t(u64, etap_stages_flush(), MAX_DELAY_NS);

	etap_buffers_await_writers();
	etap_clock_sample(&result->now);
	result->settled = start - MARGIN_NS;
	result->watermark = result->settled - min(delay + delay / 256, result->settled);
	result->ring_changes = etap_buffers_changes();
}

static void tick(struct work_struct *work);
static DECLARE_DELAYED_WORK(tick_work, tick);

static void tick(struct work_struct *work)
{
	struct etap_clock_pair now;
	bool stopped = false;

	etap_stages_flush();
	etap_clock_sample(&now);
	etap_pins_review();
	etap_names_expire();

	/* Attaching hooks can take a while, and the work above should not wait for it. */
	if (mutex_trylock(&etap_lock)) {
		stopped = etap_threads_stop_if_unused();
		etap_status_expire(stopped);
		if (stopped)
			etap_clock_sample(&now);
		mutex_unlock(&etap_lock);
	}
	if (!stopped)
		queue_delayed_work(system_dfl_wq, &tick_work, PERIOD);
}

void etap_tick_start(void)
{
	struct etap_clock_pair now;

	etap_clock_sample(&now);
	etap_pins_review();
	queue_delayed_work(system_dfl_wq, &tick_work, PERIOD);
}

void etap_tick_exit(void)
{
	cancel_delayed_work_sync(&tick_work);
}
