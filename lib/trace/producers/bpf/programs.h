/* SPDX-License-Identifier: MIT */
/*
 * The programs of an object that is written with bpf/hooks/program.h. It loads those that are needed
 * and that this kernel can take, and attaches them by the id of the event that needs them.
 * Functions that return int give a negative errno on failure.
 */
#ifndef ETAP_TRACE_PRODUCERS_BPF_PROGRAMS_H
#define ETAP_TRACE_PRODUCERS_BPF_PROGRAMS_H

#include "trace/producers/bpf/objects.h"
#include "trace/record.h"

struct hook_programs;

struct hook_map_size {
	const char *name;
	uint32_t entries;
};

/* Whether loading is sure to fail, and why. It is quick, and loads nothing. */
bool hook_programs_blocked(enum trace_obstacle *obstacle);
/* Puts nothing into the kernel yet. NULL, with errno set, on failure. */
struct hook_programs *hook_programs_open(enum embedded_object which);
void hook_programs_free(struct hook_programs *programs);

/* Whether any program is for @id. */
bool hook_programs_serve(const struct hook_programs *programs, unsigned int id);
/* The next load also takes the programs of @id. Each load has a fixed cost. */
void hook_programs_expect(struct hook_programs *programs, unsigned int id);
/*
 * Makes the maps, and loads the programs that are expected. It fails only for want of the maps.
 * @sizes ends with a row that has no name.
 */
int hook_programs_load(struct hook_programs *programs, const struct hook_map_size *sizes);

/* The rest is for after that. Iterators call @between after every few hundred bytes that they write. */
void hook_programs_on_iteration(struct hook_programs *programs, void (*between)(void *context),
				void *context);
/* Loads and attaches all that @id needs. If it cannot, it returns false and says why. */
bool hook_programs_attach(struct hook_programs *programs, unsigned int id,
			  enum trace_obstacle *obstacle);
/* Runs the iterators of @id again. */
int hook_programs_iterate(struct hook_programs *programs, unsigned int id);
/* Calls a program of the kind "syscall" that is attached, which may change @argument. */
int hook_programs_call(const struct hook_programs *programs, const char *name, void *argument,
		       size_t size);
/* By its name, or by its section's. NULL if there is none. */
struct bpf_map *hook_programs_map(const struct hook_programs *programs, const char *name);

/* How many runs the kernel has skipped in all, as their program was running already on that CPU. */
struct hook_skips {
	uint64_t of_positions, of_others;
};

int hook_programs_skipped(const struct hook_programs *programs, struct hook_skips *skips);

#endif
