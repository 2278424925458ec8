// SPDX-License-Identifier: MIT
/* Which object a record is about, by the rule of the kernel's totals, and what to call it. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/stat/stats.h"
#include "trace/kernel_symbol.h"
#include "util/alloc.h"

enum family {
	NONE,
	IRQ,
	SOFTIRQ,
	CALLBACK,
	BLOCK,
	KMALLOC,
	POOL,
	LOCK,
	FUTEX,
	OBJECT,
};

static const uint8_t families[ETAP_EV_FIRST_SYSCALL] = {
	[ETAP_EV_IRQ_ENTER... ETAP_EV_IRQ_EXIT] = IRQ,
	[ETAP_EV_IRQ_SOFT_ENTER... ETAP_EV_IRQ_SOFT_EXIT] = SOFTIRQ,
	[ETAP_EV_WORK_RUN] = CALLBACK,
	[ETAP_EV_TIMER_TIMEOUT... ETAP_EV_TIMER_DONE] = CALLBACK,
	[ETAP_EV_BLOCK_ISSUE... ETAP_EV_BLOCK_COMPLETE] = BLOCK,
	[ETAP_EV_MEM_MALLOC... ETAP_EV_MEM_FREE] = KMALLOC,
	[ETAP_EV_MEM_POOL_ALLOC... ETAP_EV_MEM_POOL_FREE] = POOL,
	[ETAP_EV_LOCK_WAIT... ETAP_EV_LOCK_HELD] = LOCK,
	[ETAP_EV_FUTEX_WAIT... ETAP_EV_FUTEX_WAITED] = FUTEX,
	[ETAP_EV_OBJECT_ATTACH... ETAP_EV_OBJECT_PUT] = OBJECT,
};

static enum family family_of(uint16_t event)
{
	return event < ARRAY_SIZE(families) ? families[event] : NONE;
}

#define AS(type) ((const struct etap_ev_##type *)record->data)
#define KEY(its_object, its_site, its_kind) \
	((struct stat_key){ its_object, its_site, record->id, its_kind, false })

struct stat_key stat_key_of(const struct trace_record *record)
{
	switch (family_of(record->id)) {
	case IRQ:
		return KEY(AS(irq)->name, 0, 0);
	case SOFTIRQ:
		return KEY(AS(softirq)->vector, 0, 0);
	case CALLBACK:
		return KEY(AS(timeout)->function, 0, 0);
	case BLOCK:
		return KEY(AS(block)->device, 0, AS(block)->op);
	case KMALLOC:
		return KEY(0, AS(free)->site, 0);
	case POOL:
		return KEY(record->id == ETAP_EV_MEM_POOL_FREE ? AS(free)->pool : AS(alloc)->pool,
			   0, 0);
	case LOCK:
		return KEY(AS(lock)->lock, AS(lock)->site, AS(lock)->kind);
	case FUTEX:
		return KEY(AS(futex)->address, record->task->process, AS(futex)->kind);
	case OBJECT:
		return KEY(AS(object)->object, AS(object)->scope, AS(object)->kind);
	default:
		return KEY(0, 0, 0);
	}
}

const char *stat_symbol(struct trace *trace, uint64_t address, uint64_t time,
			char text[STAT_SYMBOL_SIZE])
{
	const struct trace_name *name = trace_symbol(trace, address, time);

	if (name && *(const char *)name->data)
		snprintf(text, STAT_SYMBOL_SIZE, "%s", (const char *)name->data);
	else
		snprintf(text, STAT_SYMBOL_SIZE, "0x%" PRIx64, address);
	return text;
}

static char *text_name(struct trace *trace, unsigned int kind, uint64_t key, uint64_t time)
{
	const struct trace_name *name = trace_name(trace, kind, key, time);

	return xstrdup(name ? name->data : "???");
}

/* Label number @n of one of the event's fields. */
static const char *label(const struct trace_event *event, const char *field_name, uint64_t n,
			 char text[STAT_SYMBOL_SIZE])
{
	const struct trace_field *field = trace_field_find(event, field_name);
	const struct trace_bytes bytes =
		field ? trace_field_label(field, n) : (struct trace_bytes){ 0 };

	if (bytes.size)
		snprintf(text, STAT_SYMBOL_SIZE, "%.*s", (int)bytes.size, (const char *)bytes.data);
	else
		snprintf(text, STAT_SYMBOL_SIZE, "%" PRIu64, n);
	return text;
}

static char *disk_name(uint32_t device, const struct trace_record *record, const char *op)
{
	char path[64], target[512] = "";

	if (record)
		return xasprintf("%.*s %s", (int)sizeof(AS(block)->disk), AS(block)->disk, op);
	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u", device >> 20, device & 0xfffff);
	return xasprintf("%s %s",
			 basename(readlink(path, target, sizeof(target) - 1) > 0 ? target : path),
			 op);
}

static char *in_process(struct trace *trace, const char *kind, const struct stat_key *key,
			uint64_t time)
{
	const struct trace_task *task = trace_task(trace, key->site, time);

	if (task->flags & TRACE_TASK_UNKNOWN)
		return xasprintf("%s 0x%" PRIx64 " in a process that has ended", kind, key->object);
	return xasprintf("%s 0x%" PRIx64 " in %s (%u)", kind, key->object, task->comm, task->pid);
}

static char *object_name(struct trace *trace, const char *kind, const struct stat_key *key,
			 uint64_t time)
{
	char symbol[STAT_SYMBOL_SIZE];

	if (key->kind == ETAP_OBJECT_FUTEX)
		return in_process(trace, kind, key, time);
	if (key->site)
		return xasprintf("%s %" PRIu64 " in ipc:[%" PRIu64 "]", kind, key->object,
				 key->site);
	if (key->kind == ETAP_OBJECT_THREAD || key->kind == ETAP_OBJECT_MESSAGE_QUEUE)
		return xasprintf("%s %" PRIu64, kind, key->object);
	return xasprintf("%s %s", kind, stat_symbol(trace, key->object, time, symbol));
}

char *stat_object_name(struct trace *trace, const struct stat_key *key,
		       const struct trace_record *record, uint64_t time)
{
	char kind[STAT_SYMBOL_SIZE], object[STAT_SYMBOL_SIZE], site[STAT_SYMBOL_SIZE];
	const struct trace_event *event = trace_event(trace, key->event);

	if (key->others)
		return xstrdup("(others)");
	label(event, "kind", key->kind, kind);
	switch (family_of(key->event)) {
	case IRQ:
		return text_name(trace, ETAP_NAME_IRQ, key->object, time);
	case SOFTIRQ:
		return xstrdup(label(event, "vector", key->object, object));
	case CALLBACK:
		return xstrdup(stat_symbol(trace, key->object, time, object));
	case BLOCK:
		return disk_name(key->object, record, label(event, "op", key->kind, kind));
	case KMALLOC:
		return xstrdup(stat_symbol(trace, key->site, time, site));
	case POOL:
		return text_name(trace, ETAP_NAME_POOL, key->object, time);
	case LOCK:
		return xasprintf("%s %s at %s", kind, stat_symbol(trace, key->object, time, object),
				 key->site ? stat_symbol(trace, key->site, time, site) : "???");
	case FUTEX:
		return in_process(trace, kind, key, time);
	case OBJECT:
		return object_name(trace, kind, key, time);
	default:
		return NULL;
	}
}
