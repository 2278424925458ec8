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
