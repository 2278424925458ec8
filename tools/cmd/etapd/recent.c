// SPDX-License-Identifier: MIT
/*
 * Keeps the latest verdicts in memory, and gives them to those who ask. This ring is also the queue
 * of spans that are yet to be pushed: what leaves it before that is counted as dropped.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "daemon.h"

#define MAX_LINES 8192
#define MAX_BYTES (8UL << 20)
/* Of one answer. A collector takes several MiB in one request. */
#define ANSWER_BYTES (512UL << 10)

static struct verdict_line **place_of(const struct recent *recent, uint64_t serial)
{
	return &recent->lines[serial % MAX_LINES];
}

static bool is_final(const struct verdict_line *line)
{
	return line->size && !line->provisional;
}

static void evict(struct recent *recent)
{
	struct verdict_line *oldest = *place_of(recent, recent->first);

	recent->evicted += recent->first >= recent->unpushed && is_final(oldest);
	recent->bytes -= oldest->size;
	recent->first++;
	free(oldest);
}

static void add(struct recent *recent, struct verdict_line *line)
{
	if (!recent->lines)
		recent->lines = xcalloc(MAX_LINES, sizeof(struct verdict_line *));
	while (recent->first < recent->next && (recent->next - recent->first == MAX_LINES ||
						recent->bytes + line->size > MAX_BYTES))
		evict(recent);
	*place_of(recent, recent->next++) = line;
	recent->bytes += line->size;
}

void recent_add(struct recent *recent, const struct findings *findings)
{
	for (size_t i = 0; i < findings->count; i++)
		add(recent, verdict_line_of(findings->verdicts[i]));
	for (size_t i = 0; i < findings->nr_withdrawn; i++) {
		struct verdict_line *line = xcalloc(1, sizeof(*line));

		line->number = findings->withdrawn[i];
		add(recent, line);
	}
}

static uint64_t number_at(const struct client *client, size_t word)
{
	return strtoull(client->request->words[word], NULL, 10);
}

/* verdicts RUN NEXT [to-push] */
void recent_give(struct daemon *daemon, struct client *client)
{
	struct recent *recent = &daemon->watching.recent;
	const bool to_push = client->request->words[3][0];
	uint64_t next = number_at(client, 1) == daemon->watching.run ? number_at(client, 2) : 0;
	struct out text;

	recent->has_pusher |= to_push;
	if (to_push)
		recent->evicted_before = recent->evicted;
	if (to_push && next < recent->unpushed)
		next = recent->unpushed;
	if (next < recent->first || next > recent->next)
		next = recent->first;
	out_memory(&text);
	for (; next < recent->next && out_size(&text) < ANSWER_BYTES; next++) {
		const struct verdict_line *line = *place_of(recent, next);

		if (!line->size && !to_push)
			out_printf(&text, "%llu\n", (unsigned long long)line->number);
		else if (is_final(line) || !to_push)
			out_bytes(&text, line->text, line->size);
	}
	client_reply_with(client,
			  (const char *[]){ "ok", "run", CONTROL_NUMBER(daemon->watching.run),
					    "next", CONTROL_NUMBER(next), NULL },
			  &text);
	out_close(&text);
}

/* pushed RUN NEXT PUSHED DROPPED */
void recent_note_pushed(struct daemon *daemon, struct client *client)
{
	struct recent *recent = &daemon->watching.recent;
	const uint64_t next = number_at(client, 2);
	const uint64_t pushed = number_at(client, 3), dropped = number_at(client, 4);

	if (number_at(client, 1) == daemon->watching.run && next > recent->unpushed &&
	    next <= recent->next) {
		recent->unpushed = next;
		recent->pushed += pushed;
		recent->dropped += dropped;
		/* The oldest may have left the ring while the publisher had them. */
		recent->evicted -= MIN(recent->evicted - recent->evicted_before, pushed + dropped);
		recent->evicted_before = recent->evicted;
	}
	client_reply(client, (const char *[]){ "ok", NULL });
}
