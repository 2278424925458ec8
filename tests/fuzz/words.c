// SPDX-License-Identifier: MIT
/* The words of a script: each event and each kind of name that some tool gives a meaning. */
#include <etap/hooks.h>
#include <etap/ipc.h>
#include <etap/position.h>

#include "util/alloc.h"
#include "profile/stack_records.h"
#include "script.h"

/*
 * A layout lists fields as NAME:TYPE SIZE FORMAT, without the blanks; _ is padding.
 * Types: Unsigned, sIgned, Float, Chars, String, Bytes, Words, and Z for texts that end in zeros.
 * Formats: heX, Bool, Thread, Enum, flaGs, Kernel symbol, Voucher, irQ, Pool, Nanoseconds,
 * and W for bytes that hold words.
 */
#define MESSAGE                                                                                   \
	"id:u8 voucher:u8v channel:u8 bytes:u4 flags:u2g end:u1 signal:u1 target:u4t payload:b4 " \
	"offset:u8 arrived:u8"
#define POSITION "channel:u8 id:u8 position:u8 bytes:u4 flags:u2g priority:i1 signal:u1"
#define BLOCK "sector:u8 ns:u8n bytes:u4 owner:u4t device:u4x op:u1e failed:u1b _:u2 disk:c16"
#define ALLOC "ptr:u8x site:u8k bytes:u8 pool:u4p stack:w4k"
#define FREE "ptr:u8x site:u8k pool:u4p _:u4"
#define LOCK "lock:u8x site:u8k ns:u8n holder:u4t waker:u4t kind:u1e failed:u1b _:u2 stack:w4k"
#define FUTEX \
	"address:u8x ip:u8x ns:u8n holder:u4t waker:u4t value:u4 kind:u1e timed:u1b bitset:u1b _:u1"
#define SPAN "phase:u1e _:u1 depth:u2 span:u4"
#define STACK "stack:u8 space:u8 cut:u4b frames:b4w"
#define IMAGE "space:u8 start:u8 size:u8 offset:u8 bias:u8 path:s4 build_id:b4"
#define ENDS "owner:u4 flags:u2 port:u2 _:c10 mapped:u2 address:u4 owner:u4 flags:u2 port:u2 _:c16"

#define KERNEL(word, id, type, layout)                                                     \
	{                                                                                  \
		word, SCRIPT_EVENT, ETAP_EV_##id, layout, sizeof(struct etap_ev_##type), 0 \
	}
#define APP(word, number, layout, kind)                                              \
	{                                                                            \
		word, SCRIPT_EVENT, ETAP_FIRST_APP_EVENT + (number), layout, 0, kind \
	}
#define NAME(word, kind, layout, size)                   \
	{                                                \
		word, SCRIPT_NAME, kind, layout, size, 0 \
	}

const struct script_word script_words[] = {
	{ "command", SCRIPT_COMMAND, 0, "", 0, 0 },
	{ "section", SCRIPT_SECTION, 0, "", 0, 0 },
	{ "meta", SCRIPT_META, 0, "", 0, 0 },
	NAME("thread", ETAP_NAME_THREAD,
	     "serial:u8 start:u8 pid:u4 tid:u4 process:u4 parent:u4 _:u4 flags:u4 comm:c16",
	     sizeof(struct etap_thread_name)),
	NAME("channel", ETAP_NAME_CHANNEL, "type:u4 _:u4 " ENDS " path:c64 _:c8",
	     sizeof(struct etap_channel_name)),
	NAME("voucher", ETAP_NAME_VOUCHER,
	     "name:c88 trace:u8 _:u8 parent:u8 trace_flags:u1 flags:u1 _:u2 uid:u4",
	     sizeof(struct etap_voucher_name)),
	NAME("symbol", ETAP_NAME_SYMBOL, "text:z0", 0),
	NAME("pool", ETAP_NAME_POOL, "text:z0", 0),
	NAME("irq", ETAP_NAME_IRQ, "text:z0", 0),
	NAME("wall", UINT16_MAX, "offset:i8", 0),
	NAME("frame", SAMPLE_NAME_FRAME,
	     "line:u4 flags:u2 image_flags:u2 function:z0 file:z0 image:z0 build_id:z0", 0),
	NAME("stack_frame", STACK_NAME_FRAME,
	     "line:u4 flags:u2 image_flags:u2 function:z0 file:z0 image:z0 build_id:z0", 0),
	NAME("stack", STACK_NAME, "flags:u4 outer:u4 middle:u4 inner:u4", 0),
	KERNEL("etap.lost", LOST, lost, "count:u8 until:u8"),
	KERNEL("etap.corrupt", CORRUPT, corrupt, "bytes:u4 _:u4"),
	KERNEL("sched.switch", SCHED_SWITCH, switch,
	       "next:u4t prev_state:u1e wait:u1e prev_prio:u1 next_prio:u1"),
	KERNEL("sched.waking", SCHED_WAKING, waking,
	       "target:u4t by:u1e prio:u1 last_cpu:u2 handler:u4q source:u1e _:c3"),
	{ "sched.idle", SCRIPT_EVENT, ETAP_EV_SCHED_IDLE, "", 0, 0 },
	KERNEL("task.fork", TASK_FORK, fork, "child:u4t thread:u1b _:c3"),
	KERNEL("task.exec", TASK_EXEC, exec, "old:u4t path:s4"),
	KERNEL("task.exit", TASK_EXIT, exit, "status:u1 signal:u1 last:u1b _:c5"),
	KERNEL("task.rename", TASK_RENAME, rename, "target:u4t _:u4 name:c16"),
	KERNEL("ipc.send", IPC_SEND, message, MESSAGE),
	KERNEL("ipc.recv", IPC_RECV, message, MESSAGE),
	KERNEL("ipc.lost", IPC_LOST, ipc_lost, "count:u4 cause:u4e"),
	KERNEL("position.send", POSITION_SEND, position, POSITION),
	KERNEL("position.read", POSITION_READ, position, POSITION),
	KERNEL("ipc.arrive", IPC_ARRIVE, arrive, "channel:u8 offset:u8 bytes:u4 end:u1 _:c3"),
	KERNEL("ipc.unsent", IPC_UNSENT, unsent, "id:u8"),
	KERNEL("ipc.adopt", IPC_ADOPT, adopt, "voucher:u8v flags:u4g _:u4"),
	KERNEL("ipc.label", IPC_LABEL, label, "label:u4 uid:u4 flags:u4g _:u4"),
	KERNEL("ipc.impdelv", IPC_IMPDELV, impdelv, "id:u8 donor:u4t donor_prio:u1 prio:u1 _:u2"),
	KERNEL("ipc.importance", IPC_IMPORTANCE, importance, "process:u4t count:u4 flags:u2g _:c6"),
	KERNEL("ipc.boost", IPC_BOOST, boost,
	       "target:u4t donor:u4t old_prio:i2 prio:i2 cause:u1e _:c3"),
	KERNEL("ipc.background", IPC_BACKGROUND, background, "target:u4t on:u1b _:c3"),
	KERNEL("irq.enter", IRQ_ENTER, irq, "irq:i4 name:u4q"),
	KERNEL("irq.exit", IRQ_EXIT, irq_exit, "irq:i4 name:u4q ns:u8n"),
	KERNEL("irq.taken", IRQ_TAKEN, irq_taken, "ns:u8n name:u4q _:u4"),
	KERNEL("irq.soft_enter", IRQ_SOFT_ENTER, softirq, "vector:u4e _:u4"),
	KERNEL("irq.soft_exit", IRQ_SOFT_EXIT, softirq_exit, "vector:u4e _:u4 ns:u8n"),
	KERNEL("timer.timeout", TIMER_TIMEOUT, timeout, "function:u8k timer:u8x"),
	KERNEL("timer.done", TIMER_DONE, timer_done, "function:u8k ns:u8n"),
	KERNEL("block.issue", BLOCK_ISSUE, block, BLOCK),
	KERNEL("block.complete", BLOCK_COMPLETE, block, BLOCK),
	KERNEL("mem.fault", MEM_FAULT, fault, "address:u8x ns:u8n swap:u1b _:c7"),
	KERNEL("mem.malloc", MEM_MALLOC, alloc, ALLOC),
	KERNEL("mem.free", MEM_FREE, free, FREE),
	KERNEL("mem.pool_alloc", MEM_POOL_ALLOC, alloc, ALLOC),
	KERNEL("mem.pool_free", MEM_POOL_FREE, free, FREE),
	KERNEL("lock.wait", LOCK_WAIT, lock, LOCK),
	KERNEL("lock.waited", LOCK_WAITED, lock, LOCK),
	KERNEL("lock.spun", LOCK_SPUN, lock, LOCK),
	KERNEL("lock.held", LOCK_HELD, lock, LOCK),
	KERNEL("futex.wait", FUTEX_WAIT, futex, FUTEX),
	KERNEL("futex.waited", FUTEX_WAITED, futex, FUTEX),
	KERNEL("object.take", OBJECT_TAKE, object, "object:u8x scope:u4 kind:u4e"),
	KERNEL("syscall.read", FIRST_SYSCALL, syscall,
	       "ret:i8 ns:u8n fd:i8 buffer:u8x count:u8 _:c24 compat:u1b _:c7"),
	KERNEL("user.probe", USER_PROBE, probe, "id:i4 data:b4"),
	APP("user.outer", 1, SPAN, ETAP_KIND_SPAN),
	APP("user.inner", 2, SPAN " sku:s4 _:u4", ETAP_KIND_SPAN),
	APP("user.depth", 3, "value:i8", ETAP_KIND_COUNTER),
	APP("user.load", 4, "value:f8", ETAP_KIND_COUNTER),
	APP("user.item", 5, "price:f8 ns:i8n bytes:u8 who:u8t flags:u8g state:i8e list:w4 a-b:s4",
	    0),
	APP("heap.start", 10, "bypassed:u8b", 0),
	APP("heap.malloc", 11, "ptr:u8x bytes:u8 stack:u8", 0),
	APP("heap.free", 12, "ptr:u8x", 0),
	APP("heap.realloc", 13, "ptr:u8x", 0),
	APP("heap.kept", 14, "ptr:u8x", 0),
	APP("heap.exit", 15, "cleaned:u8b", 0),
	APP("heap.stack", 16, STACK, 0),
	APP("heap.image", 17, IMAGE, 0),
	APP("pthread.start", 20, "bypassed:u8b", 0),
	APP("pthread.wait", 21, "lock:u8x kind:u8e stack:u8", 0),
	APP("pthread.waited", 22, "lock:u8x error:i8", 0),
	APP("pthread.lock", 23, "lock:u8x kind:u8e stack:u8", 0),
	APP("pthread.unlock", 24, "lock:u8x", 0),
	APP("pthread.futex", 25, "lock:u8x stack:u8", 0),
	APP("pthread.stack", 26, STACK, 0),
	APP("pthread.image", 27, IMAGE, 0),
	{ SAMPLE_EVENT, SCRIPT_EVENT, ETAP_MAX_EVENTS,
	  "function:s4 stack:w4 hz:u4 flags:u2g lost:u2", sizeof(struct sample_payload), 0 },
	{ STACK_WAIT_EVENT, SCRIPT_EVENT, ETAP_MAX_EVENTS + 1, "stack:u4 waiting:u4b",
	  sizeof(struct stack_payload), 0 },
	{ STACK_RUN_EVENT, SCRIPT_EVENT, ETAP_MAX_EVENTS + 2, "stack:u4 _:u4",
	  sizeof(struct stack_payload), 0 },
};

const size_t script_nr_words = ARRAY_SIZE(script_words);
