// SPDX-License-Identifier: MIT
/* The handle: sets up the rings, the parser and the programs, and makes records of the results. */
#include "capture/operations/operations.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "capture/operations/parser.h"
#include "capture/operations/programs.h"
#include "capture/operations/tls.h"
#include "trace/clock.h"
#include "trace/loss.h"
#include "trace/producer.h"
#include "trace/producers/bpf/programs.h"
#include "util/cli.h"
#include "util/xtable.h"

#define USUAL_RING (4U << 20)
#define MIN_RING (64U << 10)
#define MAX_RING (128U << 20)
/* Unless a size is given, many CPUs share this much. */
#define USUAL_TOTAL (256U << 20)
/* The module's clock and BPF's differ a little, and a read's record must follow its ipc.recv. */
#define CLOCK_MARGIN 300
/* A text's name lasts so much longer at both ends: chunks are not quite in order, and span messages. */
#define TEXT_GRACE NS_PER_S
/* The parser ends its texts at 2 MiB. One that does not is broken. */
#define MAX_TEXTS (1U << 20)

struct operations {
	struct parser parser;
	struct chunk_programs programs;
	uint64_t skipped_of_unix, skipped_of_rest;
	struct parser_order order; /* the latest */
	/* While results are being taken. */
	struct trace *trace;
	int events[2]; /* by RESULT_REQUEST and RESULT_REPLY */
	uint32_t *texts; /* the keys of the names that have no end yet */
	size_t nr_texts, texts_capacity;
	/* With ends_apart, by key: the names that no delivered record has had yet. */
	bool withholds;
	struct map withheld, withheld_before;
	uint64_t before_ended;
};

#define FIELD(member, ...)                                                            \
	{                                                                             \
		.name = #member, .offset = offsetof(struct operation_record, member), \
		.size = sizeof(((struct operation_record *)0)->member), __VA_ARGS__   \
	}
#define NUMBER(member, ...) FIELD(member, .type = ETAP_TYPE_UNSIGNED, __VA_ARGS__)

static const struct trace_field fields[] = {
	NUMBER(text, .format = ETAP_FORMAT_NAME, .name_kind = OPERATION_NAME_TEXT,
	       .labels = "none"),
	NUMBER(number),
	NUMBER(flags, .format = ETAP_FORMAT_FLAGS,
	       .labels = "received,overlaps,stream,unsure,failed,goes_on,lost_track"),
	NUMBER(transport, .format = ETAP_FORMAT_ENUM, .labels = "tcp,unix,udp,tls"),
	NUMBER(conversation, .format = ETAP_FORMAT_HEX),
	NUMBER(view, .format = ETAP_FORMAT_ENUM, .labels = "both,client,server"),
	NUMBER(bytes),
	/* A reply has neither of these. */
	NUMBER(protocol, .format = ETAP_FORMAT_ENUM,
	       .labels = "http,grpc,postgresql,mysql,redis,memcached,dns"),
	FIELD(traceparent, .type = ETAP_TYPE_STRING),
};

static const struct trace_event events[] = {
	[RESULT_REQUEST] = { .name = OPERATION_REQUEST_EVENT,
			     .fixed_size = sizeof(struct operation_record),
			     .nfields = ARRAY_SIZE(fields),
			     .fields = fields,
			     .help = "a message asks for this operation" },
	[RESULT_REPLY] = { .name = OPERATION_REPLY_EVENT,
			   .fixed_size = sizeof(struct operation_record),
			   .nfields = ARRAY_SIZE(fields) - 2,
			   .fields = fields,
			   .help = "a reply has this status, or ends among others" },
};

static uint32_t ring_size(size_t asked, uint32_t cpus)
{
	uint32_t size = MAX_RING;

	if (!asked)
		asked = cpus > USUAL_TOTAL / USUAL_RING ? USUAL_TOTAL / cpus : USUAL_RING;
	while (size > asked && size > MIN_RING)
		size /= 2;
	return size;
}

static int start(struct operations *operations, const struct operations_options *options)
{
	LIBBPF_OPTS(bpf_map_create_opts, mappable, .map_flags = BPF_F_MMAPABLE);
	const int cpus = libbpf_num_possible_cpus();
	struct rings rings = { .count = cpus,
			       .has_rare = options->for_windows,
			       .size = ring_size(options->ring_bytes, cpus) };
	struct chunk_settings settings = { .ring_mask = rings.size - 8,
					   .rare_ring = options->for_windows ? cpus : 0,
					   .local_reads = options->ends_apart,
					   .whole_http2 = !options->for_windows };
	int map, error;

	if (cpus < 0)
		return cpus;
	if (getrandom(&rings.secret, sizeof(rings.secret), 0) < 0)
		return -errno;
	/* Positions are even, so zeroed memory then holds no mark. */
	settings.secret = rings.secret |= 1;
	map = bpf_map_create(BPF_MAP_TYPE_ARRAY, "etap_chunks", sizeof(uint32_t),
			     CHUNK_RING_BYTES(rings.size), cpus + rings.has_rare, &mappable);
	if (map < 0)
		return map;
	error = parser_start(&operations->parser, map, rings, options->ends_apart);
	error = error ?: chunk_programs_start(&operations->programs, map, &settings, options->tls);
	close(map);
	return error;
}

int operations_open(struct operations **result, const struct operations_options *options)
{
	struct operations *operations;
	enum trace_obstacle obstacle;
	int error;

	if (hook_programs_blocked(&obstacle))
		return obstacle == TRACE_NEEDS_ROOT ? -EPERM : -EOPNOTSUPP;
	operations = xcalloc(1, sizeof(*operations));
	operations->order.to = monotonic_ns();
	operations->withholds = options->ends_apart;
	error = start(operations, options);
	if (error)
		operations_close(operations);
	else
		*result = operations;
	return error;
}

void operations_close(struct operations *operations)
{
	if (!operations)
		return;
	chunk_programs_free(&operations->programs);
	parser_stop(&operations->parser);
	map_free_with(&operations->withheld, free);
	map_free_with(&operations->withheld_before, free);
	free(operations->texts);
	free(operations);
}

int operations_probe_tls(struct operations *operations, const char *library)
{
	return tls_probe(&operations->programs, library);
}

/* A name that finds no room is counted as lost. @until is 0 for no end. */
static void add_name(struct trace *trace, const struct parser_result *text, uint64_t until)
{
	trace_add_name(trace, &(struct trace_name){ .kind = OPERATION_NAME_TEXT,
						    .key = text->record.text,
						    .from = text->time - TEXT_GRACE,
						    .until = until,
						    .size = text->size,
						    .data = text + 1 });
}

static int add_text(struct operations *operations, const struct parser_result *text)
{
	const size_t size = sizeof(*text) + text->size;
	struct map_slot *slot;

	if (operations->nr_texts == MAX_TEXTS)
		return -EPIPE;
	GROW(operations->texts, operations->texts_capacity, operations->nr_texts + 1);
	operations->texts[operations->nr_texts++] = text->record.text;
	if (operations->withholds) {
		slot = xmap_insert(&operations->withheld, text->record.text);
		slot->pointer = memcpy(xrealloc(slot->pointer, size), text, size);
	} else {
		add_name(operations->trace, text, 0);
	}
	return 0;
}

void operations_name_text(struct operations *operations, const struct trace_record *record)
{
	const struct operation_record *operation = record->data;
	struct parser_result *text;
	uint64_t until = 0;

	if (record->id != operations->events[RESULT_REQUEST] &&
	    record->id != operations->events[RESULT_REPLY])
		return;
	text = map_take(&operations->withheld, operation->text);
	if (!text) {
		text = map_take(&operations->withheld_before, operation->text);
		until = operations->before_ended + TEXT_GRACE;
	}
	if (text)
		add_name(operations->trace, text, until);
	free(text);
}

static void end_texts(struct operations *operations, uint64_t time)
{
	for (size_t i = 0; i < operations->nr_texts; i++) {
		const struct trace_name *name = trace_name(operations->trace, OPERATION_NAME_TEXT,
							   operations->texts[i], time);
		struct trace_name ended = name ? *name : (struct trace_name){ 0 };

		ended.until = time + TEXT_GRACE;
		if (name)
			trace_add_name(operations->trace, &ended);
	}
	operations->nr_texts = 0;
	map_free_with(&operations->withheld_before, free);
	operations->withheld_before = operations->withheld;
	operations->withheld = (struct map){ 0 };
	operations->before_ended = time;
}

static int push(const struct operations *operations, struct parser_result *result)
{
	const uint64_t time =
		result->time + (result->record.flags & OPERATION_RECEIVED ? CLOCK_MARGIN : 0);
	struct operation_record *record = &result->record;

	record->traceparent = (struct etap_slice){ sizeof(*record), result->size };
	return trace_push(operations->trace, time, result->cpu, result->tid,
			  operations->events[result->type], record, sizeof(*record) + result->size);
}

static int take_result(void *context, struct parser_result *result)
{
	struct operations *operations = context;

	switch (result->type) {
	case RESULT_REQUEST:
	case RESULT_REPLY:
		return push(operations, result);
	case RESULT_TEXT:
		return add_text(operations, result);
	case RESULT_TEXTS_END:
		end_texts(operations, result->time);
		return 0;
	case RESULT_LOST:
		return trace_note_loss(operations->trace, LOSS_OPERATIONS, operations->order.from,
				       operations->order.to, result->record.number);
	default:
		return -EPIPE;
	}
}

static int define_events(struct operations *operations, struct trace *trace)
{
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		const struct trace_event *known = trace_event_named(trace, events[i].name);

		operations->events[i] = known && known->id >= ETAP_MAX_EVENTS ?
						known->id :
						trace_define(trace, &events[i]);
		if (operations->events[i] < 0)
			return operations->events[i];
	}
	operations->trace = trace;
	return 0;
}

static int drain(void *context, struct trace *trace)
{
	struct operations *operations = context;
	const uint64_t unix_before = operations->skipped_of_unix;
	const uint64_t before = unix_before + operations->skipped_of_rest;
	struct parser_order order = { PARSE_NEW, operations->order.to, monotonic_ns(), false };
	int error;

	if (!operations->parser.pid)
		return 0;
	chunk_programs_skipped(&operations->programs, &operations->skipped_of_unix,
			       &operations->skipped_of_rest);
	order.unix_chunks_missed = operations->skipped_of_unix != unix_before;
	error = trace_note_loss(trace, LOSS_OPERATIONS, order.from, order.to,
				operations->skipped_of_unix + operations->skipped_of_rest - before);
	operations->order = order;
	error = error ?: parser_ask(&operations->parser, order, take_result, operations);
	if (error != -EPIPE && error != -EINVAL)
		return error;
	parser_stop(&operations->parser);
	cli_warn("the process etap-parser has failed, so later requests have no operation");
	return 0;
}

int operations_follow(struct operations *operations, struct trace *trace)
{
	const struct trace_producer producer = { .context = operations, .fd = -1, .drain = drain };

	return define_events(operations, trace) ?: trace_add_producer(trace, &producer);
}

int operations_keep_up(struct operations *operations)
{
	return parser_nudge(&operations->parser);
}

uint64_t operations_cpu_ns(const struct operations *operations)
{
	struct timespec time;
	clockid_t clock;

	if (!operations->parser.pid || clock_getcpuclockid(operations->parser.pid, &clock) ||
	    clock_gettime(clock, &time))
		return 0;
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

int operations_add_window(struct operations *operations, struct trace *trace, uint64_t from,
			  uint64_t to)
{
	const uint64_t now = monotonic_ns();
	const struct parser_order order = { PARSE_WINDOW, from, to < now ? to : now, false };

	operations->order = order;
	operations->nr_texts = 0;
	return define_events(operations, trace) ?:
		       parser_ask(&operations->parser, order, take_result, operations);
}
