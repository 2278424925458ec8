// SPDX-License-Identifier: MIT
/*
 * ipc-twins RECORDING: compares what the kernel's own pairing recorded with what the reader makes
 * of the positions beside it, for the threads that began during the recording. Prints the counts.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/ipc.h>

#include "trace/map.h"
#include "trace/trace.h"

#define MAX_SHOWN 10

struct row {
	uint64_t thread, order;
	uint16_t event;
	struct etap_ev_message message; /* or an etap_ev_impdelv */
};

struct rows {
	struct row *rows;
	size_t count, capacity;
};

static int by_thread(const void *one, const void *other)
{
	const struct row *a = one, *b = other;

	if (a->thread != b->thread)
		return a->thread < b->thread ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

static void add(struct rows *rows, const struct trace_record *record)
{
	struct row row = { record->task->serial, rows->count, record->id, { 0 } };
	struct etap_ev_impdelv impdelv = *(const struct etap_ev_impdelv *)record->data;

	if (record->id == ETAP_EV_IPC_IMPDELV) {
		impdelv.flags = 0;
		memcpy(&row.message, &impdelv, sizeof(impdelv));
	} else {
		row.message = *(const struct etap_ev_message *)record->data;
		row.message.flags &= ~ETAP_IPC_HAS_POSITION;
		row.message.arrived = 0;
	}
	if (!ARRAY_RESERVE(rows->rows, rows->capacity, rows->count + 1))
		err(1, "rows");
	rows->rows[rows->count++] = row;
}

static struct rows load(const char *path, bool of_kernel)
{
	const struct trace_record *record;
	struct rows rows = { 0 };
	struct trace *trace;

	if (trace_open_file(&trace, path))
		errx(2, "cannot read %s", path);
	if (of_kernel)
		trace_leave_positions(trace);
	while (trace_next(trace, &record) > 0) {
		const bool is_compared = record->id == ETAP_EV_IPC_SEND ||
					 record->id == ETAP_EV_IPC_RECV ||
					 record->id == ETAP_EV_IPC_IMPDELV;

		if (record->id == ETAP_EV_LOST || record->id == ETAP_EV_IPC_LOST)
			errx(1, "%s has losses", path);
		if (is_compared && record->task->start_time > trace_meta(trace)->covered)
			add(&rows, record);
	}
	trace_close(trace);
	if (!rows.count)
		errx(1, "%s has no messages", path);
	qsort(rows.rows, rows.count, sizeof(*rows.rows), by_thread);
	return rows;
}

static void show(const char *side, const struct row *row)
{
	const struct etap_ev_message *message = &row->message;

	fprintf(stderr,
		"%s: thread %" PRIu64 " event %u id %llu bytes %u channel %llu end %u voucher %llx "
		"flags %#x signal %u offset %llu\n",
		side, row->thread, row->event, message->id, message->bytes, message->channel,
		message->end, message->voucher, message->flags, message->signal, message->offset);
}

int main(int argc, char **argv)
{
	size_t differing = 0, paired = 0;
	struct rows kernel, made;

	if (argc != 2)
		errx(2, "usage: ipc-twins RECORDING");
	kernel = load(argv[1], true);
	made = load(argv[1], false);
	for (size_t i = 0; i < kernel.count && i < made.count; i++) {
		const struct row *a = &kernel.rows[i], *b = &made.rows[i];

		paired += a->event == ETAP_EV_IPC_RECV && a->message.id;
		if (a->thread == b->thread && a->event == b->event &&
		    !memcmp(&a->message, &b->message, sizeof(a->message)))
			continue;
		if (differing++ < MAX_SHOWN) {
			show("kernel", a);
			show("reader", b);
		}
	}
	printf("%zu records of the kernel, %zu of the reader, %zu paired, %zu differ\n",
	       kernel.count, made.count, paired, differing);
	free(kernel.rows);
	free(made.rows);
	return differing || kernel.count != made.count;
}
