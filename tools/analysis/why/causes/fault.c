// SPDX-License-Identifier: MIT
/* fault: the sleeps within a major page fault. */
#include "analysis/why/causes/detector.h"

static void faulted(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_fault *fault = record->data;
	uint64_t start = why->now - earlier(fault->ns, why->now);
	bool swap = is_swap_in(record);

	for (size_t i = thread->count; i-- && thread->segments[i].start >= start;) {
		struct segment *segment = &thread->segments[i];

		if (segment->state == WHY_ON_FAULT)
			break;
		if (segment->state == WHY_SHORT_OF_MEMORY) {
			if (segment->detail)
				break;
			segment->detail = swap ? WHY_LITERAL(why, "swapping in") :
						 WHY_LITERAL(why, "reading back evicted pages");
		} else if (is_asleep(segment)) {
			segment->detail = segment->state == WHY_ON_DISK ? segment->detail : 0;
			segment->state = WHY_ON_FAULT;
			segment->other = 0;
		}
	}
}

const struct detector why_fault_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_MEM_FAULT, "mem.fault", faulted)),
};
