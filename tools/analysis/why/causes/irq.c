// SPDX-License-Identifier: MIT
/* irq: the time that interrupts take from a thread, and the sleeps that they end. */
#include "analysis/why/causes/detector.h"

/* A soft interrupt that starts this soon after an interrupt was run by it, not by the thread. */
#define INTERRUPT_TAIL (200 * NS_PER_US)

static uint32_t irq_name(struct why *why, uint32_t key)
{
	const struct trace_name *name = trace_name(why->trace, ETAP_NAME_IRQ, key, why->now);

	return name ? why_text_id(why, name->data, strnlen(name->data, WHY_TEXT_SIZE)) : 0;
}

static void entered(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_irq *irq = record->data;
	struct wake wake = { .state = WHY_ON_DEVICE, .detail = irq_name(why, irq->name) };

	thread->entered_interrupt = why->now - thread->stolen - 1;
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
	if (soft->vector == ETAP_SOFTIRQ_NET_RX) {
		/* The message that the woken thread reads settles this. */
		nesting.wake.flags = SEGMENT_BY_NETWORK | SEGMENT_GUESS;
		nesting.wake.state = WHY_ON_NETWORK;
		if (!nesting.stolen && !thread->idle && !thread->kernel) {
			nesting.wake.state = WHY_WAITING;
			nesting.wake.other = thread->id;
		}
	}
	why_nesting_open(thread, nesting);
}

static void interrupt_ended(struct why *why, struct why_thread *thread, uint16_t opened_by,
			    uint64_t ns)
{
	const struct nesting *nesting = why_nesting_close(thread, opened_by);

	if (!nesting || !nesting->stolen)
		return;
	thread->left_interrupt = why->now;
	if (thread->depth && thread->nesting[thread->depth - 1].stolen)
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
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_IRQ_ENTER, "irq.enter", entered),
				  NEEDS(ETAP_EV_IRQ_EXIT, "irq.exit", exited),
				  NEEDS(ETAP_EV_IRQ_SOFT_ENTER, "irq.soft_enter", soft_entered),
				  NEEDS(ETAP_EV_IRQ_SOFT_EXIT, "irq.soft_exit", soft_exited),
				  NEEDS(ETAP_EV_IPC_SEND, "ipc.send", sent)),
};
