// SPDX-License-Identifier: MIT
/*
 * Defines the events of probes, and writes their records. A record has no field for a value that
 * is unknown, so one name may stand for several events, each defined when it is first needed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "util/cli.h"
#include "util/xtable.h"
#include "capture/uprobes/hits.h"

#define MAX_FIELDS (2 * PROBE_MAX_ARGS + 1)
#define FIRST_PID_NAMESPACE 0xeffffffcU

/* What tells the events of the probes apart. */
struct shape {
	uint16_t probe, twin;
	uint16_t known; /* a bit for each argument that has a field; of a return, for its result */
	uint8_t is_return;
	uint8_t mark; /* enum mark */
};

/* A return may have one more field, which is always true. */
enum mark {
	MARK_NONE,
	MARK_TAIL_CALL,
	MARK_RESULT_IS_GUESS
};

struct probe_events {
	const struct probes *probes;
	struct trace *trace;
	struct map ids; /* a shape's bits -> the event's id */
	struct map suffixes; /* a shape's probe and twin -> N, where the name ends in #N; or 1 */
	bool first_namespace;
	uint64_t payload[MAX_FIELDS + PROBE_MAX_VALUES + (PROBE_TEXT_ROOM + PROBE_MAX_STRING) / 8];
};

struct layout {
	struct trace_field fields[MAX_FIELDS];
	char names[MAX_FIELDS][ETAP_FIELD_NAME_SIZE];
	unsigned int count;
};

/* Each field has a word of the payload. */
static void add_field(struct layout *layout, const char *name, const char *suffix, uint8_t type,
		      uint8_t format)
{
	const unsigned int n = layout->count++;

	snprintf(layout->names[n], sizeof(layout->names[n]), "%s%s", name, suffix);
	for (unsigned int i = 0; i < n; i++) {
		if (strcmp(layout->names[i], layout->names[n]) == 0)
			snprintf(layout->names[n], sizeof(layout->names[n]), "field%u", n);
	}
	layout->fields[n] =
		(struct trace_field){ layout->names[n],
				      8 * n,
				      type == ETAP_TYPE_STRING ? sizeof(struct etap_slice) : 8,
				      type,
				      format,
				      0,
				      NULL };
}

static void add_arg(struct layout *layout, const struct arg *arg, const char *fallback)
{
	static const uint8_t forms[][2] = {
		[ARG_SIGNED] = { ETAP_TYPE_SIGNED, ETAP_FORMAT_PLAIN },
		[ARG_UNSIGNED] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_PLAIN },
		[ARG_HEX] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_HEX },
		[ARG_BOOL] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_BOOL },
		[ARG_STRING] = { ETAP_TYPE_STRING, ETAP_FORMAT_PLAIN },
		[ARG_UNKNOWN] = { ETAP_TYPE_UNSIGNED, ETAP_FORMAT_HEX },
	};
	const char *name = arg->name[0] ? arg->name : fallback;

	if (arg->type != ARG_NONE)
		add_field(layout, name, "", forms[arg->type][0], forms[arg->type][1]);
	if (arg->type == ARG_UNKNOWN)
		add_field(layout, name, "_guess", ETAP_TYPE_STRING, ETAP_FORMAT_PLAIN);
}

static void write_name(char name[ETAP_EVENT_NAME_SIZE], const struct probe *probe, bool is_return,
		       unsigned int suffix)
{
	const char *subsystem = probe->usdt ? "usdt" : is_return ? "uretprobe" : "uprobe";
	const int length = snprintf(name, ETAP_EVENT_NAME_SIZE, "%s.%.30s%s%.*s", subsystem,
				    probe->provider ?: "", probe->provider ? ":" : "",
				    probe->usdt ? 80 : 110, probe->name);

	if (suffix > 1)
		snprintf(name + length, ETAP_EVENT_NAME_SIZE - length, "#%u", suffix);
}

/* Two files, or two sources of one file, may have functions of one name. */
static unsigned int suffix_of(struct probe_events *events, struct shape shape)
{
	struct map_slot *slot = xmap_insert(&events->suffixes, shape.probe << 16 | shape.twin);
	char name[ETAP_EVENT_NAME_SIZE];

	if (slot->value)
		return slot->value;
	do {
		write_name(name, &events->probes->all[shape.probe], false, ++slot->value);
	} while (trace_event_named(events->trace, name));
	return slot->value;
}

static int define(struct probe_events *events, struct shape shape)
{
	static const char *const marks[] = { NULL, "tail_call", "ret_is_guess" };
	const struct probe *probe = &events->probes->all[shape.probe];
	const struct signature *signature = &probe->copies[shape.twin].signature;
	char *help = xasprintf("%s in %s.", probe->name, probe->path), name[ETAP_EVENT_NAME_SIZE];
	struct layout layout = { .count = 0 };
	int id;

	for (unsigned int i = 0; !shape.is_return && i < signature->nr_args; i++) {
		snprintf(name, sizeof(name), "arg%u", i);
		if (shape.known >> i & 1)
			add_arg(&layout, &signature->args[i], name);
	}
	if (shape.is_return && shape.known)
		add_arg(&layout, &signature->result, "ret");
	if (shape.is_return)
		add_field(&layout, "ns", "", ETAP_TYPE_UNSIGNED, ETAP_FORMAT_NANOSECONDS);
	if (shape.mark)
		add_field(&layout, marks[shape.mark], "", ETAP_TYPE_UNSIGNED, ETAP_FORMAT_BOOL);
	write_name(name, probe, shape.is_return, suffix_of(events, shape));
	id = trace_define(events->trace, &(struct trace_event){ .name = name,
								.fixed_size = 8 * layout.count,
								.nfields = layout.count,
								.fields = layout.fields,
								.help = help });
	if (id < 0)
		cli_error("cannot define the event %s: %s", name, strerror(-id));
	free(help);
	return id;
}

static int id_of(struct probe_events *events, struct shape shape)
{
	uint64_t key;
	int id;

	memcpy(&key, &shape, sizeof(key));
	id = (int)map_value(&events->ids, key);
	if (!id && (id = define(events, shape)) > 0)
		xmap_insert(&events->ids, key)->value = id;
	return id;
}

static struct shape return_shape(const struct probe_events *events, const struct probe *probe,
				 const struct copy *copy, bool tail_call)
{
	struct shape shape = { .probe = probe - events->probes->all,
			       .twin = copy->twin,
			       .is_return = true };

	shape.known = !tail_call && copy->signature.result.type != ARG_NONE;
	if (tail_call)
		shape.mark = MARK_TAIL_CALL;
	else if (shape.known && copy->result_is_guess)
		shape.mark = MARK_RESULT_IS_GUESS;
	return shape;
}

/* So that a recording lists the probe even if it is never hit, and names follow the probes' order. */
static bool define_usual(struct probe_events *events, const struct probe *probe)
{
	for (size_t i = 0; i < probe->nr_sites && probe->sites[i].roles & SITE_CALL; i++) {
		const struct site *site = &probe->sites[i];
		const struct copy *copy = &probe->copies[site->copy];
		struct shape shape = { .probe = probe - events->probes->all, .twin = copy->twin };

		for (unsigned int arg = 0; arg < copy->signature.nr_args; arg++)
			shape.known |= !!site->plan.sources[PROBE_FIRST_ARG + arg].size << arg;
		if (id_of(events, shape) < 0 ||
		    (probe->returns && id_of(events, return_shape(events, probe, copy, false)) < 0))
			return false;
	}
	return true;
}

struct probe_events *probe_events_new(const struct probes *probes, struct trace *trace)
{
	struct probe_events *events = xcalloc(1, sizeof(*events));
	struct stat space;

	events->probes = probes;
	events->trace = trace;
	events->first_namespace =
		stat("/proc/self/ns/pid", &space) || space.st_ino == FIRST_PID_NAMESPACE;
	for (size_t i = 0; i < probes->count; i++) {
		if (!define_usual(events, &probes->all[i])) {
			probe_events_free(events);
			return NULL;
		}
	}
	return events;
}

/* Two characters or more, none of them a control code, in well-formed UTF-8. */
static bool looks_like_text(const unsigned char *text, size_t length)
{
	unsigned int owed = 0;

	for (size_t i = 0; i < length; i++) {
		const unsigned char c = text[i];
		const bool continues = (c & 0xc0) == 0x80;
		const bool is_never_utf8 = c == 0xc0 || c == 0xc1 || c > 0xf4;
		const bool is_control =
			c == 0x7f || (c < ' ' && c != '\t' && c != '\n' && c != '\r');

		if (continues != (owed > 0) || is_never_utf8 || is_control)
			return false;
		owed = owed ? owed - 1 : c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : c >= 0xc0;
	}
	return length >= 2 && (!owed || length == PROBE_MAX_STRING - 1);
}

static uint64_t resize(uint64_t value, unsigned int size, bool is_signed)
{
	const unsigned int unused = 64 - 8 * size;

	value <<= unused;
	return is_signed ? (uint64_t)((int64_t)value >> unused) : value >> unused;
}

/* The string that was read for a value; NULL if there is none. */
static const char *text_of(const struct hit *hit, unsigned int value)
{
	const char *text = (const char *)&hit->raw->values[hit->site->plan.count];
	const char *end = (const char *)hit->raw + hit->size;

	for (unsigned int i = 0; i < value && text < end; i++)
		if (hit->raw->has_text[i])
			text += strnlen(text, end - text) + 1;
	return hit->raw->has_text[value] && text < end && memchr(text, 0, end - text) ? text : NULL;
}

/* A payload as it is being filled: the fields' words, and the strings after them. */
struct filling {
	uint64_t *payload, *word;
	size_t size;
};

static void fill_text(struct filling *filling, const struct hit *hit, unsigned int value,
		      const struct arg *arg)
{
	const char *text = text_of(hit, value);
	struct etap_slice slice = { filling->size, text ? strlen(text) : 0 };

	if (arg->type == ARG_UNKNOWN && !looks_like_text((const void *)text, slice.length))
		slice.length = 0;
	memcpy((char *)filling->payload + filling->size, text ?: "", slice.length);
	filling->size += slice.length;
	/* A string that is not NULL and could not be read is marked as cut, too. */
	if (slice.length == PROBE_MAX_STRING - 1 ||
	    (arg->type == ARG_STRING && !text && hit->raw->values[value]))
		slice.length |= ETAP_SLICE_CUT;
	*filling->word = 0;
	memcpy(filling->word++, &slice, sizeof(slice));
}

static void fill_arg(struct filling *filling, const struct hit *hit, unsigned int value,
		     const struct arg *arg)
{
	uint64_t number = hit->raw->values[value];

	if (value >= PROBE_FIRST_ARG && hit->site->signed_args >> (value - PROBE_FIRST_ARG) & 1)
		number = resize(number, hit->site->plan.sources[value].size, true);
	if (arg->type != ARG_NONE && arg->type != ARG_STRING)
		*filling->word++ = resize(number, arg->size, arg->type == ARG_SIGNED);
	if (arg_has_text(arg))
		fill_text(filling, hit, value, arg);
}

static struct filling start_filling(struct probe_events *events, int id)
{
	return (struct filling){ events->payload, events->payload,
				 trace_event(events->trace, id)->fixed_size };
}

/* Without the module, nobody else names threads. */
static int name_thread(const struct probe_events *events, const struct probe_hit *hit)
{
	const struct trace_task *known = trace_task(events->trace, hit->tid, hit->time);
	struct etap_thread_name thread = { .serial = hit->tid, .process = hit->pid };

	if (!(known->flags & TRACE_TASK_UNKNOWN) && known->process == hit->pid &&
	    strncmp(known->comm, hit->comm, sizeof(hit->comm)) == 0)
		return 0;
	thread.pid = events->first_namespace ? hit->pid : hit->ns_pid;
	thread.tid = events->first_namespace ? hit->tid : hit->ns_tid;
	thread.flags = thread.pid ? 0 : ETAP_THREAD_OUTSIDE;
	memcpy(thread.comm, hit->comm, sizeof(thread.comm));
	return trace_add_name(events->trace, &(struct trace_name){ .key = hit->tid,
								   .from = hit->time,
								   .kind = ETAP_NAME_THREAD,
								   .size = sizeof(thread),
								   .data = &thread });
}

static int push(struct probe_events *events, const struct probe_hit *hit, int id, size_t size)
{
	const int error = trace_sees_threads(events->trace) ? 0 : name_thread(events, hit);

	return error ?:
		       trace_push(events->trace, hit->time, hit->cpu, hit->tid, id, events->payload,
				  size);
}

int probe_events_call(struct probe_events *events, const struct hit *hit)
{
	const struct copy *copy = &hit->probe->copies[hit->site->copy];
	struct shape shape = { .probe = hit->probe - events->probes->all, .twin = copy->twin };
	struct filling filling;
	int id;

	for (unsigned int i = 0; i < copy->signature.nr_args; i++)
		shape.known |= hit->raw->is_known[PROBE_FIRST_ARG + i] << i;
	id = id_of(events, shape);
	if (id < 0)
		return id;
	filling = start_filling(events, id);
	for (unsigned int i = 0; i < copy->signature.nr_args; i++)
		if (shape.known >> i & 1)
			fill_arg(&filling, hit, PROBE_FIRST_ARG + i, &copy->signature.args[i]);
	return push(events, hit->raw, id, filling.size);
}

int probe_events_return(struct probe_events *events, const struct hit *hit, unsigned int copy,
			uint64_t ns, bool tail_call)
{
	const struct copy *returning = &hit->probe->copies[copy];
	const struct shape shape = return_shape(events, hit->probe, returning, tail_call);
	const int id = id_of(events, shape);
	struct filling filling;

	if (id < 0)
		return id;
	filling = start_filling(events, id);
	if (shape.known)
		fill_arg(&filling, hit, PROBE_RESULT, &returning->signature.result);
	*filling.word++ = ns;
	if (shape.mark)
		*filling.word = true;
	return push(events, hit->raw, id, filling.size);
}

void probe_events_free(struct probe_events *events)
{
	if (!events)
		return;
	map_free(&events->ids);
	map_free(&events->suffixes);
	free(events);
}
