// SPDX-License-Identifier: MIT
/* Records spans, and numbers them so that a lost record cannot make two others pair wrongly. */
#include <string.h>

#include <etap/events.h>

#include "payload.h"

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

/* What a record of a span is to hold: the fields of site, or if that is NULL none. */
struct content {
	uint16_t event;
	const struct etap_site *site;
	const struct etap_arg *args;
};

static void fill_edge(uint64_t *payload, const struct etap_ev_span *edge,
		      const struct content *content, const struct plan *plan)
{
	memcpy(payload, edge, sizeof(*edge));
	if (content->site)
		fill(payload, content->site, content->args, 1, plan);
}

static __attribute__((noinline)) void edge_by_ioctl(const struct etap_ev_span *edge,
						    const struct content *content,
						    const struct plan *plan)
{
	uint64_t payload[plan->words];

	fill_edge(payload, edge, content, plan);
	etap_device_probe(content->event, payload, plan->words * 8);
}

/* Unless nests_as is 0, the span opens or closes among the thread's own, under that event. */
static void record(struct etap_ev_span edge, uint16_t nests_as, const struct content *content)
{
	struct etap_stage *stage = NULL;
	struct etap_claim claim;
	struct plan plan;
	bool staged;

	plan.words = 1;
	if (content->site)
		make_plan(content->site, content->args, 1, &plan);
	staged = etap_claim(&claim, content->event, plan.words);
	if (nests_as)
		stage = staged ? claim.stage : etap_stage_get();
	if (stage && edge.phase == ETAP_SPAN_BEGIN)
		push(stage, nests_as, &edge);
	else if (stage)
		pop(stage, nests_as, &edge);
	if (staged) {
		fill_edge(claim.payload, &edge, content, &plan);
		etap_publish(&claim);
		return;
	}
	if (stage)
		etap_stage_leave(stage);
	edge_by_ioctl(&edge, content, &plan);
}

static __attribute__((noinline)) void record_edge(struct etap_site *site, uint8_t phase)
{
	const uint16_t event = etap_site_event(site);

	if (event && site->kind == ETAP_SITE_SPAN)
		record((struct etap_ev_span){ .phase = phase }, event,
		       &(struct content){ .event = event });
}

static struct content content_of(uint16_t event, const struct etap_site *site,
				 const struct etap_arg *args)
{
	if (args && site->nfields)
		return (struct content){ event, site, args };
	return (struct content){ .event = etap_bare_event(event) };
}

static void record_edge_with(struct etap_site *site, const struct etap_arg *args, uint8_t phase)
{
	const uint16_t event = site->kind == ETAP_SITE_SPAN_WITH ? etap_site_event(site) : 0;
	struct content content;

	if (!event)
		return;
	content = content_of(event, site, args);
	record((struct etap_ev_span){ .phase = phase }, etap_bare_event(event), &content);
}

void etap_site_begin_with(struct etap_site *site, const struct etap_arg *args)
{
	record_edge_with(site, args, ETAP_SPAN_BEGIN);
}

void etap_site_end_with(struct etap_site *site, const struct etap_arg *args)
{
	record_edge_with(site, args, ETAP_SPAN_END);
}

/* A handle holds the span's number, and above it the span's bare event. */
#define HANDLE_EVENT_SHIFT 32

/* A plug-in may have its own copy of the library, so each copy counts from a start of its own. */
static uint32_t next_handle_number(void)
{
	static uint32_t count;
	const uint32_t start = (uint32_t)((uintptr_t)&count >> 12) * 0x9e3779b1U;
	uint32_t number;

	do
		number = start + __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
	while (!number);
	return number;
}

static void record_handle(etap_handle_t handle, uint8_t phase, const struct content *content)
{
	record((struct etap_ev_span){ .phase = phase,
				      .depth = ETAP_SPAN_NO_DEPTH,
				      .span = (uint32_t)handle },
	       0, content);
}

/* The span's bare event if that is on. Else 0, also for what is no handle. */
static uint16_t event_of(etap_handle_t handle)
{
	const uint64_t event = handle >> HANDLE_EVENT_SHIFT;

	if (!event || event >= ETAP_MAX_EVENTS || etap_bare_event((uint16_t)event) != event)
		return 0;
	return __atomic_load_n(&etap_statuses[event], __ATOMIC_RELAXED) ? (uint16_t)event : 0;
}

etap_handle_t etap_handle_start(struct etap_site *site, const struct etap_arg *args)
{
	const uint16_t event = site->kind == ETAP_SITE_HANDLE ? etap_site_event(site) : 0;
	struct content content;
	etap_handle_t handle;

	if (!event)
		return 0;
	content = content_of(event, site, args);
	handle = (uint64_t)etap_bare_event(event) << HANDLE_EVENT_SHIFT | next_handle_number();
	record_handle(handle, ETAP_SPAN_BEGIN, &content);
	return handle;
}

static void record_bare_handle(etap_handle_t handle, uint8_t phase)
{
	const struct content content = { .event = event_of(handle) };

	if (content.event)
		record_handle(handle, phase, &content);
}

void etap_handle_resume(etap_handle_t handle)
{
	record_bare_handle(handle, ETAP_SPAN_RESUME);
}

void etap_handle_suspend(etap_handle_t handle)
{
	record_bare_handle(handle, ETAP_SPAN_SUSPEND);
}

/* A site that is refused, or of another name, costs the span only its last fields. */
void etap_handle_finish(etap_handle_t handle, struct etap_site *site, const struct etap_arg *args)
{
	const uint16_t bare = event_of(handle);
	const uint16_t event = bare && site && ETAP_SITE_ON(site) ? etap_site_event(site) : 0;
	struct content content = { .event = bare };

	if (event && etap_bare_event(event) == bare)
		content = content_of(event, site, args);
	if (bare)
		record_handle(handle, ETAP_SPAN_END, &content);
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
