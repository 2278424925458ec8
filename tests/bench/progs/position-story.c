// SPDX-License-Identifier: MIT
/*
 * position-story CHANNELS MESSAGES: writes the positions of that many TCP messages, on that many
 * connections that are open at a time. With no arguments it reads them, and counts the pairs.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <etap/position.h>

#include "trace/writer.h"

/* A connection carries this many, and then a new one takes its place. */
#define LIFE 100
#define BYTES 16
#define NS_PER_MESSAGE 100000

static int count_pairs(void)
{
	const struct trace_record *record;
	unsigned long pairs = 0;
	struct trace *trace;

	if (trace_open_file(&trace, "-"))
		errx(1, "cannot read the recording");
	while (trace_next(trace, &record) > 0)
		pairs += record->id == ETAP_EV_IPC_RECV &&
			 ((const struct etap_ev_message *)record->data)->id;
	trace_close(trace);
	printf("%lu\n", pairs);
	return 0;
}

static void write_message(struct trace_writer *writer, uint64_t channels, uint64_t number)
{
	const struct etap_channel_name name = { .type = ETAP_CHANNEL_TCP };
	const uint64_t round = number / channels, time = (number + 1) * NS_PER_MESSAGE;
	struct etap_ev_position position = {
		.channel = 1 + round / LIFE * channels + number % channels,
		.id = number + 1,
		.position = round % LIFE * BYTES,
		.bytes = BYTES,
		.flags = ETAP_POSITION_TCP,
	};

	if (!position.position)
		trace_writer_name(writer, &(struct trace_name){
						  .key = position.channel,
						  .from = time,
						  .until = time + LIFE * channels * NS_PER_MESSAGE,
						  .kind = ETAP_NAME_CHANNEL,
						  .size = sizeof(name),
						  .data = &name });
	trace_writer_add(writer, time, 0, 1, ETAP_EV_POSITION_SEND, &position, sizeof(position));
	position.id = 0;
	position.flags |= ETAP_POSITION_END;
	trace_writer_add(writer, time + 1, 0, 1, ETAP_EV_POSITION_READ, &position,
			 sizeof(position));
}

int main(int argc, char **argv)
{
	struct trace_writer *writer;
	uint64_t channels, messages;

	if (argc == 1)
		return count_pairs();
	channels = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	if (!channels || trace_writer_open(&writer, STDOUT_FILENO, NULL))
		errx(2, "usage: position-story [CHANNELS MESSAGES]");
	messages = strtoull(argv[2], NULL, 10);
	trace_writer_builtin(writer, ETAP_EV_POSITION_SEND);
	trace_writer_builtin(writer, ETAP_EV_POSITION_READ);
	for (uint64_t number = 0; number < messages; number++)
		write_message(writer, channels, number);
	return trace_writer_close(writer) != 0;
}
