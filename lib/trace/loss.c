// SPDX-License-Identifier: MIT
/* Keeps the account of losses. */
#include "trace/loss.h"

#include <etap/ipc.h>

#include "trace/internal.h"
#include "trace/pair/skips.h"

/* clang-format off */
#define KINDS(X) \
	X(OTHER, other) \
	X(RECORDS, records) \
	X(BATCHES, corrupt_batches) \
	X(MALFORMED, malformed_records) \
	X(NAMES, names) \
	X(SAMPLES, samples) \
	X(UNTRACKED, untracked_messages) \
	X(FORGOTTEN, forgotten_sends) \
	X(SKIPPED, skipped_programs) \
	X(UNCOUNTED, uncounted_hits) \
	X(DAMAGE, damaged_bytes) \
	X(CUT, cut) \
	X(STACKS, stacks) \
	X(OPERATIONS, unparsed_messages)
/* clang-format on */
#define AS_ROW(kind, name) [LOSS_##kind] = #name,
#define AS_LABEL(kind, name) "," #name

static const struct trace_field fields[] = {
	{ .name = "kind",
	  .offset = offsetof(struct trace_ev_missed, kind),
	  .size = 4,
	  .type = ETAP_TYPE_UNSIGNED,
	  .format = ETAP_FORMAT_ENUM,
	  .labels = &KINDS(AS_LABEL)[1] },
	{ .name = "count",
	  .offset = offsetof(struct trace_ev_missed, count),
	  .size = 8,
	  .type = ETAP_TYPE_UNSIGNED },
	{ .name = "until",
	  .offset = offsetof(struct trace_ev_missed, until),
	  .size = 8,
	  .type = ETAP_TYPE_UNSIGNED },
};

const struct trace_event trace_missed_event = {
	.id = TRACE_EV_MISSED,
	.name = "etap.missed",
	.fixed_size = sizeof(struct trace_ev_missed),
	.nfields = sizeof(fields) / sizeof(fields[0]),
	.fields = fields,
	.help = "Something other than records was lost between this time and until.",
};

const char *trace_loss_name(enum trace_loss kind)
{
	static const char *const names[LOSS_KINDS] = { KINDS(AS_ROW) };

	return names[kind];
}

void trace_losses_add(struct trace_losses *losses, enum trace_loss kind, uint64_t count)
{
	uint64_t *sum = &losses->count[kind];

	if (__builtin_add_overflow(*sum, count, sum))
		*sum = UINT64_MAX;
}

struct trace_losses trace_losses(const struct trace *trace)
{
	const struct trace_counts *counts = &trace->counts;
	struct trace_losses losses = trace->missed;

	trace_losses_add(&losses, LOSS_RECORDS, counts->lost);
	trace_losses_add(&losses, LOSS_BATCHES, counts->corrupt);
	trace_losses_add(&losses, LOSS_MALFORMED, counts->malformed);
	trace_losses_add(&losses, LOSS_NAMES, counts->lost_names);
	trace_losses_add(&losses, LOSS_DAMAGE, counts->damaged_bytes);
	trace_losses_add(&losses, LOSS_CUT, counts->cut);
	return losses;
}

static int push_missed(struct trace *trace, uint64_t from, struct trace_ev_missed missed)
{
	int id = TRACE_EV_MISSED;

	if (!missed.count)
		return 0;
	if (!trace->by_id[TRACE_EV_MISSED])
		id = trace_define(trace, &trace_missed_event);
	return id < 0 ? id : trace_push(trace, from, 0, TRACE_NO_KEY, id, &missed, sizeof(missed));
}

int trace_note_loss(struct trace *trace, enum trace_loss kind, uint64_t from, uint64_t until,
		    uint64_t count)
{
	return push_missed(trace, from, (struct trace_ev_missed){ count, until, kind, 0 });
}

int trace_note_skipped_positions(struct trace *trace, uint64_t from, uint64_t until, uint64_t count)
{
	return push_missed(
		trace, from,
		(struct trace_ev_missed){ count, until, LOSS_SKIPPED, MISSED_POSITIONS });
}

bool trace_record_loss(const struct trace_record *record, struct trace_ev_missed *loss)
{
	const struct etap_ev_lost *gap = record->data;
	const struct etap_ev_ipc_lost *ipc = record->data;

	if (record->id == ETAP_EV_LOST && record->size >= sizeof(*gap))
		*loss = (struct trace_ev_missed){ .count = gap->count,
						  .until = gap->until,
						  .kind = LOSS_RECORDS };
	else if (record->id == ETAP_EV_IPC_LOST && record->size >= sizeof(*ipc))
		*loss = (struct trace_ev_missed){ .count = ipc->count,
						  .until = record->time,
						  .kind = ipc->cause == ETAP_IPC_FORGOTTEN ?
								  LOSS_FORGOTTEN :
								  LOSS_UNTRACKED };
	else if (record->id == TRACE_EV_MISSED && record->size >= sizeof(*loss))
		memcpy(loss, record->data, sizeof(*loss));
	else
		return false;
	if (loss->kind >= LOSS_KINDS)
		loss->kind = LOSS_OTHER;
	return true;
}

bool trace_losses_any(const struct trace_losses *losses)
{
	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		if (losses->count[kind] && kind != LOSS_STACKS)
			return true;
	}
	return false;
}

struct trace_losses trace_losses_since(const struct trace_losses *now,
				       const struct trace_losses *before)
{
	struct trace_losses since;

	for (int kind = 0; kind < LOSS_KINDS; kind++)
		since.count[kind] = now->count[kind] - before->count[kind];
	return since;
}
