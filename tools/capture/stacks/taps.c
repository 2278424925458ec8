// SPDX-License-Identifier: MIT
/* Loads bpf/stacks, gives it its perf events on each CPU, and reads what both write. */
#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/stacks/internal.h"
#include "trace/producers/bpf/objects.h"
#include "trace/producers/bpf/programs.h"

/* The ring holds 120 of the largest copies at least, and 30 for each CPU. */
#define MIN_RING (4U << 20)
#define RING_PER_CPU (1U << 20)
#define MAX_RING (64U << 20)
/* For the mappings of 200 programs that start on one CPU between two readings. */
#define CHANGES_BYTES (256U << 10)
#define CPUS_PER_SCALE 8
#define CHECK_CPUS_EVERY (2 * NS_PER_S)
#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode */

struct cpu_tap {
	/* The doorbell, whose ring also gets the changes of processes. -1 while the CPU is offline. */
	int doorbell;
	int tick; /* or -1 */
	struct perf_event_mmap_page *page;
	uint64_t enabled; /* the doorbell's time, as of the latest check */
};

struct taps {
	struct taps_readers readers;
	struct stack_settings settings;
	bool ticks;
	struct bpf_object *object;
	struct bpf_link *on_switch, *on_doorbell, *list_waiting;
	struct ring_buffer *ring;
	size_t ring_size, drained;
	int wakeups;
	unsigned int nr_cpus;
	struct cpu_tap *cpus;
	uint64_t checked_at;
	uint64_t record[65536 / 8];
};

static struct bpf_map *map_named(const struct taps *taps, const char *name)
{
	return bpf_object__find_map_by_name(taps->object, name);
}

static struct bpf_program *program_named(const struct taps *taps, const char *name)
{
	return bpf_object__find_program_by_name(taps->object, name);
}

static int open_event(struct perf_event_attr *attr, unsigned int cpu)
{
	attr->size = sizeof(*attr);
	attr->type = PERF_TYPE_SOFTWARE;
	return (int)syscall(SYS_perf_event_open, attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_doorbell(struct taps *taps, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.wakeup_events = 1,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct cpu_tap *tap = &taps->cpus[cpu];
	void *memory;

	tap->doorbell = open_event(&attr, cpu);
	if (tap->doorbell < 0)
		return -errno;
	memory = mmap(NULL, getpagesize() + CHANGES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
		      tap->doorbell, 0);
	if (memory == MAP_FAILED)
		return -errno;
	tap->page = memory;
	return bpf_map_update_elem(bpf_map__fd(map_named(taps, "doorbells")), &cpu, &tap->doorbell,
				   BPF_ANY);
}

/* One thread unwinds the samples of all CPUs. The rates are primes, to stay out of step with timers. */
static unsigned int tick_rate(unsigned int cpus)
{
	if (cpus <= 8)
		return 97;
	return cpus <= 32 ? 47 : 19;
}

static int open_tick(struct taps *taps, unsigned int cpu)
{
	struct perf_event_attr attr = { .config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = NS_PER_S / tick_rate(taps->nr_cpus),
					.exclude_idle = 1 };
	struct cpu_tap *tap = &taps->cpus[cpu];

	tap->tick = open_event(&attr, cpu);
	if (tap->tick < 0 || ioctl(tap->tick, PERF_EVENT_IOC_SET_BPF,
				   bpf_program__fd(program_named(taps, "on_tick"))))
		return -errno;
	return 0;
}

static void close_cpu(struct cpu_tap *tap)
{
	if (tap->page)
		munmap(tap->page, getpagesize() + CHANGES_BYTES);
	if (tap->doorbell >= 0)
		close(tap->doorbell);
	if (tap->tick >= 0)
		close(tap->tick);
	*tap = (struct cpu_tap){ .doorbell = -1, .tick = -1 };
}

/* -ENODEV: it is offline. */
static int open_cpu(struct taps *taps, unsigned int cpu)
{
	int error = open_doorbell(taps, cpu);

	if (!error && taps->ticks)
		error = open_tick(taps, cpu);
	if (error)
		close_cpu(&taps->cpus[cpu]);
	return error;
}

/* An event stops for good when its CPU goes offline, and only its clock shows that. */
static void check_cpus(struct taps *taps)
{
	for (unsigned int cpu = 0; cpu < taps->nr_cpus; cpu++) {
		struct cpu_tap *tap = &taps->cpus[cpu];
		uint64_t count_and_time[2];

		if (tap->page && read(tap->doorbell, count_and_time, sizeof(count_and_time)) > 0 &&
		    count_and_time[1] != tap->enabled) {
			tap->enabled = count_and_time[1];
			continue;
		}
		close_cpu(tap);
		if (!open_cpu(taps, cpu))
			taps->readers.change(taps->readers.context, NULL);
	}
}

static int take_copy(void *context, void *data, size_t size)
{
	struct taps *taps = context;

	taps->readers.copy(taps->readers.context, data, size);
	/* A storm could keep one reading going for ever. The record in hand is consumed. */
	taps->drained += size;
	return taps->drained > taps->ring_size ? -EAGAIN : 0;
}

int taps_set_min_wait(struct taps *taps, uint64_t ns)
{
	const uint32_t zero = 0;

	taps->settings.min_wait = ns;
	return bpf_map_update_elem(bpf_map__fd(map_named(taps, ".data.settings")), &zero,
				   &taps->settings, BPF_ANY);
}

int taps_set_python(struct taps *taps, pid_t pid, const struct cpython_process *process)
{
	const int map = bpf_map__fd(map_named(taps, "python_processes"));

	return process ? bpf_map_update_elem(map, &pid, process, BPF_ANY) :
			 bpf_map_delete_elem(map, &pid);
}

static int load(struct taps *taps, uint64_t min_wait)
{
	/* A ring is readable whenever it holds anything. Only an edge means that it is filling. */
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	struct stat pids;
	int error, ring;

	taps->object = embedded_open(EMBEDDED_STACKS);
	if (!taps->object)
		return -errno;
	taps->ring_size = MIN_RING;
	while (taps->ring_size < MAX_RING && taps->ring_size / RING_PER_CPU < taps->nr_cpus)
		taps->ring_size *= 2;
	bpf_map__set_max_entries(map_named(taps, "stack_ring"), taps->ring_size);
	bpf_map__set_max_entries(map_named(taps, "doorbells"), taps->nr_cpus);
	bpf_program__set_autoload(program_named(taps, "on_tick"), taps->ticks);
	error = bpf_object__load(taps->object);
	if (error)
		return error;
	if (!stat("/proc/self/ns/pid", &pids) && pids.st_ino != FIRST_PID_NAMESPACE)
		taps->settings.pid_namespace = pids.st_ino;
	else
		taps->settings.own_key = getpid();
	taps->settings.cpu_scale = howmany(taps->nr_cpus, CPUS_PER_SCALE);
	ring = bpf_map__fd(map_named(taps, "stack_ring"));
	taps->ring = ring_buffer__new(ring, take_copy, taps, NULL);
	if (!taps->ring || epoll_ctl(taps->wakeups, EPOLL_CTL_ADD, ring, &edge))
		return -errno;
	return taps_set_min_wait(taps, min_wait);
}

static int attach(struct taps *taps)
{
	for (unsigned int cpu = 0; cpu < taps->nr_cpus; cpu++) {
		const int error = open_cpu(taps, cpu);

		if (error && error != -ENODEV)
			return error;
	}
	taps->checked_at = monotonic_ns();
	taps->list_waiting = bpf_program__attach_iter(program_named(taps, "list_waiting"), NULL);
	if (taps->list_waiting)
		taps->on_doorbell = bpf_program__attach(program_named(taps, "on_doorbell"));
	if (taps->on_doorbell)
		taps->on_switch = bpf_program__attach_trace(program_named(taps, "on_switch"));
	return taps->on_switch ? 0 : -errno;
}

int taps_open(struct taps **result, const struct stacks_options *options,
	      const struct taps_readers *readers)
{
	enum trace_obstacle obstacle;
	libbpf_print_fn_t before;
	struct taps *taps;
	int error;

	if (hook_programs_blocked(&obstacle))
		return obstacle == TRACE_NO_BTF ? -EOPNOTSUPP : -EPERM;
	taps = xcalloc(1, sizeof(*taps));
	taps->readers = *readers;
	taps->ticks = options->sample_runs;
	taps->nr_cpus = (unsigned int)sysconf(_SC_NPROCESSORS_CONF);
	taps->cpus = xcalloc(taps->nr_cpus, sizeof(*taps->cpus));
	for (unsigned int cpu = 0; cpu < taps->nr_cpus; cpu++)
		taps->cpus[cpu].doorbell = taps->cpus[cpu].tick = -1;
	taps->wakeups = epoll_create1(EPOLL_CLOEXEC);
	before = libbpf_set_print(embedded_log);
	error = taps->wakeups < 0 ? -errno : load(taps, options->min_wait);
	error = error ?: attach(taps);
	libbpf_set_print(before);
	if (error)
		taps_close(taps);
	else
		*result = taps;
	return error;
}

void taps_close(struct taps *taps)
{
	bpf_link__destroy(taps->on_switch);
	bpf_link__destroy(taps->on_doorbell);
	bpf_link__destroy(taps->list_waiting);
	for (unsigned int cpu = 0; cpu < taps->nr_cpus; cpu++)
		close_cpu(&taps->cpus[cpu]);
	ring_buffer__free(taps->ring);
	bpf_object__close(taps->object);
	if (taps->wakeups >= 0)
		close(taps->wakeups);
	free(taps->cpus);
	free(taps);
}

int taps_fd(const struct taps *taps)
{
	return taps->wakeups;
}

void taps_take_wakeup(const struct taps *taps)
{
	struct epoll_event wakeup;

	epoll_wait(taps->wakeups, &wakeup, 1, 0);
}

void taps_read_copies(struct taps *taps)
{
	taps->drained = 0;
	ring_buffer__consume(taps->ring);
	if (monotonic_ns() - taps->checked_at < CHECK_CPUS_EVERY)
		return;
	check_cpus(taps);
	taps->checked_at = monotonic_ns();
}

static void read_changes_of(struct taps *taps, struct perf_event_mmap_page *page)
{
	/* Pairs with the barrier before the kernel's store to data_head, in perf_output_put_handle(). */
	const uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
	const char *data = (const char *)page + getpagesize();
	const struct perf_event_header *record = (const void *)taps->record;
	uint64_t tail = page->data_tail;

	/* The kernel tells of a loss only once there is room again. */
	if (head - tail > CHANGES_BYTES - PATH_MAX - 256)
		taps->readers.change(taps->readers.context, NULL);
	for (; tail < head; tail += record->size) {
		const size_t at = tail % CHANGES_BYTES;
		const size_t size = ((const struct perf_event_header *)(data + at))->size;
		const size_t before_end = MIN(size, CHANGES_BYTES - at);

		memcpy(mempcpy(taps->record, data + at, before_end), data, size - before_end);
		if (record->type != PERF_RECORD_SAMPLE)
			taps->readers.change(taps->readers.context,
					     record->type == PERF_RECORD_LOST ? NULL : record);
	}
	/* Pairs with the kernel's load of data_tail, in __perf_output_begin(). */
	__atomic_store_n(&page->data_tail, tail, __ATOMIC_RELEASE);
}

void taps_read_changes(struct taps *taps)
{
	for (unsigned int cpu = 0; cpu < taps->nr_cpus; cpu++)
		if (taps->cpus[cpu].page)
			read_changes_of(taps, taps->cpus[cpu].page);
}

uint64_t taps_dropped(const struct taps *taps)
{
	struct stack_counts counts = { 0 };
	const uint32_t zero = 0;

	bpf_map_lookup_elem(bpf_map__fd(map_named(taps, ".data.counts")), &zero, &counts);
	return counts.over_limit + counts.failed;
}

struct stack_thread *taps_list_waiting(const struct taps *taps, size_t *count)
{
	const int list = bpf_iter_create(bpf_link__fd(taps->list_waiting));
	struct stack_thread *threads = NULL;
	size_t capacity = 0, bytes = 0;

	while (list >= 0) {
		ssize_t got;

		GROW(threads, capacity, bytes / sizeof(*threads) + 64);
		got = read(list, (char *)threads + bytes, capacity * sizeof(*threads) - bytes);
		if (got > 0)
			bytes += got;
		else if (!got || errno != EAGAIN)
			break;
	}
	if (list >= 0)
		close(list);
	*count = bytes / sizeof(*threads);
	return threads;
}
