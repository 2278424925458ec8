// SPDX-License-Identifier: MIT
/* Copies the blocks of the module's buffers, oldest first, into the merge's bounded window. */
#include <errno.h>
#include <stdlib.h>

#include "trace/producers/module/module.h"

#define WINDOW_PER_CPU (4UL * CHUNK_SIZE)

static void borrow(struct module_producer *module, unsigned int index)
{
	struct module_cpu *cpu = &module->cpus[index];

	cpu->loan.size = sizeof(cpu->loan);
	cpu->lent = etap_reader_borrow(module->reader, index, &cpu->loan) > 0;
	if (!cpu->lent && cpu->reached < module->flush.settled)
		cpu->reached = module->flush.settled;
}

int module_borrow_all(struct module_producer *module)
{
	struct trace *trace = module->trace;
	unsigned int count = etap_reader_cpus(module->reader);

	if (count > module->nr_cpus) {
		struct module_cpu *cpus = reallocarray(module->cpus, count, sizeof(*cpus));

		if (!cpus)
			return -ENOMEM;
		memset(cpus + module->nr_cpus, 0, (count - module->nr_cpus) * sizeof(*cpus));
		for (unsigned int i = module->nr_cpus; i < count; i++)
			cpus[i].reached = trace->meta.start;
		module->cpus = cpus;
		module->nr_cpus = count;
		trace->meta.cpus = count;
		if (module->live->window < count * WINDOW_PER_CPU)
			module->live->window = count * WINDOW_PER_CPU;
	}
	for (unsigned int i = 0; i < count; i++)
		borrow(module, i);
	return 0;
}

int module_survey(struct module_producer *module)
{
	struct trace *trace = module->trace;
	struct trace_meta *meta = &trace->meta;
	int error = module_borrow_all(module);

	if (module->live->flags & TRACE_LIVE_OLDEST) {
		meta->covered = 0;
		for (unsigned int i = 0; i < module->nr_cpus; i++) {
			const struct etap_loan *loan = &module->cpus[i].loan;

			if (module->cpus[i].lent && loan->opened < meta->start)
				meta->start = loan->opened;
			if (module->cpus[i].lent && loan->lost && loan->opened > meta->covered)
				meta->covered = loan->opened;
		}
		meta->covered = meta->covered ?: meta->start;
	}
	for (unsigned int i = 0; i < module->nr_cpus; i++)
		module->cpus[i].reached = meta->start;
	return error;
}

/* Puts a gap before the block that @cpu has on loan. */
static int push_gap(struct trace *trace, const struct module_cpu *cpu)
{
	const struct etap_loan *loan = &cpu->loan;
	const uint64_t from = cpu->reached < loan->opened ? cpu->reached : loan->opened;
	const bool before_all = !trace->latest && cpu->reached == trace->meta.start &&
				(trace->live->flags & TRACE_LIVE_OLDEST);
	int error;

	/* The oldest blocks may go between the survey and the first round. */
	if (before_all && loan->opened > trace->meta.covered)
		trace->meta.covered = loan->opened;
	error = trace_push_lost(trace, from, loan->opened, loan->cpu, loan->lost);
	return error ?: merge_end_pushes(&trace->live->merge);
}

static int copy_loan(struct module_producer *module, struct module_cpu *cpu)
{
	struct merge *merge = &module->live->merge;
	const struct etap_loan *loan = &cpu->loan;
	const struct etap_loan_state *state = etap_loan_state(loan);
	size_t size = state->end - state->at;
	struct chunk *chunk = merge_get_chunk(merge, size);
	int error = 0;

	if (!chunk)
		return -ENOMEM;
	if (size)
		merge_fill_chunk(chunk, (const char *)state->block + state->at, size);
	if (!etap_reader_return(module->reader, loan)) {
		module->copied += size;
		if (loan->lost)
			error = push_gap(module->trace, cpu);
		if (cpu->reached < loan->opened)
			cpu->reached = loan->opened;
		if (!error)
			error = merge_add_block(merge, chunk, size, loan->cpu, state->clock,
						&cpu->reached);
	}
	merge_put_chunk(merge, chunk);
	borrow(module, loan->cpu);
	return error;
}

/* The CPU that is furthest behind. */
static struct module_cpu *oldest_loan(const struct module_producer *module)
{
	struct module_cpu *oldest = NULL;

	for (struct module_cpu *cpu = module->cpus; cpu < module->cpus + module->nr_cpus; cpu++) {
		if (cpu->lent && (!oldest || cpu->reached < oldest->reached))
			oldest = cpu;
	}
	return oldest;
}

int module_copy_blocks(struct module_producer *module)
{
	const struct live_source *live = module->live;
	struct module_cpu *cpu = oldest_loan(module);
	int error;

	for (; cpu; cpu = oldest_loan(module)) {
		/* The window is full: deliver the oldest records to make room. */
		if (live->merge.bytes >= live->window && live->merge.runs.count)
			break;
		error = copy_loan(module, cpu);
		if (error)
			return error;
	}
	error = etap_reader_release(module->reader);
	return error ?: cpu != NULL;
}
