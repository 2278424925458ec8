/* SPDX-License-Identifier: MIT */
/*
 * The parts of the Perfetto export. Its readers sort packets by time, so a slice may be written
 * when its end is known, and a send when its receives are.
 */
#ifndef ETAP_EXPORT_PERFETTO_H
#define ETAP_EXPORT_PERFETTO_H

#include "analysis/messages/messages.h"
#include "analysis/spans.h"
#include "analysis/why/step.h"
#include "util/proto.h"
#include "util/xtable.h"
#include "export/export.h"
#include "export/ids.h"
#include "export/perfetto/schema.h"
#include "profile/records.h"

/* A track's uuid is its kind and a number, so the same track always gets the same one. */
enum track_kind {
	TRACK_OF_THREAD = 1,
	TRACK_OF_KERNEL_TIME,
	TRACK_OF_PROCESS,
	TRACK_OF_COUNTER,
	TRACK_OF_CPU,
	TRACK_OF_LANE,
	TRACK_OF_REQUEST,
	TRACK_OF_RECORDING,
	TRACK_OF_KERNEL_SPAN,
	TRACK_OF_HANDLE,
};

/* Tracks of one name, for slices that overlap without nesting. */
struct lanes {
	struct lane {
		uint64_t track, busy_until;
	} * at;
	size_t count, capacity;
};

struct perfetto {
	struct export_job *job;
	struct trace *trace;
	struct scope *scope;
	uint64_t latest; /* time of any record */

	struct out out; /* whole packets, then the one being written */
	struct out interned; /* what that packet uses for the first time */
	struct out scratch;
	size_t packet, event; /* marks */
	struct intern names[INTERNED_ARG + 1];
	struct map literals; /* the address of a lasting text -> its iid */
	struct map described; /* uuid -> a hash of the thread's name, or 1 */
	uint64_t nr_lanes;

	struct perfetto_cpu *cpus;
	size_t nr_cpus;
	bool resumed; /* the threads that ran at --from are on their CPUs */
	struct spans spans;
	struct map waits; /* by thread serial: those that have begun */
	struct map entered; /* when each CPU entered each kind of interrupt */
	struct lanes losses, disk;
	struct messages messages;
	struct profile profile;
	struct sample_reader samples;
	struct intern stacks;
	struct map sampled; /* by CPU: the time that its samples so far stand for */
	uint64_t stacks_before;
	uint32_t images_written, frames_written;
	struct perfetto_requests *requests;
};

/* packets.c */

/* Describe tracks first: packets do not nest. */
struct out *packet_begin(struct perfetto *perfetto, uint64_t time);
void packet_end(struct perfetto *perfetto);
void packets_flush(struct perfetto *perfetto);
/* The iid, or 0, of a text that stays at its address until the export ends, as a category must. */
uint32_t packet_intern_lasting(struct perfetto *perfetto, enum interned table, const char *text);
/* A track event. Arguments and flows go between the two calls; an end or counter has no name. */
void event_begin(struct perfetto *perfetto, enum event_type type, uint64_t track, uint64_t time,
		 const char *category, const char *name);
void event_end(struct perfetto *perfetto);
/* Whether any of a slice is within --from and --to. Cuts it to fit. */
bool slice_clip(const struct perfetto *perfetto, uint64_t *begin, uint64_t *end);
/* Ends the event that event_begin(TYPE_BEGIN) started, and then the slice. */
void slice_end(struct perfetto *perfetto, uint64_t track, uint64_t time);

/* args.c: each @name must stay at its address until the export ends. */

void arg_number(struct perfetto *perfetto, const char *name, unsigned int field, uint64_t value);
/* NULL gives no argument. */
void arg_text(struct perfetto *perfetto, const char *name, const char *text);
void arg_bytes(struct perfetto *perfetto, const char *name, struct trace_bytes bytes);
/* An array with a text for each frame, innermost first. NULL gives no argument. */
void arg_stack(struct perfetto *perfetto, const char *name, const struct why_stack *stack);
void arg_voucher(struct perfetto *perfetto, uint64_t voucher, uint64_t time);
/* The fields of a record that start at @offset or later. */
void arg_fields(struct perfetto *perfetto, const struct trace_record *record, size_t offset);

/* tracks.c: each returns a uuid, having described the track if that was needed. */

uint64_t track_uuid(enum track_kind kind, uint64_t number);
uint64_t track_named(struct perfetto *perfetto, uint64_t uuid, uint64_t parent, const char *name);
uint64_t track_of_thread(struct perfetto *perfetto, const struct trace_task *task, uint64_t time);
uint64_t track_of_kernel_time(struct perfetto *perfetto, const struct trace_task *task,
			      uint64_t time);
/* That of the thread, or for a span of the kernel one below it. */
uint64_t track_of_span(struct perfetto *perfetto, const struct span *span,
		       const struct trace_task *task, uint64_t time);
uint64_t track_of_counter(struct perfetto *perfetto, const struct trace_task *task, uint64_t time,
			  uint16_t id, const char *name);
uint64_t track_of_cpu(struct perfetto *perfetto, uint32_t cpu);
/* That of the record's thread, or for the idle one that of its CPU. */
uint64_t track_of_record(struct perfetto *perfetto, const struct trace_record *record);
/* A lane that is free from @begin on, or 0 if there would be too many. */
uint64_t track_of_lane(struct perfetto *perfetto, struct lanes *lanes, const char *name,
		       uint64_t begin, uint64_t end);

/* Each part's feed returns whether the record is dealt with. */

bool sched_feed(struct perfetto *perfetto, const struct trace_record *record);
void sched_finish(struct perfetto *perfetto);
void slices_start(struct perfetto *perfetto);
void slices_feed(struct perfetto *perfetto, const struct trace_record *record);
void slices_finish(struct perfetto *perfetto);
bool waits_feed(struct perfetto *perfetto, const struct trace_record *record);
void waits_finish(struct perfetto *perfetto);
void flows_start(struct perfetto *perfetto);
bool flows_feed(struct perfetto *perfetto, const struct trace_record *record);
bool samples_feed(struct perfetto *perfetto, const struct trace_record *record);
void samples_finish(struct perfetto *perfetto);
void requests_start(struct perfetto *perfetto);
void requests_feed(struct perfetto *perfetto, const struct trace_record *record);
void requests_finish(struct perfetto *perfetto);

#endif
