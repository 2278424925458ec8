// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * mem.fault. Only at its end is a fault known to be major, and there the kernel tells nobody but
 * perf, so each CPU has a counter of major faults that overflows at every one.
 */
#include <linux/cpuhotplug.h>
#include <linux/mm.h>
#include <linux/perf_event.h>

#include "compat/workqueue.h"
#include "parts.h"

static DEFINE_PER_CPU(struct perf_event *, counters);
static struct cpumask came_online;
static int hotplug_state;
static u64 attached;

ETAP_DEFINE_ENTRY(on_fault)
{
	struct etap_hook_state *state;

	/* A second try goes on with the first; without registers it is no fault, but a pinning. */
	if ((etap_arg(regs, 2) & FAULT_FLAG_TRIED) || !etap_arg(regs, 3))
		return;
	state = etap_hook_state(current);
	if (state) {
		state->fault_address = etap_arg(regs, 1);
		state->fault_anonymous =
			vma_is_anonymous((struct vm_area_struct *)etap_arg(regs, 0));
		state->fault_since = etap_now();
	}
}

static void on_major(struct perf_event *counter, struct perf_sample_data *data,
		     struct pt_regs *regs)
{
	struct etap_hook_state *state = etap_hook_state(current);
	struct etap_ev_fault payload;

	if (!state || state->fault_since < attached)
		return;
	payload = (struct etap_ev_fault){ .address = state->fault_address,
					  .ns = etap_elapsed(state->fault_since),
					  .swap = state->fault_anonymous };
	state->fault_since = 0;
	etap_total(ETAP_EV_MEM_FAULT, payload.ns);
	etap_record(ETAP_EV_MEM_FAULT, &payload, sizeof(payload));
}

static void open_counter(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.sample_period = 1,
		.pinned = 1,
	};
	struct perf_event *counter;

	counter = perf_event_create_kernel_counter(&attr, cpu, NULL, on_major, NULL);
	if (!IS_ERR(counter))
		per_cpu(counters, cpu) = counter;
	else if (cpu_online(cpu))
		pr_warn("etap: no mem.fault on CPU %u: error %ld\n", cpu, PTR_ERR(counter));
}

static void close_counter(unsigned int cpu)
{
	if (per_cpu(counters, cpu))
		perf_event_release_kernel(per_cpu(counters, cpu));
	per_cpu(counters, cpu) = NULL;
}

/* A counter stops for good when its CPU goes offline. */
static void renew_counters(struct work_struct *work)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (cpumask_test_and_clear_cpu(cpu, &came_online)) {
			close_counter(cpu);
			open_counter(cpu);
		}
	}
}

static DECLARE_WORK(renewal, renew_counters);

/* Making or freeing a counter takes the hotplug lock, which is held while this runs. */
static int on_cpu_online(unsigned int cpu)
{
	cpumask_set_cpu(cpu, &came_online);
	queue_work(system_dfl_wq, &renewal);
	return 0;
}

static int open_counters(void)
{
	attached = etap_now();
	hotplug_state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "etap:faults", on_cpu_online, NULL);
	flush_work(&renewal);
	return min(hotplug_state, 0);
}

static void close_counters(void)
{
	unsigned int cpu;

	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&renewal);
	for_each_possible_cpu(cpu)
		close_counter(cpu);
}

static struct etap_hook faults = {
	ETAP_FUNCTION(on_fault, "handle_mm_fault(vm_area_struct *, long, int, pt_regs *)"),
	.prepare = open_counters,
	.finish = close_counters,
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_MEM_FAULT, .hooks = ETAP_HOOKS(&faults) },
};

int etap_fault_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
