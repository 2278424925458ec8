// SPDX-License-Identifier: MIT
/* Records spans, and numbers them so that a lost record cannot make two others pair wrongly. */
#include <string.h>

#include <etap/events.h>

#include "site.h"

#define MAX_DEPTH 64

/* The thread's open spans. They live in its staging page, so a forked child starts with none. */
struct open_spans {
	uint32_t depth; /* goes on counting past MAX_DEPTH */
	uint32_t last_number;
	struct open_span {
		uint16_t event;
		uint8_t status; /* tells if the event was off since, and so its end may be missed */
		uint32_t number;
	} spans[MAX_DEPTH];
} __attribute__((may_alias));

_Static_assert(sizeof(struct open_spans) <= ETAP_STAGE_LIBRARY_SIZE, "open spans must fit");

ETAP_ALWAYS_INLINE bool is_current(const struct open_span *span)
{
	return __atomic_load_n(&etap_statuses[span->event], __ATOMIC_RELAXED) == span->status;
}

static void push(struct etap_stage *stage, uint16_t event, struct etap_ev_span *edge)
{
	struct open_spans *const open = (struct open_spans *)stage->library;

	while (open->depth && open->depth <= MAX_DEPTH &&
	       !is_current(&open->spans[open->depth - 1]))
		open->depth--;
	edge->depth = (uint16_t)open->depth;
	if (open->depth < MAX_DEPTH) {
		/* A thread has a new page after exec, whose numbers should be new as well. */
		if (!open->last_number)
			open->last_number = stage->id << 16;
		edge->span = ++open->last_number;
		open->spans[open->depth] = (struct open_span){
			event, __atomic_load_n(&etap_statuses[event], __ATOMIC_RELAXED), edge->span
		};
	}
	open->depth++;
}

/* Spans that were opened inside this one and never ended are given up. */
static void pop(struct etap_stage *stage, uint16_t event, struct etap_ev_span *edge)
{
	struct open_spans *const open = (struct open_spans *)stage->library;

	if (open->depth > MAX_DEPTH) {
		edge->depth = (uint16_t)--open->depth;
		return;
	}
	edge->depth = (uint16_t)open->depth;
	for (uint32_t depth = open->depth; depth--;) {
		if (open->spans[depth].event == event && is_current(&open->spans[depth])) {
			edge->depth = (uint16_t)depth;
			edge->span = open->spans[depth].number;
			open->depth = depth;
			return;
		}
	}
}

static __attribute__((noinline)) void record_edge(struct etap_site *site, uint8_t phase)
{
	const uint16_t event = etap_site_event(site);
	struct etap_ev_span edge = { .phase = phase };
	struct etap_stage *stage;
	struct etap_claim claim;
	bool staged;

	if (!event || site->kind != ETAP_SITE_SPAN)
		return;
	staged = etap_claim(&claim, event, 1);
	stage = staged ? claim.stage : etap_stage_get();
	if (stage && phase == ETAP_SPAN_BEGIN)
		push(stage, event, &edge);
	else if (stage)
		pop(stage, event, &edge);
	if (staged) {
		memcpy(claim.payload, &edge, sizeof(edge));
		etap_publish(&claim);
		return;
	}
	if (stage)
		etap_stage_leave(stage);
	etap_device_probe(event, (struct etap_ev_span[]){ edge }, sizeof(edge));
}

/* On true, the record's header is written, and the caller must publish it or leave the page. */
ETAP_ALWAYS_INLINE bool claim_edge(struct etap_claim *claim, const struct etap_site *site)
{
	return likely(site->kind == ETAP_SITE_SPAN) &&
	       likely(etap_claim_fast(claim, &site->bound[SITE_HEADER], &site->bound[SITE_SIZE]));
}

ETAP_ALWAYS_INLINE void publish_edge(const struct etap_claim *claim, uint8_t phase, uint32_t depth,
				     uint32_t number)
{
	etap_half *const halves = (etap_half *)claim->payload;

	_Static_assert(offsetof(struct etap_ev_span, depth) == 2, "it follows the phase");
	halves[0] = phase | depth << 16;
	halves[1] = number;
	etap_stamp_claim(claim);
	etap_publish(claim);
}

/* These two do by themselves what record_edge() would, while spans nest as they should. */
void etap_site_begin(struct etap_site *site)
{
	struct etap_claim claim;

	if (claim_edge(&claim, site)) {
		struct open_spans *const open = (struct open_spans *)claim.stage->library;
		const size_t depth = open->depth;

		if (likely(depth < MAX_DEPTH && open->last_number) &&
		    (!depth || likely(is_current(&open->spans[depth - 1])))) {
			open->spans[depth] =
				(struct open_span){ (uint16_t)site->bound[SITE_HEADER],
						    __atomic_load_n(site->status, __ATOMIC_RELAXED),
						    ++open->last_number };
			open->depth++;
			publish_edge(&claim, ETAP_SPAN_BEGIN, depth, open->last_number);
			return;
		}
		etap_stage_leave(claim.stage);
	}
	record_edge(site, ETAP_SPAN_BEGIN);
}

void etap_site_end(struct etap_site *site)
{
	struct etap_claim claim;

	if (claim_edge(&claim, site)) {
		struct open_spans *const open = (struct open_spans *)claim.stage->library;
		const uint32_t depth = open->depth - 1;

		if (likely(depth < MAX_DEPTH) &&
		    likely(open->spans[depth].event == (uint16_t)site->bound[SITE_HEADER]) &&
		    likely(open->spans[depth].status ==
			   __atomic_load_n(site->status, __ATOMIC_RELAXED))) {
			open->depth = depth;
			publish_edge(&claim, ETAP_SPAN_END, depth, open->spans[depth].number);
			return;
		}
		etap_stage_leave(claim.stage);
	}
	record_edge(site, ETAP_SPAN_END);
}
