// SPDX-License-Identifier: MIT
/*
 * libbpf loads an object once, and whole or not at all. So each load opens the object anew, with the
 * maps of the first and only the programs that are wanted. If that fails, fewer are tried.
 */
#include "trace/producers/bpf/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <etap/position.h>

#include "bpf/hooks/wire.h"
#include "trace/map.h"

/* Of an iterator's output, and of what a program of the kind "syscall" may be called with. */
#define SMALL_BUFFER 512

enum program_state {
	PROGRAM_UNWANTED,
	PROGRAM_EXPECTED,
	PROGRAM_LOADED,
	PROGRAM_ATTACHED,
	PROGRAM_NO_PLACE,
	PROGRAM_REFUSED,
};

struct program {
	struct bpf_program *handle; /* of the object that loaded it; until then, of the first */
	enum program_state state;
	bool may_be_skipped;
};

/* Of programs' numbers. */
struct range {
	size_t first, end;
};

struct use {
	struct program *program;
	unsigned int id;
	bool optional;
};

struct hook_programs {
	enum embedded_object which;
	struct bpf_object *first; /* has the maps */
	struct bpf_object **later;
	size_t nr_later, later_capacity;
	struct program *all; /* in the object's order */
	struct bpf_link **links; /* one for each, or NULL */
	size_t count;
	struct use *uses;
	size_t nr_uses;
	void (*between)(void *context);
	void *context;
};

#define for_each_use(use, programs, its_id)                       \
	for (const struct use *use = (programs)->uses;            \
	     use < (programs)->uses + (programs)->nr_uses; use++) \
		if (use->id == (its_id))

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

static struct program *find_program(const struct hook_programs *programs, const char *name)
{
	struct program *program = programs->all;

	while (strcmp(bpf_program__name(program->handle), name) != 0)
		program++;
	return program;
}

static int list_programs(struct hook_programs *programs)
{
	struct bpf_map *section = bpf_object__find_map_by_name(programs->first, HOOK_USES);
	size_t size = 0;
	const struct hook_use *uses = bpf_map__initial_value(section, &size);
	struct bpf_program *handle;

	/* Each program has at least one use. */
	programs->nr_uses = size / sizeof(*uses);
	programs->uses = calloc(programs->nr_uses, sizeof(*programs->uses));
	programs->all = calloc(programs->nr_uses, sizeof(*programs->all));
	programs->links = calloc(programs->nr_uses, sizeof(struct bpf_link *));
	if (!programs->uses || !programs->all || !programs->links)
		return -ENOMEM;
	bpf_object__for_each_program(handle, programs->first)
		programs->all[programs->count++] =
			(struct program){ .handle = handle,
					  .state = embedded_has_place(handle) ? PROGRAM_UNWANTED :
										PROGRAM_NO_PLACE };
	for (size_t i = 0; i < programs->nr_uses; i++)
		programs->uses[i] = (struct use){ find_program(programs, uses[i].program),
						  uses[i].event, uses[i].optional };
	for_each_use(use, programs, HOOK_SKIPS_ARE_HARMLESS) use->program->may_be_skipped = true;
	return 0;
}

struct hook_programs *hook_programs_open(enum embedded_object which)
{
	struct hook_programs *programs = calloc(1, sizeof(*programs));
	libbpf_print_fn_t before;
	int error;

	if (!programs)
		return NULL;
	programs->which = which;
	before = libbpf_set_print(embedded_log);
	programs->first = embedded_open(which);
	error = programs->first ? list_programs(programs) : -errno;
	libbpf_set_print(before);
	if (!error)
		return programs;
	hook_programs_free(programs);
	errno = -error;
	return NULL;
}

void hook_programs_free(struct hook_programs *programs)
{
	if (!programs)
		return;
	embedded_detach(programs->links, programs->count);
	for (size_t i = 0; i < programs->nr_later; i++)
		bpf_object__close(programs->later[i]);
	bpf_object__close(programs->first);
	free(programs->later);
	free(programs->links);
	free(programs->all);
	free(programs->uses);
	free(programs);
}

bool hook_programs_serve(const struct hook_programs *programs, unsigned int id)
{
	for_each_use(use, programs, id) return true;
	return false;
}

void hook_programs_expect(struct hook_programs *programs, unsigned int id)
{
	for_each_use(use, programs, id)
	{
		if (use->program->state == PROGRAM_UNWANTED)
			use->program->state = PROGRAM_EXPECTED;
	}
}

/* Loads @object with those programs of @range that are expected. */
static int load_object(struct hook_programs *programs, struct bpf_object *object,
		       struct range range)
{
	struct program *program = programs->all;
	struct bpf_program *handle;
	int error;

	bpf_map__set_autocreate(bpf_object__find_map_by_name(object, HOOK_USES), false);
	bpf_object__for_each_program(handle, object) {
		const size_t number = program - programs->all;
		const bool chosen = number >= range.first && number < range.end;

		bpf_program__set_autoload(handle, chosen && program->state == PROGRAM_EXPECTED);
		program++;
	}
	error = bpf_object__load(object);
	if (error)
		return error;
	program = programs->all;
	bpf_object__for_each_program(handle, object) {
		if (bpf_program__autoload(handle))
			*program =
				(struct program){ handle, PROGRAM_LOADED, program->may_be_skipped };
		program++;
	}
	return 0;
}

static int share_maps(const struct bpf_object *first, struct bpf_object *object)
{
	const struct bpf_map *made = NULL;
	struct bpf_map *map;
	int error = 0;

	bpf_object__for_each_map(map, object) {
		made = bpf_object__next_map(first, made);
		if (!error && bpf_map__autocreate(made))
			error = bpf_map__reuse_fd(map, bpf_map__fd(made));
	}
	return error;
}

static int load_later(struct hook_programs *programs, struct range range)
{
	struct bpf_object *object;
	int error;

	if (!array_reserve(&programs->later, &programs->later_capacity, programs->nr_later + 1,
			   sizeof(struct bpf_object *)))
		return -ENOMEM;
	object = embedded_open(programs->which);
	if (!object)
		return -errno;
	error = share_maps(programs->first, object) ?: load_object(programs, object, range);
	if (error)
		bpf_object__close(object);
	else
		programs->later[programs->nr_later++] = object;
	return error;
}

static size_t count_expected(const struct hook_programs *programs, struct range range)
{
	size_t count = 0;

	for (size_t i = range.first; i < range.end; i++)
		count += programs->all[i].state == PROGRAM_EXPECTED;
	return count;
}

/* Halves a range that fails until one program is left, and goes on after it. */
static void load_expected(struct hook_programs *programs)
{
	struct range range = { 0, programs->count };

	while (range.first < programs->count) {
		const size_t expected = count_expected(programs, range);
		const bool failed = expected && load_later(programs, range);

		while (failed && expected > 1 && count_expected(programs, range) > expected / 2)
			range.end--;
		if (failed && expected > 1)
			continue;
		for (size_t i = range.first; i < range.end; i++)
			if (programs->all[i].state == PROGRAM_EXPECTED)
				programs->all[i].state = PROGRAM_REFUSED;
		range = (struct range){ range.end, programs->count };
	}
}

static int load_first(struct hook_programs *programs, const struct hook_map_size *sizes,
		      struct range range)
{
	for (; sizes->name; sizes++)
		bpf_map__set_max_entries(hook_programs_map(programs, sizes->name), sizes->entries);
	return load_object(programs, programs->first, range);
}

/* An object whose load has failed is of no more use. */
static int load_maps_alone(struct hook_programs *programs, const struct hook_map_size *sizes)
{
	struct bpf_object *object = embedded_open(programs->which);
	struct program *program = programs->all;
	struct bpf_program *handle;

	if (!object)
		return -errno;
	bpf_object__close(programs->first);
	programs->first = object;
	bpf_object__for_each_program(handle, object)
		program++->handle = handle;
	return load_first(programs, sizes, (struct range){ 0, 0 });
}

int hook_programs_load(struct hook_programs *programs, const struct hook_map_size *sizes)
{
	const libbpf_print_fn_t before = libbpf_set_print(embedded_log);
	int error = load_first(programs, sizes, (struct range){ 0, programs->count });

	/* With no program at all it fails where BPF is forbidden, as in most containers. */
	if (error)
		error = load_maps_alone(programs, sizes);
	if (!error)
		load_expected(programs);
	libbpf_set_print(before);
	return error;
}

void hook_programs_on_iteration(struct hook_programs *programs, void (*between)(void *context),
				void *context)
{
	programs->between = between;
	programs->context = context;
}

static bool is_iterator(const struct program *program)
{
	return bpf_program__expected_attach_type(program->handle) == BPF_TRACE_ITER;
}

static int iterate(const struct hook_programs *programs, const struct program *program)
{
	const int fd = bpf_iter_create(bpf_link__fd(programs->links[program - programs->all]));
	char output[SMALL_BUFFER];
	ssize_t size = 1;
	int error;

	if (fd < 0)
		return fd;
	/* The kernel pauses after a million objects. */
	while (size > 0 || (size < 0 && errno == EAGAIN)) {
		if (programs->between)
			programs->between(programs->context);
		size = read(fd, output, sizeof(output));
	}
	error = size < 0 ? -errno : 0;
	close(fd);
	return error;
}

static int call(const struct program *program, void *argument, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = argument, .ctx_size_in = size);

	return bpf_prog_test_run_opts(bpf_program__fd(program->handle), &options);
}

static bool start(struct hook_programs *programs, const struct program *program)
{
	struct bpf_link **link = &programs->links[program - programs->all];

	if (bpf_program__type(program->handle) == BPF_PROG_TYPE_SYSCALL)
		return !call(program, (char[SMALL_BUFFER]){ 0 }, SMALL_BUFFER);
	if (!is_iterator(program))
		return (*link = bpf_program__attach_trace(program->handle));
	*link = bpf_program__attach_iter(program->handle, NULL);
	return *link && !iterate(programs, program);
}

static bool attach_all(struct hook_programs *programs, unsigned int id,
		       enum trace_obstacle *obstacle)
{
	*obstacle = TRACE_NO_HOOK;
	for_each_use(use, programs, id)
	{
		if (use->program->state == PROGRAM_NO_PLACE && !use->optional)
			return false;
	}
	hook_programs_expect(programs, id);
	for_each_use(use, programs, id)
	{
		struct program *program = use->program;

		if (program->state == PROGRAM_EXPECTED)
			load_expected(programs);
		if (program->state == PROGRAM_LOADED)
			program->state =
				start(programs, program) ? PROGRAM_ATTACHED : PROGRAM_REFUSED;
		if (program->state == PROGRAM_REFUSED) {
			*obstacle = TRACE_REFUSED;
			return false;
		}
	}
	return hook_programs_serve(programs, id);
}

bool hook_programs_attach(struct hook_programs *programs, unsigned int id,
			  enum trace_obstacle *obstacle)
{
	const libbpf_print_fn_t before = libbpf_set_print(embedded_log);
	const bool attached = attach_all(programs, id, obstacle);

	libbpf_set_print(before);
	return attached;
}

int hook_programs_iterate(struct hook_programs *programs, unsigned int id)
{
	int error = 0;

	for_each_use(use, programs, id)
	{
		if (!error && use->program->state == PROGRAM_ATTACHED && is_iterator(use->program))
			error = iterate(programs, use->program);
	}
	return error;
}

int hook_programs_call(const struct hook_programs *programs, const char *name, void *argument,
		       size_t size)
{
	const struct program *program = find_program(programs, name);

	return program->state == PROGRAM_ATTACHED ? call(program, argument, size) : -EOPNOTSUPP;
}

struct bpf_map *hook_programs_map(const struct hook_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->first, name);
}

static bool serves(const struct hook_programs *programs, const struct program *program,
		   unsigned int id)
{
	for_each_use(use, programs, id)
	{
		if (use->program == program)
			return true;
	}
	return false;
}

int hook_programs_skipped(const struct hook_programs *programs, struct hook_skips *skips)
{
	int error = 0;

	*skips = (struct hook_skips){ 0 };
	for (size_t i = 0; i < programs->count && !error; i++) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		if (!programs->links[i] || programs->all[i].may_be_skipped)
			continue;
		error = bpf_obj_get_info_by_fd(bpf_program__fd(programs->all[i].handle), &info,
					       &size);
		if (info.recursion_misses &&
		    serves(programs, &programs->all[i], ETAP_EV_POSITION_SEND))
			skips->of_positions += info.recursion_misses;
		else
			skips->of_others += info.recursion_misses;
	}
	return error;
}
