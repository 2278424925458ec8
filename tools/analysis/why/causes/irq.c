// SPDX-License-Identifier: MIT
/*
 * irq: the time that interrupts take from a thread, and the sleeps that they end. By default the
 * kernel sums up the first, and each wake-up tells the second. A recording that has the start and end
 * of every interrupt, as older ones do, shows both by those.
 */
#include "analysis/why/causes/detector.h"

/* A soft interrupt that starts this soon after an interrupt was run by it, not by the thread. */
#define INTERRUPT_TAIL (200 * NS_PER_US)

static uint32_t irq_name(struct why *why, uint32_t key)
{
	const struct trace_name *name = trace_name(why->trace, ETAP_NAME_IRQ, key, why->now);

	return name ? why_text_id(why, name->data, strnlen(name->data, WHY_TEXT_SIZE)) : 0;
}

/* The message that the woken thread reads settles this. */
static struct wake by_packets(const struct why_thread *thread, bool own)
{
	struct wake wake = { .state = WHY_ON_NETWORK, .flags = SEGMENT_BY_NETWORK | SEGMENT_GUESS };

	if (own && !thread->idle && !thread->kernel) {
		wake.state = WHY_WAITING;
		wake.other = thread->id;
	}
	return wake;
}

struct wake why_wake_by_source(struct why *why, const struct why_thread *thread,
			       const struct etap_ev_waking *waking)
{
	switch (waking->source) {
	case ETAP_WOKEN_BY_HANDLER:
		return (struct wake){ .state = WHY_ON_DEVICE,
				      .detail = irq_name(why, waking->handler) };
	case ETAP_WOKEN_BY_SOFTIRQ:
		return (struct wake){ .state = WHY_ON_DEVICE };
	case ETAP_WOKEN_BY_TIMER:
		return (struct wake){ .state = WHY_ON_TIMER, .flags = SEGMENT_TIMED_OUT };
	case ETAP_WOKEN_BY_DISK:
		return (struct wake){ .state = WHY_ON_DISK, .detail = thread->completed_on };
	case ETAP_WOKEN_BY_NETWORK:
	case ETAP_WOKEN_BY_OWN_PACKETS:
		return by_packets(thread, waking->source == ETAP_WOKEN_BY_OWN_PACKETS);
	default:
		return (struct wake){ .state = WHY_ASLEEP };
	}
}

static void taken(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_irq_taken *irq = record->data;

	why_carve(why, thread, WHY_INTERRUPTED, irq_name(why, irq->name), irq->ns);
}

static void entered(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_irq *irq = record->data;
	struct wake wake = { .state = WHY_ON_DEVICE, .detail = irq_name(why, irq->name) };

	why_nesting_open(
		thread,
		(struct nesting){ .wake = wake, .opened_by = ETAP_EV_IRQ_ENTER, .stolen = true });
}

static void soft_entered(struct why *why, struct why_thread *thread,
			 const struct trace_record *record)
{
	const struct etap_ev_softirq *soft = record->data;
	struct nesting nesting = { .opened_by = ETAP_EV_IRQ_SOFT_ENTER,
				   .wake.state = WHY_ON_DEVICE };

	nesting.stolen = why->now - thread->left_interrupt < INTERRUPT_TAIL;
	if (soft->vector == ETAP_SOFTIRQ_NET_RX)
		nesting.wake = by_packets(thread, !nesting.stolen);
	why_nesting_open(thread, nesting);
}

static void interrupt_ended(struct why *why, struct why_thread *thread, uint16_t opened_by,
			    uint64_t ns)
{
	const struct nesting *nesting = why_nesting_close(thread, opened_by);

	if (!nesting || !nesting->stolen)
		return;
	thread->left_interrupt = why->now;
	if (why_is_recorded(why, ETAP_EV_IRQ_TAKEN) ||
	    (thread->depth && thread->nesting[thread->depth - 1].stolen))
		return;
	thread->stolen += earlier(ns, NS_PER_S);
	if (thread->stolen < CARVE_GRAIN)
		return;
	why_carve(why, thread, WHY_INTERRUPTED,
		  nesting->wake.state == WHY_ON_DEVICE ? nesting->wake.detail : 0, thread->stolen);
	thread->stolen = 0;
}

static void exited(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_irq_exit *irq = record->data;

	interrupt_ended(why, thread, ETAP_EV_IRQ_ENTER, irq->ns);
}

static void soft_exited(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	const struct etap_ev_softirq_exit *soft = record->data;

	interrupt_ended(why, thread, ETAP_EV_IRQ_SOFT_ENTER, soft->ns);
}

/* A soft interrupt that follows the thread's own send delivers that, and is no interrupt's tail. */
static void sent(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	if (!thread->depth)
		thread->left_interrupt = 0;
}

const struct detector why_irq_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_IRQ_TAKEN, "irq.taken", taken),
				  USES(ETAP_EV_IRQ_ENTER, "irq.enter", entered),
				  USES(ETAP_EV_IRQ_EXIT, "irq.exit", exited),
				  USES(ETAP_EV_IRQ_SOFT_ENTER, "irq.soft_enter", soft_entered),
				  USES(ETAP_EV_IRQ_SOFT_EXIT, "irq.soft_exit", soft_exited),
				  NEEDS(ETAP_EV_IPC_SEND, "ipc.send", sent)),
};
