// SPDX-License-Identifier: MIT
/* Packets and stream files: one for each CPU, and more for late records. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/cli.h"
#include "export/ctf/ctf.h"
#include "trace/limit.h"

#define MAGIC 0xc1fc1fc1
#define MAX_PACKET LIMIT(256U << 10)
#define ALL_PACKETS (16U << 20) /* shared among the CPUs */
#define MAX_LATE LIMIT(16U << 20) /* bytes of late events that are sorted together */

struct packet_head {
	uint32_t magic, stream_id;
	uint64_t begin, end, content_bits, packet_bits, sequence, discarded;
	uint32_t cpu;
} __attribute__((packed));

/* No file stays open, as there may be more CPUs than descriptors. */
void ctf_append(struct ctf *ctf, const char *name, const void *bytes, size_t size)
{
	struct out out = { .data = (char *)bytes, .pos = (char *)bytes + size };

	if (ctf->job->failed)
		return;
	out.fd = openat(ctf->job->folder, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (out.fd < 0)
		out.error = errno;
	else
		out_flush(&out);
	if (out.fd >= 0 && close(out.fd) && !out.error)
		out.error = errno;
	if (out.error)
		ctf->job->failed =
			cli_error("cannot write %s: %s", ctf->job->output, strerror(out.error));
}

static void start_packet(struct ctf_stream *stream, uint64_t time)
{
	if (!stream->packet.data)
		out_memory(&stream->packet);
	if (!out_size(&stream->packet)) {
		out_repeat(&stream->packet, 0, sizeof(struct packet_head));
		stream->begin = time;
	}
	stream->end = time;
}

static void end_packet(struct ctf *ctf, struct ctf_stream *stream)
{
	size_t size = out_size(&stream->packet);
	struct packet_head head = {
		.magic = MAGIC,
		.begin = stream->begin,
		.end = stream->end,
		.content_bits = 8 * size,
		.packet_bits = 8 * size,
		.sequence = stream->packets,
		.discarded = stream->discarded,
		.cpu = stream->cpu,
	};

	if (!size)
		return;
	memcpy(stream->packet.data, &head, sizeof(head));
	ctf_append(ctf, stream->name, stream->packet.data, size);
	out_reset(&stream->packet);
	stream->packets++;
}

struct ctf_stream *ctf_stream(struct ctf *ctf, uint32_t cpu)
{
	if (cpu >= ctf->nr_streams) {
		size_t old = ctf->nr_streams;

		GROW(ctf->streams, ctf->nr_streams, cpu + 1);
		for (; old < ctf->nr_streams; old++) {
			ctf->streams[old].cpu = old;
			snprintf(ctf->streams[old].name, sizeof(ctf->streams->name), "cpu_%u",
				 (unsigned int)old);
		}
		ctf->packet_size = MIN(MAX_PACKET, ALL_PACKETS / MAX(ctf->nr_streams, 1));
	}
	return &ctf->streams[cpu];
}

static int by_time(const void *left, const void *right)
{
	const struct ctf_late *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return a->offset < b->offset ? -1 : 1;
}

/* Late records are not in order among themselves either, so each sorted lot is a stream. */
static void write_late(struct ctf *ctf)
{
	struct ctf_stream stream = { 0 };

	if (!ctf->nr_late)
		return;
	snprintf(stream.name, sizeof(stream.name), "late_%u", ctf->late_files++);
	qsort(ctf->late, ctf->nr_late, sizeof(*ctf->late), by_time);
	for (const struct ctf_late *late = ctf->late; late < ctf->late + ctf->nr_late; late++) {
		if (late->cpu != stream.cpu || out_size(&stream.packet) >= MAX_PACKET)
			end_packet(ctf, &stream);
		stream.cpu = late->cpu;
		start_packet(&stream, late->time);
		out_bytes(&stream.packet, ctf->late_events.data + late->offset, late->size);
	}
	end_packet(ctf, &stream);
	out_close(&stream.packet);
	out_reset(&ctf->late_events);
	ctf->nr_late = 0;
}

struct out *ctf_begin(struct ctf *ctf, uint64_t time, uint32_t cpu, uint16_t id)
{
	struct ctf_stream *stream = ctf_stream(ctf, cpu);
	struct out *out = &stream->packet;

	if (time < stream->end) {
		out = &ctf->late_events;
		GROW(ctf->late, ctf->late_capacity, ctf->nr_late + 1);
		ctf->late[ctf->nr_late++] = (struct ctf_late){ time, cpu, out_size(out), 0 };
	} else {
		start_packet(stream, time);
	}
	ctf_number(out, id, 2);
	ctf_number(out, time, 8);
	return out;
}

void ctf_end(struct ctf *ctf, struct out *out, uint32_t cpu)
{
	if (out != &ctf->late_events) {
		if (out_size(out) >= ctf->packet_size)
			end_packet(ctf, &ctf->streams[cpu]);
		return;
	}
	ctf->late[ctf->nr_late - 1].size = out_size(out) - ctf->late[ctf->nr_late - 1].offset;
	if (out_size(out) >= MAX_LATE)
		write_late(ctf);
}

/*
 * Readers take the loss from the difference between two packets, and place it between the ends of
 * the two. So one packet ends at the gap's start, and the next is the first to count it.
 */
void ctf_discard(struct ctf *ctf, const struct trace_record *record)
{
	const struct etap_ev_lost *lost = record->data;
	struct ctf_stream *stream = ctf_stream(ctf, record->cpu);

	end_packet(ctf, stream);
	stream->discarded += lost->count;
	start_packet(stream, MAX(stream->end, record->time));
}

void ctf_close_streams(struct ctf *ctf)
{
	/* A trace needs one stream, even with no event. */
	start_packet(ctf_stream(ctf, 0), ctf_stream(ctf, 0)->end ?: trace_meta(ctf->trace)->start);
	for (size_t cpu = 0; cpu < ctf->nr_streams; cpu++) {
		end_packet(ctf, &ctf->streams[cpu]);
		free(ctf->streams[cpu].packet.data);
	}
	write_late(ctf);
	out_close(&ctf->late_events);
	free(ctf->streams);
	free(ctf->late);
}
