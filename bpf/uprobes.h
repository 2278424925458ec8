/* SPDX-License-Identifier: MIT */
/* What the BPF programs for uprobes and USDT share with their loader. */
#ifndef ETAP_BPF_PROBES_H
#define ETAP_BPF_PROBES_H

#include <linux/types.h>

#define PROBE_MAX 256 /* each has two plans: one for its call, one for its return */
#define PROBE_RING_SIZE (8 << 20)
#define PROBE_MAX_ARGS 12
#define PROBE_MAX_STRING 8192 /* with its NUL */
#define PROBE_TEXT_ROOM 16384 /* a string starts only while less than this is used */
#define PROBE_SCRATCHES 256

enum probe_place {
	PROBE_IN_REGISTER, /* at this offset of the saved registers */
	PROBE_ON_STACK, /* at this offset from the stack pointer */
	PROBE_IN_NOTE, /* the USDT argument of this number */
};

struct probe_source {
	__u16 place;
	__u16 offset;
	__u16 size; /* of a word on the stack, or of a register */
	__u16 is_text; /* also read the string that it points to */
};

/* Row number N of the map "plans" serves the attachments whose cookie is N. */
struct probe_plan {
	__u32 count;
	__u32 sp_offset;
	struct probe_source args[PROBE_MAX_ARGS];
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
	__u64 sp;
	__u32 plan, cpu;
	__u32 tid, pid; /* in the first pid namespace */
	__u32 ns_tid, ns_pid; /* in the loader's; 0 if the thread's own is another */
	char comm[16];
	__u64 values[PROBE_MAX_ARGS];
	__u16 lengths[PROBE_MAX_ARGS]; /* of the strings, with their NUL; 0 if unreadable */
	char text[]; /* the strings, back to back */
};

#endif
