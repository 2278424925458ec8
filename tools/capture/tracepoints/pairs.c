// SPDX-License-Identifier: MIT
/*
 * Makes spans of tracepoints whose names differ by a word such as "begin" and "end". An end belongs
 * to a begin that agrees in the fields that both have, above all in the first.
 */
#include <stdlib.h>

#include "capture/tracepoints/internal.h"
#include "util/cli.h"
#include "util/out.h"
#include "util/xtable.h"

/* A span's slot is a 16-bit number. */
#define MAX_OPEN 65535
/* An end is compared with so many of the latest begins that have its first field. */
#define MAX_CANDIDATES 4096
/* The kernel's TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define CONTEXT_FLAGS 0x58

static const struct verbs {
	const char *begin, *end;
	bool is_call; /* it ends where it began */
} all_verbs[] = {
	{ "enter", "exit", true },	{ "entry", "exit", true },
	{ "enter", "leave", true },	{ "begin", "end", false },
	{ "start", "end", false },	{ "start", "done", false },
	{ "start", "finish", false },	{ "start", "stop", false },
	{ "start", "complete", false }, { "submit", "complete", false },
	{ "issue", "complete", false },
};

struct pair {
	const struct tracepoint *begin, *end;
	bool is_call;
	int event;
	/* The numbers that both have, as indexes of the begin's fields and of the end's. */
	uint8_t common[MAX_POINT_FIELDS][2];
	unsigned int nr_common;
};

struct open_span {
	struct open_span *older; /* of the same key */
	const struct pair *pair;
	uint64_t place;
	uint32_t tid, size;
	struct etap_ev_span edge; /* the payload starts here */
	uint64_t words[];
};

struct pairs {
	struct trace *trace;
	struct pair *all;
	size_t count;
	struct map open; /* by key_of() */
	uint16_t free_slots[MAX_OPEN];
	unsigned int nr_free, nr_slots;
	uint32_t numbers;
	uint64_t guessed;
	uint64_t payload[MAX_POINT_PAYLOAD / 8];
};

/* @name without the word @word, and where that stood; NULL if it has no such word. */
static char *without_word(const char *name, const char *word, size_t *place)
{
	const size_t length = strlen(word);

	for (const char *at = name; (at = strstr(at, word)); at++) {
		if ((at > name && at[-1] != '_') || (at[length] && at[length] != '_'))
			continue;
		*place = at - name;
		if (at == name)
			return xstrdup(at[length] ? at + length + 1 : "span");
		return xasprintf("%.*s%s", (int)*place - 1, name, at + length);
	}
	return NULL;
}

static struct tracepoint *find_end(struct tracepoints *points, const struct tracepoint *begin,
				   const struct verbs *verbs, size_t place)
{
	char *name = xasprintf("%.*s%s%s", (int)place, begin->name, verbs->end,
			       begin->name + place + strlen(verbs->begin));
	struct tracepoint *found = NULL;

	for (struct tracepoint *end = points->all; end < points->all + points->count; end++)
		if (end->is_open && !end->pair && !strcmp(end->system, begin->system) &&
		    !strcmp(end->name, name))
			found = end;
	free(name);
	return found;
}

static bool is_number(const struct trace_field *field)
{
	return field->type == ETAP_TYPE_UNSIGNED || field->type == ETAP_TYPE_SIGNED;
}

static void find_common_fields(struct pair *pair)
{
	for (unsigned int i = 0; i < pair->begin->nr_fields; i++) {
		for (unsigned int j = 0; j < pair->end->nr_fields; j++) {
			const struct trace_field *a = &pair->begin->fields[i];
			const struct trace_field *b = &pair->end->fields[j];

			if (!is_number(a) || !is_number(b) || strcmp(a->name, b->name) != 0)
				continue;
			pair->common[pair->nr_common][0] = i;
			pair->common[pair->nr_common++][1] = j;
			break;
		}
	}
}

static int define_span(struct trace *trace, const struct pair *pair, const char *name)
{
	struct trace_field fields[ETAP_MAX_FIELDS] = {
		{ "phase", offsetof(struct etap_ev_span, phase), 1, ETAP_TYPE_UNSIGNED,
		  ETAP_FORMAT_ENUM, 0, "begin,end" },
		{ "span", offsetof(struct etap_ev_span, span), 4, ETAP_TYPE_UNSIGNED, 0, 0, NULL },
		{ "guessed", offsetof(struct etap_ev_span, guessed), 1, ETAP_TYPE_UNSIGNED,
		  ETAP_FORMAT_BOOL, 0, NULL },
	};
	char *help = pair->begin->is_kprobe ?
			     xstrdup("A call of this function of the kernel.") :
			     xasprintf("From %s to %s.", pair->begin->title, pair->end->title);
	unsigned int count = pair->is_call ? 2 : 3;
	int id;

	for (unsigned int i = 0; i < pair->begin->nr_fields; i++) {
		fields[count] = pair->begin->fields[i];
		fields[count++].offset += sizeof(struct etap_ev_span);
	}
	id = tracepoint_define(
		trace, &(struct trace_event){ .name = name,
					      .kind = ETAP_KIND_SPAN,
					      .fixed_size = sizeof(struct etap_ev_span) +
							    8 * (size_t)pair->begin->nr_fields,
					      .nfields = count,
					      .fields = fields,
					      .help = help });
	free(help);
	return id;
}

static bool add_pair(struct pairs *pairs, struct tracepoint *begin, struct tracepoint *end,
		     bool is_call, const char *name)
{
	struct pair *pair = &pairs->all[pairs->count++];

	*pair = (struct pair){ .begin = begin, .end = end };
	if (!begin->is_kprobe)
		find_common_fields(pair);
	pair->is_call = is_call || !pair->nr_common;
	pair->event = define_span(pairs->trace, pair, name);
	begin->pair = end->pair = pair;
	return pair->event > 0;
}

static bool pair_by_name(struct pairs *pairs, struct tracepoints *points, struct tracepoint *begin)
{
	bool fine = true;

	for (size_t i = 0; i < ARRAY_SIZE(all_verbs) && !begin->pair; i++) {
		size_t place;
		char *stem = without_word(begin->name, all_verbs[i].begin, &place), *name;
		struct tracepoint *end =
			stem ? find_end(points, begin, &all_verbs[i], place) : NULL;

		if (end) {
			name = xasprintf("%.*s.%s", ETAP_SUBSYSTEM_NAME_SIZE - 1, begin->system,
					 stem);
			fine = add_pair(pairs, begin, end, all_verbs[i].is_call, name);
			free(name);
		}
		free(stem);
	}
	return fine;
}

struct pairs *pairs_new(struct tracepoints *points, struct trace *trace)
{
	struct pairs *pairs = xcalloc(1, sizeof(*pairs));
	bool fine = true;

	pairs->trace = trace;
	pairs->all = xcalloc(points->count / 2 + 1, sizeof(*pairs->all));
	for (struct tracepoint *point = points->all; fine && point < points->all + points->count;
	     point++) {
		if (point->is_kprobe && !point->is_return)
			fine = add_pair(pairs, point, point + 1, true, point->title);
		else if (point->is_open && !point->is_kprobe)
			fine = pair_by_name(pairs, points, point);
	}
	if (fine)
		return pairs;
	pairs_free(pairs);
	return NULL;
}

/* The thread, or an idle CPU; and whether in an interrupt. A call nests, whatever the context. */
static uint64_t place_of(const struct pair *pair, const struct hit *hit)
{
	const uint64_t thread = hit->raw->tid ?: (uint64_t)(hit->cpu + 1) << 32;

	return thread << 8 | (pair->is_call ? 0 : hit->raw->flags & CONTEXT_FLAGS);
}

/* Equal for a begin and its end, and seldom for others. */
static uint64_t key_of(const struct pair *pair, uint64_t place, const uint64_t *words, bool is_end)
{
	const uint64_t first = pair->nr_common ? words[pair->common[0][is_end]] : 0;
	const uint64_t spread = 0x9e3779b97f4a7c15ULL;

	return (first * spread + (pair->is_call ? place : 0)) * spread + pair->event;
}

static void free_chain(void *latest)
{
	for (struct open_span *span = latest, *older; span; span = older) {
		older = span->older;
		free(span);
	}
}

void pairs_forget(struct pairs *pairs)
{
	map_free_with(&pairs->open, free_chain);
	pairs->nr_free = pairs->nr_slots = 0;
}

static int push_edge(const struct pairs *pairs, const struct open_span *span, const struct hit *hit)
{
	return trace_push(pairs->trace, hit->time, hit->cpu, span->tid, span->pair->event,
			  &span->edge, span->size);
}

static int begin_span(struct pairs *pairs, const struct pair *pair, const struct hit *hit)
{
	const size_t size = tracepoint_fill(pair->begin, hit, (char *)pairs->payload,
					    sizeof(struct etap_ev_span));
	struct open_span *span = xmalloc(sizeof(*span) + size);
	struct map_slot *slot;

	if (!pairs->nr_free && pairs->nr_slots == MAX_OPEN)
		pairs_forget(pairs);
	pairs->numbers = pairs->numbers + 1 ?: 1;
	*span = (struct open_span){
		.pair = pair,
		.place = place_of(pair, hit),
		.tid = hit->raw->tid,
		.size = size,
		.edge = { .phase = ETAP_SPAN_BEGIN,
			  .depth = pairs->nr_free ? pairs->free_slots[--pairs->nr_free] :
						    pairs->nr_slots++,
			  .span = pairs->numbers },
	};
	memcpy(span->words, pairs->payload + 1, size - sizeof(span->edge));
	slot = xmap_insert(&pairs->open, key_of(pair, span->place, span->words, false));
	span->older = slot->pointer;
	slot->pointer = span;
	return push_edge(pairs, span, hit);
}

/* How well an end fits: 0 if not at all. One that comes where the span began beats any other. */
static unsigned int fit_of(const struct open_span *span, const struct pair *pair, uint64_t place,
			   const uint64_t *words)
{
	unsigned int equal = 0;

	if (span->pair != pair || (pair->is_call && span->place != place))
		return 0;
	while (equal < pair->nr_common &&
	       span->words[pair->common[equal][0]] == words[pair->common[equal][1]])
		equal++;
	if (pair->nr_common && !equal)
		return 0;
	if (pair->is_call)
		return 1;
	return equal + (span->place == place ? ETAP_MAX_FIELDS : 0);
}

static void drop_span(struct pairs *pairs, struct open_span **link)
{
	struct open_span *span = *link;

	*link = span->older;
	pairs->free_slots[pairs->nr_free++] = span->edge.depth;
	free(span);
}

/* Begins that an end cannot tell apart stay without an end, or they would spoil all later ones. */
static void drop_equals(struct pairs *pairs, struct open_span **link, const struct pair *pair,
			uint64_t place, const uint64_t *words)
{
	const unsigned int fit = fit_of(*link, pair, place, words);

	while (*link) {
		if (fit_of(*link, pair, place, words) == fit)
			drop_span(pairs, link);
		else
			link = &(*link)->older;
	}
}

static int end_span(struct pairs *pairs, const struct pair *pair, const struct hit *hit)
{
	const uint64_t place = place_of(pair, hit), *words = pairs->payload;
	struct open_span *latest, **link = &latest, **best = NULL;
	unsigned int best_fit = 0, equals = 0;
	int error = 0;
	uint64_t key;

	tracepoint_fill(pair->end, hit, (char *)pairs->payload, 0);
	key = key_of(pair, place, words, true);
	latest = map_take(&pairs->open, key);
	for (unsigned int i = 0; *link && i < MAX_CANDIDATES; link = &(*link)->older, i++) {
		const unsigned int fit = fit_of(*link, pair, place, words);

		if (fit > best_fit) {
			best = link;
			best_fit = fit;
			equals = 0;
		}
		equals += fit == best_fit;
	}
	if (best && (*best)->place != place && equals > 1) {
		drop_equals(pairs, best, pair, place, words);
	} else if (best) {
		(*best)->edge.phase = ETAP_SPAN_END;
		(*best)->edge.guessed = (*best)->place != place;
		pairs->guessed += (*best)->edge.guessed;
		error = push_edge(pairs, *best, hit);
		drop_span(pairs, best);
	}
	if (latest)
		xmap_insert(&pairs->open, key)->pointer = latest;
	return error;
}

int pairs_feed(struct pairs *pairs, const struct tracepoint *point, const struct hit *hit)
{
	if (!point->pair)
		return 0;
	return (point == point->pair->begin ? begin_span : end_span)(pairs, point->pair, hit);
}

void pairs_explain(const struct pairs *pairs)
{
	if (pairs->guessed)
		cli_note(
			"%s spans ended on another thread or in an interrupt; they are matched by their fields alone, and marked guessed",
			COUNT(pairs->guessed));
}

void pairs_free(struct pairs *pairs)
{
	if (!pairs)
		return;
	pairs_forget(pairs);
	free(pairs->all);
	free(pairs);
}
