// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Runs a module's hook and the BPF programs at each of the twelve points. */
#include <linux/string.h>

#include "parts.h"
#include "points.h"

#define CREATE_TRACE_POINTS
#include "tracepoints.h"

u32 etap_points_live __read_mostly;
void *etap_point_hooks[ETAP_POINTS] __read_mostly;

static DEFINE_PER_CPU(bool, inside[ETAP_LEVELS]);

static const struct tracepoint *const tracepoints[ETAP_POINTS] = {
	[ETAP_POINT_THREAD_IDLE] = &__tracepoint_etap_thread_idle,
	[ETAP_POINT_SCHEDULER] = &__tracepoint_etap_scheduler,
	[ETAP_POINT_MALLOC] = &__tracepoint_etap_malloc,
	[ETAP_POINT_FREE] = &__tracepoint_etap_free,
	[ETAP_POINT_MP_ALLOC] = &__tracepoint_etap_mp_alloc,
	[ETAP_POINT_MP_FREE] = &__tracepoint_etap_mp_free,
	[ETAP_POINT_OBJECT_ATTACH] = &__tracepoint_etap_object_attach,
	[ETAP_POINT_OBJECT_DETACH] = &__tracepoint_etap_object_detach,
	[ETAP_POINT_OBJECT_TRYTAKE] = &__tracepoint_etap_object_trytake,
	[ETAP_POINT_OBJECT_TAKE] = &__tracepoint_etap_object_take,
	[ETAP_POINT_OBJECT_PUT] = &__tracepoint_etap_object_put,
	[ETAP_POINT_TIMER_TIMEOUT] = &__tracepoint_etap_timer_timeout,
};

bool etap_point_has_programs(enum etap_point point)
{
	return rcu_access_pointer(tracepoints[point]->funcs);
}

/* False if this hit comes from a hook or a program. */
static bool enter(void)
{
	if (__this_cpu_read(inside[etap_level()]))
		return false;
	__this_cpu_write(inside[etap_level()], true);
	return true;
}

static bool leave(u32 verdict)
{
	__this_cpu_write(inside[etap_level()], false);
	return verdict != ETAP_DROP;
}

bool etap_point_idle(void)
{
	void (*hook)(void) = READ_ONCE(etap_point_hooks[ETAP_POINT_THREAD_IDLE]);
	struct etap_idle_context context = { .cpu = smp_processor_id() };

	if (!enter())
		return true;
	if (hook)
		hook();
	trace_etap_thread_idle(&context);
	return leave(context.verdict);
}

/* Programs use names as keys, so the bytes after the NUL must be zeros. */
static void copy_name(char *to, size_t size, const char *name)
{
	memcpy(to, name, strnlen(name, size - 1));
}

static void trace_switch(const struct task_struct *from, const struct task_struct *to)
{
	struct etap_switch_context context = {
		.cpu = smp_processor_id(),
		.from_tid = from->pid,
		.from_pid = from->tgid,
		.to_tid = to->pid,
		.to_pid = to->tgid,
		.from_prio = from->prio,
		.to_prio = to->prio,
	};

	copy_name(context.from_comm, sizeof(context.from_comm), from->comm);
	copy_name(context.to_comm, sizeof(context.to_comm), to->comm);
	trace_etap_scheduler(&context);
}

void etap_point_switch(struct task_struct *from, struct task_struct *to)
{
	void (*hook)(struct task_struct * from, struct task_struct * to) =
		READ_ONCE(etap_point_hooks[ETAP_POINT_SCHEDULER]);

	if (!enter())
		return;
	if (hook)
		hook(from, to);
	if (trace_etap_scheduler_enabled())
		trace_switch(from, to);
	leave(ETAP_KEEP);
}

static u32 trace_memory(enum etap_point point, const void *ptr, size_t size, unsigned long site,
			const char *pool)
{
	struct etap_memory_context context = {
		.cpu = smp_processor_id(),
		.ptr = (unsigned long)ptr,
		.size = size,
		.site = site,
	};

	if (pool)
		copy_name(context.pool, sizeof(context.pool), pool);
	if (point == ETAP_POINT_MALLOC)
		trace_etap_malloc(&context);
	else if (point == ETAP_POINT_FREE)
		trace_etap_free(&context);
	else if (point == ETAP_POINT_MP_ALLOC)
		trace_etap_mp_alloc(&context);
	else
		trace_etap_mp_free(&context);
	return context.verdict;
}

bool etap_point_memory(enum etap_point point, const void *ptr, size_t size, unsigned long site,
		       const char *pool)
{
	void *hook = READ_ONCE(etap_point_hooks[point]);

	if (!enter())
		return true;
	if (hook && point == ETAP_POINT_MALLOC)
		((void (*)(void *, size_t))hook)((void *)ptr, size);
	else if (hook)
		((void (*)(void *))hook)((void *)ptr);
	if (!etap_point_has_programs(point))
		return leave(ETAP_KEEP);
	return leave(trace_memory(point, ptr, size, site, pool));
}

bool etap_point_object(enum etap_point point, const struct etap_ev_object *object)
{
	void (*hook)(struct etap_object * object) = READ_ONCE(etap_point_hooks[point]);
	struct etap_object_context context = {
		.cpu = smp_processor_id(),
		.object = object->object,
		.scope = object->scope,
		.kind = object->kind,
	};

	if (!enter())
		return true;
	if (hook)
		hook(&(struct etap_object){ object->object, object->scope, object->kind });
	if (point == ETAP_POINT_OBJECT_ATTACH)
		trace_etap_object_attach(&context);
	else if (point == ETAP_POINT_OBJECT_DETACH)
		trace_etap_object_detach(&context);
	else if (point == ETAP_POINT_OBJECT_TRYTAKE)
		trace_etap_object_trytake(&context);
	else if (point == ETAP_POINT_OBJECT_TAKE)
		trace_etap_object_take(&context);
	else
		trace_etap_object_put(&context);
	return leave(context.verdict);
}

bool etap_point_timer(void *timer, void *function, bool high_resolution)
{
	void (*hook)(struct etap_timer * timer) =
		READ_ONCE(etap_point_hooks[ETAP_POINT_TIMER_TIMEOUT]);
	struct etap_timer_context context = {
		.cpu = smp_processor_id(),
		.timer = (unsigned long)timer,
		.function = (unsigned long)function,
		.high_resolution = high_resolution,
	};

	if (!enter())
		return true;
	if (hook)
		hook(&(struct etap_timer){ timer, function, high_resolution });
	trace_etap_timer_timeout(&context);
	return leave(context.verdict);
}
