// SPDX-License-Identifier: MIT
/*
 * Pushes etapd's verdicts in batches. The daemon keeps the queue and the counts, so a batch that is
 * to be tried again is simply fetched again.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "export/otlp/spans.h"
#include "publish.h"
#include "trace/clock.h"
#include "util/cli.h"
#include "watch/client.h"

#define IDLE_PAUSE NS_PER_S
#define FIRST_BACKOFF NS_PER_S
#define LONGEST_BACKOFF (60 * NS_PER_S)
#define LONGEST_RETRY_AFTER 3600

struct pusher {
	const struct collector *collector;
	const char *daemon;
	struct overview about; /* the run that the verdicts are of */
	uint64_t backoff;
	char said[1024]; /* the latest trouble, which is not said again */
};

static void say_once(struct pusher *pusher, const char *what, const char *why)
{
	char text[sizeof(pusher->said)];

	snprintf(text, sizeof(text), "%s %s: %s", what, pusher->collector->name, why);
	if (strcmp(text, pusher->said) != 0)
		cli_warn("%s", text);
	memcpy(pusher->said, text, sizeof(text));
}

static struct otlp_span span_of(const struct verdict *verdict)
{
	const struct verdict_party *party =
		verdict->request.server.key ? &verdict->server : &verdict->client;

	return (struct otlp_span){ .request = &verdict->request,
				   .start = verdict->time,
				   .place = { party->container, party->container_id, party->pod,
					      party->pod_namespace, party->unit },
				   .traceparent = verdict->traceparent,
				   .took = verdict->took,
				   .usual = verdict->usual,
				   .alike = verdict->alike,
				   .is_interim = verdict->request.unfinished && !verdict->took };
}

static void send_batch(const struct pusher *pusher, const struct recent_verdicts *batch,
		       struct delivery *delivery)
{
	const struct overview *about = &pusher->about;
	struct otlp_spans spans;
	struct out body;

	out_memory(&body);
	otlp_spans_init(&spans, &body, pusher->collector->encoding,
			&(struct otlp_machine){ about->host, about->boot_id, about->kernel,
						ETAP_VERSION, about->started });
	otlp_spans_begin(&spans);
	for (size_t i = 0; i < batch->count; i++) {
		const struct otlp_span span = span_of(batch->verdicts[i]);

		otlp_spans_add(&spans, &span);
	}
	otlp_spans_end(&spans);
	deliver(pusher->collector, &body, delivery);
	otlp_spans_free(&spans);
	out_close(&body);
}

/* It doubles, and varies by a fifth, so that many machines do not come back at once. */
static uint64_t back_off(struct pusher *pusher, uint64_t retry_after)
{
	uint64_t pause;

	pusher->backoff = MIN(MAX(2 * pusher->backoff, FIRST_BACKOFF), LONGEST_BACKOFF);
	pause = pusher->backoff / 100 * (80 + arc4random_uniform(41));
	return MAX(pause, MIN(retry_after, LONGEST_RETRY_AFTER) * NS_PER_S);
}

/* Returns how long to wait. */
static uint64_t push_batch(struct pusher *pusher, const struct recent_verdicts *batch)
{
	struct delivery delivery;
	uint64_t dropped;

	send_batch(pusher, batch, &delivery);
	if (delivery.result == DELIVERY_RETRY) {
		say_once(pusher, "will try again to push to", delivery.trouble);
		return back_off(pusher, delivery.retry_after);
	}
	dropped = delivery.result == DELIVERY_REFUSED ? batch->count :
							MIN(delivery.rejected, batch->count);
	if (dropped || delivery.trouble[0])
		say_once(pusher, dropped ? "spans were refused by" : "a note from",
			 delivery.trouble[0] ? delivery.trouble : "it gave no reason");
	else
		pusher->said[0] = '\0';
	pusher->backoff = 0;
	return etapd_note_pushed(pusher->daemon, batch->after, batch->count - dropped,
				 dropped + batch->unreadable) ?
		       IDLE_PAUSE :
		       0;
}

static uint64_t push_next(struct pusher *pusher)
{
	struct recent_verdicts batch;
	const char *why_not =
		etapd_verdicts(pusher->daemon, (struct verdict_cursor){ 0 }, true, &batch);
	uint64_t pause = IDLE_PAUSE;

	if (!why_not && batch.after.run != pusher->about.started) {
		overview_free(&pusher->about);
		why_not = etapd_overview(pusher->daemon, &pusher->about);
	}
	if (why_not)
		say_once(pusher, "nothing to push to", why_not);
	else if (batch.count)
		pause = push_batch(pusher, &batch);
	else if (batch.unreadable)
		etapd_note_pushed(pusher->daemon, batch.after, 0, batch.unreadable);
	recent_verdicts_free(&batch);
	return pause;
}

void push_forever(const struct collector *collector, const char *daemon)
{
	struct pusher pusher = { .collector = collector, .daemon = daemon };

	for (;;) {
		const uint64_t pause = push_next(&pusher);

		nanosleep(
			&(struct timespec){ (time_t)(pause / NS_PER_S), (long)(pause % NS_PER_S) },
			NULL);
	}
}
