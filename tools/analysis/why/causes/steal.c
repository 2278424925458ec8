// SPDX-License-Identifier: MIT
/*
 * steal: the time in which the hypervisor did not run a CPU. It is always an estimate: a count says
 * how much and not when, and firmware or code that keeps interrupts off makes timers late too.
 */
#include "analysis/why/causes/detector.h"

/* A busy CPU has a pulse every 18 ms at the most, so it is never silent for this long. */
#define LONG_SILENCE (40 * NS_PER_MS)

static void hear(struct silence *silence, uint64_t now)
{
	if (silence->heard && now - silence->heard >= LONG_SILENCE)
		*silence = (struct silence){ .start = silence->heard, .end = now };
	silence->heard = now;
}

static void interrupted(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	hear(&why_cpu(why, record->cpu)->silence, why->now);
	hear(why_detector_state(why, WHY_STEAL), why->now);
}

/* A silence that ends otherwise than by an interrupt was a handler's own time, or idleness. */
static void went_on(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	struct silence *machine = why_detector_state(why, WHY_STEAL);

	why_cpu(why, record->cpu)->silence.heard = machine->heard = why->now;
}

/* Lays the part of @silence after @due over the layer, and returns whether it was long. */
static bool lay(struct why *why, const struct overlay_layer *layer, const struct silence *silence,
		uint64_t due)
{
	struct overlay overlay = { .start = later(due, silence->start),
				   .end = silence->end,
				   .guess = true };
	struct overlay *latest = why_overlay_latest(why, layer);

	if (overlay.start + LONG_SILENCE > overlay.end)
		return false;
	/* Many timers were due in one silence, and the first of them shows best when it began. */
	if (latest && latest->end == overlay.end)
		latest->start = earlier(latest->start, overlay.start);
	else
		why_overlay_add(why, layer, overlay);
	return true;
}

static void stolen(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct overlay_layer cpu = {
		.target = OVER_MACHINE, .state = WHY_STOLEN, .one_cpu = true, .cpu = record->cpu
	};
	const struct overlay_layer machine = { .target = OVER_MACHINE, .state = WHY_GUEST_PAUSED };
	const struct etap_ev_steal *steal = record->data;
	uint64_t since = why->now - earlier(steal->ns, why->now);

	if (steal->evidence == ETAP_STEAL_COUNTED)
		why_overlay_add(why, &cpu,
				(struct overlay){ .start = since, .end = why->now, .guess = true });
	else if (lay(why, &cpu, &why_cpu(why, record->cpu)->silence, since))
		lay(why, &machine, why_detector_state(why, WHY_STEAL), since);
}

const struct detector why_steal_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_IRQ_PULSE, "irq.pulse", interrupted),
				  NEEDS(ETAP_EV_IRQ_TAKEN, "irq.taken", went_on),
				  USES(ETAP_EV_IRQ_ENTER, "irq.enter", interrupted),
				  USES(ETAP_EV_IRQ_EXIT, "irq.exit", went_on),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", went_on),
				  NEEDS(ETAP_EV_STALL_STEAL, "stall.steal", stolen)),
	.state_size = sizeof(struct silence),
};
