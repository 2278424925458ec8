// SPDX-License-Identifier: MIT
/* Loads the BPF program that takes Python frames with each sample, and tells it of interpreters. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"
#include "python_object.h"
#include "trace/producers/bpf/objects.h"

#define LACK "[no Python frames: "

__asm__(".pushsection .rodata\n"
	".balign 8\n"
	"python_object: .incbin \"" PYTHON_OBJECT "\"\n"
	"python_object_end:\n"
	".popsection");
extern __attribute__((visibility("hidden"))) const char python_object[], python_object_end[];

static int set_namespace(const struct sampler *sampler, struct bpf_object *object)
{
	struct bpf_map *constants = bpf_object__find_map_by_name(object, ".rodata");
	struct python_namespace own = { 0 };
	struct stat status;

	if (!sampler->first_pid_namespace && !stat("/proc/self/ns/pid", &status))
		own = (struct python_namespace){ status.st_dev, status.st_ino };
	return bpf_map__set_initial_value(constants, &own, sizeof(own));
}

static int load(const struct sampler *sampler, struct sampler_python *python)
{
	const libbpf_print_fn_t before = libbpf_set_print(embedded_log);
	struct bpf_object *object =
		bpf_object__open_mem(python_object, python_object_end - python_object, NULL);
	int error = object ? set_namespace(sampler, object) : -errno;

	error = error ?: bpf_object__load(object);
	libbpf_set_print(before);
	if (error) {
		bpf_object__close(object);
		return error;
	}
	python->object = object;
	python->program = bpf_program__fd(bpf_object__next_program(object, NULL));
	python->processes = bpf_object__find_map_fd_by_name(object, "python_processes");
	python->rings = bpf_object__find_map_fd_by_name(object, "python_rings");
	return 0;
}

void sampler_python_attach(struct sampler *sampler, unsigned int cpu)
{
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_period = 1,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	struct sampler_ring *ring = &sampler->rings[cpu];
	int fd;

	if (!sampler->python.object || ring->fd < 0)
		return;
	ring->python = calloc(1, sizeof(*ring->python));
	if (!ring->python)
		return;
	fd = ring->python->fd = sampler_event_open(&attr, -1, (int)cpu);
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
	    bpf_map_update_elem(sampler->python.rings, &cpu, &fd, BPF_ANY) ||
	    ioctl(ring->fd, PERF_EVENT_IOC_SET_BPF, sampler->python.program))
		sampler_python_detach(ring);
}

void sampler_python_detach(struct sampler_ring *ring)
{
	if (ring->python && ring->python->fd >= 0)
		close(ring->python->fd);
	free(ring->python);
	ring->python = NULL;
}

static void start(struct sampler *sampler)
{
	const int error = sampler->scope.machine ? load(sampler, &sampler->python) : -EPERM;

	if (error == -EPERM)
		sampler->python.lack = LACK "taking them needs root, and the right to call bpf()]";
	else if (error && access("/sys/kernel/btf/vmlinux", F_OK))
		sampler->python.lack = LACK "the kernel lacks CONFIG_DEBUG_INFO_BTF]";
	else if (error)
		sampler->python.lack =
			LACK "the kernel refused the BPF program; see ETAP_BPF_LOG=1]";
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++)
		sampler_python_attach(sampler, cpu);
}

void sampler_python_update(struct sampler *sampler, pid_t pid, struct sampler_process *process)
{
	struct sampler_python *python = &sampler->python;
	const struct cpython_process *found =
		sampler->options.stack_bytes ? sym_space_python(process->space) : NULL;

	if (!found)
		sampler_python_forget(sampler, pid, process);
	if (!found || found->runtime == process->python)
		return;
	if (!python->object && !python->lack)
		start(sampler);
	if (python->object && !bpf_map_update_elem(python->processes, &pid, found, BPF_ANY))
		process->python = found->runtime;
}

void sampler_python_forget(struct sampler *sampler, pid_t pid, struct sampler_process *process)
{
	if (process->python)
		bpf_map_delete_elem(sampler->python.processes, &pid);
	process->python = 0;
}

void sampler_python_close(struct sampler *sampler)
{
	bpf_object__close(sampler->python.object);
}

void sampler_python_keep(struct sampler_ring *ring, const struct sample_record *record)
{
	const struct cpython_stack *stack = (const void *)&record->more[1];

	if (!ring->python || stack->count > CPYTHON_MAX_FRAMES)
		return;
	memcpy(&ring->python->stack, stack, cpython_stack_size(stack));
	ring->python->tid = record->tid;
}

void sampler_python_take(struct sampler *sampler, struct sampler_ring *ring,
			 const struct sample_record *record, struct sym_thread *thread)
{
	const struct sampler_process *process = map_get(&sampler->processes, (uint64_t)record->pid);

	if (ring->python && ring->python->tid == record->tid)
		thread->python = &ring->python->stack;
	else if (sampler->python.lack)
		thread->python_lack = sampler->python.lack;
	else if (!ring->python)
		thread->python_lack = LACK "the BPF program could not be attached]";
	else if (process && !process->python && sym_space_python(process->space))
		thread->python_lack = LACK "there are too many Python processes]";
	else
		thread->python_lack = SAMPLER_PYTHON_IS_NEW;
	if (ring->python)
		ring->python->tid = 0;
}
