/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The tracepoints of mydrv.c: one of each kind of field, a pair of a call, and one of a queue. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mydrv

#if !defined(MYDRV_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define MYDRV_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(mydrv_io_begin,
	TP_PROTO(int id, const char *name, void *handler),
	TP_ARGS(id, name, handler),
	TP_STRUCT__entry(
		__field(int, id)
		__field(u8, op)
		__field(unsigned int, options)
		__field(void *, handler)
		__array(u8, key, 3)
		__dynamic_array(char, name, strlen(name) + 1)),
	TP_fast_assign(
		__entry->id = id;
		__entry->op = id % 2;
		__entry->options = 5;
		__entry->handler = handler;
		memcpy(__entry->key, "\1\0\377", 3);
		memcpy(__get_dynamic_array(name), name, strlen(name) + 1);),
	TP_printk("%d%% %s %s %ps %s", __entry->id, __print_symbolic(__entry->op, { 0, "read" }, { 1, "write" }),
		__print_flags(__entry->options, "|", { 1, "sync" }, { 2, "fua" }, { 4, "meta" }), __entry->handler,
		__get_str(name)));

DECLARE_EVENT_CLASS(mydrv_result,
	TP_PROTO(int id, short result),
	TP_ARGS(id, result),
	TP_STRUCT__entry(
		__field(int, id)
		__field(short, result)),
	TP_fast_assign(
		__entry->id = id;
		__entry->result = result;),
	TP_printk("%d %d", __entry->id, __entry->result));

DEFINE_EVENT(mydrv_result, mydrv_io_end, TP_PROTO(int id, short result), TP_ARGS(id, result));
DEFINE_EVENT(mydrv_result, mydrv_job_submit, TP_PROTO(int id, short result), TP_ARGS(id, result));
DEFINE_EVENT(mydrv_result, mydrv_job_complete, TP_PROTO(int id, short result), TP_ARGS(id, result));
DEFINE_EVENT(mydrv_result, mydrv_tick, TP_PROTO(int id, short result), TP_ARGS(id, result));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE mydrv_trace
#include <trace/define_trace.h>
