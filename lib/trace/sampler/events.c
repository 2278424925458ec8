// SPDX-License-Identifier: MIT
/* Chooses the widest perf event that this user may open, and maps a ring of it for each CPU. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

/* Rings grow until they take this much together, or until each has enough for 63 whole stacks. */
#define ALL_RINGS_BYTES (16 << 20)
#define AMPLE_RING_BYTES (2 << 20)
#define MIN_RING_BYTES (512 << 10) /* what any user may lock for each CPU */
#define MAX_RING_BYTES (8 << 20)
#define MIN_CYCLES_PER_SECOND 100000000 /* a hypervisor may offer a counter that hardly counts */

int sampler_event_open(const struct perf_event_attr *attr, pid_t tid, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/*
 * The kernel can adjust a period to meet a rate, but on a CPU that is mostly idle it then takes
 * bursts of samples that stand for next to nothing. With a fixed period each weighs the same.
 */
static uint64_t cycles_per_second(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
	};
	int fd = sampler_event_open(&attr, 0, -1);
	uint64_t cycles_and_ns[2] = { 0 };

	if (fd < 0)
		return 0;
	for (volatile unsigned int i = 0; i < 20000000;)
		i = i + 1;
	if (read(fd, cycles_and_ns, sizeof(cycles_and_ns)) < 0)
		cycles_and_ns[1] = 0;
	close(fd);
	return cycles_and_ns[1] ? cycles_and_ns[0] * NS_PER_S / cycles_and_ns[1] : 0;
}

uint64_t sampler_ring_bytes(uint64_t per_second, unsigned int cpus, uint64_t lockable)
{
	const uint64_t ample = (uint64_t)AMPLE_RING_BYTES * cpus;
	const uint64_t all = MIN(MAX(ample, ALL_RINGS_BYTES), lockable);
	uint64_t bytes = MIN_RING_BYTES;

	while (bytes < per_second && bytes < MAX_RING_BYTES && 2 * bytes * cpus <= all)
		bytes *= 2;
	return bytes;
}

static uint64_t ring_bytes(const struct sampler *sampler)
{
	struct rlimit locked;

	if (sampler->scope.machine || getrlimit(RLIMIT_MEMLOCK, &locked))
		locked.rlim_cur = RLIM_INFINITY;
	return sampler_ring_bytes(sampler->options.hz * (sampler->options.stack_bytes + 64ULL),
				  sampler->cpus, locked.rlim_cur);
}

static void describe(struct sampler *sampler, uint64_t cycles)
{
	const struct sampler_scope *scope = &sampler->scope;
	struct perf_event_attr *attr = &sampler->attr;

	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = cycles ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE,
		.config = cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = (cycles ? cycles : NS_PER_S) / sampler->options.hz,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CGROUP,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		/* A counter that takes turns with those of other profilers would miss samples. */
		.pinned = cycles != 0,
		.inherit = !scope->machine,
		.exclude_kernel = !scope->kernel,
		.exclude_idle = !cycles,
		/* Go's calls go on in other stacks than the one that is copied. */
		.exclude_callchain_user = !sampler->options.stack_bytes,
		.exclude_callchain_kernel = !scope->kernel,
		/* Not .build_id: some kernels then spoil the mapping records of other profilers. */
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.ksymbol = scope->machine,
		.cgroup = scope->machine && sampler->options.on_cgroup,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
	};
	if (!sampler->options.stack_bytes)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = sampler_register_mask();
	attr->sample_stack_user = sampler->options.stack_bytes & ~7U;
}

static int try_every_cpu(const struct sampler *sampler)
{
	struct perf_event_attr attr = sampler->attr;
	int error = -ENODEV;

	attr.disabled = !attr.pinned;
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++) {
		int fd = sampler_event_open(&attr, sampler->scope.machine ? -1 : 0, (int)cpu);
		uint64_t count_and_time[2];
		bool has_counter;

		if (fd == -ENODEV)
			continue;
		if (fd < 0)
			return fd == -EPERM ? -EACCES : fd;
		/* A pinned event that found no free counter reads as empty. */
		has_counter = read(fd, count_and_time, sizeof(count_and_time)) > 0;
		close(fd);
		if (!has_counter)
			return -EBUSY;
		error = 0;
	}
	return error;
}

static int try_event(struct sampler *sampler, struct sampler_scope scope, uint64_t cycles)
{
	int error;

	sampler->scope = scope;
	sampler->scope.cycles = cycles;
	describe(sampler, cycles);
	error = try_every_cpu(sampler);
	if (error != -EINVAL)
		return error;
	/* The kernel may lack CONFIG_CGROUP_PERF. */
	sampler->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
	return try_every_cpu(sampler);
}

int sampler_choose_event(struct sampler *sampler)
{
	static const struct sampler_scope widest_first[] = {
		{ .machine = true, .kernel = true },
		{ .kernel = true },
		{ .kernel = false },
	};
	uint64_t cycles = sampler->options.clock ? 0 : cycles_per_second();
	int error = -EACCES;

	/* Only for the whole machine: that a thread's events have lost their counter would not show. */
	if (cycles > MIN_CYCLES_PER_SECOND && !try_event(sampler, widest_first[0], cycles))
		return 0;
	for (size_t i = 0; error == -EACCES && i < 3; i++)
		error = try_event(sampler, widest_first[i], 0);
	return error;
}

static int map_ring(struct sampler *sampler, unsigned int cpu, uint64_t bytes)
{
	struct sampler_ring *ring = &sampler->rings[cpu];
	struct epoll_event wake = { .events = EPOLLIN | EPOLLET, .data.ptr = ring };
	struct perf_event_attr attr = sampler->attr;
	size_t page = (size_t)getpagesize();
	void *memory;
	int fd;

	/* The threads' own events write into the ring of one that does nothing. */
	if (!sampler->scope.machine)
		attr = (struct perf_event_attr){ .size = sizeof(attr),
						 .type = PERF_TYPE_SOFTWARE,
						 .config = PERF_COUNT_SW_DUMMY,
						 .exclude_kernel = 1,
						 .use_clockid = 1,
						 .clockid = CLOCK_MONOTONIC,
						 .watermark = 1 };
	attr.wakeup_watermark = (uint32_t)(bytes / 4);
	fd = sampler_event_open(&attr, sampler->scope.machine ? -1 : 0, (int)cpu);
	if (fd < 0)
		return fd;
	memory = mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		close(fd);
		return -ENOMEM;
	}
	/* A child would keep the event alive. */
	madvise(memory, page + bytes, MADV_DONTFORK);
	*ring = (struct sampler_ring){
		.fd = fd, .page = memory, .data = (char *)memory + page, .size = bytes
	};
	return epoll_ctl(sampler->watcher.poll, EPOLL_CTL_ADD, fd, &wake) ? -errno : 0;
}

int sampler_ring_open(struct sampler *sampler, unsigned int cpu)
{
	uint64_t bytes = ring_bytes(sampler);
	int error = map_ring(sampler, cpu, bytes);

	while (error == -ENOMEM && (bytes /= 2) >= 2UL * SAMPLER_MAX_STACK_BYTES)
		error = map_ring(sampler, cpu, bytes);
	if (!error)
		sampler_python_attach(sampler, cpu);
	return error;
}

void sampler_ring_close(struct sampler_ring *ring)
{
	if (ring->fd < 0)
		return;
	sampler_python_detach(ring);
	munmap(ring->page, (size_t)getpagesize() + ring->size);
	close(ring->fd);
	*ring = (struct sampler_ring){ .fd = -1 };
}

/* An event stops for good when its CPU goes offline, and only its clock shows that. */
static bool has_stopped(struct sampler *sampler, struct sampler_ring *ring)
{
	uint64_t count_and_time[2], before = ring->enabled;

	/* Other pinned events took its counter, at worst just after our last look. */
	if (read(ring->fd, count_and_time, sizeof(count_and_time)) <= 0) {
		sampler->lost += (sampler->round_time - sampler->chores_at) /
				 (NS_PER_S / sampler->options.hz);
		return true;
	}
	ring->enabled = count_and_time[1];
	return ring->enabled == before;
}

void sampler_check_cpus(struct sampler *sampler)
{
	for (unsigned int cpu = 0; sampler->scope.machine && cpu < sampler->cpus; cpu++) {
		struct sampler_ring *ring = &sampler->rings[cpu];
		const bool empty = sampler_ring_peek(sampler, ring) == UINT64_MAX;

		pthread_mutex_lock(&sampler->watcher.lock);
		if (ring->fd >= 0 && empty && !ring->first && has_stopped(sampler, ring))
			sampler_ring_close(ring);
		if (ring->fd < 0 && !sampler_ring_open(sampler, cpu))
			sampler_missed_records(sampler);
		pthread_mutex_unlock(&sampler->watcher.lock);
	}
}
