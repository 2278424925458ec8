// SPDX-License-Identifier: MIT
/* Describes tracks, processes and threads before their first use. */
#include <stdio.h>

#include "export/perfetto/perfetto.h"
#include "trace/limit.h"

#define KIND_BITS 4
#define MAX_DESCRIBED LIMIT(200000)
#define MAX_LANES LIMIT(1024)

uint64_t track_uuid(enum track_kind kind, uint64_t number)
{
	return number << KIND_BITS | kind;
}

/* Whether @uuid is new, or has another @version. Saying it twice is harmless, so it may forget. */
static bool is_news(struct perfetto *perfetto, uint64_t uuid, uint64_t version)
{
	if (map_value(&perfetto->described, uuid) == version)
		return false;
	if (perfetto->described.count == MAX_DESCRIBED)
		map_free(&perfetto->described);
	xmap_insert(&perfetto->described, uuid)->value = version;
	return true;
}

static void describe(struct perfetto *perfetto, uint64_t uuid, uint64_t parent, const char *name)
{
	struct out *out = packet_begin(perfetto, 0);
	size_t mark = proto_begin(out, PACKET_TRACK);

	proto_uint(out, TRACK_UUID, uuid);
	if (parent)
		proto_uint(out, TRACK_PARENT, parent);
	proto_text(out, TRACK_NAME, name);
	if (uuid % (1 << KIND_BITS) == TRACK_OF_COUNTER)
		proto_bytes(out, TRACK_COUNTER, "", 0);
	proto_end(out, mark);
	packet_end(perfetto);
}

uint64_t track_named(struct perfetto *perfetto, uint64_t uuid, uint64_t parent, const char *name)
{
	if (is_news(perfetto, uuid, 1))
		describe(perfetto, uuid, parent, name);
	return uuid;
}

/* A thread keeps its serial when an exec gives it its leader's id; here it is then another. */
static uint64_t number_of(const struct trace_task *task)
{
	return task->serial ? task->serial << 2 | (task->key == task->process) :
			      (uint64_t)task->key << 2 | 2;
}

static uint64_t version_of(const struct trace_task *task)
{
	uint64_t words[2];

	memcpy(words, task->comm, sizeof(words));
	return (words[0] * 0x9e3779b97f4a7c15ULL + words[1]) * 2 + (words[0] >> 63) * 4 + 1;
}

static const struct trace_task *leader_of(struct perfetto *perfetto, const struct trace_task *task,
					  uint64_t time)
{
	const struct trace_task *leader = trace_task(perfetto->trace, task->process, time);

	return leader->serial ? leader : task;
}

static void write_names(struct perfetto *perfetto, const struct trace_task *task, uint64_t time)
{
	const struct trace_task *leader = leader_of(perfetto, task, time);
	const struct trace_task *parent = trace_task(perfetto->trace, leader->parent, time);
	struct out *out = packet_begin(perfetto, time);
	size_t tree = proto_begin(out, PACKET_PROCESS_TREE), mark = proto_begin(out, TREE_PROCESS);

	proto_uint(out, TREE_PID, export_pid(task));
	/* A reader takes a change of parent for a new process, so an unknown one is left out. */
	if (parent->serial && parent->start_time <= leader->start_time)
		proto_uint(out, TREE_PPID, export_pid(parent));
	proto_text(out, TREE_CMDLINE, leader->comm);
	if (task->serial)
		proto_uint(out, TREE_UID, leader->uid);
	proto_end(out, mark);
	mark = proto_begin(out, TREE_THREAD);
	proto_uint(out, TREE_TID, export_tid(task));
	proto_text(out, TREE_NAME, task->comm);
	proto_uint(out, TREE_TGID, export_pid(task));
	proto_end(out, mark);
	proto_end(out, tree);
	packet_end(perfetto);
}

static void describe_task(struct perfetto *perfetto, uint64_t uuid, unsigned int field,
			  const struct trace_task *task, uint64_t time)
{
	struct out *out = packet_begin(perfetto, time);
	size_t track = proto_begin(out, PACKET_TRACK), mark;

	proto_uint(out, TRACK_UUID, uuid);
	mark = proto_begin(out, field);
	proto_uint(out, DESCRIPTOR_PID, export_pid(task));
	if (field == TRACK_THREAD)
		proto_uint(out, DESCRIPTOR_TID, export_tid(task));
	proto_end(out, mark);
	proto_end(out, track);
	packet_end(perfetto);
}

uint64_t track_of_thread(struct perfetto *perfetto, const struct trace_task *task, uint64_t time)
{
	uint64_t uuid = track_uuid(TRACK_OF_THREAD, number_of(task));

	if (is_news(perfetto, uuid, version_of(task))) {
		write_names(perfetto, task, time);
		describe_task(perfetto, uuid, TRACK_THREAD, task, time);
	}
	return uuid;
}

/* Apart from the thread's own track, where a wait that seemed to cross a span would break it. */
uint64_t track_of_kernel_time(struct perfetto *perfetto, const struct trace_task *task,
			      uint64_t time)
{
	return track_named(perfetto, track_uuid(TRACK_OF_KERNEL_TIME, number_of(task)),
			   track_of_thread(perfetto, task, time), "waits");
}

uint64_t track_of_span(struct perfetto *perfetto, const struct span *span,
		       const struct trace_task *task, uint64_t time)
{
	const uint64_t thread = task->key ? track_of_thread(perfetto, task, time) : 0;

	if (!span_is_kernels(span->event))
		return thread;
	return track_named(perfetto,
			   track_uuid(TRACK_OF_KERNEL_SPAN, number_of(task) << 16 | span->slot),
			   thread, thread ? "kernel" : "kernel, on idle CPUs");
}

uint64_t track_of_counter(struct perfetto *perfetto, const struct trace_task *task, uint64_t time,
			  uint16_t id, const char *name)
{
	uint64_t number = number_of(leader_of(perfetto, task, time));
	uint64_t process = track_uuid(TRACK_OF_PROCESS, number);

	track_of_thread(perfetto, task, time);
	if (is_news(perfetto, process, 1))
		describe_task(perfetto, process, TRACK_PROCESS, task, time);
	return track_named(perfetto, track_uuid(TRACK_OF_COUNTER, number << 16 | id), process,
			   name);
}

uint64_t track_of_cpu(struct perfetto *perfetto, uint32_t cpu)
{
	uint64_t uuid = track_uuid(TRACK_OF_CPU, cpu);
	char name[32];

	if (is_news(perfetto, uuid, 1)) {
		snprintf(name, sizeof(name), "CPU %u interrupts", cpu);
		describe(perfetto, uuid, 0, name);
	}
	return uuid;
}

uint64_t track_of_record(struct perfetto *perfetto, const struct trace_record *record)
{
	return record->task->key ? track_of_thread(perfetto, record->task, record->time) :
				   track_of_cpu(perfetto, record->cpu);
}

uint64_t track_of_lane(struct perfetto *perfetto, struct lanes *lanes, const char *name,
		       uint64_t begin, uint64_t end)
{
	size_t lane = 0;

	while (lane < lanes->count && lanes->at[lane].busy_until > begin)
		lane++;
	if (lane == MAX_LANES)
		return 0;
	if (lane == lanes->count) {
		GROW(lanes->at, lanes->capacity, lane + 1);
		lanes->count++;
		lanes->at[lane].track = track_uuid(TRACK_OF_LANE, ++perfetto->nr_lanes);
		describe(perfetto, lanes->at[lane].track, 0, name);
	}
	lanes->at[lane].busy_until = end;
	return lanes->at[lane].track;
}
