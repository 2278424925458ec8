// SPDX-License-Identifier: MIT
/* cpu: what a kernel worker's time was for. Its function labels its steps, as an app's span would. */
#include "analysis/why/causes/detector.h"

static void runs(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_work *work = record->data;
	const struct trace_name *name =
		trace_name(why->trace, ETAP_NAME_SYMBOL, work->function, why->now);
	const size_t size = name ? strnlen(name->data, 256) : 0;

	if (thread->idle)
		return;
	thread->span = size ? intern_find(&why->works, name->data, size) : 0;
	if (size && !thread->span && why->works.count + 1 < ETAP_FIRST_APP_EVENT)
		thread->span = xintern(&why->works, name->data, size);
	why_mark(why, thread, thread->job, 0);
}

const struct detector why_work_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_WORK_RUN, "work.run", runs)),
};
