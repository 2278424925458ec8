// SPDX-License-Identifier: MIT
/*
 * libbpf loads an object whole or not at all, and the hooks share its maps. So all hooks go in at
 * once, less those whose place the kernel lacks. Only if that fails is each tried alone.
 */
#include "trace/producers/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/hooks/wire.h"
#include "trace/producers/bpf/objects.h"

#define MAX_PROGRAMS 64

enum program_state {
	PROGRAM_USABLE,
	PROGRAM_NO_PLACE,
	PROGRAM_REFUSED,
};

struct program {
	struct bpf_program *handle;
	struct bpf_link *link;
	enum program_state state;
};

struct hook_programs {
	struct bpf_object *object;
	size_t ring_size;
	unsigned int count;
	struct program all[MAX_PROGRAMS];
};

static bool has_capability(const struct __user_cap_data_struct *sets, unsigned int capability)
{
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool may_trace(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return false;
	return has_capability(sets, CAP_SYS_ADMIN) ||
	       (has_capability(sets, CAP_BPF) && has_capability(sets, CAP_PERFMON));
}

bool hook_programs_blocked(enum trace_obstacle *obstacle)
{
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		*obstacle = TRACE_NO_BTF;
	else if (!may_trace())
		*obstacle = TRACE_NEEDS_ROOT;
	else
		return false;
	return true;
}

static struct program *find_program(struct hook_programs *programs, const char *name)
{
	struct program *program = programs->all;

	while (strcmp(bpf_program__name(program->handle), name) != 0)
		program++;
	return program;
}

/* In place of the one before, which can be loaded only once. */
static int open_object(struct hook_programs *programs)
{
	struct bpf_program *handle;
	struct bpf_object *object;

	bpf_object__close(programs->object);
	object = embedded_open(EMBEDDED_HOOKS);
	programs->object = object;
	programs->count = 0;
	if (!object)
		return -errno;
	bpf_object__for_each_program(handle, object) {
		if (programs->count == MAX_PROGRAMS)
			return -E2BIG;
		if (!embedded_has_place(handle))
			programs->all[programs->count].state = PROGRAM_NO_PLACE;
		programs->all[programs->count++].handle = handle;
	}
	bpf_map__set_autocreate(bpf_object__find_map_by_name(object, HOOK_USES), false);
	return bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "hook_ring"),
					programs->ring_size);
}

/* Loads the usable programs from number @first up to @end. */
static int load_range(struct hook_programs *programs, unsigned int first, unsigned int end)
{
	for (unsigned int i = 0; i < programs->count; i++) {
		const struct program *program = &programs->all[i];

		bpf_program__set_autoload(
			program->handle, i >= first && i < end && program->state == PROGRAM_USABLE);
	}
	return bpf_object__load(programs->object);
}

static int reload_range(struct hook_programs *programs, unsigned int first, unsigned int end)
{
	const int error = open_object(programs);

	return error ?: load_range(programs, first, end);
}

static int load_those_that_pass(struct hook_programs *programs)
{
	const unsigned int count = programs->count;
	/* With no program at all it fails where BPF is forbidden, as in most containers. */
	const int error = reload_range(programs, 0, 0);

	if (error)
		return error;
	for (unsigned int i = 0; i < count; i++) {
		if (programs->all[i].state == PROGRAM_USABLE && reload_range(programs, i, i + 1))
			programs->all[i].state = PROGRAM_REFUSED;
	}
	return reload_range(programs, 0, count);
}

static int load(struct hook_programs *programs)
{
	int error = open_object(programs);

	if (!error && load_range(programs, 0, programs->count))
		error = load_those_that_pass(programs);
	return error;
}

struct hook_programs *hook_programs_load(size_t ring_size)
{
	struct hook_programs *programs = calloc(1, sizeof(*programs));
	libbpf_print_fn_t before;
	int error;

	if (!programs)
		return NULL;
	programs->ring_size = ring_size;
	before = libbpf_set_print(embedded_log);
	error = load(programs);
	libbpf_set_print(before);
	if (!error)
		return programs;
	hook_programs_free(programs);
	return NULL;
}

static void attach(struct program *program)
{
	libbpf_print_fn_t before;

	if (program->link || program->state != PROGRAM_USABLE)
		return;
	before = libbpf_set_print(embedded_log);
	program->link = bpf_program__attach_trace(program->handle);
	libbpf_set_print(before);
	if (!program->link)
		program->state = PROGRAM_REFUSED;
}

bool hook_programs_attach(struct hook_programs *programs, unsigned int event,
			  enum trace_obstacle *obstacle)
{
	struct bpf_map *section = bpf_object__find_map_by_name(programs->object, HOOK_USES);
	size_t size = 0;
	const struct hook_use *uses = bpf_map__initial_value(section, &size);
	bool has_program = false;

	*obstacle = TRACE_NO_HOOK;
	for (const struct hook_use *use = uses; use < uses + size / sizeof(*uses); use++) {
		struct program *program;

		if (use->event != event)
			continue;
		has_program = true;
		program = find_program(programs, use->program);
		attach(program);
		if (program->state == PROGRAM_REFUSED) {
			*obstacle = TRACE_REFUSED;
			return false;
		}
		if (program->state == PROGRAM_NO_PLACE && !use->optional)
			return false;
	}
	return has_program;
}

int hook_programs_ring(const struct hook_programs *programs)
{
	return bpf_object__find_map_fd_by_name(programs->object, "hook_ring");
}

int hook_programs_losses(const struct hook_programs *programs, struct hook_losses *losses)
{
	const int map = bpf_object__find_map_fd_by_name(programs->object, "hook_state");
	struct hook_state state = { 0 };
	const __u32 zero = 0;
	int error = bpf_map_lookup_elem(map, &zero, &state);

	*losses = (struct hook_losses){ .dropped = state.dropped };
	for (unsigned int i = 0; i < programs->count && !error; i++) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (!programs->all[i].link)
			continue;
		error = bpf_obj_get_info_by_fd(bpf_program__fd(programs->all[i].handle), &info,
					       &size);
		losses->skipped += info.recursion_misses;
	}
	return error;
}

void hook_programs_free(struct hook_programs *programs)
{
	struct bpf_link *links[MAX_PROGRAMS];

	if (!programs)
		return;
	for (unsigned int i = 0; i < programs->count; i++)
		links[i] = programs->all[i].link;
	embedded_detach(links, programs->count);
	bpf_object__close(programs->object);
	free(programs);
}
