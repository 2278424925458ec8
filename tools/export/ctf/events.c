// SPDX-License-Identifier: MIT
/* The events that take LTTng's names and fields, which viewers know. ETAP's own fields follow. */
#include <etap/hooks.h>

#include "util/alloc.h"
#include "export/ctf/ctf.h"

/* LTTng counts priorities from the lowest real-time one. */
#define PRIO_BASE 100

static const struct trace_task others = {
	.key = EXPORT_OTHERS, .pid = EXPORT_OTHERS, .tid = EXPORT_OTHERS, .comm = "(others)"
};

static const struct trace_task *task_of(struct ctf *ctf, const struct trace_record *record)
{
	return trace_task(ctf->trace, *(const uint32_t *)record->data, record->time);
}

static void put_task(struct out *out, const struct trace_task *task)
{
	ctf_comm(out, task->comm);
	ctf_number(out, export_tid(task), 4);
}

/*
 * Under --pid, the switches between other threads are missing. A viewer would leave the last of
 * them on the CPU, so they all go by one name.
 */
static const struct trace_task *on_cpu(struct ctf *ctf, const struct trace_task *task)
{
	return scope_has_task(&ctf->job->scope, task) ? task : &others;
}

static void write_switch(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_switch *event = record->data;

	put_task(out, on_cpu(ctf, record->task));
	ctf_number(out, export_prio(event->prev_prio) - PRIO_BASE, 4);
	ctf_number(out, export_state(event->prev_state), 8);
	put_task(out, on_cpu(ctf, task_of(ctf, record)));
	ctf_number(out, export_prio(event->next_prio) - PRIO_BASE, 4);
	ctf_number(out, event->prev_state == ETAP_STATE_IOWAIT, 1);
}

static void write_waking(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_waking *event = record->data;

	put_task(out, task_of(ctf, record));
	ctf_number(out, export_prio(event->prio) - PRIO_BASE, 4);
	ctf_number(out, event->last_cpu, 4);
	ctf_number(out, event->by, 1);
}

static void write_fork(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	put_task(out, record->task);
	ctf_number(out, export_pid(record->task), 4);
	put_task(out, task_of(ctf, record));
	ctf_number(out, export_pid(task_of(ctf, record)), 4);
}

static void write_exec(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_exec *event = record->data;
	struct trace_bytes path = trace_slice(record, event->path);

	ctf_string(out, path.data, path.size);
	ctf_number(out, export_tid(record->task), 4);
	ctf_number(out, export_tid(task_of(ctf, record)), 4);
}

static void write_exit(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_exit *event = record->data;

	(void)ctf;
	put_task(out, record->task);
	out_bytes(out, (const uint8_t[]){ event->status, event->signal, event->last }, 3);
}

static void write_irq(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_irq_exit *event = record->data;
	const struct trace_name *name =
		trace_name(ctf->trace, ETAP_NAME_IRQ, event->name, record->time);

	ctf_number(out, event->irq, 4);
	ctf_comm(out, name ? name->data : "");
	if (record->id == ETAP_EV_IRQ_EXIT)
		ctf_number(out, event->ns, 8);
}

static void write_softirq(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct etap_ev_softirq_exit *event = record->data;

	(void)ctf;
	ctf_number(out, event->vector, 4);
	if (record->id == ETAP_EV_IRQ_SOFT_EXIT)
		ctf_number(out, event->ns, 8);
}

static const struct lttng_event {
	const char *name, *fields;
	void (*write)(struct ctf *ctf, struct out *out, const struct trace_record *record);
} lttng_events[] = {
	[ETAP_EV_SCHED_SWITCH] = { "sched_switch",
				   "string _prev_comm; s32 _prev_tid; s32 _prev_prio; "
				   "s64 _prev_state; string _next_comm; s32 _next_tid; "
				   "s32 _next_prio; u8 _iowait;",
				   write_switch },
	[ETAP_EV_SCHED_WAKING] = { "sched_waking",
				   "string _comm; s32 _tid; s32 _prio; s32 _target_cpu; "
				   "enum : u8 { task, irq, softirq } _by;",
				   write_waking },
	[ETAP_EV_TASK_FORK] = { "sched_process_fork",
				"string _parent_comm; s32 _parent_tid; s32 _parent_pid; "
				"string _child_comm; s32 _child_tid; s32 _child_pid;",
				write_fork },
	[ETAP_EV_TASK_EXEC] = { "sched_process_exec", "string _filename; s32 _tid; s32 _old_tid;",
				write_exec },
	[ETAP_EV_TASK_EXIT] = { "sched_process_exit",
				"string _comm; s32 _tid; u8 _status; u8 _signal; u8 _last;",
				write_exit },
	[ETAP_EV_IRQ_ENTER] = { "irq_handler_entry", "s32 _irq; string _name;", write_irq },
	[ETAP_EV_IRQ_EXIT] = { "irq_handler_exit", "s32 _irq; string _name; u64 _ns;", write_irq },
	[ETAP_EV_IRQ_SOFT_ENTER] = { "irq_softirq_entry", "u32 _vec;", write_softirq },
	[ETAP_EV_IRQ_SOFT_EXIT] = { "irq_softirq_exit", "u32 _vec; u64 _ns;", write_softirq },
};

static const struct lttng_event *lttng_event(unsigned int id)
{
	return id < ARRAY_SIZE(lttng_events) && lttng_events[id].name ? &lttng_events[id] : NULL;
}

void ctf_declare_event(struct out *out, const struct trace_event *event)
{
	const struct lttng_event *known = lttng_event(event->id);
	const char *name = known ? known->name : event->name;

	out_str(out, "event {\n\tname = ");
	ctf_literal(out, name, strlen(name));
	out_printf(out, ";\n\tid = %u;\n\tstream_id = 0;\n\tfields := struct {\n", event->id);
	if (known)
		out_printf(out, "\t\t%s\n", known->fields);
	else
		ctf_declare_fields(out, event);
	out_str(out, "\t};\n};\n\n");
}

void ctf_write_event(struct ctf *ctf, const struct trace_record *record)
{
	const struct lttng_event *known = lttng_event(record->id);
	struct out *out = ctf_begin(ctf, record->time, record->cpu, record->id);

	ctf_number(out, export_pid(record->task), 4);
	ctf_number(out, export_tid(record->task), 4);
	ctf_comm(out, record->task->comm);
	(known ? known->write : ctf_write_fields)(ctf, out, record);
	ctf_end(ctf, out, record->cpu);
}
