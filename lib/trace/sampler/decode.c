// SPDX-License-Identifier: MIT
/* Reads the records of a perf ring: samples, and the changes that give their addresses meaning. */
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "internal.h"
#include "perf_records.h"

struct name_record {
	struct perf_event_header header;
	int32_t pid, tid;
	char name[];
};

struct code_record {
	struct perf_event_header header;
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
	char name[];
};

struct cgroup_record {
	struct perf_event_header header;
	uint64_t id;
	char path[];
};

struct stack_copy {
	uint64_t start, size;
	const char *bytes;
};

#if defined(__aarch64__)
uint64_t sampler_register_mask(void)
{
	return (1ULL << SAMPLED_REGISTERS) - 1;
}

/* x0 to x30, sp and pc. Returns the stack pointer. */
static uint64_t take_registers(struct sym_registers *out, const uint64_t *sampled)
{
	memcpy(out->value, sampled, sizeof(out->value));
	out->pc = sampled[32];
	return sampled[31];
}
#else
uint64_t sampler_register_mask(void)
{
	return 0xff01ff;
}

/* ax, bx, cx, dx, si, di, bp, sp, ip and r8 to r15. Returns the stack pointer. */
static uint64_t take_registers(struct sym_registers *out, const uint64_t *sampled)
{
	static const uint8_t dwarf64[] = {
		0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15
	};
	static const uint8_t dwarf32[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8 };

	for (size_t i = 0; i < (out->compat ? sizeof(dwarf32) : sizeof(dwarf64)); i++)
		out->value[out->compat ? dwarf32[i] : dwarf64[i]] =
			out->compat ? (uint32_t)sampled[i] : sampled[i];
	out->pc = sampled[8];
	return sampled[7];
}
#endif

static bool read_stack(void *context, uint64_t address, void *out, size_t size)
{
	const struct stack_copy *stack = context;
	uint64_t at = address - stack->start;

	if (at > stack->size || size > stack->size - at)
		return false;
	if (size == sizeof(uint64_t))
		memcpy(out, stack->bytes + at, sizeof(uint64_t));
	else
		memcpy(out, stack->bytes + at, size);
	return true;
}

/* The registers' ABI, the registers, the room for the stack, the stack, and how much of it is. */
static void add_user_stack(struct sample *sample, struct sym_space *space, const uint64_t *words,
			   struct sym_thread *thread)
{
	struct sym_place *places = sample->places + sample->depth;
	const uint64_t *room = words + 1 + SAMPLED_REGISTERS;
	struct stack_copy stack;
	size_t count;

	if (words[0] == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	sample->flags = SYM_STACK_CUT;
	thread->registers.compat = words[0] == PERF_SAMPLE_REGS_ABI_32;
	stack.start = take_registers(&thread->registers, words + 1);
	stack.bytes = (const char *)(room + 1);
	stack.size = *room ? room[1 + *room / sizeof(*room)] : 0;
	/* The kernel's own workers in a process have registers, but never a place in its code. */
	if (!thread->registers.pc)
		sample->flags = 0;
	if (!space || !thread->registers.pc)
		return;
	thread->read = read_stack;
	thread->context = &stack;
	count = sym_unwind(space, thread, places, SAMPLER_MAX_DEPTH - sample->depth,
			   &sample->flags);
	thread->context = NULL;
	if (places[0].image)
		sample->depth += count;
}

/* @words are a count, the kernel's addresses, and then a mark, the user's address and its callers. */
static uint64_t count_kernel_words(const uint64_t *words)
{
	uint64_t count = 0;

	while (count < words[0] && words[count + 1] != PERF_CONTEXT_USER)
		count++;
	return count;
}

static void add_stacks(struct sampler *sampler, struct sym_space *space,
		       const struct sample_record *record)
{
	struct sample *sample = &sampler->sample;
	const uint64_t *words = record->more, in_kernel = count_kernel_words(words);
	struct sym_thread thread = { .time = record->time };

	if (words[0] > in_kernel + 2) {
		thread.returns = words + 1 + in_kernel + 2;
		thread.return_count = words[0] - in_kernel - 2;
	}
	sampler_python_take(sampler, &sampler->rings[sample->cpu], record, &thread);
	for (uint64_t i = 1; i <= in_kernel && sample->depth < SAMPLER_MAX_DEPTH / 2; i++) {
		/* All but the first are return addresses, which lie just after their calls. */
		uint64_t address = words[i] - (sample->depth != 0);

		if (words[i] < PERF_CONTEXT_MAX && sampler->kernel)
			sample->places[sample->depth++] = sym_kernel_find(sampler->kernel, address);
	}
	add_user_stack(sample, space, words + 1 + words[0], &thread);
}

static bool starts_with_any(const char *name, const char *const prefixes[])
{
	while (name && *prefixes && strncmp(name, *prefixes, strlen(*prefixes)) != 0)
		prefixes++;
	return name && *prefixes;
}

static bool stack_has(const struct sampler *sampler, const struct sample_record *record,
		      const char *const prefixes[])
{
	const uint64_t count = sampler->scope.kernel_names ? count_kernel_words(record->more) : 0;

	for (uint64_t i = 1; i <= count; i++) {
		struct sym_frame frames[SYM_MAX_INLINED];

		if (record->more[i] >= PERF_CONTEXT_MAX)
			continue;
		sym_name(sym_kernel_find(sampler->kernel, record->more[i] - 1), SYM_FUNCTIONS,
			 frames);
		if (starts_with_any(frames[0].function, prefixes))
			return true;
	}
	return false;
}

/* Pid 0 is also that of every task outside our pid namespace. */
static bool is_of_idle_task(const struct sampler *sampler, const struct sample_record *record)
{
	static const char *const idle_loop[] = { "do_idle", "cpu_startup_entry", NULL };
	const unsigned int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (record->pid || mode != PERF_RECORD_MISC_KERNEL || sampler->attr.exclude_idle)
		return false;
	return sampler->first_pid_namespace || !sampler->scope.kernel_names ||
	       stack_has(sampler, record, idle_loop);
}

static bool is_in_interrupt(const struct sampler *sampler, const struct sample_record *record)
{
	static const char *const entries[] = { "handle_softirqs",
					       "__do_softirq",
					       "flush_smp_call_function_queue",
					       "asm_common_interrupt",
					       "asm_sysvec_",
					       "el1_interrupt",
					       NULL };

	return stack_has(sampler, record, entries);
}

static const char *name_without_process(const struct sample_record *record, bool idle)
{
	if (idle)
		return SAMPLER_INTERRUPTS;
	return record->pid ? "[exiting]" : "[outside]";
}

static uint64_t cgroup_of(const struct sampler *sampler, const struct sample_record *record)
{
	const uint64_t *end = (const void *)((const char *)record + record->header.size);

	return sampler->attr.sample_type & PERF_SAMPLE_CGROUP ? end[-1] : 0;
}

static bool decode_sample(struct sampler *sampler, unsigned int cpu,
			  const struct sample_record *record)
{
	unsigned int mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sampler_process *process = sampler_process(sampler, record->pid);
	struct sym_space *space = process ? process->space : NULL;
	struct sample *sample = &sampler->sample;
	struct sym_place leaf = { 0 };
	const bool idle = is_of_idle_task(sampler, record);

	sampler->rings[cpu].was_idle = idle && !is_in_interrupt(sampler, record);
	if (sampler->rings[cpu].was_idle ||
	    (sampler->options.skip_self && record->pid == sampler->self))
		return false;
	sample->interrupted_idle = idle;
	sample->cgroup = cgroup_of(sampler, record);
	sample->time = record->time;
	sample->cpu = cpu;
	sample->pid = process ? (uint32_t)record->pid : 0;
	sample->tid = process && record->tid > 0 ? (uint32_t)record->tid : sample->pid;
	sample->tag = process ? process->tag : 0;
	sample->process = process ? process->name : name_without_process(record, idle);
	sample->thread = sample->tid == sample->pid ? sample->process :
						      sampler_thread_name(sampler, record->tid);
	sample->flags = 0;
	sample->depth = 0;
	if (sampler->options.stack_bytes &&
	    (mode == PERF_RECORD_MISC_KERNEL || mode == PERF_RECORD_MISC_USER))
		add_stacks(sampler, space, record);
	/* An interpreter in a program of another name is first seen in a stack. */
	if (process)
		sampler_python_update(sampler, record->pid, process);
	if (sample->depth)
		return true;
	if (mode == PERF_RECORD_MISC_KERNEL && sampler->kernel)
		leaf = sym_kernel_find(sampler->kernel, record->ip);
	else if (mode == PERF_RECORD_MISC_USER && space)
		leaf = sym_space_find(space, record->ip);
	sample->places[sample->depth++] = leaf;
	sample->flags = sampler->options.stack_bytes ? SYM_STACK_CUT : 0;
	return true;
}

static void decode_mapping(struct sampler *sampler, const struct mapping_record *record)
{
	struct sampler_process *process = sampler_process(sampler, record->pid);
	struct sym_mapping mapping = {
		.start = record->start,
		.size = record->size,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.mapped_at = ((int64_t)sampler->read_to + sampler->wall_offset) / 1000000000,
		.path = record->path,
	};

	if (!process)
		return;
	sym_space_map(process->space, &mapping);
	sampler_python_update(sampler, record->pid, process);
}

static void decode_name(struct sampler *sampler, const struct name_record *record)
{
	struct sampler_process *process;

	if (record->pid != record->tid) {
		sampler_name_thread(sampler, record->tid, record->name);
		return;
	}
	process = sampler_process(sampler, record->pid);
	if (!process)
		return;
	snprintf(process->name, sizeof(process->name), "%s", record->name);
	if (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		sym_space_clear(process->space);
		sampler_python_forget(sampler, record->pid, process);
		process->kernel_thread = false;
	}
}

static void decode_task(struct sampler *sampler, const struct task_record *record)
{
	bool born = record->header.type == PERF_RECORD_FORK;
	struct sampler_process *process;

	if (!sampler->scope.machine && born)
		map_insert(&sampler->own.covered, (uint64_t)record->tid);
	else if (!sampler->scope.machine)
		map_remove(&sampler->own.covered, (uint64_t)record->tid);
	if (record->pid != record->tid) {
		if (born)
			sampler_fork_thread(sampler, record->parent_tid, record->tid);
		else
			sampler_end_thread(sampler, record->tid);
		return;
	}
	if (born)
		sampler_fork(sampler, record->parent_pid, record->pid);
	process = born ? NULL : map_get(&sampler->processes, (uint64_t)record->pid);
	if (process)
		process->suspect = true;
}

static void decode_code(struct sampler *sampler, const struct code_record *record)
{
	bool gone = record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	if (sampler->kernel)
		sym_kernel_code(sampler->kernel, record->start, record->size,
				gone ? NULL : record->name);
}

static void decode_cgroup(const struct sampler *sampler, const struct cgroup_record *record)
{
	sampler->options.on_cgroup(sampler->options.context, record->id, record->path);
}

bool sampler_decode(struct sampler *sampler, unsigned int cpu,
		    const struct perf_event_header *record)
{
	const struct sample_record *sample = (const void *)record;
	struct sampler_ring *ring = &sampler->rings[cpu];

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (!sampler_is_python_record(sampler, sample->more[0]))
			return decode_sample(sampler, cpu, sample);
		sampler_python_keep(ring, sample);
		break;
	case PERF_RECORD_MMAP2:
		decode_mapping(sampler, (const void *)record);
		break;
	case PERF_RECORD_COMM:
		decode_name(sampler, (const void *)record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(sampler, (const void *)record);
		break;
	case PERF_RECORD_KSYMBOL:
		decode_code(sampler, (const void *)record);
		break;
	case PERF_RECORD_CGROUP:
		decode_cgroup(sampler, (const void *)record);
		break;
	case PERF_RECORD_LOST:
		sampler->lost += ((const uint64_t *)record)[2];
		sampler_missed_records(sampler);
		break;
	case PERF_RECORD_THROTTLE:
		/* The kernel limits samples per tick, and an idle CPU has no ticks. */
		ring->throttled_at = ring->was_idle ? 0 : sampler->read_to;
		break;
	case PERF_RECORD_UNTHROTTLE:
		if (ring->throttled_at)
			sampler->lost += (sampler->read_to - ring->throttled_at) /
					 (NS_PER_S / sampler->options.hz);
		ring->throttled_at = 0;
		break;
	default:
		break;
	}
	return false;
}
