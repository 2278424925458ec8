// SPDX-License-Identifier: MIT
/*
 * Reads what stream-flood emitted, fails on a torn, repeated or misplaced record, and prints
 * "READ LOST". stream-verify FILE reads a recording. stream-verify overwrite|hold READY follows
 * the buffers with libetap's reader, from when it creates READY until SIGTERM.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/reader.h>

#include "stream-flood.h"
#include "trace/trace.h"

static uint8_t seen[FLOOD_MAX_THREADS][FLOOD_MAX_COUNT / 8];
static uint64_t nr_read, nr_lost;
static volatile sig_atomic_t stop;

static void take(const struct flood *flood)
{
	if (flood->thread >= FLOOD_MAX_THREADS || flood->n >= FLOOD_MAX_COUNT ||
	    flood->check != flood_check(flood->thread, flood->n))
		errx(1, "a torn record");
	if (seen[flood->thread][flood->n / 8] & 1 << flood->n % 8)
		errx(1, "record %" PRIu64 " came twice", flood->n);
	seen[flood->thread][flood->n / 8] |= 1 << flood->n % 8;
}

static void read_file(const char *path)
{
	uint64_t time = 0, next[FLOOD_MAX_THREADS] = { 0 };
	const struct trace_record *record;
	struct trace *trace;

	if (trace_open_file(&trace, path))
		errx(1, "cannot open %s", path);
	while (trace_next(trace, &record) > 0) {
		const struct flood *flood = record->data;
		bool late = record->flags & TRACE_RECORD_LATE;

		if (!late && record->time < time)
			errx(1, "time went back");
		time = late ? time : record->time;
		if (record->id == ETAP_EV_LOST) {
			nr_lost += ((const struct etap_ev_lost *)record->data)->count;
			continue;
		}
		nr_read++;
		if (strcmp(record->event->name, "user.flood"))
			continue;
		take(flood);
		if (strncmp(record->task->comm, "flood-", 6) ||
		    (uint64_t)(record->task->comm[6] - '0') != flood->thread)
			errx(1, "thread %" PRIu64 " is named %s", flood->thread,
			     record->task->comm);
		if (!late && flood->n < next[flood->thread])
			errx(1, "record %" PRIu64 " is out of order", flood->n);
		next[flood->thread] = late ? next[flood->thread] : flood->n;
	}
	if (trace_counts(trace)->cut || trace_counts(trace)->damaged)
		errx(1, "%s is not whole", path);
	trace_close(trace);
}

static void read_cpu(struct etap_reader *reader, unsigned int cpu)
{
	struct etap_record record = { .size = sizeof(record) };
	struct etap_loan loan = { .size = sizeof(loan) };
	static struct flood floods[4096];

	while (etap_reader_borrow(reader, cpu, &loan) > 0) {
		uint64_t events = 0, count = 0;

		for (; etap_reader_next(reader, &loan, &record) > 0; events++) {
			if (record.event >= ETAP_FIRST_APP_EVENT &&
			    record.payload_size == sizeof(floods[0]))
				memcpy(&floods[count++], record.payload, sizeof(floods[0]));
		}
		if (etap_reader_return(reader, &loan))
			continue;
		if (events != loan.events)
			errx(1, "a loan of %" PRIu64 " events held %" PRIu64, loan.events, events);
		while (count)
			take(&floods[--count]);
		nr_read += events;
		nr_lost += loan.lost;
	}
}

static void on_signal(int number)
{
	stop = number;
}

static void follow(bool hold, const char *ready)
{
	struct etap_reader_options options = { .size = sizeof(options), .hold_ms = hold * 60000 };
	struct etap_control *control;
	struct etap_reader *reader;

	signal(SIGTERM, on_signal);
	if (etap_control_open(&control) || etap_reader_open(&reader, control, &options) ||
	    creat(ready, 0644) < 0)
		errx(1, "cannot start");
	for (bool last = false; !last;) {
		poll(&(struct pollfd){ etap_control_fd(control), POLLIN, 0 }, 1, 50);
		last = stop;
		if (etap_reader_refresh(reader, NULL))
			errx(1, "cannot refresh");
		for (unsigned int cpu = 0; cpu < etap_reader_cpus(reader); cpu++)
			read_cpu(reader, cpu);
		etap_reader_release(reader);
	}
	etap_reader_close(reader);
	etap_control_close(control);
}

int main(int argc, char **argv)
{
	if (argc == 2)
		read_file(argv[1]);
	else if (argc == 3)
		follow(!strcmp(argv[1], "hold"), argv[2]);
	else
		return 2;
	printf("%" PRIu64 " %" PRIu64 "\n", nr_read, nr_lost);
	return 0;
}
