// SPDX-License-Identifier: MIT
/* Pairing of spans, with begins and ends lost at random. */
#include "analysis/spans.h"

#include "unit.h"

#define SPANS 3000

static struct {
	uint64_t begin, end;
	unsigned int depth, lost, reports;
} truth[SPANS + 1];
static const struct trace_event event = { .kind = ETAP_KIND_SPAN };
static const struct trace_task task = { .serial = 1, .key = 1 };
static uint64_t now;
static uint32_t count;

static void closed(void *wrong, const struct span *span)
{
	typeof(*truth) *known = &truth[span->number];

	known->reports++;
	*(int *)wrong += span->flags != known->lost || span->depth != known->depth ||
			 (!(span->flags & SPAN_NO_BEGIN) && span->begin != known->begin) ||
			 (!(span->flags & SPAN_NO_END) && span->end != known->end);
}

static void emit(struct spans *spans, uint32_t number, uint8_t phase)
{
	struct etap_ev_span data = { .phase = phase, .depth = truth[number].depth, .span = number };

	*(phase == ETAP_SPAN_BEGIN ? &truth[number].begin : &truth[number].end) = ++now;
	if (unit_random() % 5 == 0)
		truth[number].lost |= phase == ETAP_SPAN_BEGIN ? SPAN_NO_BEGIN : SPAN_NO_END;
	else
		spans_feed(spans, &(struct trace_record){ .time = now,
							  .event = &event,
							  .task = &task,
							  .data = &data,
							  .size = sizeof(data) });
}

TEST(a_loss_harms_only_its_own_span)
{
	int wrong = 0;
	struct spans spans = { .closed = closed, .context = &wrong };
	uint32_t open[8], depth = 0;

	while (count < SPANS || depth) {
		if (count < SPANS && depth < 8 && (!depth || unit_random() % 2)) {
			truth[++count].depth = depth;
			emit(&spans, open[depth++] = count, ETAP_SPAN_BEGIN);
		} else {
			emit(&spans, open[--depth], ETAP_SPAN_END);
		}
	}
	spans_finish(&spans, now);
	for (uint32_t i = 1; i <= SPANS; i++)
		wrong += truth[i].reports != (truth[i].lost != (SPAN_NO_BEGIN | SPAN_NO_END));
	ck_assert_int_eq(wrong, 0);
}

#define THREADS 4

static const struct trace_event bare = { .kind = ETAP_KIND_SPAN, .name = "user.job" };
static const struct trace_event with_fields = { .kind = ETAP_KIND_SPAN, .name = "user.job" };
static struct {
	uint64_t begin, end, ran, ran_seen, resumed;
	unsigned int runner, reports;
} handles[2][SPANS + 1];
static bool slot_taken[2 * SPANS + 1];

static void handle_closed(void *wrong, const struct span *span)
{
	typeof(**handles) *known = &handles[span->task.process][span->number];

	known->reports++;
	slot_taken[span->slot] = false;
	*(int *)wrong += span->flags || span->begin != known->begin || span->end != known->end ||
			 known->ran != known->ran_seen;
}

static void handle_ran(void *wrong, const struct span *span, const struct span_run *run)
{
	typeof(**handles) *known = &handles[span->task.process][span->number];

	known->ran_seen += run->end - run->begin;
	*(int *)wrong += run->task.key != known->runner;
}

static const struct span *emit_handle(struct spans *spans, uint32_t process, uint32_t key,
				      uint32_t number, uint8_t phase)
{
	const struct trace_task thread = { .serial = key, .key = key, .process = process };
	const struct etap_ev_span data = { phase, 0, ETAP_SPAN_NO_DEPTH, number };

	return spans_feed(spans, &(struct trace_record){ .time = now,
							 .event = now % 2 ? &bare : &with_fields,
							 .task = &thread,
							 .data = &data,
							 .size = sizeof(data) });
}

/* Two processes use the same numbers. Any thread may take a span over, suspend it or finish it. */
TEST(handles_overlap_and_change_threads)
{
	int wrong = 0;
	struct spans spans = { .closed = handle_closed, .ran = handle_ran, .context = &wrong };
	unsigned int finished = 0;

	for (now = 1; now < 40 * SPANS; now++) {
		const uint32_t process = unit_random() % 2;
		const uint32_t key = 1 + process * THREADS + unit_random() % THREADS;
		const uint32_t number = 1 + (now / 40 + unit_random() % 30) % SPANS;
		typeof(**handles) *known = &handles[process][number];
		const uint8_t phase = known->begin ? 1 + unit_random() % 3 : ETAP_SPAN_BEGIN;
		const bool stops = phase != ETAP_SPAN_SUSPEND || key == known->runner;
		const struct span *span;

		if (known->end)
			continue;
		known->ran += known->resumed && stops ? now - known->resumed : 0;
		known->resumed = stops ? 0 : known->resumed;
		known->begin = known->begin ?: now;
		known->end = phase == ETAP_SPAN_END ? now : 0;
		finished += phase == ETAP_SPAN_END;
		span = emit_handle(&spans, process, key, number, phase);
		if (phase == ETAP_SPAN_BEGIN) {
			ck_assert(!slot_taken[span->slot]);
			slot_taken[span->slot] = true;
		} else if (phase == ETAP_SPAN_RESUME) {
			known->resumed = now;
			known->runner = key;
			ck_assert_ptr_eq(spans_find(&spans, key, NULL, NULL), span);
		}
		ck_assert_uint_eq(known->reports, phase == ETAP_SPAN_END);
	}
	ck_assert_int_eq(wrong, 0);
	ck_assert_uint_gt(finished, SPANS);
	spans_finish(&spans, now);
}
