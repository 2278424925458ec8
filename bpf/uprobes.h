/* SPDX-License-Identifier: MIT */
/* What the BPF program for uprobes and USDT shares with its loader. */
#ifndef ETAP_BPF_PROBES_H
#define ETAP_BPF_PROBES_H

#include <linux/types.h>

#define PROBE_RING_SIZE (8 << 20)
#define PROBE_MAX_ARGS 12
#define PROBE_MAX_STRING 8192 /* with its NUL */
#define PROBE_TEXT_ROOM 16384 /* a string starts only while less than this is used */
#define PROBE_SCRATCHES 256

/* The values that a hit carries. Those before PROBE_RESULT pair a return with its call. */
enum probe_value {
	PROBE_IP,
	PROBE_SP,
	PROBE_RETURN_ADDRESS,
	PROBE_GOROUTINE,
	PROBE_STACK_TOP, /* of the goroutine */
	PROBE_JUMP_TARGET,
	PROBE_RESULT,
	PROBE_FIRST_ARG,
	PROBE_MAX_VALUES = PROBE_FIRST_ARG + PROBE_MAX_ARGS
};

#define PROBE_NO_REGISTER 0xffff

/*
 * A value is constant + base + (index << shift), or with in_memory what lies at that address.
 * Registers are given by their offset among the saved ones. Zeroed, it says "unknown".
 */
struct probe_source {
	__s64 constant;
	__u16 base, index;
	__u8 shift;
	__u8 in_memory;
	__u8 size; /* of the value: 1, 2, 4 or 8 bytes */
	__u8 is_text; /* also read the string that it points to */
};

/* Row number N of the map "plans" serves the attachment whose cookie is N. */
struct probe_plan {
	__u64 count;
	struct probe_source sources[PROBE_MAX_VALUES];
};

/* The one row of the map "state". */
struct probe_state {
	__u64 lost;
	__u64 ns_device, ns_inode; /* of the loader's pid namespace */
	__u32 loader; /* its pid there; its own calls are not recorded */
	__u32 reserved;
};

struct probe_hit {
	__u64 time;
	__u32 plan, cpu;
	__u32 tid, pid; /* in the first pid namespace */
	__u32 ns_tid, ns_pid; /* in the loader's; 0 if the thread's own is another */
	char comm[16];
	__u8 is_known[PROBE_MAX_VALUES], has_text[PROBE_MAX_VALUES];
	__u64 values[]; /* the plan's count; then the strings, each with its NUL */
};

#endif
