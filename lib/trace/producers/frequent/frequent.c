// SPDX-License-Identifier: MIT
/* Loads the programs of bpf/frequent, maps their memory, and empties their ring of names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/producers/frequent/internal.h"

/* Each CPU gets room for about 3,000 names between two rounds. */
#define NAME_RING_PER_CPU (512U << 10)
#define MAX_NAME_RING (32U << 20)
#define WORD sizeof(uint64_t)

int frequent_map(const struct frequent *frequent, const char *name)
{
	const struct bpf_map *map = hook_programs_map(frequent->programs, name);

	return map ? bpf_map__fd(map) : -ENOENT;
}

void *frequent_map_memory(struct frequent *frequent, const char *name)
{
	struct mapping mapping = { .map = hook_programs_map(frequent->programs, name) };

	for (size_t i = 0; i < frequent->nr_mappings; i++)
		if (frequent->mappings[i].map == mapping.map)
			return frequent->mappings[i].start;
	if (!mapping.map || !ARRAY_RESERVE(frequent->mappings, frequent->mappings_capacity,
					   frequent->nr_mappings + 1))
		return NULL;
	mapping.size = (bpf_map__value_size(mapping.map) + WORD - 1) / WORD * WORD *
		       bpf_map__max_entries(mapping.map);
	mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE, MAP_SHARED,
			     bpf_map__fd(mapping.map), 0);
	if (mapping.start == MAP_FAILED)
		return NULL;
	frequent->mappings[frequent->nr_mappings++] = mapping;
	return mapping.start;
}

static int take_name(void *context, void *data, size_t size)
{
	struct frequent *frequent = context;

	name_feed_take(&frequent->name_feed, data);
	/* A storm could keep one round going for ever. The record in hand is consumed. */
	frequent->taken += size;
	return frequent->taken > frequent->name_ring_size ? -EAGAIN : 0;
}

static int take_wakeup(void *context, void *data, size_t size)
{
	(void)context;
	(void)data;
	(void)size;
	return 0;
}

int frequent_take_names(struct frequent *frequent)
{
	struct epoll_event wakeups[2];
	int result;

	epoll_wait(frequent->wakeups, wakeups, 2, 0);
	frequent->taken = 0;
	result = ring_buffer__consume(frequent->ring_buffers);
	return result < 0 && result != -EAGAIN ? result : 0;
}

static void between_objects(void *frequent)
{
	frequent_take_names(frequent);
}

static int watch_ring_buffers(struct frequent *frequent)
{
	/* A ring is readable whenever it holds anything. Only an edge means that a hook asked. */
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	const int names = frequent_map(frequent, "name_ring");
	const int wakeups = frequent_map(frequent, "ring_wakeups");

	frequent->ring_buffers = ring_buffer__new(wakeups, take_wakeup, NULL, NULL);
	if (!frequent->ring_buffers ||
	    ring_buffer__add(frequent->ring_buffers, names, take_name, frequent) ||
	    epoll_ctl(frequent->wakeups, EPOLL_CTL_ADD, names, &edge) ||
	    epoll_ctl(frequent->wakeups, EPOLL_CTL_ADD, wakeups, &edge))
		return -errno;
	hook_programs_on_iteration(frequent->programs, between_objects, frequent);
	return 0;
}

static int make_maps(struct frequent *frequent)
{
	struct lanes *lanes = &frequent->lanes;
	struct stat pid_namespace;
	void *states, *rows;
	int error;

	frequent->name_ring_size = NAME_RING_PER_CPU;
	while (frequent->name_ring_size < MAX_NAME_RING &&
	       frequent->name_ring_size / NAME_RING_PER_CPU < lanes->cpus)
		frequent->name_ring_size *= 2;
	error = hook_programs_load(
		frequent->programs,
		(struct hook_map_size[]){ { "ring_blocks", lanes->rows },
					  { "ring_cpus", lanes->cpus },
					  { "name_ring", frequent->name_ring_size },
					  {} });
	if (error)
		return error;
	frequent->shared = frequent_map_memory(frequent, FREQUENT_SHARED);
	states = frequent_map_memory(frequent, "ring_cpus");
	rows = frequent_map_memory(frequent, "ring_blocks");
	if (!frequent->shared || !states || !rows)
		return -ENOMEM;
	lanes_lay_out(lanes, states, rows);
	frequent->shared->page_size = getpagesize();
	frequent->shared->pid_namespace = stat("/proc/self/ns/pid", &pid_namespace) ?
						  FIRST_PID_NAMESPACE :
						  pid_namespace.st_ino;
	return 0;
}

static int start(struct frequent *frequent, uint64_t buffer_size)
{
	static const unsigned int parts[] = { PART_NAMES, PART_LIST_THREADS, PART_SYMBOLS };
	enum trace_obstacle obstacle;
	int error = lanes_plan(&frequent->lanes, buffer_size);

	if (error)
		return error;
	frequent->programs = hook_programs_open(EMBEDDED_FREQUENT);
	if (!frequent->programs)
		return -errno;
	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
		frequent_expect(frequent, parts[i]);
	error = make_maps(frequent) ?: watch_ring_buffers(frequent);
	for (size_t i = 0; i < sizeof(parts) / sizeof(*parts) && !error; i++)
		if (!frequent_turn_on(frequent, parts[i], &obstacle))
			error = -EOPNOTSUPP;
	return error;
}

int frequent_open(struct frequent **result, uint64_t buffer_size, struct names *names)
{
	enum trace_obstacle obstacle;
	struct frequent *frequent;
	int error;

	if (hook_programs_blocked(&obstacle))
		return obstacle == TRACE_NO_BTF ? -ENOSYS : -EPERM;
	frequent = calloc(1, sizeof(*frequent));
	if (!frequent)
		return -ENOMEM;
	frequent->name_feed.names = names;
	frequent->wakeups = epoll_create1(EPOLL_CLOEXEC);
	frequent->off_switch = memfd_create(FREQUENT_OFF_SWITCH, MFD_CLOEXEC);
	error = frequent->wakeups < 0 || frequent->off_switch < 0 ? -errno :
								    start(frequent, buffer_size);
	if (error)
		frequent_close(frequent);
	else
		*result = frequent;
	return error;
}

void frequent_close(struct frequent *frequent)
{
	if (!frequent)
		return;
	ring_buffer__free(frequent->ring_buffers);
	for (size_t i = 0; i < frequent->nr_mappings; i++)
		munmap(frequent->mappings[i].start, frequent->mappings[i].size);
	hook_programs_free(frequent->programs);
	name_feed_free(&frequent->name_feed);
	lanes_free(&frequent->lanes);
	close(frequent->wakeups);
	close(frequent->off_switch);
	free(frequent->mappings);
	free(frequent);
}

void frequent_expect(struct frequent *frequent, unsigned int id)
{
	hook_programs_expect(frequent->programs, id);
}

bool frequent_turn_on(struct frequent *frequent, unsigned int id, enum trace_obstacle *obstacle)
{
	frequent->shared->on[id] = hook_programs_attach(frequent->programs, id, obstacle);
	return frequent->shared->on[id];
}

int frequent_iterate(struct frequent *frequent, unsigned int id)
{
	return hook_programs_iterate(frequent->programs, id);
}

bool frequent_was_switched_off(const struct frequent *frequent)
{
	struct stat status;

	return !fstat(frequent->off_switch, &status) && status.st_size;
}

/* The kernel gives "function+0x1c/0x80 [module]". The size goes, and so does an offset of 0. */
bool frequent_symbol(struct frequent *frequent, uint64_t address, char *text, size_t size)
{
	struct symbol_question question = { .address = address };
	const char *whole = (const char *)question.text, *offset, *length;

	if (hook_programs_call(frequent->programs, "name_symbol", &question, sizeof(question)))
		return false;
	offset = strchr(whole, '+');
	length = offset ? strchr(offset, '/') : NULL;
	if (length)
		snprintf(text, size, "%.*s%s",
			 (int)((strncmp(offset, "+0x0/", 5) ? length : offset) - whole), whole,
			 strchrnul(length, ' '));
	return length;
}

struct frequent *trace_frequent(const struct trace *trace)
{
	return trace->live ? trace->live->frequent : NULL;
}
