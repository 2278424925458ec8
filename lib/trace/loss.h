/* SPDX-License-Identifier: MIT */
/*
 * The one account of all that is missing from a trace. Losses travel in the stream, so a recording
 * or a window of one keeps them, and a filter of time applies to them. util/losses.h prints them.
 */
#ifndef ETAP_TRACE_LOSS_H
#define ETAP_TRACE_LOSS_H

#include "trace/trace.h"

/* Recordings hold these numbers, so a new kind goes at the end. */
enum trace_loss {
	LOSS_OTHER, /* of a kind that a later version knows */
	LOSS_RECORDS, /* by etap.lost: see trace_push_lost() */
	LOSS_BATCHES, /* of probes, thrown away by the kernel: etap.corrupt */
	LOSS_MALFORMED, /* records that fit no definition */
	LOSS_NAMES,
	LOSS_SAMPLES,
	LOSS_UNTRACKED, /* sends and reads whose channel found no room */
	LOSS_FORGOTTEN, /* sends that lay unread until their mark was needed for another */
	LOSS_SKIPPED, /* runs of BPF programs that the kernel skipped */
	LOSS_UNCOUNTED, /* hits that are in none of the kernel's totals */
	LOSS_DAMAGE, /* bytes of the file */
	LOSS_CUT, /* 1 if the file ends early */
	LOSS_STACKS, /* of long waits and runs */
	LOSS_OPERATIONS, /* sends and reads whose first bytes were overwritten unread */
	LOSS_KINDS
};

struct trace_losses {
	uint64_t count[LOSS_KINDS];
};

/*
 * The event etap.missed, which stands for a loss other than a gap in the records. Like etap.lost,
 * it belongs to no thread, starts at its record's time, and passes every filter but that of time.
 */
#define TRACE_EV_MISSED 65000

struct trace_ev_missed {
	uint64_t count;
	uint64_t until;
	uint32_t kind; /* enum trace_loss */
	uint32_t reserved;
};

extern const struct trace_event trace_missed_event;

/* An etap.lost of this size may stand for records of any CPU, and not only of its own. */
struct trace_wide_gap {
	struct etap_ev_lost lost;
	uint64_t of_any_cpu; /* 1 */
};

static inline bool trace_gap_is_of_any_cpu(const struct trace_record *record)
{
	const struct trace_wide_gap *gap = record->data;

	return record->size >= sizeof(*gap) && gap->of_any_cpu;
}

/* What is missing from the part that has been delivered. */
struct trace_losses trace_losses(const struct trace *trace);
/* Live: @count things were lost between @from and @until. A @count of 0 does nothing. */
int trace_note_loss(struct trace *trace, enum trace_loss kind, uint64_t from, uint64_t until,
		    uint64_t count);

/* Whether @record is an etap.lost, etap.missed or ipc.lost. If so, gives its loss in that one form. */
bool trace_record_loss(const struct trace_record *record, struct trace_ev_missed *loss);

/* Dropped stacks do not count: no figure depends on them, and an idle machine may drop some. */
bool trace_losses_any(const struct trace_losses *losses);
/* Adds to one count, which stops at UINT64_MAX. */
void trace_losses_add(struct trace_losses *losses, enum trace_loss kind, uint64_t count);
/* What was lost after @before was taken. */
struct trace_losses trace_losses_since(const struct trace_losses *now,
				       const struct trace_losses *before);
/* The kind's name in JSON and in etap.missed. */
const char *trace_loss_name(enum trace_loss kind);

#endif
