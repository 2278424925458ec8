// SPDX-License-Identifier: MIT
/* disk: which block device a thread waits for. */
#include "analysis/why/causes/detector.h"

static void block_io(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_block *data = record->data;
	uint32_t disk = why_text_id(why, data->disk, strnlen(data->disk, sizeof(data->disk)));
	struct why_thread *owner = map_get(&why->threads_by_key, data->owner);

	if (owner)
		owner->disk = disk;
	if (record->id == ETAP_EV_BLOCK_COMPLETE && thread->depth)
		thread->nesting[thread->depth - 1].wake =
			(struct wake){ .state = WHY_ON_DISK, .detail = disk };
}

const struct detector why_disk_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_BLOCK_ISSUE, "block.issue", block_io),
				  NEEDS(ETAP_EV_BLOCK_COMPLETE, "block.complete", block_io)),
};
