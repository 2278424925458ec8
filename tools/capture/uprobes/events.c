// SPDX-License-Identifier: MIT
/* Defines the events of probes, and turns hits into their records. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "util/cli.h"
#include "util/xtable.h"
#include "capture/uprobes/probe.h"

#define MAX_FIELDS (2 * PROBE_MAX_ARGS + 1)
/* Calls that never return, as after longjmp(), are forgotten when there are this many. */
#define MAX_OPEN_CALLS 1000000
#define FIRST_PID_NAMESPACE 0xeffffffcU

struct probe_events {
	const struct probes *probes;
	struct trace *trace;
	unsigned int ids[2 * PROBE_MAX];
	struct map calls; /* a hash of thread, probe and stack pointer -> the time of the call */
	bool first_namespace;
	uint64_t payload[MAX_FIELDS + (PROBE_TEXT_ROOM + PROBE_MAX_STRING) / 8];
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

static int define(struct trace *trace, const struct probe *probe, bool back)
{
	const char *subsystem = probe->usdt ? "usdt" : back ? "uretprobe" : "uprobe";
	char *help = xasprintf("%s in %s.", probe->name, probe->path), name[ETAP_EVENT_NAME_SIZE];
	struct layout layout = { .count = 0 };
	int length, id;

	for (unsigned int i = 0; !back && i < probe->nr_args; i++) {
		snprintf(name, sizeof(name), "arg%u", i);
		add_arg(&layout, &probe->args[i], name);
	}
	if (back) {
		add_arg(&layout, &probe->result, "ret");
		add_field(&layout, "ns", "", ETAP_TYPE_UNSIGNED, ETAP_FORMAT_NANOSECONDS);
	}
	length = snprintf(name, sizeof(name), "%s.%.30s%s%.*s", subsystem, probe->provider ?: "",
			  probe->provider ? ":" : "", probe->usdt ? 80 : 110, probe->name);
	/* Two files may have functions of one name. */
	for (unsigned int twin = 2; trace_event_named(trace, name); twin++)
		snprintf(name + length, sizeof(name) - length, "#%u", twin);
	id = trace_define(trace, &(struct trace_event){ .name = name,
							.fixed_size = 8 * layout.count,
							.nfields = layout.count,
							.fields = layout.fields,
							.help = help });
	if (id < 0)
		cli_error("cannot define the event %s: %s", name, strerror(-id));
	free(help);
	return id;
}

struct probe_events *probe_events_new(const struct probes *probes, struct trace *trace)
{
	struct probe_events *events = xcalloc(1, sizeof(*events));
	struct stat space;

	events->probes = probes;
	events->trace = trace;
	events->first_namespace =
		stat("/proc/self/ns/pid", &space) || space.st_ino == FIRST_PID_NAMESPACE;
	for (size_t i = 0; i < 2 * probes->count; i++) {
		const struct probe *probe = &probes->all[i / 2];
		const int id = i % 2 && !probe->returns ? 0 : define(trace, probe, i % 2);

		if (id < 0) {
			free(events);
			return NULL;
		}
		events->ids[i] = id;
	}
	return events;
}

/* Two characters or more, none of them a control code, in well-formed UTF-8. */
static bool looks_like_text(const unsigned char *text, size_t length)
{
	unsigned int owed = 0;

	for (size_t i = 0; i < length; i++) {
		const unsigned char c = text[i];

		if (!!owed != ((c & 0xc0) == 0x80) || c == 0x7f || c == 0xc0 || c == 0xc1 ||
		    c > 0xf4 || (c < ' ' && c != '\t' && c != '\n' && c != '\r'))
			return false;
		owed = owed ? owed - 1 : c >= 0xf0 ? 3 : c >= 0xe0 ? 2 : c >= 0xc0;
	}
	return length >= 2 && (!owed || length == PROBE_MAX_STRING - 1);
}

static uint64_t narrow(const struct arg *arg, uint64_t value)
{
	const unsigned int unused = 64 - 8 * arg->size;

	value <<= unused;
	return arg->type == ARG_SIGNED ? (uint64_t)((int64_t)value >> unused) : value >> unused;
}

/* Returns the payload's size, and in *@next the first word that no argument took. */
static size_t fill(struct probe_events *events, const struct probe_hit *hit, size_t room,
		   const struct arg *args, unsigned int count, uint64_t **next)
{
	size_t size = trace_event(events->trace, events->ids[hit->plan])->fixed_size;
	uint64_t *word = events->payload;
	const char *text = hit->text;

	for (unsigned int i = 0; i < count; i++) {
		const size_t taken = hit->lengths[i] <= room ? hit->lengths[i] : 0;
		struct etap_slice slice = { size, taken - !!taken };

		if (args[i].type != ARG_NONE && args[i].type != ARG_STRING)
			*word++ = narrow(&args[i], hit->values[i]);
		if (!arg_has_text(&args[i]))
			continue;
		if (args[i].type == ARG_UNKNOWN &&
		    !looks_like_text((const void *)text, slice.length))
			slice.length = 0;
		memcpy((char *)events->payload + size, text, slice.length);
		size += slice.length;
		/* A string that is not NULL and could not be read is marked as cut, too. */
		if (slice.length == PROBE_MAX_STRING - 1 ||
		    (args[i].type == ARG_STRING && !taken && hit->values[i]))
			slice.length |= ETAP_SLICE_CUT;
		*word = 0;
		memcpy(word++, &slice, sizeof(slice));
		text += taken;
		room -= taken;
	}
	*next = word;
	return size;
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

int probe_events_push(struct probe_events *events, const struct probe_hit *hit, size_t size)
{
	const struct probe *probe = &events->probes->all[hit->plan / 2];
	const bool back = hit->plan % 2;
	const uint64_t call[] = { hit->tid, hit->plan / 2, hit->sp - (back ? probe->popped : 0) };
	const uint64_t key = intern_hash(call, sizeof(call));
	uint64_t *next;
	int error;

	size = fill(events, hit, size - sizeof(*hit), back ? &probe->result : probe->args,
		    back ? 1 : probe->nr_args, &next);
	if (back) {
		*next = hit->time - (map_value(&events->calls, key) ?: hit->time);
		map_remove(&events->calls, key);
	} else if (probe->returns) {
		if (events->calls.count == MAX_OPEN_CALLS)
			probe_events_forget(events);
		xmap_insert(&events->calls, key)->value = hit->time;
	}
	error = trace_control(events->trace) ? 0 : name_thread(events, hit);
	return error ?:
		       trace_push(events->trace, hit->time, hit->cpu, hit->tid,
				  events->ids[hit->plan], events->payload, size);
}

void probe_events_forget(struct probe_events *events)
{
	map_free(&events->calls);
}

void probe_events_free(struct probe_events *events)
{
	if (events)
		map_free(&events->calls);
	free(events);
}
