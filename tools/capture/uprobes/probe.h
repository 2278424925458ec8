/* SPDX-License-Identifier: MIT */
/* One uprobe or USDT probe, from its spec to its events. */
#ifndef ETAP_CAPTURE_UPROBES_PROBE_H
#define ETAP_CAPTURE_UPROBES_PROBE_H

#include <elfutils/libdwfl.h>

#include "bpf/uprobes.h"
#include "capture/uprobes/probes.h"

#define PROBE_MAX_PLACES 16

enum arg_type {
	ARG_NONE, /* not recorded, but it takes its register */
	ARG_SIGNED,
	ARG_UNSIGNED,
	ARG_HEX,
	ARG_BOOL,
	ARG_STRING,
	ARG_UNKNOWN, /* a number; and, as a guess, the text that it points to */
};

struct arg {
	enum arg_type type;
	unsigned int size; /* in bytes; 0 for the program's word */
	char name[ETAP_FIELD_NAME_SIZE - sizeof("_guess") + 1];
};

struct probe {
	bool usdt;
	char *path, *provider, *name;
	struct arg args[PROBE_MAX_ARGS], result;
	unsigned int nr_args;
	bool args_given, result_given;
	bool returns; /* its returns are recorded too */
	uint64_t offsets[PROBE_MAX_PLACES]; /* of a function, in the file */
	unsigned int nr_offsets;
	unsigned int popped; /* bytes that returning takes off the stack */
	struct probe_plan plans[2]; /* for the call and the return */
};

/* All but the last return an exit status. */
int probe_parse(struct probe *probe, const char *spec);
int probe_find_function(struct probe *probe, Dwfl_Module *module);
int probe_find_usdt(struct probe *probe, Elf *elf);
/* Takes the arguments and result that were not given from debug data. False if there is none. */
bool probe_read_signature(struct probe *probe, Dwfl_Module *module, uint64_t address);

static inline bool arg_has_text(const struct arg *arg)
{
	return arg->type == ARG_STRING || arg->type == ARG_UNKNOWN;
}

/* ---- events.c ---- */

struct probe_events;

/* Defines the probes' events. NULL, after a message, if that fails. */
struct probe_events *probe_events_new(const struct probes *probes, struct trace *trace);
/* Gives 0 or a negative errno. */
int probe_events_push(struct probe_events *events, const struct probe_hit *hit, size_t size);
/* Call it when hits were lost: a return may no longer belong to the latest call. */
void probe_events_forget(struct probe_events *events);
void probe_events_free(struct probe_events *events);

#endif
