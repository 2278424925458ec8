// SPDX-License-Identifier: MIT
/* A list of copied records, oldest first, in bounded memory. */
#include "trace/lookback/backlog.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "trace/loss.h"

/* About 100,000 records. */
#define MAX_BYTES (8UL << 20)

struct kept_record {
	struct kept_record *next;
	uint64_t time;
	uint32_t cpu, key, size;
	uint16_t id;
	uint64_t data[];
};

static void drop_oldest(struct backlog *backlog)
{
	struct kept_record *oldest = backlog->oldest;

	backlog->oldest = oldest->next;
	backlog->bytes -= sizeof(*oldest) + oldest->size;
	free(oldest);
}

int backlog_add(struct backlog *backlog, const struct trace_record *record)
{
	struct kept_record *kept = malloc(sizeof(*kept) + record->size);

	if (!kept)
		return -ENOMEM;
	*kept = (struct kept_record){ .time = record->time,
				      .cpu = record->cpu,
				      .key = record->task->key,
				      .size = record->size,
				      .id = record->id };
	memcpy(kept->data, record->data, record->size);
	*(backlog->oldest ? &backlog->newest->next : &backlog->oldest) = kept;
	backlog->newest = kept;
	backlog->bytes += sizeof(*kept) + kept->size;
	while (backlog->bytes > MAX_BYTES && backlog->oldest != kept) {
		backlog->crowded_out++;
		backlog->crowded_until = backlog->oldest->time;
		drop_oldest(backlog);
	}
	return 0;
}

void backlog_forget(struct backlog *backlog, uint64_t before)
{
	while (backlog->oldest && backlog->oldest->time < before)
		drop_oldest(backlog);
	if (backlog->crowded_until < before)
		backlog->crowded_out = 0;
}

/* A loss has the time at which its stretch began. */
static uint64_t end_of(const struct kept_record *kept)
{
	const struct trace_ev_missed *loss = (const void *)kept->data;

	return kept->id == TRACE_EV_MISSED ? loss->until : kept->time;
}

int backlog_push(const struct backlog *backlog, struct trace *trace, uint64_t from)
{
	int error = 0;

	if (backlog->crowded_out && backlog->crowded_until >= from)
		error = trace_push_lost(trace, from, backlog->crowded_until, TRACE_ANY_CPU,
					backlog->crowded_out);
	for (const struct kept_record *at = backlog->oldest; at && !error; at = at->next)
		if (end_of(at) >= from)
			error = trace_push(trace, MAX(at->time, from), at->cpu, at->key, at->id,
					   at->data, at->size);
	return error;
}
