// SPDX-License-Identifier: MIT
/*
 * why-story COUNT: writes a recording of that many records, in which 32 clients at a time go through
 * a proxy to a server, and one request in a thousand stalls it.
 * why-story: only decompresses the recording on standard input.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "story.h"
#include "trace/file/format.h"

enum {
	CLIENTS = 32,
	PROXY,
	SERVER
};

static int decompress(void)
{
	static char stored[SECTION_MAX_SIZE], plain[SECTION_MAX_SIZE];
	struct section_header section;
	struct file_header header;

	if (fread(&header, sizeof(header), 1, stdin) != 1)
		return 1;
	while (fread(&section, sizeof(section), 1, stdin) == 1) {
		if (section.stored_size > sizeof(stored) ||
		    fread(stored, 1, section.stored_size, stdin) != section.stored_size)
			return 1;
		if ((section.flags & SECTION_ZSTD) &&
		    ZSTD_decompress(plain, sizeof(plain), stored, section.stored_size) !=
			    section.size)
			return 1;
	}
	return 0;
}

static void round_of_requests(struct story *story)
{
	uint64_t messages[CLIENTS + 1];

	for (uint32_t client = 1; client <= CLIENTS; client++) {
		story->now += random() % 20000;
		messages[client] = story_send(story, client, client, CLIENT_END);
		story_sleep(story, client, ETAP_WAIT_OTHER);
	}
	for (uint32_t client = 1; client <= CLIENTS; client++) {
		story_read(story, PROXY, client, SERVER_END, messages[client]);
		story_pass(story, PROXY, SERVER, PROXY, CLIENT_END);
		story->now += random() % 50000;
		if (random() % 1000 == 0) {
			story_sleep(story, SERVER, ETAP_WAIT_SLEEP);
			story->now += 50000000;
			story_ring(story, 0, SERVER);
		}
		story_pass(story, SERVER, PROXY, PROXY, SERVER_END);
		messages[client] = story_send(story, PROXY, client, SERVER_END);
		story_wake(story, PROXY, client);
		story_read(story, client, client, CLIENT_END, messages[client]);
	}
}

int main(int argc, char **argv)
{
	struct story story;

	if (argc < 2)
		return decompress();
	story_open(&story, STDOUT_FILENO);
	for (uint32_t i = 1; i <= SERVER; i++) {
		trace_writer_thread(story.writer, i, i,
				    i == PROXY	? "proxy" :
				    i == SERVER ? "server" :
						  "client");
		story_connect(&story, i);
	}
	for (uint64_t count = strtoull(argv[1], NULL, 10); story.records < count;)
		round_of_requests(&story);
	return !!trace_writer_close(story.writer);
}
